// A request that has been checked, as the searches and the cost models share it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "meshwright/placement.hpp"
#include "traversal/torus.hpp"

namespace meshwright::inline v1::detail {

// Costs closer than this are equal, so that rounding never decides between two placements.
inline constexpr double kTolerance = 1e-9;

// A logical axis of more than one device.
struct Axis {
  std::int32_t number;  // Its place among all the axes, size 1 included.
  std::int32_t size;
  double weight;  // These sum to 1.
  // Each collective's share of the axis's cost. A reduce-scatter counts as an all-gather.
  double permute, all_reduce, all_gather, all_to_all;
};

// The cell at each position of the row-major mesh.
using Placement = std::vector<std::int32_t>;

// A complete slice, and a mesh of the same size.
struct Problem {
  Problem(const Topology& topology, std::span<const MeshAxis> mesh,
          std::span<const FurtherCollectives> further = {});

  // The same with plain wraparound links in place of twisted ones.
  Problem untwisted() const;

  Geometry geometry;
  Torus torus;
  std::int32_t num_devices;
  std::vector<std::int64_t> shape;
  std::vector<Axis> axes;
  bool has_weights;
};

// The sizes of the axes, with any -1 resolved.
std::vector<std::int64_t> shape_of(std::span<const MeshAxis> mesh, std::int64_t num_devices);

// The cells of these ids. Throws unless they are each of the topology's ids once.
Placement checked_placement(const Topology& topology, std::span<const std::int64_t> ids);

}  // namespace meshwright::inline v1::detail
