// Propose, price, choose: the one place where a search meets a cost model.
#include "placement/plan.hpp"

#include "base/message.hpp"
#include "placement/cost/load_model.hpp"
#include "placement/search/products.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// Of two that cost the same, the earlier stays.
void offer(Choice& best, Candidate& candidate, double price) {
  if (price < best.cost - kTolerance) best = {.cells = std::move(candidate.cells), .cost = price};
}

// A model has price(candidate), and guide(problem) for the search.
Choice choose(const Problem& problem, const std::optional<Extent>& host_block, auto model) {
  Choice best;
  for (const Family& family : families(problem, host_block)) {
    for (Candidate& candidate : propose(family, model.guide(family.seen), best.cost))
      offer(best, candidate, model.price(candidate));
  }
  return best;
}

}  // namespace

std::optional<Extent> detail::host_block_to_keep(const Topology& topology,
                                                 const PlanOptions& options) {
  if (!options.host_blocks) return std::nullopt;
  const std::optional<Extent> block = topology.chips_per_host_bounds();
  if (!block) refuse("no_host_blocks", "host_blocks needs hosts that are equal blocks of chips");
  return block;
}

Choice detail::plan_cells(const Problem& problem, const std::optional<Extent>& host_block) {
  Choice best = choose(problem, host_block, LoadModel(problem));
  if (best.cells.empty()) {
    refuse("no_host_blocks", "found no placement of this mesh that keeps each host's ",
           shape_text(host_block.value_or(problem.geometry.bounds)), " chips together");
  }
  return best;
}

MeshPlan plan_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                   const PlanOptions& options) {
  const Problem problem(topology, axes);
  Choice best = plan_cells(problem, host_block_to_keep(topology, options));
  for (std::int32_t& entry : best.cells) entry = topology.cell_to_id(entry);
  return {.ids = std::move(best.cells), .cost = best.cost};
}

}  // namespace meshwright::inline v1
