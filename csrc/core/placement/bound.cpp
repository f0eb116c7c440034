// A cost that no placement can beat.
//
// Each logical axis stays on one chip, or is some whole physical axes, or is some other ring. The
// bound gives each form its best conceivable traffic, and takes the cheapest combination of forms
// that could exist together.
#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "base/numbers.hpp"
#include "placement/model.hpp"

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
  const Traffic ring{bundle, axis.size == 2 ? 2 * bundle : bundle,
                     axis.size % 2 == 1 && bipartite && per_chip == bundle ? 2 : 1};
  std::vector<Form> found{{0, axis.cost(ring)}};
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
    Traffic traffic = ring;
    if (std::has_single_bit(subset) && !wraps) {  // A ring on a line crosses each link both ways.
      traffic = {sharing, 2 * sharing, cores == 1 && axis.size > 2 ? 2 : 1};
    }
    traffic.plane = problem.plane_cost(whole, sharing);
    found.push_back({claimed, axis.cost(traffic)});
    if (!std::has_single_bit(subset)) {
      found.push_back({claimed, axis.cost({bundle, ring.two_way_load,
                                           box.twisted ? 1 : closing_hops, traffic.plane, true})});
    }
  }
  return found;
}

double mesh_bound(const Problem& problem, std::int32_t bundle) {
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

void add_lower_bounds(const Problem& problem, MeshScore& score) {
  const std::int32_t per_chip = problem.geometry.devices_per_chip;
  score.lower_bound = std::numeric_limits<double>::infinity();
  for (const std::int32_t bundle : divisors(per_chip)) {
    score.lower_bound = std::min(score.lower_bound, mesh_bound(problem, bundle));
  }
  add_axis_bounds(problem, score);
}

void add_axis_bounds(const Problem& problem, MeshScore& score) {
  const std::int32_t per_chip = problem.geometry.devices_per_chip;
  for (std::size_t i = 0; i < problem.axes.size(); ++i) {
    const Axis& axis = problem.axes[i];
    score.axes[i].lower_bound =
        per_chip % axis.size == 0 ? 0
                                  : std::ranges::min(forms(problem, axis, 1), {}, &Form::cost).cost;
  }
}

}  // namespace meshwright::inline v1::detail
