#include "placement/cost/score.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "mesh/checks.hpp"
#include "placement/cost/bound.hpp"
#include "placement/cost/formula.hpp"
#include "traversal/all_to_all.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// The mesh with the index of each device's chip in place of its id.
Mesh mesh_of_chips(const Problem& problem, Placement placement) {
  if (problem.geometry.devices_per_chip > 1) {
    for (std::int32_t& cell : placement) cell /= problem.geometry.devices_per_chip;
  }
  return {{}, problem.shape, std::move(placement)};
}

// Calls visit(member, next member) all the way round each group.
void for_each_step(const Groups& groups, auto visit) {
  for (std::size_t group = 0; group < groups.count(); ++group) {
    std::int32_t from = groups[group].back();
    for (const std::int32_t to : groups[group]) {
      visit(from, to);
      from = to;
    }
  }
}

// One logical axis of a placement.
class Rings {
 public:
  Rings(const Problem& problem, const Links& links, const Axis& axis, const Mesh& chips)
      : problem_(problem), links_(links), axis_(axis), groups_(chips.groups({&axis.number, 1})) {}

  AxisScore score() const {
    AxisScore result{.axis = axis_.number, .size = axis_.size, .weight = axis_.weight};
    const Wrap varies = measure(result);
    Loads loads{.link_load = result.link_load,
                .two_way_load = result.two_way_load,
                .max_hops = result.max_hops};
    std::int32_t covered = 1;
    for (int d = 0; d < 3; ++d) covered *= varies[d] ? problem_.geometry.bounds[d] : 1;
    if (covered > 1 && axis_.size % covered == 0 && visits_evenly(axis_.size / covered)) {
      result.whole_axes = varies;
      result.raster = is_raster(varies, covered);
      const std::int64_t sharing =
          std::int64_t{problem_.geometry.devices_per_chip} * covered / axis_.size;
      loads.plane = plane_cost(problem_, varies, static_cast<std::int32_t>(sharing));
      loads.gathers_too = result.raster && std::ranges::count(varies, true) > 1;
    }
    if (axis_.all_to_all > 0) spread(loads);
    result.permute = loads.permute();
    result.all_reduce = loads.all_reduce();
    result.all_gather = loads.all_gather();
    result.cost = axis_cost(axis_, loads);
    return result;
  }

 private:
  // Fills in the hops and loads, and returns the physical axes along which the groups move.
  Wrap measure(AxisScore& result) const {
    LinkLoads<std::int32_t> forward = links_.no_loads<std::int32_t>();
    LinkLoads<std::int32_t> backward = links_.no_loads<std::int32_t>();
    const auto there = [&](std::int32_t link) { ++forward[link]; };
    const auto back = [&](std::int32_t link) { ++backward[link]; };
    std::int64_t total_hops = 0;
    std::int32_t max_hops = 0;
    unsigned moved = 0;
    for_each_step(groups_, [&](std::int32_t from, std::int32_t to) {
      moved |= links_.axes_between(from, to);
      const std::int32_t hops = links_.for_each_link_both_ways(from, to, there, back);
      total_hops += hops;
      max_hops = std::max(max_hops, hops);
    });
    result.max_hops = max_hops;
    result.mean_hops = static_cast<double>(total_hops) / problem_.num_devices;
    std::int32_t one_way = 0, two_ways = 0;
    for (std::size_t link = 0; link < forward.size(); ++link) {
      one_way = std::max(one_way, forward[link]);
      two_ways = std::max(two_ways, forward[link] + backward[link]);
    }
    result.link_load = one_way;
    result.two_way_load = two_ways;
    return {(moved & 1) != 0, (moved & 2) != 0, (moved & 4) != 0};
  }

  void spread(Loads& loads) const {
    Flows flows(problem_.geometry, std::numeric_limits<double>::infinity());
    std::vector<Coord> members;
    for (const std::int32_t chip : groups_.members()) {
      const auto [x, y, z] = links_.chips()[chip];
      members.push_back({x, y, z, 0});
    }
    const auto [peak, hops] = all_to_all(flows, members, groups_.size());
    loads.spread_load = peak / axis_.size;
    loads.farthest = hops;
  }

  bool all_groups(auto check) const {
    for (std::size_t group = 0; group < groups_.count(); ++group) {
      if (!check(groups_[group])) return false;
    }
    return true;
  }

  // Whether no group has more than `cores` devices on a chip.
  bool visits_evenly(std::int32_t cores) const {
    if (cores == problem_.geometry.devices_per_chip) return true;
    std::vector<std::int32_t> visits(links_.chips().size());
    return all_groups([&](std::span<const std::int32_t> group) {
      for (const std::int32_t chip : group) {
        if (++visits[chip] > cores) return false;
      }
      for (const std::int32_t chip : group) visits[chip] = 0;
      return true;
    });
  }

  // Whether all groups count upwards through the axes, nested in one order, with their cores
  // either innermost or outermost.
  bool is_raster(const Wrap& whole, std::int32_t covered) const {
    const std::int32_t cores = axis_.size / covered;
    std::array order{0, 1, 2};
    do {
      Extent strides{};
      std::int32_t stride = 1;
      for (const int d : order) {
        if (whole[d]) strides[d] = std::exchange(stride, stride * problem_.geometry.bounds[d]);
      }
      const auto counts_up = [&](bool cores_inside) {
        return all_groups([&](std::span<const std::int32_t> group) {
          for (std::int32_t i = 0; i < axis_.size; ++i) {
            const Chip& at = links_.chips()[group[i]];
            const std::int32_t rank = at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2];
            if (rank != (cores_inside ? i / cores : i % covered)) return false;
          }
          return true;
        });
      };
      if (counts_up(true) || (cores > 1 && counts_up(false))) return true;
    } while (std::ranges::next_permutation(order).found);
    return false;
  }

  const Problem& problem_;
  const Links& links_;
  const Axis& axis_;
  Groups groups_;
};

}  // namespace

MeshScore detail::route_and_score(const Problem& problem, const Links& links,
                                  const Placement& placement) {
  const Mesh chips = mesh_of_chips(problem, placement);
  MeshScore result;
  for (const Axis& axis : problem.axes) {
    result.axes.push_back(Rings(problem, links, axis, chips).score());
    result.cost += axis.weight * result.axes.back().cost;
  }
  return result;
}

MeshScore detail::score_with_bounds(const Problem& problem, const Placement& placement) {
  MeshScore result = route_and_score(problem, Links(problem.torus), placement);
  result.lower_bound = mesh_bound(problem);
  for (std::size_t i = 0; i < problem.axes.size(); ++i)
    result.axes[i].lower_bound = axis_bound(problem, problem.axes[i]);
  return result;
}

MeshScore score_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                     std::span<const std::int64_t> ids) {
  const Problem problem(topology, axes);
  return score_with_bounds(problem, checked_placement(topology, ids));
}

std::vector<std::int32_t> link_loads(const Topology& topology, std::span<const MeshAxis> axes,
                                     std::span<const std::int64_t> ids, std::int64_t axis) {
  const Problem problem(topology, axes);
  check_axis(axis, axes.size());
  const Links links(problem.torus);
  const Mesh chips = mesh_of_chips(problem, checked_placement(topology, ids));
  LinkLoads<std::int32_t> loads = links.no_loads<std::int32_t>();
  for_each_step(chips.groups(std::array{static_cast<std::int32_t>(axis)}),
                [&](std::int32_t from, std::int32_t to) {
                  links.for_each_link(from, to, [&](std::int32_t link) { ++loads[link]; });
                });
  return loads;
}

}  // namespace meshwright::inline v1
