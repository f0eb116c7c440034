// A program's traffic as each slice sees it. Devices are known by their numbers within a slice, so
// one schedule serves every placement that leaves each position on its slice.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "meshwright/traffic.hpp"

namespace meshwright::inline v1::detail {

// One table of groups, cut at the edges of the slices.
struct Exchange {
  bool is_permute;
  std::size_t group_size;  // Before the cut.
  // For each slice that differs from the others, its parts of the groups, sorted out by size.
  std::vector<std::vector<Groups>> slices;
  // The most of one byte that a device sends to other slices: in a permute or one pass of a ring,
  // and in an all-to-all.
  double leaving = 0, scattered = 0;
};

struct Part {
  std::size_t exchange;
  CollectiveKind kind;
  double bytes;
  std::size_t collective;  // In the traffic.
};

// One collective, or a wave of permutes.
struct Stage {
  std::vector<Part> parts;
  double times;
  // A search may not make it slower than this many seconds.
  double ceiling = std::numeric_limits<double>::infinity();
};

struct Schedule {
  std::vector<Exchange> exchanges;
  std::vector<Stage> stages;
};

// Where a mesh position is: on which slice, and as which of its devices.
struct Seat {
  std::int32_t slice, number;
};

// Throws unless the traffic is sound, and fits a mesh with these seats.
Schedule schedule_of(const Traffic& traffic, std::span<const Seat> seats);

// The same seconds in all, from as few stages as possible.
Schedule merged(Schedule schedule);

// The traffic that stays within lines of devices, for one such line. Device n is on line lines[n],
// and becomes number indices[n].
Schedule along_one_line(const Schedule& schedule, std::span<const std::int32_t> lines,
                        std::span<const std::int32_t> indices);

}  // namespace meshwright::inline v1::detail
