// The links of a box. Chips here are relative to its origin, and indexed x fastest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

#include "meshwright/geometry.hpp"

namespace meshwright::inline v1::detail {

// Directions are numbered +x, -x, +y, -y, +z, -z.
inline constexpr int kDirections = 6;

// Calls visit(chip) for each chip of a box, x fastest.
void for_each_chip(const Extent& size, auto visit) {
  for (std::int32_t z = 0; z < size[2]; ++z) {
    for (std::int32_t y = 0; y < size[1]; ++y) {
      for (std::int32_t x = 0; x < size[0]; ++x) visit(Chip{x, y, z});
    }
  }
}

// A box inside another, with the links that lie within it. Throws if it is not inside.
Geometry inner_geometry(const Geometry& outer, const Chip& origin, const Extent& bounds);

class Torus {
 public:
  explicit Torus(const Geometry& geometry);

  // Throws unless a table with an entry per chip is within the limits.
  void check_size() const;

  const Extent& bounds() const { return bounds_; }
  std::int32_t num_chips() const { return static_cast<std::int32_t>(volume(bounds_)); }
  // Whether the wraparound link of this axis also moves along the long axes.
  bool is_twisted(int axis) const { return is_short_[axis]; }
  bool is_long(int axis) const { return half_ > 0 && bounds_[axis] == 2 * half_; }

  Chip relative(const Chip& at) const {
    return {at[0] - origin_[0], at[1] - origin_[1], at[2] - origin_[2]};
  }
  Chip absolute(const Chip& at) const {
    return {at[0] + origin_[0], at[1] + origin_[1], at[2] + origin_[2]};
  }
  std::int32_t index(const Chip& at) const {
    return at[0] + bounds_[0] * (at[1] + bounds_[1] * at[2]);
  }
  Chip chip(std::int32_t index) const {
    return {index % bounds_[0], index / bounds_[0] % bounds_[1], index / bounds_[0] / bounds_[1]};
  }

  // Moves half way round each long axis, as crossing a twisted link does.
  Chip twist(Chip at) const;
  // The chip at the other end of a link, if there is one.
  std::optional<Chip> step(Chip at, int direction) const;
  // The index of each chip's neighbours, with -1 where there is no link.
  std::vector<std::array<std::int32_t, kDirections>> neighbor_table() const;

  // The distance depends only on the absolute difference along each axis.
  std::int32_t hops_across(const Extent& gap) const {
    if (half_ > 0) return twisted_hops(gap);
    return ring_hops(0, gap[0]) + ring_hops(1, gap[1]) + ring_hops(2, gap[2]);
  }
  std::int32_t hops(const Chip& a, const Chip& b) const {
    return hops_across({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
  }

  // The longest straight move along each axis that is strictly shorter than going round.
  Extent direct_reach() const {
    Extent reach{};
    for (int axis = 0; axis < 3; ++axis)
      reach[axis] = wrap_[axis] ? (bounds_[axis] - 1) / 2 : bounds_[axis];
    return reach;
  }

  // The signed number of steps along each axis on the route from `a` to `b`.
  Extent travel(const Chip& a, const Chip& b) const {
    if (half_ > 0) return twisted_travel(a, b);
    return {ring_travel(0, a[0], b[0]), ring_travel(1, a[1], b[1]), ring_travel(2, a[2], b[2])};
  }

 private:
  std::int32_t ring_hops(int axis, std::int32_t gap) const {
    return wrap_[axis] ? std::min(gap, bounds_[axis] - gap) : gap;
  }
  std::int32_t ring_travel(int axis, std::int32_t from, std::int32_t to) const {
    const std::int32_t direct = to - from;
    if (!wrap_[axis]) return direct;
    const std::int32_t up = direct < 0 ? direct + bounds_[axis] : direct, down = bounds_[axis] - up;
    return up + from % 2 <= down ? up : -down;
  }
  std::int32_t twisted_hops(const Extent& gap) const;
  Extent twisted_travel(const Chip& a, const Chip& b) const;

  Chip origin_;
  Extent bounds_;
  Wrap wrap_;
  Wrap is_short_{};
  std::int32_t half_ = 0;  // The short side of a twisted slice, else 0.
};

}  // namespace meshwright::inline v1::detail
