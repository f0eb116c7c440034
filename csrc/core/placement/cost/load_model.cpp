#include "placement/cost/load_model.hpp"

#include "placement/cost/score.hpp"

namespace meshwright::inline v1::detail {

double LoadModel::price(const Candidate& candidate) {
  if (const std::optional<double> known = price_without_routing(candidate)) return *known;
  if (!links_) links_.emplace(problem_.torus);
  return route_and_score(problem_, *links_, candidate.cells).cost;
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
