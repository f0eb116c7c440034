// The sizes that lengths are rounded up to, so that a program is compiled for only a few shapes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "meshwright/error.hpp"

namespace meshwright::inline v1 {

inline constexpr std::int64_t kMaxBuckets = std::int64_t{1} << 20;
inline constexpr std::int64_t kMaxBucketSize = std::int64_t{1} << 62;
// The most that the number of buckets times the number of distinct lengths may be in fit().
inline constexpr std::int64_t kMaxFitStates = std::int64_t{1} << 27;

// Immutable.
class Buckets {
 public:
  // The sizes must be positive and strictly ascending.
  explicit Buckets(std::vector<std::int64_t> sizes);

  // Doubles from `start`, but never grows by more than `step`. The last size is exactly `limit`.
  static Buckets doubling(std::int64_t start, std::int64_t limit,
                          std::optional<std::int64_t> step = {});

  // The sizes, at most `count`, that pad these lengths least. Each is a multiple of `multiple`,
  // except that with a limit the last is exactly that. Time is `count` x the distinct lengths.
  static Buckets fit(std::span<const std::int64_t> lengths, std::int64_t count,
                     std::int64_t multiple = 1, std::optional<std::int64_t> limit = {});

  const std::vector<std::int64_t>& sizes() const noexcept { return sizes_; }

  // The least size that holds `length`. Throws if it is negative or above the last.
  std::int64_t round_up(std::int64_t length) const;
  // The same for each of `lengths`, in place. An error names the entry.
  void round_up(std::span<std::int64_t> lengths) const;

  friend bool operator==(const Buckets&, const Buckets&) = default;

 private:
  std::vector<std::int64_t> sizes_;
};

}  // namespace meshwright::inline v1
