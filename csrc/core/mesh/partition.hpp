// The positions of a mesh, divided into parts that are translates of each other.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace meshwright::inline v1::detail {

// Member i of part p is at position starts[p] + offsets[i].
struct Partition {
  std::vector<std::int32_t> starts, offsets;

  // The value at each position, part after part.
  std::vector<std::int32_t> gather(std::span<const std::int32_t> values) const;
};

// The positions that differ only along `axes`, which must be distinct axes of the mesh.
Partition along_axes(std::span<const std::int64_t> sizes, std::span<const std::int32_t> axes);

// A row-major grid of shape `outer`, of row-major blocks of shape `inner`. For example, a 1x2 grid
// of 2x2 blocks is a 2x4 mesh, with starts 0 and 2 and offsets 0, 1, 4 and 5.
Partition into_blocks(std::span<const std::int64_t> outer, std::span<const std::int64_t> inner);

// How many slices each axis spans. The earliest of `across` take as many as they can, so six slices
// across both axes of (4, 9) give (2, 3). By default the first axis larger than 1 takes them all.
// If `counts` is given, it is checked and returned instead.
std::vector<std::int64_t> deal_slices(std::int64_t count, std::span<const std::int64_t> shape,
                                      std::span<const std::string> names,
                                      std::optional<std::vector<std::int32_t>> across,
                                      std::vector<std::int64_t> counts);

}  // namespace meshwright::inline v1::detail
