#include "meshwright/geometry.hpp"

#include <algorithm>
#include <limits>

#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// Besides the two whole shapes, this admits a k x k x 2k slice that was cut short along one of its
// short axes: that axis is then open, and the other keeps its twist.
bool admits_twist(const Extent& bounds, const Wrap& wrap) {
  std::int64_t k = std::numeric_limits<std::int32_t>::max();
  for (int axis = 0; axis < 3; ++axis) {
    if (wrap[axis]) k = std::min<std::int64_t>(k, bounds[axis]);
  }
  bool has_long_axis = false;
  for (int axis = 0; axis < 3; ++axis) {
    if (wrap[axis] ? bounds[axis] != k && bounds[axis] != 2 * k : bounds[axis] >= k) return false;
    has_long_axis |= bounds[axis] == 2 * k;
  }
  return has_long_axis && k > 1;
}

}  // namespace

void Geometry::check() const {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
  const Coord sizes{bounds[0], bounds[1], bounds[2], devices_per_chip};
  if (std::ranges::min(sizes) < 1) {
    refuse("mesh_not_positive", "the mesh (x, y, z, core) is ", tuple_text(sizes),
           "; every size must be at least 1");
  }
  std::int64_t cells = 1;
  for (const std::int32_t size : sizes) {
    cells *= size;
    if (cells > kLargest) {
      fail(Fault::kLimit, "mesh_too_large", "the ", shape_text(sizes), " mesh has more than ",
           kLargest, " positions");
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (origin[axis] < 0 || origin[axis] > kLargest - bounds[axis]) {
      refuse("bad_origin", "a ", shape_text(bounds), " box at ", tuple_text(origin),
             " has coordinates outside 0..", kLargest - 1);
    }
  }
  if (twisted && !admits_twist(bounds, wrap)) {
    refuse("bad_twist", "a ", shape_text(bounds), " slice",
           can_twist(bounds) ? " with an open axis" : "",
           " cannot be twisted; that takes k x k x 2k or k x 2k x 2k chips, such as 4x4x8, with "
           "wraparound on every axis");
  }
}

Wrap Fabric::wrap_for(const Extent& bounds) const {
  if (cube_size > 0) {
    const bool whole = std::ranges::all_of(bounds, [&](auto n) { return n % cube_size == 0; });
    return {whole, whole, whole};
  }
  return {bounds[0] == wrap_extent, bounds[1] == wrap_extent, bounds[2] == wrap_extent};
}

Geometry link_slice(Geometry box, const Fabric& fabric, const LinkOverrides& overrides) {
  box.wrap = box.origin == Chip{} ? fabric.wrap_for(box.bounds) : Wrap{};
  box.twisted = false;
  return override_links(box, overrides);
}

Geometry override_links(Geometry box, const LinkOverrides& overrides) {
  if (!overrides.wrap && !overrides.twisted) return box;
  box.twisted = overrides.twisted.value_or(box.twisted);
  box.wrap = overrides.wrap.value_or(box.twisted ? Wrap{true, true, true} : box.wrap);
  return box;
}

bool can_twist(const Extent& bounds) { return admits_twist(bounds, {true, true, true}); }

}  // namespace meshwright::inline v1
