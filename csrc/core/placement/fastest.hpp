// The search for the placement of one slice on which a schedule takes the least time.
#pragma once

#include <limits>

#include "placement/hosts.hpp"
#include "placement/search/tilings.hpp"
#include "placement/timing/timer.hpp"

namespace meshwright::inline v1::detail {

// The schedule's devices are the positions of the problem's mesh. All four must outlive the search.
class FastestSearch {
 public:
  FastestSearch(const Problem& problem, const Rules& rules, const Schedule& schedule, Timer& timer)
      : problem_(problem), rules_(rules), schedule_(schedule), timer_(timer) {}

  // Keeps the placement if it is the quickest so far and the rules admit it. Of two that take the
  // same time, one whose hosts are blocks stays, and else the earlier. Returns its seconds, or
  // infinity if a stage passes its ceiling.
  double offer(Placement cells);
  // Each offers its most promising placements: with a lattice for each axis, and with one for each
  // set of axes that some collective spans.
  void try_products();
  void try_bundles();

  // Empty if nothing has been kept.
  const Placement& best() const { return best_; }
  double seconds() const { return seconds_; }

 private:
  using Axes = std::vector<std::int32_t>;  // Of the mesh, slowest first.
  struct Bundle;
  struct Walked;

  std::vector<std::vector<Axes>> bundlings() const;
  std::vector<Bundle> bundles_of(const std::vector<Axes>& bundling, Breadth breadth) const;
  void explore(const std::vector<Axes>& bundling, Breadth breadth);
  void retour(std::span<const Bundle> bundles, std::vector<Walked> walks, double seconds);
  std::vector<Walked> timed_tours(const Bundle& bundle, const Lattice& lattice, Breadth breadth);
  double offer_product(std::span<const Bundle> bundles, std::span<const Walked> walks);

  const Problem& problem_;
  const Rules& rules_;
  const Schedule& schedule_;
  Timer& timer_;
  Placement best_;
  bool best_has_blocks_ = false;
  double seconds_ = std::numeric_limits<double>::infinity();
};

}  // namespace meshwright::inline v1::detail
