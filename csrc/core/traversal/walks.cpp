#include "traversal/walks.hpp"

#include <algorithm>

#include "traversal/torus.hpp"

namespace meshwright::inline v1::detail {
namespace {

// The axis for the teeth of a comb. The rest of the box is flattened into a path of rows, and the
// comb closes if the rows are even in number or the teeth wrap round. Returns -1 if there is none.
int tooth_axis(const Extent& size, const Wrap& wrap) {
  for (const bool by_wrapping : {false, true}) {
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] > 1 && (by_wrapping ? wrap[axis] : volume(size) / size[axis] % 2 == 0))
        return axis;
    }
  }
  return -1;
}

}  // namespace

Walk raster_walk(const Extent& size) {
  Walk walk;
  walk.reserve(volume(size));
  for_each_chip(size, [&](const Chip& at) { walk.push_back(at); });
  return walk;
}

Walk snake_walk(const Extent& size) {
  Walk walk = raster_walk(size);
  for (Chip& at : walk) {
    if ((at[1] + at[2] * size[1]) % 2 == 1) at[0] = size[0] - 1 - at[0];
    if (at[2] % 2 == 1) at[1] = size[1] - 1 - at[1];
  }
  return walk;
}

Walk fold(const Walk& walk) {
  Walk folded(walk.size());
  for (std::size_t i = 0; i < walk.size(); ++i) {
    folded[i % 2 == 0 ? i / 2 : walk.size() - 1 - i / 2] = walk[i];
  }
  return folded;
}

bool has_cycle(const Extent& size, const Wrap& wrap) {
  return volume(size) <= 2 || tooth_axis(size, wrap) >= 0;
}

Walk cycle_walk(const Extent& size, const Wrap& wrap) {
  const int axis = tooth_axis(size, wrap);
  if (axis < 0) return raster_walk(size);
  Extent rest = size;
  rest[axis] = 1;
  const Walk rows = snake_walk(rest);
  Walk walk{rows[0]};
  walk.reserve(volume(size));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::int32_t i = 1; i < size[axis]; ++i) {
      walk.emplace_back(rows[row])[axis] = row % 2 == 0 ? i : size[axis] - i;
    }
  }
  walk.insert(walk.end(), rows.rbegin(), rows.rend() - 1);
  return walk;
}

}  // namespace meshwright::inline v1::detail
