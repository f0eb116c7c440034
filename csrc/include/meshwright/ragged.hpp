// The one form of a ragged batch, and the rule that picks its padded shape.
//
// Padding is three steps: read some form of input into a Ragged, let a PadRule fit() it, and give
// the layout and the batch's view() to pad().
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "meshwright/buckets.hpp"
#include "meshwright/padding.hpp"

namespace meshwright::inline v1 {

// With the batch axis, the most dimensions that every supported NumPy allows.
inline constexpr std::size_t kMaxRaggedRank = 31;

// Entries of one rank and one element size. It points to their elements, and does not own them.
struct Ragged {
  // The entries values[offsets[i]:offsets[i + 1]] of a packed, row-major array of this shape.
  static Ragged from_offsets(std::span<const std::byte> values, std::span<const std::int64_t> shape,
                             std::int64_t item_bytes, std::span<const std::int64_t> offsets);

  // The largest size along each dimension.
  std::vector<std::int64_t> largest() const;
  // Whether an entry may have an element there.
  bool overlaps(std::span<const std::byte> other) const;
  RaggedArrays view() const noexcept { return {data, sizes, strides}; }

  std::size_t rank = 1;
  std::int64_t item_bytes = 1;
  std::vector<const std::byte*> data;  // Each entry's first element.
  std::vector<std::int64_t> sizes;     // A row for each entry and a column for each dimension.
  std::vector<std::int64_t> strides;   // The same, in bytes. May be empty if every entry is packed.
  std::span<const std::byte> memory;   // The block that all lie in, if there is one.
};

// The largest size there is, a fixed size, or the bucket of the largest size.
using Bound = std::variant<std::monostate, std::int64_t, Buckets>;

// A value for each of the leading dimensions. The others take the default, unless `is_complete`
// says that there are to be no others.
template <typename T>
struct PerDimension {
  std::vector<T> values;
  bool is_complete = false;
};

struct PadRule {
  // Returns the layout that holds the batch, having cut the batch to it if `truncate` is set.
  // Throws Error("over_bound"), naming the entry, if it still does not fit.
  PaddedLayout fit(Ragged& batch) const;

  PerDimension<Bound> bounds;
  PerDimension<std::int64_t> multiples;  // Each bound is rounded up to one of these.
  bool truncate = false;                 // Keeps the start of each entry.
  bool pad_left = false;
};

}  // namespace meshwright::inline v1
