// Two shortcuts keep this near linear for the groups that plans have.
//
// Without a twist, a group that is a *grid*, every combination of some x, y and z, is routed an
// axis at a time. With one, the groups are usually unchanged by some moves round the torus. Of the
// 2x2 blocks of a 4x4 torus, say, a move of two along x or y makes the same blocks again. So loads
// repeat in the same way: only one block need send, and its loads are then summed over each set of
// four links that those moves exchange.
#include "traversal/all_to_all.hpp"

#include <algorithm>
#include <numeric>

#include "base/message.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {
namespace {

// Routing this many pairs of chips takes a few seconds.
constexpr std::int64_t kMostPairs = std::int64_t{1} << 28;

// A group's devices on one chip.
struct Crowd {
  Coord at;  // Its core is 0.
  std::int32_t chip;
  double devices;
};
using Crowds = std::vector<Crowd>;

// `seen` has a -1 for each chip, and is left so.
Crowds crowds_of(const Torus& torus, std::span<const Coord> group,
                 std::vector<std::int32_t>& seen) {
  Crowds crowds;
  for (const Coord& member : group) {
    const std::int32_t chip = torus.index(chip_of(member));
    if (seen[chip] < 0) {
      seen[chip] = static_cast<std::int32_t>(crowds.size());
      crowds.push_back({{member[0], member[1], member[2], 0}, chip, 0});
    }
    ++crowds[seen[chip]].devices;
  }
  for (const Crowd& crowd : crowds) seen[crowd.chip] = -1;
  return crowds;
}

void send_within_chip(Flows& flows, const Crowd& crowd) {
  if (crowd.devices > 1)
    flows.send(crowd.at, {crowd.at[0], crowd.at[1], crowd.at[2], 1},
               crowd.devices * (crowd.devices - 1));
}

// In a grid a message turns only at members. So along each axis, each chip forwards an equal part
// of all that it holds to each other on its line. Returns the hops, or -1 for any other group.
std::int32_t send_if_grid(Flows& flows, const Crowds& crowds) {
  std::array<std::vector<std::int32_t>, 3> grid;
  for (const Crowd& crowd : crowds) {
    if (crowd.devices != crowds[0].devices) return -1;
    for (int d = 0; d < 3; ++d) {
      if (std::ranges::find(grid[d], crowd.at[d]) == grid[d].end()) grid[d].push_back(crowd.at[d]);
    }
  }
  if (crowds.size() != grid[0].size() * grid[1].size() * grid[2].size()) return -1;
  std::int32_t hops = 0;
  for (int d = 0; d < 3; ++d) {
    const std::size_t lines = crowds.size() / grid[d].size();
    const double messages = crowds[0].devices * crowds[0].devices * static_cast<double>(lines);
    std::int32_t longest = 0;
    for (const Crowd& from : crowds) {
      for (const std::int32_t target : grid[d]) {
        const Coord to{d == 0 ? target : from.at[0], d == 1 ? target : from.at[1],
                       d == 2 ? target : from.at[2], 0};
        longest = std::max(longest, flows.send(from.at, to, messages));
      }
    }
    hops += longest;
  }
  for (const Crowd& crowd : crowds) send_within_chip(flows, crowd);
  return hops;
}

// For each chip, the first group that is on it; or nothing unless the groups cover all chips alike,
// and any two have the same chips or none in common.
std::vector<std::int32_t> group_of_each_chip(std::span<const Crowds> groups,
                                             std::int32_t num_chips) {
  std::vector<std::int32_t> owners(num_chips, -1), counts(num_chips);
  for (std::int32_t group = 0; group < std::ssize(groups); ++group) {
    const std::int32_t before = owners[groups[group][0].chip];
    for (const Crowd& crowd : groups[group]) {
      if (owners[crowd.chip] != before || crowd.devices != groups[0][0].devices) return {};
      if (before < 0) owners[crowd.chip] = group;
      ++counts[crowd.chip];
    }
  }
  if (counts[0] == 0 || std::ranges::count(counts, counts[0]) < num_chips) return {};
  return owners;
}

// Gives each cycle of the permutation `next` the lowest of its values.
void join_cycles(std::span<const std::int32_t> next, std::span<std::int32_t> values) {
  std::vector<bool> is_done(next.size());
  for (std::int32_t start = 0; start < std::ssize(next); ++start) {
    if (is_done[start]) continue;
    std::int32_t least = values[start];
    for (std::int32_t at = next[start]; at != start; at = next[at])
      least = std::min(least, values[at]);
    for (std::int32_t at = start; !is_done[at]; at = next[at]) {
      values[at] = least;
      is_done[at] = true;
    }
  }
}

// For each chip, the lowest of those that it is exchanged with by moves that keep the groups.
// Moves commute, so it is enough to join the cycles of the shortest along each axis in turn.
std::vector<std::int32_t> orbits_of(const Flows& flows, std::span<const Crowds> groups) {
  const Torus& torus = flows.torus();
  std::vector<std::int32_t> lowest(torus.num_chips());
  std::iota(lowest.begin(), lowest.end(), 0);
  const std::vector<std::int32_t> owners = group_of_each_chip(groups, torus.num_chips());
  for (int d = 0; d < 3 && !owners.empty(); ++d) {
    if (!flows.geometry().wrap[d]) continue;
    const std::int32_t side = torus.bounds()[d];
    for (const std::int32_t length : divisors(side)) {
      const auto moved = [&](Chip at) {
        at[d] += length;
        if (at[d] < side) return torus.index(at);
        at[d] -= side;
        return torus.index(torus.is_twisted(d) ? torus.twist(at) : at);
      };
      const auto stays_together = [&](const Crowds& crowds) {
        const std::int32_t owner = owners[moved(chip_of(crowds[0].at))];
        return std::ranges::all_of(
            crowds, [&](const Crowd& one) { return owners[moved(chip_of(one.at))] == owner; });
      };
      if (!std::ranges::all_of(groups, stays_together)) continue;
      std::vector<std::int32_t> next;
      for_each_chip(torus.bounds(), [&](const Chip& at) { next.push_back(moved(at)); });
      join_cycles(next, lowest);
      break;
    }
  }
  return lowest;
}

}  // namespace

Spread all_to_all(Flows& flows, std::span<const Coord> members, std::size_t size) {
  const std::int32_t num_chips = flows.torus().num_chips();
  std::vector<std::int32_t> seen(num_chips, -1);
  std::vector<Crowds> others;
  Spread spread;
  for (std::size_t first = 0; first < members.size(); first += size) {
    Crowds crowds = crowds_of(flows.torus(), members.subspan(first, size), seen);
    const std::int32_t hops = flows.geometry().twisted ? -1 : send_if_grid(flows, crowds);
    spread.hops = std::max(spread.hops, hops);
    if (hops < 0) others.push_back(std::move(crowds));
  }
  if (others.empty()) return {flows.take_peak(), spread.hops};

  // Loads do not repeat if some groups have been sent already.
  const bool are_all = others.size() * size == members.size();
  const std::vector<std::int32_t> lowest =
      orbits_of(flows, std::span(others).first(are_all ? others.size() : 0));
  std::int64_t pairs = 0;
  for (const Crowds& crowds : others) {
    for (const Crowd& from : crowds)
      pairs += lowest[from.chip] == from.chip ? std::ssize(crowds) : 0;
  }
  if (pairs > kMostPairs) {
    fail(Fault::kLimit, "too_many_devices", "an all-to-all in groups of ", size,
         " that are scattered would route ", pairs, " pairs of chips; the limit is ", kMostPairs);
  }
  for (const Crowds& crowds : others) {
    for (const Crowd& from : crowds) {
      if (lowest[from.chip] != from.chip) continue;
      send_within_chip(flows, from);
      for (const Crowd& to : crowds)
        spread.hops = std::max(spread.hops, flows.send(from.at, to.at, from.devices * to.devices));
    }
  }
  std::vector<double> loads = flows.take_loads();
  for (std::size_t row = 0; row < loads.size(); row += num_chips) {
    for (std::int32_t chip = 0; chip < num_chips; ++chip) {
      if (lowest[chip] != chip) loads[row + lowest[chip]] += loads[row + chip];
    }
  }
  return {Flows::peak_of(loads), spread.hops};
}

}  // namespace meshwright::inline v1::detail
