// Proposes placements in which each logical axis walks a regular lattice of devices, and shears of
// them. Nothing in this folder knows a cost model, or chooses among the candidates.
#pragma once

#include <optional>
#include <vector>

#include "placement/hosts.hpp"
#include "placement/search/guide.hpp"

namespace meshwright::inline v1::detail {

// Up to this many axes every nesting is tried. Beyond it, the heaviest goes innermost.
inline constexpr std::size_t kMostFreeAxes = 6;

// A shear slides some of a product's devices round the torus, to take the heaviest axis's groups
// off each other's links.
enum class Shear : std::uint8_t {
  kNone,
  kLayers,  // The second core of every chip moves one step diagonally. For two cores a chip.
  kHelix,   // Groups that are interleaved row by row each turn one step further than the last.
};

// One kind of placement to look among.
struct Family {
  Problem seen;        // The problem, or a simpler one whose good placements may serve it too.
  const Rules& rules;  // Unsheared products keep them, if hosts are blocks of chips.
  Shear shear = Shear::kNone;
  std::size_t count = 1;  // How many products to keep.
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
std::vector<Family> families(const Problem& problem, const Rules& rules);

// A family's best by the guide's estimates, cheapest first. Shears are left out unless they promise
// to beat `best_so_far`.
std::vector<Candidate> propose(const Family& family, const Guide& guide, double best_so_far);

}  // namespace meshwright::inline v1::detail
