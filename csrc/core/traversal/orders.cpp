// Visiting orders of devices and of hosts.
#include <algorithm>
#include <numeric>

#include "base/message.hpp"
#include "meshwright/traversal.hpp"
#include "topology/describe.hpp"
#include "traversal/torus.hpp"
#include "traversal/walks.hpp"

namespace meshwright::inline v1 {

using namespace detail;

std::optional<std::string> why_no_ring(const Topology& topology) {
  const Geometry& box = topology.geometry();
  const std::string slice = concat("the ", shape_text(box.bounds), " slice has no one-hop ring");
  if (topology.num_chips() != volume(box.bounds)) {
    return concat(slice, " through its whole box, because chips are missing");
  }
  if (has_cycle(box.bounds, box.wrap)) return std::nullopt;
  const bool is_line = std::ranges::max(box.bounds) == volume(box.bounds);
  return concat(slice,
                is_line ? ": it is a line whose ends are not linked"
                        : ": without wraparound a ring has an even number of chips",
                "; the folded order closes with steps of two hops");
}

std::vector<std::int32_t> visit_order(const Topology& topology, VisitOrder order) {
  const Geometry& box = topology.geometry();
  const Torus torus(box);
  torus.check_size();
  if (order == VisitOrder::kRing) {
    if (const auto reason = why_no_ring(topology)) refuse("no_ring", *reason);
  }
  const Walk walk = order == VisitOrder::kRaster   ? raster_walk(box.bounds)
                    : order == VisitOrder::kSnake  ? snake_walk(box.bounds)
                    : order == VisitOrder::kFolded ? fold(snake_walk(box.bounds))
                                                   : cycle_walk(box.bounds, box.wrap);
  std::vector<std::int32_t> turn(walk.size());
  for (std::int32_t i = 0; i < std::ssize(walk); ++i) turn[torus.index(walk[i])] = i;
  std::vector<std::pair<std::int32_t, std::int32_t>> ranked;
  ranked.reserve(topology.num_devices());
  for (std::int32_t row = 0; row < topology.num_devices(); ++row) {
    const Coord& at = topology.coords()[row];
    ranked.emplace_back(
        turn[torus.index(torus.relative(chip_of(at)))] * box.devices_per_chip + at[3],
        topology.ids()[row]);
  }
  std::ranges::sort(ranked);
  std::vector<std::int32_t> ids(ranked.size());
  std::ranges::transform(ranked, ids.begin(), [](const auto& entry) { return entry.second; });
  return ids;
}

std::vector<std::int32_t> hosts_in_order(const Topology& topology) {
  std::vector<std::pair<std::int32_t, std::int32_t>> lowest;  // Each host's lowest cell.
  for (std::int32_t row = 0; row < topology.num_devices(); ++row) {
    const std::int32_t cell = topology.geometry().cell(widen(topology.coords()[row]));
    if (topology.ordinals()[row] == 0) lowest.emplace_back(cell, topology.hosts()[row]);
    lowest.back().first = std::min(lowest.back().first, cell);
  }
  std::ranges::sort(lowest);
  std::vector<std::int32_t> hosts(lowest.size());
  std::ranges::transform(lowest, hosts.begin(), [](const auto& entry) { return entry.second; });
  return hosts;
}

}  // namespace meshwright::inline v1
