// The exact cost of a placement.
#include <algorithm>
#include <bit>
#include <utility>

#include "base/message.hpp"
#include "placement/model.hpp"
#include "topology/describe.hpp"
#include "traversal/walks.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// Unlike std::ranges::max, this vectorises.
std::int32_t largest(const std::vector<std::int32_t>& loads) {
  std::int32_t most = 0;
  for (const std::int32_t load : loads) most = std::max(most, load);
  return most;
}

// A slice's chips and links, tabulated.
struct Network {
  explicit Network(const Torus& box)
      : torus(box), chips(raster_walk(box.bounds())), neighbors(box.neighbor_table()) {}

  // Calls visit(link) for each directed link on the route between two chips, given by index, and
  // returns how many there are. Links are numbered kDirections * chip + direction.
  std::int32_t for_each_link(std::int32_t from, std::int32_t to, auto visit) const {
    const Extent steps = torus.travel(chips[from], chips[to]);
    std::int32_t hops = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int direction = 2 * axis + (steps[axis] < 0 ? 1 : 0);
      for (std::int32_t left = std::abs(steps[axis]); left > 0; --left, ++hops) {
        visit(kDirections * from + direction);
        from = neighbors[from][direction];
      }
    }
    return hops;
  }

  Torus torus;
  std::vector<Chip> chips;
  std::vector<std::array<std::int32_t, kDirections>> neighbors;
};

// The index of the chip at each position.
std::vector<std::int32_t> chips_of(const Problem& problem, Placement placement) {
  if (problem.geometry.devices_per_chip > 1) {
    for (std::int32_t& cell : placement) cell /= problem.geometry.devices_per_chip;
  }
  return placement;
}

// One logical axis of a placement.
class Rings {
 public:
  Rings(const Problem& problem, const Network& network, const Axis& axis,
        std::span<const std::int32_t> chips)
      : problem_(problem), network_(network), axis_(axis), chips_(chips) {}

  // Calls visit(chip, next chip) for every device.
  void for_each_step(auto visit) const {
    const std::int32_t stride = axis_.stride, span = stride * axis_.size;
    for (std::int32_t base = 0; base < problem_.num_devices; base += span) {
      for (std::int32_t i = 0; i < span; ++i) {
        visit(chips_[base + i],
              chips_[base + (i + stride < span ? i + stride : i + stride - span)]);
      }
    }
  }

  // Fills in the hops and loads, and returns the physical axes along which the groups move.
  Wrap measure(AxisScore& result) const {
    std::vector<std::int32_t> forward(kDirections * network_.chips.size()), both(forward.size());
    const Extent& sides = problem_.geometry.bounds;
    const Extent strides{1, sides[0], sides[0] * sides[1]};
    const Extent reach = problem_.torus.direct_reach();
    std::int64_t total_hops = 0;
    std::int32_t max_hops = 0;
    unsigned moved = 0;
    for_each_step([&](std::int32_t from, std::int32_t to) {
      if (from == to) return;
      const Chip &a = network_.chips[from], &b = network_.chips[to];
      const unsigned differs =
          (a[0] != b[0] ? 1 : 0) | (a[1] != b[1] ? 2 : 0) | (a[2] != b[2] ? 4 : 0);
      const int d = std::countr_zero(differs);
      std::int32_t hops = std::abs(b[d] - a[d]);
      if (differs == 1U << d && hops <= reach[d]) {
        // Nearly every step of a good placement is short and straight, so it is retraced exactly.
        const std::int32_t down = b[d] < a[d] ? 1 : 0,
                           jump = kDirections * strides[d] * (1 - 2 * down);
        for (std::int32_t i = 0, link = kDirections * from + 2 * d + down; i < hops;
             ++i, link += jump) {
          ++forward[link];
          ++both[link];
          ++both[(link + jump) ^ 1];
        }
      } else {
        hops = network_.for_each_link(from, to,
                                      [&](std::int32_t link) { ++forward[link], ++both[link]; });
        network_.for_each_link(to, from, [&](std::int32_t link) { ++both[link]; });
      }
      total_hops += hops;
      max_hops = std::max(max_hops, hops);
      moved |= differs;
    });
    result.max_hops = max_hops;
    result.mean_hops = static_cast<double>(total_hops) / problem_.num_devices;
    result.link_load = largest(forward);
    result.two_way_load = largest(both);
    return {(moved & 1) != 0, (moved & 2) != 0, (moved & 4) != 0};
  }

  AxisScore score() const {
    AxisScore result{axis_.number, axis_.size, axis_.weight};
    const Wrap varies = measure(result);
    Traffic traffic{result.link_load, result.two_way_load, result.max_hops};
    std::int32_t covered = 1;
    for (int d = 0; d < 3; ++d) covered *= varies[d] ? problem_.geometry.bounds[d] : 1;
    if (covered > 1 && axis_.size % covered == 0 && visits_evenly(axis_.size / covered)) {
      result.whole_axes = varies;
      result.raster = is_raster(varies, covered);
      const std::int64_t sharing =
          std::int64_t{problem_.geometry.devices_per_chip} * covered / axis_.size;
      traffic.plane = problem_.plane_cost(varies, static_cast<std::int32_t>(sharing));
      traffic.gathers_too = result.raster && std::ranges::count(varies, true) > 1;
    }
    result.permute = traffic.permute();
    result.all_reduce = traffic.all_reduce();
    result.all_gather = traffic.all_gather();
    result.cost = axis_.cost(traffic);
    return result;
  }

 private:
  // Whether check(member) holds for every group, where member(i) is the chip of its i-th device.
  bool all_groups(auto check) const {
    const std::int32_t stride = axis_.stride;
    for (std::int32_t base = 0; base < problem_.num_devices; base += stride * axis_.size) {
      for (std::int32_t first = base; first < base + stride; ++first) {
        if (!check([&](std::int32_t i) { return chips_[first + i * stride]; })) return false;
      }
    }
    return true;
  }

  // Whether no group has more than `cores` devices on a chip.
  bool visits_evenly(std::int32_t cores) const {
    if (cores == problem_.geometry.devices_per_chip) return true;
    std::vector<std::int32_t> visits(network_.chips.size());
    return all_groups([&](auto member) {
      for (std::int32_t i = 0; i < axis_.size; ++i) {
        if (++visits[member(i)] > cores) return false;
      }
      for (std::int32_t i = 0; i < axis_.size; ++i) visits[member(i)] = 0;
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
        return all_groups([&](auto member) {
          for (std::int32_t i = 0; i < axis_.size; ++i) {
            const Chip& at = network_.chips[member(i)];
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
  const Network& network_;
  const Axis& axis_;
  std::span<const std::int32_t> chips_;
};

Placement checked_placement(const Topology& topology, std::span<const std::int64_t> ids) {
  check_same_length("score_mesh", ids.size(), topology.ids().size());
  topology.check_ids("score_mesh", ids);
  Placement cells;
  std::vector<bool> used(ids.size());
  for (const std::int64_t id : ids) {
    cells.push_back(topology.geometry().cell(widen(topology.id_to_coord(id))));
    if (used[cells.back()]) refuse("duplicate_id", "the placement uses the id ", id, " twice");
    used[cells.back()] = true;
  }
  return cells;
}

}  // namespace

MeshScore detail::score(const Problem& problem, const Placement& placement) {
  const Network network(problem.torus);
  const std::vector<std::int32_t> chips = chips_of(problem, placement);
  MeshScore result;
  for (const Axis& axis : problem.axes) {
    result.cost +=
        axis.weight * result.axes.emplace_back(Rings(problem, network, axis, chips).score()).cost;
  }
  return result;
}

MeshScore score_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                     std::span<const std::int64_t> ids) {
  const Problem problem(topology, axes);
  MeshScore result = score(problem, checked_placement(topology, ids));
  add_lower_bounds(problem, result);
  return result;
}

std::vector<std::int32_t> link_loads(const Topology& topology, std::span<const MeshAxis> axes,
                                     std::span<const std::int64_t> ids, std::int64_t axis) {
  const Problem problem(topology, axes);
  if (axis < 0 || axis >= std::ssize(axes)) refuse("unknown_axis", "the mesh has no axis ", axis);
  const Network network(problem.torus);
  const std::vector<std::int32_t> chips = chips_of(problem, checked_placement(topology, ids));
  std::vector<std::int32_t> loads(kDirections * network.chips.size());
  if (const auto found = std::ranges::find(problem.axes, axis, &Axis::number);
      found != problem.axes.end()) {
    Rings(problem, network, *found, chips).for_each_step([&](std::int32_t from, std::int32_t to) {
      network.for_each_link(from, to, [&](std::int32_t link) { ++loads[link]; });
    });
  }
  return loads;
}

}  // namespace meshwright::inline v1
