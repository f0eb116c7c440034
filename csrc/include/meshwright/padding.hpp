// Ragged arrays to one array of static shape, and back. Elements are opaque bytes.
//
// Each function checks everything before it writes, and writes each byte of its output about once.
// Inputs must not overlap the output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "meshwright/error.hpp"

namespace meshwright::inline v1 {

inline constexpr std::int64_t kMaxPaddedBytes = std::int64_t{1} << 40;

// The packed, row-major array of shape (count, *bounds) that holds a batch.
struct PaddedLayout {
  std::int64_t count = 0;
  std::vector<std::int64_t> bounds;
  std::int64_t item_bytes = 1;
  bool pad_left = false;  // The padding comes before the data, along every dimension.

  // Throws if a bound is negative or the array is over kMaxPaddedBytes.
  std::int64_t total_bytes() const;
};

// A batch of arrays. `sizes` and `strides` (in bytes) have a row per array and a column per bound.
struct RaggedArrays {
  std::span<const std::byte* const> data;
  std::span<const std::int64_t> sizes;
  std::span<const std::int64_t> strides;  // May be empty if every array is packed.
};

enum class Destination : std::uint8_t {
  kFresh,   // Just allocated.
  kZeroed,  // All zeros already, so a fill of zeros is not written.
  kReused,  // If it is too large to stay in cache, it is written without being read in.
};

// Throws Error("over_bound") or Error("negative_dim"), naming the entry and the dimension.
void check_sizes(const PaddedLayout& layout, std::span<const std::int64_t> sizes);

// `fill` is one element.
void pad(const PaddedLayout& layout, const RaggedArrays& arrays, std::span<const std::byte> fill,
         std::span<std::byte> out, Destination destination = Destination::kFresh);

// The same for entries that are in their places in `out` already, so only the fill is written.
void pad_in_place(const PaddedLayout& layout, std::span<const std::int64_t> sizes,
                  std::span<const std::byte> fill, std::span<std::byte> out,
                  Destination destination = Destination::kFresh);

// The lengths that `offsets` mark out, having checked that they ascend within 0..num_values.
std::vector<std::int64_t> offsets_to_lengths(std::span<const std::int64_t> offsets,
                                             std::int64_t num_values);

// Where each entry starts if all are packed end to end, in elements, and then the total.
std::vector<std::int64_t> packed_offsets(const PaddedLayout& layout,
                                         std::span<const std::int64_t> sizes);

// Packs the live elements of every entry end to end.
void unpad(const PaddedLayout& layout, std::span<const std::byte> padded,
           std::span<const std::int64_t> sizes, std::span<std::byte> out);

}  // namespace meshwright::inline v1
