// Placements in which each logical axis walks a regular lattice of devices, and shears of them.
#pragma once

#include <limits>
#include <optional>

#include "placement/model.hpp"

namespace meshwright::inline v1::detail {

// A shear slides some of a product's devices round the torus, to take the heaviest axis's groups
// off each other's links.
enum class Shear : std::uint8_t {
  kNone,
  kLayers,  // The second core of every chip moves one step diagonally. For two cores a chip.
  kHelix,   // Groups that are interleaved row by row each turn one step further than the last.
};

struct ProductQuery {
  Shear shear = Shear::kNone;
  // If set, each such block of chips is contiguous in the mesh.
  std::optional<Extent> host_block;
  std::size_t count = 1;
  double cost_to_beat = std::numeric_limits<double>::infinity();
};

struct Proposal {
  Placement cells;
  std::optional<double> cost;  // Present where the estimate is exact.
};

// The placements of up to `count` products, by ascending estimated cost. Without a shear, a host
// block or a cost to beat, there is always one.
std::vector<Proposal> product_placements(const Problem& problem, const ProductQuery& query);

}  // namespace meshwright::inline v1::detail
