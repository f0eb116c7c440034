// Proposes placements in which each logical axis walks a regular lattice of devices, and shears of
// them. Nothing in this folder knows a cost model, or chooses among the candidates.
#pragma once

#include <optional>
#include <vector>

#include "placement/search/guide.hpp"

namespace meshwright::inline v1::detail {

// A shear slides some of a product's devices round the torus, to take the heaviest axis's groups
// off each other's links.
enum class Shear : std::uint8_t {
  kNone,
  kLayers,  // The second core of every chip moves one step diagonally. For two cores a chip.
  kHelix,   // Groups that are interleaved row by row each turn one step further than the last.
};

// One kind of placement to look among.
struct Family {
  Problem seen;  // The problem, or a simpler one whose good placements may serve it too.
  Shear shear = Shear::kNone;
  std::optional<Extent> host_block;  // If set, each such block of chips is contiguous in the mesh.
  std::size_t count = 1;             // How many products to keep.
};

// One axis's part in a product.
struct Factor {
  std::size_t axis;  // In Problem::axes.
  Lattice lattice;
  Tour tour;
};

struct Candidate {
  Placement cells;
  // Set only if the cells are exactly this product, which a model may then price from it.
  std::vector<Factor> factors;
};

// The families that are worth a search, most promising first.
std::vector<Family> families(const Problem& problem, const std::optional<Extent>& host_block);

// A family's best by the guide's estimates, cheapest first. Shears are left out unless they promise
// to beat `best_so_far`. Without a shear or a host block, there is always a candidate.
std::vector<Candidate> propose(const Family& family, const Guide& guide, double best_so_far);

}  // namespace meshwright::inline v1::detail
