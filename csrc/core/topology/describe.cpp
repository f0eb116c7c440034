#include "topology/describe.hpp"

#include <algorithm>

#include "base/message.hpp"

namespace meshwright::inline v1::detail {

std::string describe_bad_coord(const Geometry& geometry, const WideCoord& at) {
  for (int axis = 0; axis < 4; ++axis) {
    const std::int64_t low = axis < 3 ? geometry.origin[axis] : 0;
    const std::int64_t size = axis < 3 ? geometry.bounds[axis] : geometry.devices_per_chip;
    if (at[axis] < low || at[axis] >= low + size) {
      return concat(tuple_text(at), ", outside the ", shape_text(geometry.bounds), 'x',
                    geometry.devices_per_chip, " mesh; ", kAxisNames[axis], " must be in ", low,
                    "..", low + size - 1);
    }
  }
  return concat(tuple_text(at), ", where the topology has no device");
}

std::string describe_bad_id(const Topology& topology, std::int64_t id) {
  const std::string opening = concat(id, ", which is no device's id; ");
  if (topology.ids().empty()) return opening + "the topology has no devices";
  const auto [low, high] = std::ranges::minmax(topology.ids());
  return concat(opening, "ids are in ", low, "..", high,
                high - low < topology.num_devices() ? "" : ", with gaps");
}

}  // namespace meshwright::inline v1::detail
