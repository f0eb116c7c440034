#include "mesh/partition.hpp"

#include <algorithm>

namespace meshwright::inline v1::detail {
namespace {

// The offset of every position that these axes reach from the first, in row-major order.
std::vector<std::int32_t> offsets_along(std::span<const std::int64_t> sizes,
                                        std::span<const std::int32_t> axes) {
  std::vector<std::int32_t> offsets{0};
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    std::int64_t stride = 1;
    for (const std::int64_t size : sizes.subspan(*axis + 1)) stride *= size;
    const std::size_t inside = offsets.size();
    offsets.resize(inside * sizes[*axis]);
    for (std::size_t i = inside; i < offsets.size(); ++i)
      offsets[i] = static_cast<std::int32_t>(offsets[i - inside] + stride);
  }
  return offsets;
}

}  // namespace

std::vector<std::int32_t> Partition::gather(std::span<const std::int32_t> values) const {
  std::vector<std::int32_t> gathered(values.size());
  std::int32_t* next = gathered.data();
  for (const std::int32_t start : starts) {
    for (const std::int32_t offset : offsets) *next++ = values[start + offset];
  }
  return gathered;
}

Partition along_axes(std::span<const std::int64_t> sizes, std::span<const std::int32_t> axes) {
  std::vector<std::int32_t> others;
  for (std::int32_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return {.starts = offsets_along(sizes, others), .offsets = offsets_along(sizes, axes)};
}

// Each axis is split in two, and a block is then what lies along the inner halves.
Partition into_blocks(std::span<const std::int64_t> outer, std::span<const std::int64_t> inner) {
  std::vector<std::int64_t> halves;
  std::vector<std::int32_t> inner_halves;
  for (std::int32_t axis = 0; axis < std::ssize(outer); ++axis) {
    halves.push_back(outer[axis]);
    halves.push_back(inner[axis]);
    inner_halves.push_back(2 * axis + 1);
  }
  return along_axes(halves, inner_halves);
}

}  // namespace meshwright::inline v1::detail
