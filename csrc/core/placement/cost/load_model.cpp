#include "placement/cost/load_model.hpp"

#include "placement/cost/formula.hpp"
#include "placement/cost/score.hpp"

namespace meshwright::inline v1::detail {

double LoadModel::price(const Candidate& candidate) {
  if (const std::optional<double> known = price_without_routing(candidate)) return *known;
  if (!links_) links_.emplace(problem_.torus);
  return route_and_score(problem_, *links_, candidate.cells).cost;
}

double LoadModel::glance(const Placement& cells) const {
  const auto chip_at = [&](std::int64_t position) {
    return problem_.torus.chip(cells[position] / problem_.geometry.devices_per_chip);
  };
  double cost = 0;
  std::int64_t stride = problem_.num_devices;
  for (const Axis& axis : problem_.axes) {
    stride /= axis.size;
    // No ring is as cheap as a plane with every port to itself.
    Loads loads{.link_load = 1, .plane = 1.0 / kDirections + kHopCost, .gathers_too = true};
    for (std::int64_t i = 0; i < axis.size; ++i) {
      const std::int32_t hops =
          problem_.torus.hops(chip_at(i * stride), chip_at((i + 1) % axis.size * stride));
      loads.max_hops = std::max(loads.max_hops, hops);
    }
    if (loads.max_hops > 0) cost += axis.weight * axis_cost(axis, loads);
  }
  return cost;
}

std::optional<double> LoadModel::price_without_routing(const Candidate& candidate) const {
  if (candidate.factors.empty()) return std::nullopt;
  double cost = 0;
  for (const Factor& factor : candidate.factors) {
    const Axis& axis = problem_.axes[factor.axis];
    const auto [cheapest, is_exact] = closed_form(problem_, axis, factor.lattice);
    if (!is_exact || cheapest.tour != factor.tour) return std::nullopt;
    cost += axis.weight * cheapest.cost;
  }
  return cost;
}

}  // namespace meshwright::inline v1::detail
