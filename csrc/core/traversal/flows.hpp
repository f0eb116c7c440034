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
  const Torus& torus() const { return torus_; }

  // Sends so many messages, and returns their hops. Two devices of a chip use the link within it.
  std::int32_t send(const Coord& from, const Coord& to, double messages = 1);

  // The loads since the last take: a row of chips for each direction, and one for the links within
  // chips.
  std::vector<double> take_loads();
  // The largest of some such loads, in messages.
  static double peak_of(std::span<const double> loads);
  double take_peak();

 private:
  template <int kAxis>
  std::int32_t send_along(std::int32_t& chip, std::int32_t from, std::int32_t to, double load);
  template <int kAxis>
  void follow_twisted(std::int32_t& chip, Chip& at, std::int32_t steps, double load);
  template <int kAxis>
  void load_line(std::int32_t line, std::int32_t next_line, std::int32_t from, std::int32_t steps,
                 double load);
  std::int32_t send_twisted(const Coord& from, const Coord& to, double load);
  std::vector<Extent> twisted_ways(const Extent& gap) const;
  void settle();

  Geometry geometry_;
  Torus torus_;
  std::int32_t num_chips_;
  Extent strides_;
  std::int32_t near_;  // Up to this many hops, under half a short side, a twist changes no way.
  double on_chip_share_;
  // Until it is settled, a direction's entry is how much more a link carries than the one before it
  // on its line, so that a straight move of any length is two or three writes.
  std::vector<double> loads_;
  std::vector<std::vector<Extent>> ways_;  // By the difference of the ends, filled on demand.
};

}  // namespace meshwright::inline v1::detail
