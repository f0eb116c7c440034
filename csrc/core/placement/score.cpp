// The exact cost of a placement.
#include <algorithm>
#include <utility>

#include "base/message.hpp"
#include "placement/model.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// One logical axis of a placement.
class Rings {
 public:
  Rings(const Problem& problem, const Axis& axis, std::span<const std::int32_t> chips)
      : problem_(problem), axis_(axis), chips_(chips) {}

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

  AxisScore score() const {
    AxisScore result{axis_.number, axis_.size, axis_.weight};
    std::vector<std::int32_t> forward(kDirections * problem_.chips.size()),
        backward(forward.size());
    std::int64_t total_hops = 0;
    Wrap varies{};
    for_each_step([&](std::int32_t from, std::int32_t to) {
      if (from == to) return;
      const std::int32_t hops =
          problem_.for_each_link(from, to, [&](std::int32_t link) { ++forward[link]; });
      problem_.for_each_link(to, from, [&](std::int32_t link) { ++backward[link]; });
      total_hops += hops;
      result.max_hops = std::max(result.max_hops, hops);
      for (int d = 0; d < 3; ++d) varies[d] |= problem_.chips[from][d] != problem_.chips[to][d];
    });
    for (std::size_t link = 0; link < forward.size(); ++link) {
      result.link_load = std::max(result.link_load, forward[link]);
      result.two_way_load = std::max(result.two_way_load, forward[link] + backward[link]);
    }
    result.mean_hops = static_cast<double>(total_hops) / problem_.num_devices;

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
    std::vector<std::int32_t> visits(problem_.chips.size());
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
            const Chip& at = problem_.chips[member(i)];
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
  const std::vector<std::int32_t> chips = problem.chips_of(placement);
  MeshScore result;
  for (const Axis& axis : problem.axes) {
    result.cost += axis.weight * result.axes.emplace_back(Rings(problem, axis, chips).score()).cost;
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
  const std::vector<std::int32_t> chips = problem.chips_of(checked_placement(topology, ids));
  std::vector<std::int32_t> loads(kDirections * problem.chips.size());
  if (const auto found = std::ranges::find(problem.axes, axis, &Axis::number);
      found != problem.axes.end()) {
    Rings(problem, *found, chips).for_each_step([&](std::int32_t from, std::int32_t to) {
      problem.for_each_link(from, to, [&](std::int32_t link) { ++loads[link]; });
    });
  }
  return loads;
}

}  // namespace meshwright::inline v1
