// The search over product placements.
//
// The logical axes are nested, innermost first. Each takes a factor of every physical side, at the
// stride that those inside it leave. An axis's cost then depends on its own lattice alone, so the
// best nesting and factors come from a shortest-path search whose states are the axes placed and
// the strides reached.
#include "placement/products.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/numbers.hpp"
#include "placement/lattice.hpp"

namespace meshwright::inline v1::detail {
namespace {

// Up to this many axes every nesting is tried. Beyond it, the heaviest goes innermost.
constexpr std::size_t kMostFreeAxes = 6;

struct Step {
  std::size_t axis;
  Lattice lattice;
  Tour tour;
  double cost;  // Weighted.
  bool is_exact;
};

class ProductSearch {
 public:
  ProductSearch(const Problem& problem, const ProductQuery& query)
      : problem_(problem), query_(query), by_weight_(problem.axes.size()) {
    const Geometry& box = problem.geometry;
    sides_ = {box.bounds[0], box.bounds[1], box.bounds[2], box.devices_per_chip};
    for (int d = 0; d < 4; ++d) factors_[d] = divisors(sides_[d]);
    std::iota(by_weight_.rbegin(), by_weight_.rend(), 0);
    std::ranges::stable_sort(by_weight_, std::greater(),
                             [&](auto i) { return problem.axes[i].weight; });
    MeshScore bounds{.axes = std::vector<AxisScore>(problem.axes.size())};
    add_axis_bounds(problem, bounds);
    double floor = 0;
    for (std::size_t i = 0; i < problem.axes.size(); ++i) {
      floor += floors_.emplace_back(problem.axes[i].weight * bounds.axes[i].lower_bound);
    }
    descend(0, {1, 1, 1, 1}, floor);
  }

  // The cheapest few, of distinct cost, cheapest first.
  std::vector<Proposal> proposals() const {
    std::vector<Proposal> result;
    const bool is_plain = query_.shear == Shear::kNone && !query_.host_block;
    for (auto [cost, steps] : found_) {
      result.push_back({build(steps), {}});
      if (is_plain && std::ranges::all_of(steps, &Step::is_exact)) result.back().cost = cost;
      if (query_.shear != Shear::kLayers) continue;
      // The axis that owns the cores can change layer at every chip, or only twice.
      std::ranges::find(steps, 2, [](const Step& step) { return step.lattice.count[3]; })->tour =
          Tour::kLadder;
      result.push_back({build(steps), {}});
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
        const std::optional<Estimate> guess = estimate_step(i, placed, lattice);
        if (!guess) return;
        const double next = bound + axis.weight * guess->cost - floors_[i];
        if (is_promising(next))
          moves.push_back(
              {next, {i, lattice, guess->tour, axis.weight * guess->cost, guess->is_exact}});
      });
      if (by_weight_.size() > kMostFreeAxes || (placed == 0 && query_.shear == Shear::kLayers))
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

  // A shear is for the heaviest axis's sake, and lengthens the steps of those that it acts on.
  std::optional<Estimate> estimate_step(std::size_t i, unsigned placed,
                                        const Lattice& lattice) const {
    if (query_.host_block && !respects_hosts(lattice, *query_.host_block)) return std::nullopt;
    const Axis& axis = problem_.axes[i];
    const std::size_t heaviest = by_weight_[0];
    if (i == heaviest && query_.shear == Shear::kLayers)
      return estimate_layered(problem_, axis, lattice);
    if (i == heaviest && query_.shear == Shear::kHelix)
      return estimate_helix(problem_, axis, lattice);
    Estimate guess = estimate(problem_, axis, lattice);
    if (query_.shear == Shear::kLayers && lattice.count[3] > 1) {
      guess.cost = std::max(guess.cost + kHopCost, axis.cost({1, 2, 2}));
    } else if (query_.shear == Shear::kHelix && (placed >> heaviest & 1) == 0 && guess.cost > 0) {
      guess.cost += kHopCost;
    }
    return guess;
  }

  // Calls visit(lattice) for each way to take `size` devices from what `stride` leaves.
  void for_each_split(std::int32_t size, const Coord& stride, auto visit) const {
    Coord room{};
    for (int d = 0; d < 4; ++d) room[d] = sides_[d] / stride[d];
    const auto each = [&](int d, std::int32_t rest, auto use) {
      const std::int32_t most = std::gcd(room[d], rest);
      for (auto factor = factors_[d].rbegin(); factor != factors_[d].rend(); ++factor) {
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
           (found_.size() < query_.count ? query_.cost_to_beat : found_.back().first) - kTolerance;
  }

  void record() {
    double cost = 0;
    for (const Step& step : path_) cost += step.cost;

    const auto place = std::ranges::find_if(
        found_, [&](const auto& other) { return other.first > cost - kTolerance; });
    if (place != found_.end() && place->first < cost + kTolerance) return;
    found_.insert(place, {cost, path_});
    if (found_.size() > query_.count) found_.pop_back();
  }

  Placement build(std::vector<Step> steps) const {
    std::ranges::sort(steps, std::greater(), &Step::axis);
    Placement cells{0};
    cells.reserve(problem_.num_devices);
    for (const Step& step : steps) {
      const std::vector<std::int32_t> offsets =
          walk_lattice(problem_, step.lattice, step.tour, query_.host_block);
      const std::size_t size = cells.size();
      cells.resize(size * offsets.size());
      for (std::size_t i = offsets.size(); i-- > 0;) {
        for (std::size_t j = 0; j < size; ++j) cells[i * size + j] = cells[j] + offsets[i];
      }
    }
    if (query_.shear != Shear::kNone)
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
      if (query_.shear == Shear::kHelix) {
        for (int d = 0; d < 3; ++d)
          at[round] += heaviest.count[d] > 1 ? at[d] % heaviest.stride[d] : 0;
        at[round] %= sides_[round];
      } else if (core == 1) {
        for (int d = 0; d < 3; ++d) at[d] = at[d] + layer[d] < sides_[d] ? at[d] + layer[d] : 0;
      }
      cell = problem_.torus.index(at) * per_chip + core;
    }
  }

  const Problem& problem_;
  ProductQuery query_;
  std::vector<std::size_t> by_weight_;
  Coord sides_{};
  std::array<std::vector<std::int32_t>, 4> factors_;
  std::vector<double> floors_;
  std::map<std::pair<unsigned, Coord>, double> best_at_;
  std::vector<Step> path_;
  std::vector<std::pair<double, std::vector<Step>>> found_;
};

}  // namespace

std::vector<Proposal> product_placements(const Problem& problem, const ProductQuery& query) {
  return ProductSearch(problem, query).proposals();
}

}  // namespace meshwright::inline v1::detail
