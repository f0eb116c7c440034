// The cost model, as the scorer and the searches share it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "meshwright/placement.hpp"
#include "traversal/torus.hpp"

namespace meshwright::inline v1::detail {

// A hop takes about 1 us, against 10 us for a megabyte at 100 GB/s.
inline constexpr double kHopCost = 0.1;
// Costs closer than this are equal, so that rounding never decides between two placements.
inline constexpr double kTolerance = 1e-9;

// What an axis's cost depends on.
struct Traffic {
  std::int32_t link_load = 0;
  std::int32_t two_way_load = 0;
  std::int32_t max_hops = 0;
  double plane = 0;          // The multi-dimensional algorithm's cost, or 0 if it does not apply.
  bool gathers_too = false;  // It applies to all-gather as well.

  double permute() const { return link_load + kHopCost * max_hops; }
  double ring() const { return two_way_load / 2.0 + kHopCost * max_hops; }
  double all_reduce() const { return plane > 0 ? plane : ring(); }
  double all_gather() const { return gathers_too ? plane : ring(); }
};

// A logical axis of more than one device.
struct Axis {
  std::int32_t number;  // Its place among all the axes, size 1 included.
  std::int32_t size;
  std::int32_t stride;  // Between neighbours along it, in the row-major mesh.
  double weight;        // These sum to 1.
  // Each collective's share of the axis's cost.
  double permute, all_reduce, all_gather;

  double cost(const Traffic& traffic) const {
    return permute * traffic.permute() + all_reduce * traffic.all_reduce() +
           all_gather * traffic.all_gather();
  }
};

// The cell at each position of the row-major mesh.
using Placement = std::vector<std::int32_t>;

// A checked request: a complete slice, and a mesh of the same size.
class Problem {
 public:
  Problem(const Topology& topology, std::span<const MeshAxis> mesh);

  // The cost of the multi-dimensional algorithm on these whole axes, with `sharing` groups a chip.
  double plane_cost(const Wrap& whole, std::int32_t sharing) const;

  Geometry geometry;
  Torus torus;
  std::int32_t num_devices;
  std::vector<Axis> axes;
};

// Everything but the lower bounds.
MeshScore score(const Problem& problem, const Placement& placement);
void add_axis_bounds(const Problem& problem, MeshScore& score);
// The same, and the bound of the whole mesh.
void add_lower_bounds(const Problem& problem, MeshScore& score);

}  // namespace meshwright::inline v1::detail
