#include <algorithm>

#include "base/message.hpp"
#include "meshwright/traversal.hpp"
#include "topology/describe.hpp"
#include "traversal/torus.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

Topology select(const Topology& topology, const Geometry& geometry, auto wanted) {
  DeviceList list{geometry, topology.fabric()};
  for (std::int32_t row = 0; row < topology.num_devices(); ++row) {
    if (!wanted(row)) continue;
    list.ids.push_back(topology.ids()[row]);
    list.coords.push_back(topology.coords()[row]);
    list.hosts.push_back(topology.hosts()[row]);
  }
  return Topology(std::move(list));
}

void check_whole_hosts(const Topology& whole, const Topology& part) {
  if (part.num_hosts() < 2) return;
  for (const std::int32_t host : part.host_numbers()) {
    const std::size_t taken = part.host_to_ids(host).size(), held = whole.host_to_ids(host).size();
    if (taken == held) continue;
    const auto block = whole.chips_per_host_bounds();
    refuse("splits_host", "the ", shape_text(part.geometry().bounds), " box at ",
           tuple_text(part.geometry().origin), " takes ", taken, " of the ", held,
           " devices of host ", host, "; a sub-slice is made of whole hosts",
           block ? concat(", each a block of ", shape_text(*block), " chips") : "",
           ", or lies within one");
  }
}

}  // namespace

// A wraparound link lies inside the box if the box spans its axis and, where the link is twisted,
// the long axes too.
Geometry detail::inner_geometry(const Geometry& outer, const Chip& origin, const Extent& bounds) {
  Geometry inner{origin, bounds, outer.devices_per_chip};
  inner.check();
  const Torus torus(outer);
  bool spans_long_axes = true;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int32_t low = outer.origin[axis], end = low + outer.bounds[axis];
    if (origin[axis] < low || origin[axis] + bounds[axis] > end) {
      fail(Fault::kCoordinate, "subslice_out_of_bounds", "a ", shape_text(bounds), " box at ",
           tuple_text(origin), " leaves the ", shape_text(outer.bounds), " slice; ",
           kAxisNames[axis], " must stay in ", low, "..", end - 1);
    }
    inner.wrap[axis] = outer.wrap[axis] && bounds[axis] == outer.bounds[axis];
    spans_long_axes = spans_long_axes && (inner.wrap[axis] || !torus.is_long(axis));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (!torus.is_twisted(axis)) continue;
    inner.wrap[axis] = inner.wrap[axis] && spans_long_axes;
    inner.twisted = inner.twisted || inner.wrap[axis];
  }
  return inner;
}

Topology subslice(const Topology& topology, const Chip& origin, const Extent& bounds,
                  bool split_hosts) {
  const Geometry inner = inner_geometry(topology.geometry(), origin, bounds);
  Topology part = select(topology, inner, [&](std::int32_t row) {
    return inner.cell(widen(topology.coords()[row])) >= 0;
  });
  if (!split_hosts) check_whole_hosts(topology, part);
  return part;
}

Topology subslice_of(const Topology& topology, std::span<const std::int64_t> ids) {
  std::vector<bool> chosen(topology.num_devices());
  std::vector<Coord> coords;
  for (const std::int64_t id : ids) {
    const std::int32_t row = topology.id_to_row(id);
    if (chosen[row]) refuse("duplicate_id", "the id ", id, " is listed twice");
    chosen[row] = true;
    coords.push_back(topology.coords()[row]);
  }
  const Geometry box = bounding_geometry(coords);
  Topology part = select(topology, inner_geometry(topology.geometry(), box.origin, box.bounds),
                         [&](std::int32_t row) { return chosen[row]; });
  check_complete(part);
  check_whole_hosts(topology, part);
  return part;
}

void check_complete(const Topology& topology) {
  if (topology.is_complete()) return;
  constexpr std::int64_t kMostNamed = 16;
  const Geometry& box = topology.geometry();
  const std::int64_t chips = volume(box.bounds) - topology.num_chips();
  const std::int64_t devices = box.num_cells() - topology.num_devices();
  const bool whole_chips = devices == chips * box.devices_per_chip;
  const std::int64_t count = whole_chips ? chips : devices;
  std::vector<std::string> names;
  for (const Coord& at : topology.missing_devices(kMostNamed * std::min(box.devices_per_chip, 8))) {
    if (std::ssize(names) == kMostNamed || (whole_chips && at[3] > 0)) continue;
    names.push_back(whole_chips ? tuple_text(chip_of(at)) : tuple_text(at));
  }
  refuse("not_a_box", "the devices do not fill their ", shape_text(box.bounds),
         " bounding box; missing ", whole_chips ? "chips: " : "devices: ", join(names, ", "),
         count > std::ssize(names) ? concat(" and ", count - std::ssize(names), " more") : "");
}

}  // namespace meshwright::inline v1
