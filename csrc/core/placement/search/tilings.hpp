// Products whose axes may nest in a different order along each physical side, for a cost that is
// too dear to work out in closed form.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "placement/search/lattice.hpp"

namespace meshwright::inline v1::detail {

// The offset in cells of each device of an axis, in order.
using Offsets = std::vector<std::int32_t>;

// Every lattice of this many devices that cuts no host unevenly.
std::vector<Lattice> lattices_of(const Problem& problem, std::int32_t size,
                                 const std::optional<Extent>& host_block);

// Where a lattice's translates start: enough of them to load some link as much as all would.
Offsets neighbouring_starts(const Problem& problem, const Lattice& lattice);

enum class Breadth : std::uint8_t {
  kRaster,  // Only the order that JAX gives whole sides: x slowest, cores fastest.
  kUsual,   // One of each kind of tour.
  kAll,     // Each kind, with the sides nested in every order.
};

// Distinct ways to walk a lattice. One that takes each host's devices together comes first.
std::vector<Offsets> tours_of(const Problem& problem, const Lattice& lattice,
                              const std::optional<Extent>& host_block, Breadth breadth);

struct Tiling {
  double cost = 0;
  std::vector<std::int32_t> choices;  // For each axis, one of its lattices.
};

// The cheapest ways found to tile the slice with a lattice for each axis, cheapest first. The
// dearest axes should come first. cost(axis, choice) may be infinite, and is asked often.
std::vector<Tiling> cheapest_tilings(std::span<const std::vector<Lattice>> lattices,
                                     const std::function<double(std::size_t, std::size_t)>& cost);

}  // namespace meshwright::inline v1::detail
