// The link-load model's exact figures, from routing every message.
#pragma once

#include "placement/problem.hpp"
#include "traversal/links.hpp"

namespace meshwright::inline v1::detail {

// Everything but the lower bounds.
MeshScore route_and_score(const Problem& problem, const Links& links, const Placement& placement);
MeshScore score_with_bounds(const Problem& problem, const Placement& placement);

}  // namespace meshwright::inline v1::detail
