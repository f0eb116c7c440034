// Costs that no placement can beat. They hold for the link-load model alone.
#pragma once

#include "placement/problem.hpp"

namespace meshwright::inline v1::detail {

// The least that an axis could cost, ignoring the others.
double axis_bound(const Problem& problem, const Axis& axis);
double mesh_bound(const Problem& problem);

}  // namespace meshwright::inline v1::detail
