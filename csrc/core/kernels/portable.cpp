// The kernels in plain C++. The vector versions call these for their last few values.
#include <algorithm>
#include <cstdlib>

#include "kernels/kernels.hpp"

namespace meshwright::inline v1::detail {
namespace {

using std::int32_t;
using std::size_t;
using std::uint32_t;

void narrow(std::span<const std::int64_t> values, int32_t* out) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<std::uint64_t>(values[i]);
    out[i] = static_cast<uint32_t>(value >> 32) == 0 ? static_cast<int32_t>(value) : -1;
  }
}

bool all_in_range(std::span<const int32_t> values, int32_t first, int32_t count) {
  uint32_t outside = 0;
  for (const int32_t value : values) {
    const uint32_t offset = static_cast<uint32_t>(value) - static_cast<uint32_t>(first);
    outside |= offset >= static_cast<uint32_t>(count) ? 1U : 0U;
  }
  return outside == 0;
}

bool coords_to_cells(const CellRule& rule, std::span<const int32_t> coords, int32_t base,
                     int32_t* out) {
  const CellRule local = rule;
  uint32_t outside = 0;
  for (size_t i = 0; i < coords.size() / 4; ++i) {
    auto cell = static_cast<uint32_t>(base);
    for (size_t axis = 0; axis < 4; ++axis) {
      const uint32_t offset =
          static_cast<uint32_t>(coords[4 * i + axis]) - static_cast<uint32_t>(local.origin[axis]);
      outside |= offset > static_cast<uint32_t>(local.last[axis]) ? 1U : 0U;
      cell += offset * static_cast<uint32_t>(local.stride[axis]);
    }
    out[i] = static_cast<int32_t>(cell);
  }
  return outside == 0;
}

void unpack_coords(PackedTable table, std::span<const int32_t> ids, int32_t* out) {
  for (size_t i = 0; i < ids.size(); ++i) {
    const uint32_t packed = table[ids[i]];
    for (size_t axis = 0; axis < 4; ++axis) {
      out[4 * i + axis] = static_cast<int32_t>(packed >> (8 * axis) & 0xFF);
    }
  }
}

void hop_distances(PackedTable table, const Geometry& geometry, std::span<const int32_t> a,
                   const int32_t* b, int32_t* out) {
  Extent ring;  // An open axis acts as a ring too long to be worth going round.
  for (size_t axis = 0; axis < 3; ++axis)
    ring[axis] = geometry.wrap[axis] ? geometry.bounds[axis] : 512;
  for (size_t i = 0; i < a.size(); ++i) {
    const Chip from = table.chip(a[i]), to = table.chip(b[i]);
    int32_t hops = 0;
    for (size_t axis = 0; axis < 3; ++axis) {
      const int32_t gap = std::abs(from[axis] - to[axis]);
      hops += std::min(gap, ring[axis] - gap);
    }
    out[i] = hops;
  }
}

}  // namespace

constinit const Kernels kPortableKernels{
    .name = "portable",
    .narrow = narrow,
    .all_in_range = all_in_range,
    .coords_to_cells = coords_to_cells,
    .unpack_coords = unpack_coords,
    .hop_distances = hop_distances,
};

}  // namespace meshwright::inline v1::detail
