#include "traversal/torus.hpp"

#include <limits>
#include <tuple>
#include <utility>

#include "base/message.hpp"

namespace meshwright::inline v1::detail {

Torus::Torus(const Geometry& geometry)
    : origin_(geometry.origin), bounds_(geometry.bounds), wrap_(geometry.wrap) {
  if (!geometry.twisted) return;
  half_ = std::ranges::max(bounds_) / 2;
  for (int axis = 0; axis < 3; ++axis) is_short_[axis] = bounds_[axis] == half_;
}

void Torus::check_size() const {
  if (volume(bounds_) > kMaxDevices) {
    fail(Fault::kLimit, "too_many_devices", "this works on the whole ", shape_text(bounds_),
         " box, which has more than ", kMaxDevices, " chips");
  }
}

Chip Torus::twist(Chip at) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (is_long(axis)) at[axis] += at[axis] < half_ ? half_ : -half_;
  }
  return at;
}

std::optional<Chip> Torus::step(Chip at, int direction) const {
  const int axis = direction / 2;
  at[axis] += direction % 2 == 0 ? 1 : -1;
  if (at[axis] >= 0 && at[axis] < bounds_[axis]) return at;
  if (!wrap_[axis] || bounds_[axis] == 1) return std::nullopt;
  at[axis] = at[axis] < 0 ? bounds_[axis] - 1 : 0;
  return is_short_[axis] ? twist(at) : at;
}

std::vector<std::array<std::int32_t, kDirections>> Torus::neighbor_table() const {
  check_size();
  std::vector<std::array<std::int32_t, kDirections>> table;
  table.reserve(num_chips());
  const Extent strides{1, bounds_[0], bounds_[0] * bounds_[1]};
  for_each_chip(bounds_, [&](const Chip& at) {
    const auto here = static_cast<std::int32_t>(table.size());
    const auto over_edge = [&](int direction) {
      const auto next = step(at, direction);
      return next ? index(*next) : -1;
    };
    auto& row = table.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      row[2 * axis] = at[axis] + 1 < bounds_[axis] ? here + strides[axis] : over_edge(2 * axis);
      row[2 * axis + 1] = at[axis] > 0 ? here - strides[axis] : over_edge(2 * axis + 1);
    }
  });
  return table;
}

// All that matters to the long axes is whether the route crosses an even or an odd number of
// twisted links.
std::int32_t Torus::twisted_hops(const Extent& gap) const {
  std::int32_t even = 0, odd = 8 * half_, along_even = 0, along_odd = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (is_short_[axis]) {
      const std::int32_t direct = gap[axis], round = half_ - gap[axis];
      const std::int32_t next_even = std::min(even + direct, odd + round);
      odd = std::min(odd + direct, even + round);
      even = next_even;
    } else {
      const std::int32_t hops = ring_hops(axis, gap[axis]);
      along_even += hops;
      along_odd += is_long(axis) ? half_ - hops : hops;
    }
  }
  return std::min(even + along_even, odd + along_odd);
}

Extent Torus::twisted_travel(const Chip& a, const Chip& b) const {
  Extent best{};
  // Ties go to the route that best follows the rule of up from even and down from odd.
  std::pair best_rank{std::numeric_limits<std::int32_t>::max(), 0};
  for (int crossed = 0; crossed < 8; ++crossed) {
    Chip from = a;
    bool possible = true;
    for (int axis = 0; axis < 3; ++axis) {
      if ((crossed >> axis & 1) == 0) continue;
      possible = possible && is_short_[axis];
      from = twist(from);
    }
    if (!possible) continue;
    Extent steps{};
    std::pair rank{0, 0};
    for (int axis = 0; axis < 3; ++axis) {
      const bool prefers_up = a[axis] % 2 == 0;
      steps[axis] = is_short_[axis] ? b[axis] - a[axis] : ring_travel(axis, from[axis], b[axis]);
      if ((crossed >> axis & 1) != 0) {
        steps[axis] += steps[axis] < 0 || (steps[axis] == 0 && prefers_up) ? half_ : -half_;
      }
      rank.first += std::abs(steps[axis]);
      rank.second += steps[axis] != 0 && (steps[axis] > 0) != prefers_up ? 4 >> axis : 0;
    }
    if (rank < best_rank) std::tie(best_rank, best) = std::pair(rank, steps);
  }
  return best;
}

}  // namespace meshwright::inline v1::detail
