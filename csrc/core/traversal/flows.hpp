// The bytes on every link when messages take all their shortest ways at once.
//
// A way runs along x, then y, then z, over twisted links too, and equally short ways share a
// message equally. Links, by contrast, follows the one route that Topology reports.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "traversal/torus.hpp"

namespace meshwright::inline v1::detail {

// Coordinates here are relative to the box's origin.
class Flows {
 public:
  // Loads are counted in parts of a message so small that every share is a whole number of them.
  // Sums are then exact, and equal loads compare equal.
  static constexpr double kMessage = 720720;

  // The link within a chip is `on_chip_speedup` times as fast as the others, so its load counts
  // that much less. With infinity it is free.
  Flows(const Geometry& geometry, double on_chip_speedup);

  const Geometry& geometry() const { return geometry_; }

  // Sends one message, and returns its hops.
  std::int32_t send(const Coord& from, const Coord& to);
  // Sends one from each member to every other, and returns the most hops.
  std::int32_t send_all_to_all(std::span<const Coord> group);

  // The load of every link, in an order of our own, since the last take.
  std::vector<double> take_loads();
  // The largest of some such loads, in messages.
  static double peak_of(std::span<const double> loads);
  double take_peak();

 private:
  struct Crowd {
    Chip chip;
    double devices;
  };

  std::int32_t send_between(const Chip& from, const Chip& to, double load);
  std::int32_t send_along(Chip& at, int axis, std::int32_t target, double load);
  void move(Chip& at, int axis, std::int32_t steps, double load);
  const std::vector<Extent>& twisted_ways(const Chip& from, const Chip& to);
  std::int32_t send_within_grid(std::span<const Crowd> chips,
                                const std::array<std::vector<std::int32_t>, 3>& grid);
  std::int32_t send_within_twisted_slice(double devices_per_chip);
  void settle();

  Geometry geometry_;
  Torus torus_;
  std::int32_t num_chips_;
  Extent strides_;
  double on_chip_share_;
  // A row of chips for each direction, and one for the links within chips. Until it is settled, a
  // direction's entry is how much more a link carries than the one before it on its line, so that
  // a straight move of any length is two writes.
  std::vector<double> loads_;
  std::vector<std::vector<Extent>> ways_;  // By the difference of the ends, filled on demand.
};

}  // namespace meshwright::inline v1::detail
