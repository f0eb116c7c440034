// The search over product placements.
//
// The logical axes are nested, innermost first. Each takes a factor of every physical side, at the
// stride that those inside it leave. The guide judges each axis by its own lattice, so the best
// nesting and factors come from a shortest-path search whose states are the axes placed and the
// strides reached.
//
// Take mesh (data 4, model 4) on a 4x4 slice without wraparound, where model weighs 0.8:
//
//   innermost            leaves strides   then                          weighted estimate
//   model takes 2 by 2       (2, 2)       data takes 2 by 2, two apart  0.8 * 0.77 + 0.2 * 1.53
//   model takes 4 by 1       (4, 1)       data takes 1 by 4             0.8 * 1.17 + 0.2 * 1.17
//
// The first row comes to 0.92. The second is dropped after one step, since 0.8 * 1.17 is more than
// that already. In the winner each letter is a group of model, and each digit one of data:
//
//   a0 a1 b0 b1
//   a3 a2 b3 b2
//   d0 d1 c0 c1
//   d3 d2 c3 c2
#include "placement/search/products.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {
namespace {

// A factor, and its weighted estimate.
struct Step : Factor {
  double cost;
};

class ProductSearch {
 public:
  ProductSearch(const Family& family, const Guide& guide, double cost_to_beat)
      : family_(family),
        problem_(family.seen),
        guide_(guide),
        cost_to_beat_(cost_to_beat),
        by_weight_(problem_.axes.size()) {
    const Geometry& box = problem_.geometry;
    sides_ = {box.bounds[0], box.bounds[1], box.bounds[2], box.devices_per_chip};
    for (int d = 0; d < 4; ++d) divisors_[d] = divisors(sides_[d]);
    std::iota(by_weight_.rbegin(), by_weight_.rend(), 0);
    sort_few(by_weight_, [&](auto i) { return -problem_.axes[i].weight; });
    for (const Axis& axis : problem_.axes) floors_.push_back(axis.weight * guide.floor(axis));
    descend(0, {1, 1, 1, 1}, std::accumulate(floors_.begin(), floors_.end(), 0.0));
  }

  // The cheapest few, of distinct cost, cheapest first.
  std::vector<Candidate> candidates() const {
    std::vector<Candidate> result;
    const bool is_plain = family_.shear == Shear::kNone && !family_.rules.wants_blocks();
    for (auto [cost, steps] : found_) {
      result.push_back({.cells = build(steps)});
      if (is_plain) result.back().factors.assign(steps.begin(), steps.end());
      if (family_.shear != Shear::kLayers) continue;
      // The axis that owns the cores can change layer at every chip, or only twice.
      std::ranges::find(steps, 2, [](const Step& step) { return step.lattice.count[3]; })->tour =
          Tour::kLadder;
      result.push_back({.cells = build(steps)});
    }
    return result;
  }

 private:
  // `bound` is the cost of the axes placed, plus the floors of the others.
  void descend(unsigned placed, const Coord& stride, double bound) {
    if (path_.size() == problem_.axes.size()) return record();
    double& best = best_at_.try_emplace({placed, stride}, bound + 1).first->second;
    if (bound > best - kTolerance) return;
    best = bound;

    std::vector<std::pair<double, Step>> moves;
    for (const std::size_t i : by_weight_) {
      if ((placed >> i & 1) != 0) continue;
      const Axis& axis = problem_.axes[i];
      for_each_split(axis.size, stride, [&](const Lattice& lattice) {
        if (!keeps_rules(i, lattice)) return;
        const auto guess = guide_.estimate(axis, lattice, role_of(i, placed, lattice));
        if (!guess) return;
        const Step step{{i, lattice, guess->tour}, axis.weight * guess->cost};
        const double next = bound + step.cost - floors_[i];
        if (is_promising(next)) moves.emplace_back(next, step);
      });
      if (by_weight_.size() > kMostFreeAxes || (placed == 0 && family_.shear == Shear::kLayers))
        break;
    }
    // The first axis's moves come first, which finds a good placement early.
    std::ranges::stable_sort(moves, {}, [&](const auto& move) {
      return std::pair(-problem_.axes[move.second.axis].weight, move.first);
    });
    for (const auto& [next, step] : moves) {
      if (!is_promising(next)) continue;
      Coord reached{};
      for (int d = 0; d < 4; ++d) reached[d] = stride[d] * step.lattice.count[d];
      path_.push_back(step);
      descend(placed | 1U << step.axis, reached, next);
      path_.pop_back();
    }
  }

  bool keeps_rules(std::size_t i, const Lattice& lattice) const {
    const std::optional<std::size_t> owner = family_.rules.core_axis();
    if (owner && lattice.count[3] != (i == *owner ? sides_[3] : 1)) return false;
    const std::optional<Extent>& host = family_.rules.host_block();
    return !host || respects_hosts(lattice, *host);
  }

  // A shear is for the heaviest axis's sake, and lengthens the steps of those that it acts on.
  Role role_of(std::size_t i, unsigned placed, const Lattice& lattice) const {
    const std::size_t heaviest = by_weight_[0];
    if (family_.shear == Shear::kLayers) {
      if (i == heaviest) return Role::kLayered;
      if (lattice.count[3] > 1) return Role::kJoinsLayers;
    } else if (family_.shear == Shear::kHelix) {
      if (i == heaviest) return Role::kHelix;
      if ((placed >> heaviest & 1) == 0) return Role::kInsideHelix;
    }
    return Role::kPlain;
  }

  // Calls visit(lattice) for each way to take `size` devices from what `stride` leaves.
  void for_each_split(std::int32_t size, const Coord& stride, auto visit) const {
    Coord room{};
    for (int d = 0; d < 4; ++d) room[d] = sides_[d] / stride[d];
    const auto each = [&](int d, std::int32_t rest, auto use) {
      const std::int32_t most = std::gcd(room[d], rest);
      for (auto factor = divisors_[d].rbegin(); factor != divisors_[d].rend(); ++factor) {
        if (*factor <= most && most % *factor == 0) use(*factor, rest / *factor);
      }
    };
    each(3, size, [&](std::int32_t cores, std::int32_t chips) {
      each(0, chips, [&](std::int32_t x, std::int32_t plane) {
        each(1, plane, [&](std::int32_t y, std::int32_t z) {
          if (room[2] % z == 0) visit(Lattice{{x, y, z, cores}, stride});
        });
      });
    });
  }

  bool is_promising(double bound) const {
    return bound <
           (found_.size() < family_.count ? cost_to_beat_ : found_.back().first) - kTolerance;
  }

  void record() {
    double cost = 0;
    for (const Step& step : path_) cost += step.cost;

    const auto place = std::ranges::find_if(
        found_, [&](const auto& other) { return other.first > cost - kTolerance; });
    if (place != found_.end() && place->first < cost + kTolerance) return;
    found_.insert(place, {cost, path_});
    if (found_.size() > family_.count) found_.pop_back();
  }

  Placement build(std::vector<Step> steps) const {
    sort_few(steps, [](const Step& step) { return -static_cast<int>(step.axis); });
    Placement cells{0};
    cells.reserve(problem_.num_devices);
    for (const Step& step : steps) {
      const std::vector<std::int32_t> offsets =
          walk_lattice(problem_, step.lattice, step.tour,
                       family_.rules.wants_blocks() ? family_.rules.host_block() : std::nullopt);
      const std::size_t size = cells.size();
      cells.resize(size * offsets.size());
      for (std::size_t i = offsets.size(); i-- > 0;) {
        for (std::size_t j = 0; j < size; ++j) cells[i * size + j] = cells[j] + offsets[i];
      }
    }
    if (family_.shear != Shear::kNone)
      shear(cells, std::ranges::find(steps, by_weight_[0], &Step::axis)->lattice);
    return cells;
  }

  // Moves each device round the wrapped axes by an amount that depends only on coordinates that do
  // not move, so no two devices meet.
  void shear(Placement& cells, const Lattice& heaviest) const {
    const std::int32_t per_chip = sides_[3];
    const int round = helix_axis(problem_, chip_of(heaviest.count));
    const Chip layer = layer_shift(heaviest);
    for (std::int32_t& cell : cells) {
      Chip at = problem_.torus.chip(cell / per_chip);
      const std::int32_t core = cell % per_chip;
      if (family_.shear == Shear::kHelix) {
        for (int d = 0; d < 3; ++d)
          at[round] += heaviest.count[d] > 1 ? at[d] % heaviest.stride[d] : 0;
        at[round] %= sides_[round];
      } else if (core == 1) {
        for (int d = 0; d < 3; ++d) at[d] = at[d] + layer[d] < sides_[d] ? at[d] + layer[d] : 0;
      }
      cell = problem_.torus.index(at) * per_chip + core;
    }
  }

  const Family& family_;
  const Problem& problem_;
  const Guide& guide_;
  double cost_to_beat_;
  std::vector<std::size_t> by_weight_;
  Coord sides_{};
  std::array<std::vector<std::int32_t>, 4> divisors_;
  std::vector<double> floors_;
  std::map<std::pair<unsigned, Coord>, double> best_at_;
  std::vector<Step> path_;
  std::vector<std::pair<double, std::vector<Step>>> found_;
};

}  // namespace

std::vector<Candidate> propose(const Family& family, const Guide& guide, double best_so_far) {
  const double cost_to_beat =
      family.shear == Shear::kNone ? std::numeric_limits<double>::infinity() : best_so_far;
  return ProductSearch(family, guide, cost_to_beat).candidates();
}

}  // namespace meshwright::inline v1::detail
