// The default cost model: the load on the busiest link, axis by axis.
#pragma once

#include <optional>

#include "placement/cost/closed_form.hpp"
#include "placement/search/products.hpp"
#include "traversal/links.hpp"

namespace meshwright::inline v1::detail {

class LoadModel {
 public:
  explicit LoadModel(const Problem& problem) : problem_(problem) {}

  // What score_mesh gives, to within rounding.
  double price(const Candidate& candidate);
  // A floor on that price, from the longest step of each axis's first group.
  double glance(const Placement& cells) const;

 private:
  std::optional<double> price_without_routing(const Candidate& candidate) const;

  const Problem& problem_;
  std::optional<Links> links_;  // Tabulated when first needed, as most plans never route.
};

}  // namespace meshwright::inline v1::detail
