// Proposes placements from estimates, and keeps the one that really scores best.
#include "base/message.hpp"
#include "placement/products.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// How many proposals to score where the estimates are only approximate.
constexpr std::size_t kShortlist = 8;
constexpr std::size_t kShearShortlist = 2;

}  // namespace

MeshPlan plan_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                   const PlanOptions& options) {
  const Problem problem(topology, axes);
  MeshPlan best;  // Its ids are cells until the end.
  const auto consider = [&](const Problem& proposer, const ProductQuery& query) {
    for (auto& [cells, known] : product_placements(proposer, query)) {
      const double cost = known && &proposer == &problem ? *known : score(problem, cells).cost;
      if (best.ids.empty() || cost < best.cost - kTolerance) best = {std::move(cells), cost};
    }
  };

  const Geometry& box = problem.geometry;
  std::optional<Extent> block;
  if (options.host_blocks) {
    block = topology.chips_per_host_bounds();
    if (!block) refuse("no_host_blocks", "host_blocks needs hosts that are equal blocks of chips");
  }
  consider(problem, {.host_block = block, .count = block || box.twisted ? kShortlist : 1});
  if (best.ids.empty()) {
    refuse("no_host_blocks", "found no placement of this mesh that keeps each host's ",
           shape_text(block.value_or(box.bounds)), " chips together");
  }
  if (box.twisted) {
    // The estimates treat twisted links as absent. Some plans for a plain torus use them well.
    Problem plain = problem;
    plain.geometry.twisted = false;
    plain.torus = Torus(plain.geometry);
    consider(plain, {.host_block = block, .count = kShortlist});
  }
  if (!block && problem.axes.size() > 1 && box.wrap != Wrap{}) {
    if (box.devices_per_chip == 2)
      consider(problem, {Shear::kLayers, {}, kShearShortlist, best.cost});
    consider(problem, {Shear::kHelix, {}, kShearShortlist, best.cost});
  }

  for (std::int32_t& entry : best.ids) entry = topology.cell_to_id(entry);
  return best;
}

}  // namespace meshwright::inline v1
