// The seconds of a schedule, on any placement.
#pragma once

#include <span>
#include <vector>

#include "placement/timing/algorithms.hpp"
#include "placement/timing/schedule.hpp"

namespace meshwright::inline v1::detail {

// Throws unless the rates are positive, and the slices alike and not too large to time.
void check_timeable(const MultiSlice& job, const Rates& rates);

class Timer {
 public:
  // Each chip sends to other slices for `senders_per_chip` devices.
  Timer(const Topology& slice, const Rates& rates, std::int32_t senders_per_chip);

  // The seconds of each stage when device n is at cells[n]. With several `shifts`, a copy of all
  // the traffic runs at once that many cells further on, for each.
  std::vector<double> time(const Schedule& schedule, std::span<const std::int32_t> cells,
                           std::span<const std::int32_t> shifts = kNoShift);

 private:
  static constexpr std::array<std::int32_t, 1> kNoShift{0};

  // What one byte of an exchange costs in the worst slice, for each kind that is wanted.
  struct Unit {
    std::array<std::optional<Demand>, 5> demands;
    std::vector<double> loads;  // Of a permute, link by link.
  };

  std::vector<Coord> locate(const Groups& groups, std::span<const std::int32_t> cells,
                            std::span<const std::int32_t> shifts) const;
  void route_permute(std::span<const Coord> pairs, Unit& unit);
  double seconds_of(const Stage& stage, const Schedule& schedule,
                    std::span<const Unit> units) const;

  Network network_;
  Rates rates_;
  double senders_per_chip_;
  std::vector<Coord> coords_;  // By cell, relative to the origin.
};

}  // namespace meshwright::inline v1::detail
