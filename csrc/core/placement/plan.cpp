// Propose, price, choose: where the search for products meets the model of link load.
#include "placement/plan.hpp"

#include <bit>

#include "placement/cost/load_model.hpp"
#include "placement/search/products.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// Where sides are powers of two, the plain orders are products that the search has tried with a
// tour at least as good. Even listing them would take as long as the search.
bool search_covers_plain_orders(const Problem& problem, const Rules& rules) {
  return std::has_single_bit(static_cast<std::uint32_t>(problem.num_devices)) &&
         problem.axes.size() <= kMostFreeAxes && !problem.geometry.twisted && rules.host_block() &&
         !rules.wants_blocks() &&
         std::ranges::all_of(problem.axes, [](const Axis& axis) { return axis.all_to_all == 0; });
}

}  // namespace

Choice detail::plan_cells(const Problem& problem, const Rules& rules) {
  LoadModel model(problem);
  Choice best;
  // Of two that cost the same, the earlier stays.
  const auto offer = [&](Candidate& candidate, bool keeps_rules) {
    const double price = model.price(candidate);
    if (price < best.cost - kTolerance && (keeps_rules || rules.admits(candidate.cells)))
      best = {.cells = std::move(candidate.cells), .cost = price};
  };
  for (const Family& family : families(problem, rules)) {
    for (Candidate& candidate : propose(family, LoadGuide(family.seen), best.cost))
      offer(candidate, family.shear == Shear::kNone && rules.host_block());
  }
  if (!best.cells.empty() && search_covers_plain_orders(problem, rules)) return best;
  for (Placement& cells : rules.plain_orders()) {
    Candidate plain{.cells = std::move(cells)};
    if (model.glance(plain.cells) < best.cost) offer(plain, false);
  }
  if (best.cells.empty() || !rules.host_block() || rules.wants_blocks()) {
    Candidate blocks{.cells = rules.in_blocks()};
    offer(blocks, false);
  }
  // Hosts that part a chip's cores can leave no way to keep both rules. Theirs is the one to keep.
  if (best.cells.empty()) return plan_cells(problem, rules.with_cores_free());
  return best;
}

Choice detail::plan_cells(const Topology& slice, const Problem& problem,
                          const PlanOptions& options) {
  return plan_cells(problem, Rules(slice, problem, options.host_blocks, !problem.has_weights));
}

MeshPlan plan_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                   const PlanOptions& options) {
  Choice best = plan_cells(topology, Problem(topology, axes), options);
  for (std::int32_t& entry : best.cells) entry = topology.cell_to_id(entry);
  return {.ids = std::move(best.cells), .cost = best.cost};
}

}  // namespace meshwright::inline v1
