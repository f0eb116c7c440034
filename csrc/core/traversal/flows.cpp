#include "traversal/flows.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/message.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {
namespace {

// An all-to-all that must be routed pair by pair takes about a second at this many pairs of chips.
constexpr std::int64_t kMostPairs = std::int64_t{1} << 27;

std::int32_t length_of(const Extent& way) {
  return std::abs(way[0]) + std::abs(way[1]) + std::abs(way[2]);
}

}  // namespace

Flows::Flows(const Geometry& geometry, double on_chip_speedup)
    : geometry_(geometry),
      torus_(geometry),
      num_chips_(torus_.num_chips()),
      strides_{1, geometry.bounds[0], geometry.bounds[0] * geometry.bounds[1]},
      on_chip_share_(kMessage / (2 * on_chip_speedup)),  // The mean of its two directions.
      loads_(static_cast<std::size_t>(kDirections + 1) * num_chips_),
      ways_(geometry.twisted ? std::size_t{8} * num_chips_ : 0) {}

std::int32_t Flows::send(const Coord& from, const Coord& to) {
  if (from[0] != to[0] || from[1] != to[1] || from[2] != to[2])
    return send_between(chip_of(from), chip_of(to), kMessage);
  if (from[3] != to[3])
    loads_[kDirections * num_chips_ + torus_.index(chip_of(from))] += on_chip_share_;
  return 0;
}

std::int32_t Flows::send_between(const Chip& from, const Chip& to, double load) {
  if (!geometry_.twisted) {
    Chip at = from;
    std::int32_t hops = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] != to[axis]) hops += send_along(at, axis, to[axis], load);
    }
    return hops;
  }
  const std::vector<Extent>& ways = twisted_ways(from, to);
  const double share = load / static_cast<double>(ways.size());
  for (const Extent& way : ways) {
    Chip at = from;
    for (int axis = 0; axis < 3; ++axis) {
      if (way[axis] != 0) move(at, axis, way[axis], share);
    }
  }
  return length_of(ways[0]);
}

// On an untwisted slice, each axis has its own shortest way, or two.
std::int32_t Flows::send_along(Chip& at, int axis, std::int32_t target, double load) {
  const std::int32_t side = geometry_.bounds[axis];
  std::int32_t steps = target - at[axis];
  if (geometry_.wrap[axis] && 2 * std::abs(steps) >= side) {
    if (2 * std::abs(steps) == side) {
      Chip twin = at;
      load /= 2;
      move(twin, axis, steps, load);
    }
    steps += steps < 0 ? side : -side;
  }
  move(at, axis, steps, load);
  return std::abs(steps);
}

void Flows::move(Chip& at, int axis, std::int32_t steps, double load) {
  const std::int32_t side = geometry_.bounds[axis], stride = strides_[axis];
  const bool is_down = steps < 0;
  const int direction = 2 * axis + (is_down ? 1 : 0);
  for (std::int32_t left = std::abs(steps); left > 0;) {
    // The senders up to the edge are consecutive on one line.
    const std::int32_t room = is_down ? at[axis] + 1 : side - at[axis];
    const std::int32_t run = std::min(left, room), first = is_down ? at[axis] - run + 1 : at[axis];
    const std::size_t link =
        direction * num_chips_ + torus_.index(at) + (first - at[axis]) * stride;
    loads_[link] += load;
    if (first + run < side) loads_[link + static_cast<std::size_t>(run) * stride] -= load;
    at[axis] += is_down ? -run : run;
    if (run == room) {
      at[axis] = is_down ? side - 1 : 0;
      if (torus_.is_twisted(axis)) at = torus_.twist(at);
    }
    left -= run;
  }
}

// The direct move, with up to two laps of each wrapped axis. A lap of a short axis also moves half
// way round the long ones.
const std::vector<Extent>& Flows::twisted_ways(const Chip& from, const Chip& to) {
  const Extent& bounds = geometry_.bounds;
  std::size_t key = 0;
  for (int d = 0; d < 3; ++d) key = key * 2 * bounds[d] + (to[d] - from[d] + bounds[d]);
  std::vector<Extent>& ways = ways_[key];
  if (!ways.empty()) return ways;
  Extent most{};
  for (int d = 0; d < 3; ++d) most[d] = geometry_.wrap[d] ? 2 : 0;
  std::int32_t least = std::numeric_limits<std::int32_t>::max();
  for_each_chip({2 * most[0] + 1, 2 * most[1] + 1, 2 * most[2] + 1}, [&](const Chip& choice) {
    Extent way{};
    std::int32_t sideways = 0;
    for (int d = 0; d < 3; ++d) {
      const std::int32_t laps = (choice[d] - most[d]) * bounds[d];
      way[d] = to[d] - from[d] + laps;
      if (torus_.is_twisted(d)) sideways += laps;
    }
    for (int d = 0; d < 3; ++d) way[d] += torus_.is_long(d) ? sideways : 0;
    if (length_of(way) < least) ways.clear();
    least = std::min(least, length_of(way));
    if (length_of(way) == least) ways.push_back(way);
  });
  return ways;
}

std::int32_t Flows::send_all_to_all(std::span<const Coord> group) {
  std::vector<std::int32_t> indices;
  std::array<std::vector<std::int32_t>, 3> grid;
  for (const Coord& member : group) {
    indices.push_back(torus_.index(chip_of(member)));
    for (int d = 0; d < 3; ++d) {
      if (std::ranges::find(grid[d], member[d]) == grid[d].end()) grid[d].push_back(member[d]);
    }
  }
  std::ranges::sort(indices);
  std::vector<Crowd> chips;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (i == 0 || indices[i] != indices[i - 1]) chips.push_back({torus_.chip(indices[i]), 0});
    loads_[kDirections * num_chips_ + indices[i]] += 2 * chips.back().devices * on_chip_share_;
    ++chips.back().devices;
  }
  const bool is_even =
      std::ranges::all_of(chips, [&](const Crowd& one) { return one.devices == chips[0].devices; });
  if (is_even && !geometry_.twisted &&
      chips.size() == grid[0].size() * grid[1].size() * grid[2].size()) {
    return send_within_grid(chips, grid);
  }
  if (is_even && std::ssize(chips) == num_chips_ && geometry_.wrap == Wrap{true, true, true})
    return send_within_twisted_slice(chips[0].devices);
  if (std::ssize(chips) * num_chips_ > kMostPairs) {
    fail(Fault::kLimit, "too_many_devices", "an all-to-all among ", chips.size(), " of ",
         num_chips_, " chips that are twisted or scattered is too large to route");
  }
  std::int32_t hops = 0;
  for (const Crowd& from : chips) {
    for (const Crowd& to : chips)
      hops = std::max(hops, send_between(from.chip, to.chip, from.devices * to.devices * kMessage));
  }
  return hops;
}

// Where the chips are every combination of some x, y and z, a message turns only at members. So
// along each axis, each chip forwards an equal part of all that it holds to each other on its line.
std::int32_t Flows::send_within_grid(std::span<const Crowd> chips,
                                     const std::array<std::vector<std::int32_t>, 3>& grid) {
  std::int32_t hops = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t lines = chips.size() / grid[axis].size();
    const double load = chips[0].devices * chips[0].devices * static_cast<double>(lines) * kMessage;
    std::int32_t longest = 0;
    for (const Crowd& from : chips) {
      for (const std::int32_t target : grid[axis]) {
        Chip at = from.chip;
        longest = std::max(longest, send_along(at, axis, target, load));
      }
    }
    hops += longest;
  }
  return hops;
}

// Every chip is placed alike, so each link carries what one chip sends in its direction in all.
std::int32_t Flows::send_within_twisted_slice(double devices_per_chip) {
  std::array<double, kDirections> totals{};
  std::int32_t hops = 0;
  for_each_chip(geometry_.bounds, [&](const Chip& to) {
    const std::vector<Extent>& ways = twisted_ways({}, to);
    const double share =
        devices_per_chip * devices_per_chip * kMessage / static_cast<double>(ways.size());
    for (const Extent& way : ways) {
      for (int d = 0; d < 3; ++d) totals[2 * d + (way[d] < 0 ? 1 : 0)] += share * std::abs(way[d]);
    }
    hops = std::max(hops, length_of(ways[0]));
  });
  for_each_chip(geometry_.bounds, [&](const Chip& at) {
    for (int direction = 0; direction < kDirections; ++direction) {
      if (at[direction / 2] == 0)
        loads_[direction * num_chips_ + torus_.index(at)] += totals[direction];
    }
  });
  return hops;
}

void Flows::settle() {
  for (int direction = 0; direction < kDirections; ++direction) {
    const std::size_t stride = strides_[direction / 2];
    const std::size_t slab = stride * geometry_.bounds[direction / 2];
    if (slab == stride) continue;
    double* const row = &loads_[static_cast<std::size_t>(direction) * num_chips_];
    for (double* start = row; start < row + num_chips_; start += slab) {
      for (std::size_t i = stride; i < slab; ++i) start[i] += start[i - stride];
    }
  }
}

std::vector<double> Flows::take_loads() {
  settle();
  return std::exchange(loads_, std::vector<double>(loads_.size()));
}

double Flows::peak_of(std::span<const double> loads) {
  // Seven maxima at once, since each waits for its own last step.
  std::array<double, kDirections + 1> peaks{};
  for (std::size_t i = 0; i < loads.size(); i += peaks.size()) {
    for (std::size_t lane = 0; lane < peaks.size(); ++lane)
      peaks[lane] = std::max(peaks[lane], loads[i + lane]);
  }
  return std::ranges::max(peaks) / kMessage;
}

double Flows::take_peak() {
  settle();
  const double peak = peak_of(loads_);
  std::ranges::fill(loads_, 0.0);
  return peak;
}

}  // namespace meshwright::inline v1::detail
