// The plan of one slice, in cells, which serves every slice of the same geometry and hosts.
#pragma once

#include <limits>

#include "placement/hosts.hpp"

namespace meshwright::inline v1::detail {

struct Choice {
  Placement cells;
  double cost = std::numeric_limits<double>::infinity();
};

// The least link load that the search finds within the rules.
Choice plan_cells(const Problem& problem, const Rules& rules);
// The same within the usual rules, which bind a chip's cores unless there are weights.
Choice plan_cells(const Topology& slice, const Problem& problem, const PlanOptions& options);

}  // namespace meshwright::inline v1::detail
