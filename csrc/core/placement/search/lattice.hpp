// The devices that one logical axis takes in a product placement, and the ways to walk them.
#pragma once

#include <optional>

#include "placement/problem.hpp"

namespace meshwright::inline v1::detail {

// Along each of x, y, z and core, `count` positions that lie `stride` apart. The axis's other
// groups are translates of this one.
struct Lattice {
  Coord count;
  Coord stride;
};

enum class Tour : std::uint8_t {
  kCycle,   // A comb of single steps.
  kLadder,  // Out along a snake on one core of each chip, and back on the others.
  kFolded,  // Every other chip of a snake, and back by the rest.
  kRaster,  // Keeps the multi-dimensional all-gather on whole axes.
  kHelix,   // Round and round one wrapped axis, moving to the next row at its seam.
};

// The axes along which a lattice closes on itself through a plain wraparound link.
Wrap closing_axes(const Problem& problem, const Extent& count, const Extent& stride);

// How far the layers shear moves the second core of each chip, for the heaviest axis's lattice.
Chip layer_shift(const Lattice& lattice);

// The first physical axis that the lattice goes all the way round, or -1.
int helix_axis(const Problem& problem, const Extent& count);

// Whether the lattice splits evenly into a part within a host and a part across hosts.
bool respects_hosts(const Lattice& lattice, const Extent& host_block);

// The offset in cells of each device of the tour. With a host block, the tour is of the hosts, and
// takes each host's devices together.
std::vector<std::int32_t> walk_lattice(const Problem& problem, const Lattice& lattice, Tour tour,
                                       const std::optional<Extent>& host_block);

}  // namespace meshwright::inline v1::detail
