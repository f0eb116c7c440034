#include "traversal/flows.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace meshwright::inline v1::detail {
namespace {

std::int32_t length_of(const Extent& way) {
  return std::abs(way[0]) + std::abs(way[1]) + std::abs(way[2]);
}

}  // namespace

Flows::Flows(const Geometry& geometry, double on_chip_speedup)
    : geometry_(geometry),
      torus_(geometry),
      num_chips_(torus_.num_chips()),
      strides_{1, geometry.bounds[0], geometry.bounds[0] * geometry.bounds[1]},
      near_((std::ranges::max(geometry.bounds) / 2 - 1) / 2),
      on_chip_share_(kMessage / (2 * on_chip_speedup)),  // The mean of its two directions.
      loads_(static_cast<std::size_t>(kDirections + 1) * num_chips_),
      ways_(geometry.twisted ? std::size_t{8} * num_chips_ : 0) {}

// Loads the links of a straight move. A line is known by its first chip, and the move goes on along
// `next_line` if it passes the edge.
template <int kAxis>
[[gnu::always_inline]] inline void Flows::load_line(std::int32_t line, std::int32_t next_line,
                                                    std::int32_t from, std::int32_t steps,
                                                    double load) {
  const std::int32_t side = geometry_.bounds[kAxis], stride = strides_[kAxis];
  double* const row = loads_.data() + std::ptrdiff_t{2 * kAxis + (steps < 0 ? 1 : 0)} * num_chips_;
  // The senders are at first .. end - 1.
  std::int32_t first = steps < 0 ? from + steps + 1 : from, end = first + std::abs(steps);
  if (first < 0) {
    row[next_line + (first + side) * stride] += load;
    first = 0;
  }
  row[line + first * stride] += load;
  if (end < side) {
    row[line + end * stride] -= load;
  } else if (end > side) {
    row[next_line] += load;
    row[next_line + (end - side) * stride] -= load;
  }
}

// On an untwisted slice, each axis has its own shortest way, or two.
template <int kAxis>
[[gnu::always_inline]] inline std::int32_t Flows::send_along(std::int32_t& chip, std::int32_t from,
                                                             std::int32_t to, double load) {
  std::int32_t steps = to - from;
  if (steps == 0) return 0;
  const std::int32_t side = geometry_.bounds[kAxis], line = chip - from * strides_[kAxis];
  chip += steps * strides_[kAxis];
  if (geometry_.wrap[kAxis] && 2 * std::abs(steps) >= side) {
    if (2 * std::abs(steps) == side) {
      load /= 2;
      load_line<kAxis>(line, line, from, steps, load);
    }
    steps += steps < 0 ? side : -side;
  }
  load_line<kAxis>(line, line, from, steps, load);
  return std::abs(steps);
}

template <int kAxis>
[[gnu::always_inline]] inline void Flows::follow_twisted(std::int32_t& chip, Chip& at,
                                                         std::int32_t steps, double load) {
  if (steps == 0) return;
  const std::int32_t side = geometry_.bounds[kAxis], from = at[kAxis];
  const std::int32_t line = chip - from * strides_[kAxis];
  at[kAxis] += steps;
  if (at[kAxis] < 0 || at[kAxis] >= side) {
    at[kAxis] += steps < 0 ? side : -side;
    if (torus_.is_twisted(kAxis)) {
      for (int d = 0; d < 3; ++d) {
        if (torus_.is_long(d)) at[d] += at[d] < side ? side : -side;
      }
    }
  }
  chip = torus_.index(at);
  load_line<kAxis>(line, chip - at[kAxis] * strides_[kAxis], from, steps, load);
}

std::int32_t Flows::send(const Coord& from, const Coord& to, double messages) {
  std::int32_t chip = torus_.index(chip_of(from));
  if (from[0] == to[0] && from[1] == to[1] && from[2] == to[2]) {
    if (from[3] != to[3]) loads_[kDirections * num_chips_ + chip] += messages * on_chip_share_;
    return 0;
  }
  const double load = messages * kMessage;
  if (geometry_.twisted && length_of({to[0] - from[0], to[1] - from[1], to[2] - from[2]}) > near_)
    return send_twisted(from, to, load);
  std::int32_t hops = send_along<0>(chip, from[0], to[0], load);
  hops += send_along<1>(chip, from[1], to[1], load);
  return hops + send_along<2>(chip, from[2], to[2], load);
}

std::int32_t Flows::send_twisted(const Coord& from, const Coord& to, double load) {
  const Extent gap{to[0] - from[0], to[1] - from[1], to[2] - from[2]}, &bounds = geometry_.bounds;
  std::vector<Extent>& ways =
      ways_[((gap[0] + bounds[0]) * 2 * bounds[1] + gap[1] + bounds[1]) * 2 * bounds[2] + gap[2] +
            bounds[2]];
  if (ways.empty()) ways = twisted_ways(gap);
  if (ways.size() > 1) load /= static_cast<double>(ways.size());
  for (const Extent& way : ways) {
    Chip at = chip_of(from);
    std::int32_t chip = torus_.index(at);
    follow_twisted<0>(chip, at, way[0], load);
    follow_twisted<1>(chip, at, way[1], load);
    follow_twisted<2>(chip, at, way[2], load);
  }
  return length_of(ways[0]);
}

// The direct move, with up to two laps of each wrapped axis. A lap of a short axis also moves half
// way round the long ones.
std::vector<Extent> Flows::twisted_ways(const Extent& gap) const {
  Extent most{};
  for (int d = 0; d < 3; ++d) most[d] = geometry_.wrap[d] ? 2 : 0;
  std::vector<Extent> ways;
  std::int32_t least = std::numeric_limits<std::int32_t>::max();
  for_each_chip({2 * most[0] + 1, 2 * most[1] + 1, 2 * most[2] + 1}, [&](const Chip& choice) {
    Extent way = gap;
    std::int32_t sideways = 0;
    for (int d = 0; d < 3; ++d) {
      const std::int32_t laps = (choice[d] - most[d]) * geometry_.bounds[d];
      way[d] += laps;
      if (torus_.is_twisted(d)) sideways += laps;
    }
    for (int d = 0; d < 3; ++d) way[d] += torus_.is_long(d) ? sideways : 0;
    if (length_of(way) < least) ways.clear();
    least = std::min(least, length_of(way));
    if (length_of(way) == least) ways.push_back(way);
  });
  return ways;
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
