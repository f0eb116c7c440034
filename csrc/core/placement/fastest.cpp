// Each axis's own collectives are timed on each lattice that it could take, in several tours. The
// tilings with the least sums are then timed in full, and the best of those tried with other tours.
//
// Take mesh (data 2, expert 16) on an open 4x8 slice, with an all-to-all on expert and a lighter
// all-reduce on data. Loads are of the busiest link, for each byte:
//
//   expert takes        all-to-all   leaves for data   all-reduce
//   4 by 4, adjacent       1.0       a step of four       4.0
//   2 by 8, adjacent       2.0       a step of two        2.0
//   4 by 4, rows apart     2.0       a step of one        1.0
//
// The first wins if the all-to-all has over three times the bytes, and else the third.
//
// A collective over several axes belongs to none of them. So the search runs again with such axes
// *bundled* into one, which is given one lattice and one tour.
#include "placement/fastest.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "mesh/partition.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr double kForbidden = std::numeric_limits<double>::infinity();

// How many tilings are timed in full: the first few always, and more while they might win.
constexpr std::size_t kFewestTimed = 16, kMostTimed = 256;
constexpr std::size_t kRetoured = 3;
// Above this many devices, fewer are timed and retoured in proportion.
constexpr std::int32_t kFullEffortDevices = 1024;
constexpr std::size_t kMostBundlings = 3;

bool is_quicker(double seconds, double than) { return seconds < than * (1 - kTolerance); }

double total_within_ceilings(const Schedule& schedule, std::span<const double> seconds) {
  double total = 0;
  for (std::size_t i = 0; i < seconds.size(); ++i)
    total += seconds[i] > schedule.stages[i].ceiling ? kForbidden : seconds[i];
  return total;
}

// The axes that vary within these groups, in the order that they last begin to.
std::vector<std::int32_t> axes_within(const Groups& groups, std::span<const std::int64_t> shape) {
  std::vector<std::int32_t> axes;
  for (std::size_t group = 0; group < groups.count(); ++group) {
    for (const std::int32_t member : groups[group]) {
      std::int64_t a = member, b = groups[group][0];
      for (auto axis = static_cast<std::int32_t>(shape.size()); axis-- > 0;) {
        if (a % shape[axis] != b % shape[axis] && std::ranges::count(axes, axis) == 0)
          axes.insert(axes.begin(), axis);
        a /= shape[axis];
        b /= shape[axis];
      }
    }
  }
  return axes;
}

}  // namespace

struct FastestSearch::Bundle {
  std::vector<std::int64_t> shape;
  std::vector<std::int32_t> indices;  // Along the bundle, of each position of the mesh.
  Schedule own;
  std::vector<Lattice> lattices;
};

struct FastestSearch::Walked {
  Lattice lattice{};
  Offsets offsets;
  double seconds = kForbidden;  // Of the bundle's own traffic.
};

double FastestSearch::offer(Placement cells) {
  const double seconds = total_within_ceilings(schedule_, timer_.time(schedule_, cells));
  const bool is_better =
      is_quicker(seconds, seconds_) || (!best_has_blocks_ && std::isfinite(seconds) &&
                                        !is_quicker(seconds_, seconds) && rules_.has_blocks(cells));
  if (is_better && rules_.admits(cells)) {
    best_has_blocks_ = rules_.has_blocks(cells);
    best_ = std::move(cells);
    seconds_ = seconds;
  }
  return seconds;
}

void FastestSearch::try_products() {
  std::vector<Axes> alone;
  alone.reserve(problem_.axes.size());
  for (const Axis& axis : problem_.axes) alone.push_back({axis.number});
  explore(alone, Breadth::kUsual);
  explore(alone, Breadth::kRaster);
}

void FastestSearch::try_bundles() {
  if (problem_.axes.size() < 2) return;
  for (const std::vector<Axes>& bundling : bundlings()) explore(bundling, Breadth::kUsual);
}

// The sets of axes with the most traffic, each with any others that fit beside it; then all as one.
std::vector<std::vector<FastestSearch::Axes>> FastestSearch::bundlings() const {
  std::vector<std::pair<double, std::size_t>> by_bytes;
  by_bytes.reserve(schedule_.exchanges.size());
  for (std::size_t i = 0; i < schedule_.exchanges.size(); ++i) by_bytes.emplace_back(0, i);
  for (const Stage& stage : schedule_.stages) {
    for (const Part& part : stage.parts) by_bytes[part.exchange].first -= stage.times * part.bytes;
  }
  std::ranges::sort(by_bytes);
  std::vector<Axes> joint;
  for (const auto& [bytes, exchange] : by_bytes) {
    if (schedule_.exchanges[exchange].slices.empty()) continue;
    Axes axes = axes_within(schedule_.exchanges[exchange].slices[0][0], problem_.shape);
    if (axes.size() > 1 && std::ranges::count(joint, axes) == 0) joint.push_back(std::move(axes));
  }
  Axes everything;
  for (const Axis& axis : problem_.axes) everything.push_back(axis.number);

  std::vector<std::vector<Axes>> found;
  const auto add = [&](std::vector<Axes> wishes) {
    for (const std::int32_t axis : everything) wishes.push_back({axis});
    std::vector<Axes> bundling;
    std::vector<bool> is_taken(problem_.shape.size());
    for (Axes& axes : wishes) {
      if (std::ranges::any_of(axes, [&](std::int32_t axis) { return is_taken[axis]; })) continue;
      for (const std::int32_t axis : axes) is_taken[axis] = true;
      bundling.push_back(std::move(axes));
    }
    if (std::ranges::count(found, bundling) == 0) found.push_back(std::move(bundling));
  };
  for (auto first = joint.begin(); first != joint.end() && found.size() < kMostBundlings; ++first)
    add({first, joint.end()});
  add({everything});
  return found;
}

// Those with the most traffic come first.
std::vector<FastestSearch::Bundle> FastestSearch::bundles_of(const std::vector<Axes>& bundling,
                                                             Breadth breadth) const {
  std::vector<Bundle> bundles;
  for (const Axes& axes : bundling) {
    Bundle& bundle = bundles.emplace_back();
    for (const std::int32_t axis : axes) bundle.shape.push_back(problem_.shape[axis]);
    const Partition groups = along_axes(problem_.shape, axes);
    const auto size = static_cast<std::int32_t>(groups.offsets.size());
    std::vector<std::int32_t> lines(problem_.num_devices);
    bundle.indices.resize(lines.size());
    for (const std::int32_t start : groups.starts) {
      for (std::int32_t index = 0; index < size; ++index) {
        lines[start + groups.offsets[index]] = start;
        bundle.indices[start + groups.offsets[index]] = index;
      }
    }
    bundle.own = along_one_line(schedule_, lines, bundle.indices);
    bundle.lattices = lattices_of(problem_, size, rules_.host_block());
    std::erase_if(bundle.lattices, [&](const Lattice& lattice) {
      bool splits_a_side = false;
      for (int d = 0; d < 3; ++d)
        splits_a_side |= lattice.count[d] > 1 && lattice.count[d] < problem_.geometry.bounds[d];
      return splits_a_side && breadth == Breadth::kRaster;
    });
  }
  sort_few(bundles, [](const Bundle& bundle) {
    double bytes = 0;
    for (const Stage& stage : bundle.own.stages) bytes += stage.times * stage.parts[0].bytes;
    return -bytes;
  });
  return bundles;
}

void FastestSearch::explore(const std::vector<Axes>& bundling, Breadth breadth) {
  const std::vector<Bundle> bundles = bundles_of(bundling, breadth);
  std::vector<std::vector<Lattice>> lattices;
  std::vector<std::vector<std::optional<Walked>>> quickest;
  for (const Bundle& bundle : bundles) {
    lattices.push_back(bundle.lattices);
    quickest.emplace_back(bundle.lattices.size());
  }
  const auto walk_of = [&](std::size_t b, std::size_t choice) -> const Walked& {
    std::optional<Walked>& known = quickest[b][choice];
    if (known) return *known;
    Walked& best = known.emplace();
    for (Walked& tour : timed_tours(bundles[b], lattices[b][choice], breadth)) {
      if (is_quicker(tour.seconds, best.seconds)) best = std::move(tour);
    }
    return best;
  };
  const std::vector<Tiling> tilings = cheapest_tilings(
      lattices, [&](std::size_t b, std::size_t choice) { return walk_of(b, choice).seconds; });
  const auto walks_of = [&](const Tiling& tiling) {
    std::vector<Walked> walks;
    walks.reserve(bundles.size());
    for (std::size_t b = 0; b < bundles.size(); ++b) walks.push_back(walk_of(b, tiling.choices[b]));
    return walks;
  };

  // The axes' own seconds are a floor on the whole, unless a wave runs along several at once.
  std::vector<std::pair<double, std::size_t>> timed;
  const std::size_t thrift = ceil_div(problem_.num_devices, kFullEffortDevices);
  for (std::size_t i = 0; i < std::min(tilings.size(), ceil_div(kMostTimed, thrift)); ++i) {
    if (i * thrift >= kFewestTimed && !is_quicker(tilings[i].cost, seconds_)) break;
    timed.emplace_back(offer_product(bundles, walks_of(tilings[i])), i);
  }
  if (breadth == Breadth::kRaster) return;
  std::ranges::sort(timed);
  timed.resize(std::min(timed.size(), ceil_div(kRetoured, thrift)));
  for (const auto& [seconds, i] : timed) retour(bundles, walks_of(tilings[i]), seconds);
}

// Changes one bundle's tour at a time, where that is quicker.
void FastestSearch::retour(std::span<const Bundle> bundles, std::vector<Walked> walks,
                           double seconds) {
  for (std::size_t b = 0; b < bundles.size(); ++b) {
    double others = -walks[b].seconds;
    for (const Walked& walk : walks) others += walk.seconds;
    for (Walked& tour : timed_tours(bundles[b], walks[b].lattice, Breadth::kAll)) {
      if (!is_quicker(others + tour.seconds, seconds) &&
          !is_quicker(tour.seconds, walks[b].seconds))
        continue;
      std::swap(walks[b], tour);
      const double changed = offer_product(bundles, walks);
      if (is_quicker(changed, seconds)) {
        seconds = changed;
      } else {
        std::swap(walks[b], tour);
      }
    }
  }
}

std::vector<FastestSearch::Walked> FastestSearch::timed_tours(const Bundle& bundle,
                                                              const Lattice& lattice,
                                                              Breadth breadth) {
  // A product keeps to the rules for hosts if each bundle does. Any tour of one axis is uniform.
  const bool is_checked = rules_.host_block() && (rules_.wants_blocks() || bundle.shape.size() > 1);
  const Offsets starts = neighbouring_starts(problem_, lattice);
  std::vector<Walked> walks;
  for (Offsets& offsets : tours_of(problem_, lattice, rules_.host_block(), breadth)) {
    if (is_checked && !rules_.admits_hosts(bundle.shape, offsets)) continue;
    const double seconds =
        total_within_ceilings(bundle.own, timer_.time(bundle.own, offsets, starts));
    if (std::isfinite(seconds)) walks.push_back({lattice, std::move(offsets), seconds});
  }
  return walks;
}

double FastestSearch::offer_product(std::span<const Bundle> bundles,
                                    std::span<const Walked> walks) {
  Placement cells(problem_.num_devices);
  for (std::size_t b = 0; b < bundles.size(); ++b) {
    for (std::size_t at = 0; at < cells.size(); ++at)
      cells[at] += walks[b].offsets[bundles[b].indices[at]];
  }
  return offer(std::move(cells));
}

}  // namespace meshwright::inline v1::detail
