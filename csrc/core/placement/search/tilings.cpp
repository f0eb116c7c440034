// A beam search over lattices.
//
// Along a side of 8, a lattice takes some of the digits of a coordinate: count 2 at stride 1 is the
// lowest, and count 4 at stride 2 the other two. Lattices tile the slice if no two share a digit.
// Take mesh (a 4, b 4) on 4x4, where a has the more traffic:
//
//   a's lattice        cost   leaves for b       cost   total
//   2 by 2, adjacent     10   2 by 2, two apart     7      17
//   4 by 1               15   1 by 4                3      18
//   2 by 2, two apart    20   2 by 2, adjacent      2      22
//
// After each axis only the cheapest partial tilings go on, which up to three axes is nearly all.
#include "placement/search/tilings.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "traversal/walks.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr std::size_t kBeamWidth = 2048;

Coord sides_of(const Geometry& box) {
  return {box.bounds[0], box.bounds[1], box.bounds[2], box.devices_per_chip};
}

bool share_no_digit(const Lattice& a, const Lattice& b) {
  for (int d = 0; d < 4; ++d) {
    if (a.count[d] == 1 || b.count[d] == 1) continue;
    if (a.stride[d] % (b.count[d] * b.stride[d]) != 0 &&
        b.stride[d] % (a.count[d] * a.stride[d]) != 0) {
      return false;
    }
  }
  return true;
}

// Completes a lattice whose sides before `d` are settled, in every way.
void extend_lattice(const Coord& sides, Lattice lattice, int d, std::int32_t left,
                    std::vector<Lattice>& found) {
  if (d == 4) {
    if (left == 1) found.push_back(lattice);
    return;
  }
  for (const std::int32_t count : divisors(sides[d])) {
    if (left % count != 0) continue;
    for (const std::int32_t stride : divisors(count == 1 ? 1 : sides[d] / count)) {
      lattice.count[d] = count;
      lattice.stride[d] = stride;
      extend_lattice(sides, lattice, d + 1, left / count, found);
    }
  }
}

enum class Cores : std::uint8_t {
  kInside,   // All of a chip, and then the next.
  kOutside,  // The whole walk on one core, and again on the next.
  kReturn,   // The same, but every other time backwards.
};

// `walk` has the lattice's sides in the order `nesting`.
Offsets offsets_of(const Problem& problem, const Lattice& lattice, const Walk& walk,
                   const std::array<int, 3>& nesting, Cores cores) {
  const std::size_t chips = walk.size(), per_chip = lattice.count[3];
  Offsets offsets(chips * per_chip);
  for (std::size_t i = 0; i < chips; ++i) {
    Chip at{};
    for (int d = 0; d < 3; ++d) at[nesting[d]] = walk[i][d] * lattice.stride[nesting[d]];
    const std::int32_t first = problem.torus.index(at) * problem.geometry.devices_per_chip;
    for (std::size_t core = 0; core < per_chip; ++core) {
      const std::size_t turn = cores == Cores::kReturn && core % 2 == 1 ? chips - 1 - i : i;
      offsets[cores == Cores::kInside ? i * per_chip + core : core * chips + turn] =
          first + static_cast<std::int32_t>(core) * lattice.stride[3];
    }
  }
  return offsets;
}

}  // namespace

std::vector<Lattice> lattices_of(const Problem& problem, std::int32_t size,
                                 const std::optional<Extent>& host_block) {
  std::vector<Lattice> found;
  extend_lattice(sides_of(problem.geometry), {}, 0, size, found);
  if (host_block)
    std::erase_if(found, [&](const Lattice& one) { return !respects_hosts(one, *host_block); });
  return found;
}

// Without a twist, a translate shares links only if it is interleaved with the lattice, or on other
// cores of the same chips.
Offsets neighbouring_starts(const Problem& problem, const Lattice& lattice) {
  const Coord sides = sides_of(problem.geometry);
  Offsets starts{0};
  std::int32_t unit = 1;
  for (const int d : {3, 0, 1, 2}) {
    const std::size_t before = starts.size();
    const std::int32_t reach = d == 3 || problem.geometry.twisted ? sides[d] : lattice.stride[d];
    for (std::int32_t at = 1; at < reach; ++at) {
      if (at / lattice.stride[d] % lattice.count[d] != 0) continue;
      for (std::size_t i = 0; i < before; ++i) starts.push_back(starts[i] + at * unit);
    }
    unit *= sides[d];
  }
  return starts;
}

std::vector<Offsets> tours_of(const Problem& problem, const Lattice& lattice,
                              const std::optional<Extent>& host_block, Breadth breadth) {
  std::vector<Offsets> tours;
  const auto add = [&](Offsets offsets) {
    if (std::ranges::find(tours, offsets) == tours.end()) tours.push_back(std::move(offsets));
  };
  if (breadth != Breadth::kRaster) {
    if (host_block) add(walk_lattice(problem, lattice, Tour::kCycle, host_block));
    add(walk_lattice(problem, lattice, Tour::kCycle, std::nullopt));
    if (lattice.count[3] > 1) add(walk_lattice(problem, lattice, Tour::kLadder, std::nullopt));
  }
  const Wrap closes = closing_axes(problem, chip_of(lattice.count), chip_of(lattice.stride));
  std::array nesting{2, 1, 0};
  do {
    Extent size{};
    Wrap wrap{};
    for (int d = 0; d < 3; ++d) {
      size[d] = lattice.count[nesting[d]];
      wrap[d] = closes[nesting[d]];
    }
    add(offsets_of(problem, lattice, raster_walk(size), nesting, Cores::kInside));
    if (breadth == Breadth::kRaster) break;
    add(offsets_of(problem, lattice, snake_walk(size), nesting, Cores::kInside));
    if (breadth == Breadth::kUsual) break;
    for (const Walk& walk :
         {raster_walk(size), snake_walk(size), fold(snake_walk(size)), cycle_walk(size, wrap)}) {
      for (const Cores cores : {Cores::kInside, Cores::kOutside, Cores::kReturn})
        add(offsets_of(problem, lattice, walk, nesting, cores));
    }
  } while (std::ranges::prev_permutation(nesting).found);
  return tours;
}

std::vector<Tiling> cheapest_tilings(std::span<const std::vector<Lattice>> lattices,
                                     const std::function<double(std::size_t, std::size_t)>& cost) {
  std::vector<Tiling> beam(1);
  for (std::size_t axis = 0; axis < lattices.size(); ++axis) {
    const std::size_t choices = lattices[axis].size();
    std::vector<std::pair<double, std::size_t>> moves;
    for (std::size_t from = 0; from < beam.size(); ++from) {
      for (std::size_t choice = 0; choice < choices; ++choice) {
        bool fits = true;
        for (std::size_t other = 0; other < axis && fits; ++other)
          fits = share_no_digit(lattices[axis][choice], lattices[other][beam[from].choices[other]]);
        if (!fits) continue;
        const double total = beam[from].cost + cost(axis, choice);
        if (std::isfinite(total)) moves.emplace_back(total, from * choices + choice);
      }
    }
    std::ranges::sort(moves);
    moves.resize(std::min(moves.size(), kBeamWidth));
    std::vector<Tiling> next;
    for (const auto& [total, move] : moves) {
      next.push_back({total, beam[move / choices].choices});
      next.back().choices.push_back(static_cast<std::int32_t>(move % choices));
    }
    beam = std::move(next);
  }
  return beam;
}

}  // namespace meshwright::inline v1::detail
