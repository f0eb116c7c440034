// The inner loops of the batch calls, one table of them per instruction set.
//
// Kernels stay in bounds whatever their input holds, even if another thread is changing it. They
// report bad input with a flag, and the caller then finds the row.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "meshwright/geometry.hpp"

namespace meshwright::inline v1::detail {

// Geometry::cell for a box whose numbers all fit in 16-bit lanes.
struct CellRule {
  std::array<std::int16_t, 4> origin;
  std::array<std::int16_t, 4> last;  // The highest offset from the origin.
  std::array<std::int16_t, 4> stride;

  static std::optional<CellRule> of(const Geometry& geometry);
};

// Coordinates by id, a byte each. An id outside the table reads some entry inside it.
struct PackedTable {
  std::span<const std::uint32_t> entries;  // Not empty.
  std::int32_t first_id;
  const Geometry* full_box;  // Set if the entries are the cells of this box, in order.

  std::uint32_t operator[](std::int32_t id) const {
    const std::uint32_t slot =
        static_cast<std::uint32_t>(id) - static_cast<std::uint32_t>(first_id);
    return entries[slot < entries.size() ? slot : 0];
  }
  Chip chip(std::int32_t id) const {
    const auto packed = static_cast<std::int32_t>((*this)[id]);
    return {packed & 0xFF, packed >> 8 & 0xFF, packed >> 16 & 0xFF};
  }
};

// A byte for each axis of a packed coordinate: its side modulo 256, and all ones if it is open.
struct RingBytes {
  explicit RingBytes(const Geometry& geometry) {
    for (int axis = 0; axis < 3; ++axis) {
      sides |= (geometry.bounds[axis] & 0xFF) << (8 * axis);
      open |= geometry.wrap[axis] ? 0 : 0xFF << (8 * axis);
    }
  }

  std::int32_t sides = 0, open = 0;
};

inline constexpr std::size_t kSmallBatch = 8192;
inline constexpr std::int64_t kShortRowBytes = 512;
inline constexpr std::size_t kLineBytes = 64;

struct Kernels {
  std::string_view name;
  // A value outside 0..2^31-1 comes out negative.
  void (*narrow)(std::span<const std::int64_t> values, std::int32_t* out);
  bool (*all_in_range)(std::span<const std::int32_t> values, std::int32_t first,
                       std::int32_t count);
  // Writes `base` plus the cell of each row of four. Returns false if any is outside the box.
  bool (*coords_to_cells)(const CellRule& rule, std::span<const std::int32_t> coords,
                          std::int32_t base, std::int32_t* out);
  // The same for a box of under 2^15 cells at origin zero and at most kSmallBatch rows, leaving
  // `out` untouched on failure. Optional: without it, the caller stages the general kernel.
  bool (*small_coords_to_cells)(const CellRule& rule, std::span<const std::int32_t> coords,
                                std::int32_t base, std::int32_t* out);
  void (*unpack_coords)(PackedTable table, std::span<const std::int32_t> ids, std::int32_t* out);
  // For an untwisted box. `b` is as long as `a`.
  void (*hop_distances)(PackedTable table, const Geometry& geometry,
                        std::span<const std::int32_t> a, const std::int32_t* b, std::int32_t* out);

  // The rest are optional too: the portable twin of each is memcpy and memset.
  // Right-pads rows of 4- or 8-byte elements to `row_bytes`, which is 32 to kShortRowBytes.
  void (*pad_short_rows)(std::span<const std::byte* const> rows, const std::int64_t* lengths,
                         std::int64_t row_bytes, std::span<const std::byte> fill, std::byte* out);
  // Copies each whole row, but moves on in `out` by only its length, so the next covers the excess.
  void (*unpad_short_rows)(const std::byte* rows, std::span<const std::int64_t> lengths,
                           std::int64_t item_bytes, std::int64_t row_bytes, std::byte* out);
  // Copies whole, aligned cache lines past the cache. finish_streaming() must follow the last.
  void (*stream_lines)(std::span<const std::byte> lines, std::byte* out);
  void (*finish_streaming)();
};

// The table in use.
const Kernels& kernels();

extern const Kernels kPortableKernels;
// Null unless both the compiler's target and the running processor have the instructions.
const Kernels* avx2_kernels();
const Kernels* neon_kernels();

}  // namespace meshwright::inline v1::detail
