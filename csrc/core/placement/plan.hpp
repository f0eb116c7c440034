// The plan of one slice, in cells, which serves every slice of the same geometry.
#pragma once

#include <limits>
#include <optional>

#include "placement/problem.hpp"

namespace meshwright::inline v1::detail {

struct Choice {
  Placement cells;
  double cost = std::numeric_limits<double>::infinity();
};

// The block of chips that must stay together, if the options ask for that.
std::optional<Extent> host_block_to_keep(const Topology& topology, const PlanOptions& options);

Choice plan_cells(const Problem& problem, const std::optional<Extent>& host_block);

}  // namespace meshwright::inline v1::detail
