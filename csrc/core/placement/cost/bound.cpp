// Each logical axis stays on one chip, or is some whole physical axes, or is some other ring. The
// bound gives each form its best conceivable loads, and takes the cheapest combination of forms
// that could exist together.
//
// Take mesh (4, 4) on a 4x4 torus, with one device a chip. Each axis has these forms:
//
//   form                      claims   permute  all-reduce  all-gather   cost
//   a ring of one-hop steps   nothing    1.1       0.6         0.6       0.767
//   all of x, or all of y     that axis  1.1       0.6         0.6       0.767
//
// so the bound is 0.767, which giving x to one axis and y to the other attains. Without wraparound,
// all of x is a line whose ring closes in two hops, and costs 1.167. The bound is still 0.767, from
// two rings, but only one axis can have the 2x2 blocks that such rings need: the best plan costs
// 0.920. So a bound is true, and often not attainable.
#include "placement/cost/bound.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "base/numbers.hpp"
#include "placement/cost/formula.hpp"

namespace meshwright::inline v1::detail {
namespace {

struct Form {
  unsigned claimed;  // Physical axes that no other logical axis can then cover, a bit each.
  double cost;
};

// The forms of an axis that leaves the chip. The devices that on-chip axes join, `bundle` of them,
// all send along the same routes.
std::vector<Form> forms(const Problem& problem, const Axis& axis, std::int32_t bundle) {
  const Geometry& box = problem.geometry;
  const std::int32_t per_chip = box.devices_per_chip;
  bool bipartite = true;  // Then every closed walk has even length.
  for (int d = 0; d < 3; ++d) bipartite = bipartite && (box.bounds[d] % 2 == 0 || !box.wrap[d]);
  const Loads ring{.link_load = bundle,
                   .two_way_load = axis.size == 2 ? 2 * bundle : bundle,
                   .max_hops = axis.size % 2 == 1 && bipartite && per_chip == bundle ? 2 : 1,
                   .farthest = 1};
  std::vector<Form> found{{.claimed = 0, .cost = axis_cost(axis, ring)}};
  for (unsigned subset = 1; subset < 8; ++subset) {
    Wrap whole{};
    std::int32_t covered = 1, closing_hops = 0;
    unsigned claimed = 0;
    bool has_unit_side = false, wraps = false;
    for (int d = 0; d < 3; ++d) {
      whole[d] = (subset >> d & 1) != 0;
      if (!whole[d]) continue;
      has_unit_side |= box.bounds[d] == 1;
      wraps |= box.wrap[d];
      covered *= box.bounds[d];
      closing_hops += box.wrap[d] ? 1 : box.bounds[d] - 1;
      claimed |= box.bounds[d] > per_chip ? 1U << d : 0;  // Two groups meet in one device at most.
    }
    const std::int32_t cores = axis.size / covered;
    if (has_unit_side || axis.size % covered != 0 || per_chip / bundle % cores != 0) continue;
    const std::int32_t sharing = per_chip / cores;
    Loads loads = ring;
    if (std::has_single_bit(subset) && !wraps) {  // A ring on a line crosses each link both ways.
      loads = {.link_load = sharing,
               .two_way_load = 2 * sharing,
               .max_hops = cores == 1 && axis.size > 2 ? 2 : 1,
               .farthest = 1};
    }
    loads.plane = plane_cost(problem, whole, sharing);
    found.push_back({.claimed = claimed, .cost = axis_cost(axis, loads)});
    if (!std::has_single_bit(subset)) {  // In raster order, which gathers as a plane too.
      loads.max_hops = box.twisted ? 1 : closing_hops;
      loads.gathers_too = true;
      found.push_back({.claimed = claimed, .cost = axis_cost(axis, loads)});
    }
  }
  return found;
}

double bound_for_bundle(const Problem& problem, std::int32_t bundle) {
  // The least cost so far, by the devices that on-chip axes join and the axes claimed.
  std::map<std::pair<std::int32_t, unsigned>, double> states{{{1, 0}, 0.0}};
  for (const Axis& axis : problem.axes) {
    decltype(states) next;
    const auto offer = [&](std::int32_t joined, unsigned claimed, double cost) {
      double& best = next.try_emplace({joined, claimed}, cost).first->second;
      best = std::min(best, cost);
    };
    const std::vector<Form> choices = forms(problem, axis, bundle);
    for (const auto& [state, cost] : states) {
      const auto [joined, claimed] = state;
      if (bundle / joined % axis.size == 0) offer(joined * axis.size, claimed, cost);
      for (const Form& form : choices) {
        if ((claimed & form.claimed) == 0)
          offer(joined, claimed | form.claimed, cost + axis.weight * form.cost);
      }
    }
    states = std::move(next);
  }
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [state, cost] : states) {
    if (state.first == bundle) least = std::min(least, cost);
  }
  return least;
}

}  // namespace

double axis_bound(const Problem& problem, const Axis& axis) {
  if (problem.geometry.devices_per_chip % axis.size == 0) return 0;
  return std::ranges::min(forms(problem, axis, 1), {}, &Form::cost).cost;
}

double mesh_bound(const Problem& problem) {
  double least = std::numeric_limits<double>::infinity();
  for (const std::int32_t bundle : divisors(problem.geometry.devices_per_chip))
    least = std::min(least, bound_for_bundle(problem, bundle));
  return least;
}

}  // namespace meshwright::inline v1::detail
