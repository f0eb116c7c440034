// A box's directed links, numbered, and the route that a message takes over them. Every cost model
// counts its loads on these.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "traversal/torus.hpp"
#include "traversal/walks.hpp"

namespace meshwright::inline v1::detail {

// A number for each link, such as its messages or its bytes.
template <typename T>
using LinkLoads = std::vector<T>;

// Chips are given by their index in the Torus. The link that leaves a chip in some direction is
// number kDirections * chip + direction.
class Links {
 public:
  explicit Links(const Torus& torus)
      : torus_(torus),
        chips_(raster_walk(torus.bounds())),
        neighbors_(torus.neighbor_table()),
        reach_(torus.direct_reach()),
        strides_{1, torus.bounds()[0], torus.bounds()[0] * torus.bounds()[1]} {}

  const std::vector<Chip>& chips() const { return chips_; }

  template <typename T>
  LinkLoads<T> no_loads() const {
    return LinkLoads<T>(kDirections * chips_.size());
  }

  // The axes along which two chips differ, a bit each.
  unsigned axes_between(std::int32_t from, std::int32_t to) const {
    const Chip &a = chips_[from], &b = chips_[to];
    return (a[0] != b[0] ? 1 : 0) | (a[1] != b[1] ? 2 : 0) | (a[2] != b[2] ? 4 : 0);
  }

  // Calls visit(link) for each link of the route, and returns how many there are.
  std::int32_t for_each_link(std::int32_t from, std::int32_t to, auto visit) const {
    const Extent steps = torus_.travel(chips_[from], chips_[to]);
    std::int32_t hops = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int direction = 2 * axis + (steps[axis] < 0 ? 1 : 0);
      for (std::int32_t left = std::abs(steps[axis]); left > 0; --left) {
        visit(kDirections * from + direction);
        from = neighbors_[from][direction];
        ++hops;
      }
    }
    return hops;
  }

  // The same for the route there and, in any order, the route back.
  std::int32_t for_each_link_both_ways(std::int32_t from, std::int32_t to, auto there,
                                       auto back) const {
    const unsigned axes = axes_between(from, to);
    if (axes == 0) return 0;
    const int d = std::countr_zero(axes);
    const std::int32_t travel = chips_[to][d] - chips_[from][d], hops = std::abs(travel);
    if (axes != 1U << d || hops > reach_[d]) {
      for_each_link(to, from, back);
      return for_each_link(from, to, there);
    }
    // Nearly every step of a good placement is short and straight, so it is retraced exactly.
    const std::int32_t down = travel < 0 ? 1 : 0, jump = kDirections * strides_[d] * (1 - 2 * down);
    std::int32_t link = kDirections * from + 2 * d + down;
    for (std::int32_t hop = 0; hop < hops; ++hop) {
      there(link);
      link += jump;
      back(link ^ 1);
    }
    return hops;
  }

 private:
  Torus torus_;
  std::vector<Chip> chips_;
  std::vector<std::array<std::int32_t, kDirections>> neighbors_;
  Extent reach_;
  Extent strides_;
};

}  // namespace meshwright::inline v1::detail
