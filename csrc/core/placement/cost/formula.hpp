// The link-load model's formula, which placement.hpp sets out. It stands here alone: routing, the
// closed forms and the lower bound each work out an axis's Loads, and ask it for the cost.
#pragma once

#include <cstdint>

#include "placement/problem.hpp"

namespace meshwright::inline v1::detail {

// A hop takes about 1 us, against 10 us for a megabyte at 100 GB/s.
inline constexpr double kHopCost = 0.1;

// What an axis's cost depends on.
struct Loads {
  std::int32_t link_load = 0;
  std::int32_t two_way_load = 0;
  std::int32_t max_hops = 0;
  double plane = 0;           // The multi-dimensional algorithm's cost, or 0 if it does not apply.
  bool gathers_too = false;   // It applies to all-gather as well.
  double spread_load = 0;     // Of an all-to-all, in which each member gets its part of a message.
  std::int32_t farthest = 0;  // The most hops between two members.

  double permute() const { return link_load + kHopCost * max_hops; }
  double ring() const { return two_way_load / 2.0 + kHopCost * max_hops; }
  double all_reduce() const { return plane > 0 ? plane : ring(); }
  double all_gather() const { return gathers_too ? plane : ring(); }
  double all_to_all() const { return spread_load + kHopCost * farthest; }
};

inline double axis_cost(const Axis& axis, const Loads& loads) {
  return axis.permute * loads.permute() + axis.all_reduce * loads.all_reduce() +
         axis.all_gather * loads.all_gather() + axis.all_to_all * loads.all_to_all();
}

// The cost of the multi-dimensional algorithm on these whole axes, with `sharing` groups a chip.
inline double plane_cost(const Problem& problem, const Wrap& whole, std::int32_t sharing) {
  const Torus& torus = problem.torus;
  // A twisted link leads out of the group unless the group spans the long axes.
  bool spans_long_axes = true;
  for (int d = 0; d < 3; ++d) spans_long_axes = spans_long_axes && (whole[d] || !torus.is_long(d));
  int ports = 0;
  for (int d = 0; d < 3; ++d) {
    const bool closes = problem.geometry.wrap[d] && (spans_long_axes || !torus.is_twisted(d));
    if (whole[d]) ports += closes ? 2 : 1;
  }
  return static_cast<double>(sharing) / ports + kHopCost;
}

}  // namespace meshwright::inline v1::detail
