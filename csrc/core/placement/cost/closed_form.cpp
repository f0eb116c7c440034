#include "placement/cost/closed_form.hpp"

#include <algorithm>

#include "placement/cost/bound.hpp"
#include "placement/cost/formula.hpp"
#include "traversal/walks.hpp"

namespace meshwright::inline v1::detail {
namespace {

std::optional<Estimate> estimate_layered(const Problem& problem, const Axis& axis,
                                         const Lattice& lattice) {
  int short_sides = 0, long_sides = 0;
  for (int d = 0; d < 3; ++d) {
    if (lattice.count[d] == 2 && (!problem.geometry.wrap[d] || lattice.stride[d] > 1))
      return std::nullopt;
    short_sides += lattice.count[d] == 2 ? 1 : 0;
    long_sides += lattice.count[d] > 2 ? 1 : 0;
  }
  if (lattice.count[3] > 1 || short_sides == 0 || long_sides > 1) return std::nullopt;
  // Along a long side the two layers do share links, but in opposite directions.
  const Loads loads{
      .link_load = 1, .two_way_load = long_sides == 0 && short_sides > 1 ? 1 : 2, .max_hops = 1};
  return Estimate{axis_cost(axis, loads), Tour::kCycle};
}

std::optional<Estimate> estimate_helix(const Problem& problem, const Axis& axis,
                                       const Lattice& lattice) {
  Extent rows = chip_of(lattice.count);
  const int round = helix_axis(problem, rows);
  if (round < 0) return std::nullopt;
  rows[round] = 1;
  std::int32_t step = 1;
  for (int d = 0; d < 3; ++d) step = std::max(step, rows[d] > 1 ? lattice.stride[d] : 1);
  if (step == 1) return std::nullopt;
  const std::int32_t sharing = problem.geometry.devices_per_chip / lattice.count[3];
  const bool closes = has_cycle(rows, closing_axes(problem, rows, chip_of(lattice.stride)));
  const Loads loads{.link_load = sharing,
                    .two_way_load = closes ? sharing : 2 * sharing,
                    .max_hops = closes ? step + 1 : 2 * step + 1};
  return Estimate{axis_cost(axis, loads), Tour::kHelix};
}

// An all-to-all is busiest across the middle of a side, whatever the tour. With c chips on a line,
// a quarter of the c * c pairs cross it each way, and half as many if the line closes.
double all_to_all_cost(const Problem& problem, const Axis& axis, const Lattice& lattice) {
  const Wrap closes = closing_axes(problem, chip_of(lattice.count), chip_of(lattice.stride));
  Loads loads;
  for (int d = 0; d < 3; ++d) {
    const std::int32_t chips = lattice.count[d], pairs = chips / 2 * (chips - chips / 2);
    const double crossing = pairs * (closes[d] ? 0.5 : 1.0) / chips;
    loads.spread_load = std::max(loads.spread_load,
                                 crossing * lattice.stride[d] * problem.geometry.devices_per_chip);
    loads.farthest += (closes[d] ? chips / 2 : chips - 1) * lattice.stride[d];
  }
  return axis.all_to_all * loads.all_to_all();
}

// As closed_form, but without the all-to-all.
ClosedForm ring_form(const Problem& problem, const Axis& axis, const Lattice& lattice) {
  const Geometry& box = problem.geometry;
  const Extent count = chip_of(lattice.count), stride = chip_of(lattice.stride);
  const Wrap closes = closing_axes(problem, count, stride);
  const std::int32_t sharing = box.devices_per_chip / lattice.count[3];
  std::int32_t load = 0, hops = 0, closing_hops = 0, moving = 0;
  bool is_whole = true, has_odd_tie = false;
  Wrap varies{};
  for (int d = 0; d < 3; ++d) {
    if (count[d] == 1) continue;
    varies[d] = true;
    ++moving;
    // A step of `stride` carries that many groups. Half way round a ring, they go both ways.
    const bool is_half_way = count[d] == 2 && closes[d];
    load = std::max(load, sharing * (is_half_way ? (stride[d] + 1) / 2 : stride[d]));
    hops = std::max(hops, stride[d]);
    closing_hops += closes[d] ? 1 : count[d] - 1;
    is_whole = is_whole && count[d] == box.bounds[d];
    has_odd_tie = has_odd_tie || (is_half_way && stride[d] > 1 && stride[d] % 2 == 1);
  }
  if (moving == 0) return {.cheapest = {0, Tour::kRaster}, .is_exact = true};

  // A tour that doubles back loads each link in both directions.
  Loads loads{.link_load = load,
              .two_way_load = 2 * load,
              .max_hops = hops,
              .plane = is_whole ? plane_cost(problem, varies, sharing) : 0};
  Loads raster = loads;
  Tour tour = Tour::kLadder;
  if (has_cycle(count, closes)) {
    tour = Tour::kCycle;
    if (volume(count) > 2) loads.two_way_load = load;
  } else if (lattice.count[3] == 1) {
    tour = Tour::kFolded;
    loads.max_hops = 2 * hops;
  }
  Estimate best{axis_cost(axis, loads), tour};
  if (is_whole && moving > 1) {
    raster.max_hops = closing_hops;
    raster.gathers_too = true;
    const double cost = axis_cost(axis, raster);
    if (cost < best.cost - kTolerance) best = {cost, Tour::kRaster};
  }
  return {.cheapest = best,
          .is_exact = !box.twisted && !has_odd_tie && (best.tour != Tour::kFolded || moving == 1)};
}

}  // namespace

ClosedForm closed_form(const Problem& problem, const Axis& axis, const Lattice& lattice) {
  ClosedForm form = ring_form(problem, axis, lattice);
  if (axis.all_to_all > 0) form.cheapest.cost += all_to_all_cost(problem, axis, lattice);
  return form;
}

std::optional<Estimate> LoadGuide::estimate(const Axis& axis, const Lattice& lattice,
                                            Role role) const {
  if (role == Role::kLayered) return estimate_layered(problem_, axis, lattice);
  if (role == Role::kHelix) return estimate_helix(problem_, axis, lattice);
  Estimate guess = closed_form(problem_, axis, lattice).cheapest;
  if (role == Role::kJoinsLayers) {
    const Loads at_best{.link_load = 1, .two_way_load = 2, .max_hops = 2};
    guess.cost = std::max(guess.cost + kHopCost, axis_cost(axis, at_best));
  } else if (role == Role::kInsideHelix && guess.cost > 0) {
    guess.cost += kHopCost;
  }
  return guess;
}

double LoadGuide::floor(const Axis& axis) const { return axis_bound(problem_, axis); }

}  // namespace meshwright::inline v1::detail
