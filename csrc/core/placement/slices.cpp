// A mesh on several slices: each takes a block of it, which is planned and scored on its own.
#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "base/message.hpp"
#include "mesh/checks.hpp"
#include "mesh/partition.hpp"
#include "meshwright/traversal.hpp"
#include "placement/cost/score.hpp"
#include "placement/fastest.hpp"
#include "placement/plan.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

using Shape = std::vector<std::int64_t>;

// The mesh as a grid of equal blocks, one for each slice.
struct Blocks {
  Blocks(const MeshRequest& request, const Shape& shape, const Shape& slice_shape)
      : axes(request.axes) {
    Shape inner(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      inner[axis] = shape[axis] / slice_shape[axis];
      axes[axis].size = inner[axis];
    }
    positions = into_blocks(slice_shape, inner);
  }

  std::vector<MeshAxis> axes;  // Of one block.
  Partition positions;
};

void check_slices(const MultiSlice& job) {
  check_mesh_size(job.num_devices());
  for (const Topology& slice : job.slices()) {
    if (slice.num_devices() != job.slices()[0].num_devices())
      refuse("bad_slices", "the slices differ in size, so no mesh fits them");
  }
}

// Writes the id of each cell at its offset from the block's corner.
void write_block(const Topology& slice, std::span<const std::int32_t> cells,
                 std::span<const std::int32_t> offsets, std::int32_t* corner) {
  // Usually only the first axis crosses slices, and ids follow cells, so this is a plain shift.
  if (slice.layout().affine && offsets.back() == std::ssize(offsets) - 1) {
    const std::int32_t first_id = slice.cell_to_id(0);
    for (std::size_t at = 0; at < cells.size(); ++at) corner[at] = first_id + cells[at];
    return;
  }
  for (std::size_t at = 0; at < cells.size(); ++at)
    corner[offsets[at]] = slice.cell_to_id(cells[at]);
}

[[noreturn]] void refuse_scattered() {
  refuse("bad_slices", "each slice must hold one block of the mesh, and the blocks be equal");
}

// How many slices each axis spans, going by how far the first position's slice reaches along it.
Shape observed_slice_shape(const MultiSlice& job, const Mesh& mesh) {
  if (job.slices().size() == 1) return Shape(mesh.sizes().size(), 1);
  const std::int32_t first = job.id_to_slice(mesh.ids()[0]);
  Shape spans;
  std::int64_t stride = std::ssize(mesh.ids()), count = 1;
  for (const std::int64_t size : mesh.sizes()) {
    stride /= size;
    std::int64_t reach = 1;
    while (reach < size && job.id_to_slice(mesh.ids()[reach * stride]) == first) ++reach;
    if (size % reach != 0) refuse_scattered();
    spans.push_back(size / reach);
    count *= spans.back();
  }
  if (count != std::ssize(job.slices())) refuse_scattered();
  return spans;
}

void check_crossings(const Mesh& mesh, const Shape& spans, std::span<const std::int32_t> across) {
  for (const std::int32_t axis : across) check_axis(axis, spans.size());
  for (std::int32_t axis = 0; axis < std::ssize(spans); ++axis) {
    if (spans[axis] > 1 && std::ranges::count(across, axis) == 0) {
      refuse("bad_slices", "the axis ", quote(mesh.names()[axis]), " crosses ", spans[axis],
             " slices, but is not among `across`");
    }
  }
}

double routed_cost(const Problem& problem, const Placement& cells) {
  return route_and_score(problem, Links(problem.torus), cells).cost;
}

// A request that has been checked against its slices.
class JobPlanner {
 public:
  using SlicePlanner = std::function<Choice(const Topology&, const Problem&)>;

  JobPlanner(const MultiSlice& job, const MeshRequest& request)
      : job_(job),
        request_(request),
        shape_(shape_of(request.axes, job.num_devices())),
        names_(checked_axis_names(request.names, shape_.size())) {
    check_slices(job);
    slice_shape_ =
        deal_slices(std::ssize(job.slices()), shape_, names_, request.across, request.slice_shape);
  }

  Blocks blocks() const { return {request_, shape_, slice_shape_}; }

  JobPlan plan(const SlicePlanner& plan_slice) const {
    if (job_.slices().size() == 1) {
      const Topology& slice = job_.slices()[0];
      Choice plan = plan_slice(slice, Problem(slice, request_.axes, request_.further));
      for (std::int32_t& entry : plan.cells) entry = slice.cell_to_id(entry);
      return {Mesh(names_, shape_, std::move(plan.cells)), slice_shape_, plan.cost};
    }
    auto [result, searches] = plan_each(plan_slice);
    if (searches == 1 || has_uniform_hosts(result.mesh)) return std::move(result);
    // Unlike slices have shared their blocks among hosts in unlike ways, so all take one pattern.
    JobPlan alike = plan_each([](const Topology& slice, const Problem& problem) {
                      Placement cells = Rules(slice, problem, false, false).in_blocks();
                      return Choice{.cells = cells, .cost = routed_cost(problem, cells)};
                    }).first;
    return std::move(has_uniform_hosts(alike.mesh) ? alike : result);
  }

 private:
  // Also returns how many searches it took.
  std::pair<JobPlan, std::size_t> plan_each(const SlicePlanner& plan_slice) const {
    const Blocks parts = blocks();
    // By all that a plan depends on: the bounds, the links and the hosts. A slice whose hosts are
    // irregular is like no other.
    std::map<std::tuple<Extent, Wrap, bool, Extent, std::size_t>, Choice> plans;
    std::vector<std::int32_t> ids(job_.num_devices());
    double cost = 0;
    for (std::size_t i = 0; i < job_.slices().size(); ++i) {
      const Topology& slice = job_.slices()[i];
      check_complete(slice);
      const Geometry& box = slice.geometry();
      const std::optional<Extent> host = slice.chips_per_host_bounds();
      Choice& plan =
          plans[{box.bounds, box.wrap, box.twisted, host.value_or(Extent{}), host ? 0 : i}];
      if (plan.cells.empty())
        plan = plan_slice(slice, Problem(slice, parts.axes, request_.further));
      cost = std::max(cost, plan.cost);
      write_block(slice, plan.cells, parts.positions.offsets, &ids[parts.positions.starts[i]]);
    }
    return {{Mesh(names_, shape_, std::move(ids)), slice_shape_, cost}, plans.size()};
  }

  bool has_uniform_hosts(const Mesh& mesh) const {
    // Host numbers may start again in each slice, so each host goes by its first device.
    std::vector<std::int32_t> hosts;
    for (const std::int32_t id : mesh.ids()) {
      const Topology& slice = job_.slices()[job_.id_to_slice(id)];
      hosts.push_back(slice.host_to_id(slice.id_to_host(id).host, 0));
    }
    return are_uniform(shape_, hosts);
  }

  const MultiSlice& job_;
  const MeshRequest& request_;
  Shape shape_;
  std::vector<std::string> names_;
  Shape slice_shape_;
};

}  // namespace

JobPlan plan_job(const MultiSlice& job, const MeshRequest& request) {
  return JobPlanner(job, request).plan([&](const Topology& slice, const Problem& problem) {
    return plan_cells(slice, problem, request.options);
  });
}

JobPlan plan_for_traffic(const MultiSlice& job, const MeshRequest& request, const Traffic& traffic,
                         const Rates& rates) {
  const JobPlanner planner(job, request);
  check_timeable(job, rates);
  const Partition blocks = planner.blocks().positions;
  std::vector<Seat> seats(job.num_devices());
  for (std::int32_t slice = 0; slice < std::ssize(blocks.starts); ++slice) {
    for (std::int32_t number = 0; number < std::ssize(blocks.offsets); ++number)
      seats[blocks.starts[slice] + blocks.offsets[number]] = {slice, number};
  }
  const Schedule schedule = merged(schedule_of(traffic, seats));
  return planner.plan([&](const Topology& slice, const Problem& problem) {
    const Rules rules(slice, problem, request.options.host_blocks, false);
    Timer timer(slice, rates, problem.geometry.devices_per_chip);
    FastestSearch search(problem, rules, schedule, timer);
    search.offer(plan_cells(slice, problem, request.options).cells);
    for (Placement& cells : rules.plain_orders()) search.offer(std::move(cells));
    search.try_products();
    search.try_bundles();
    if (search.best().empty()) refuse("bad_number", "the traffic's seconds are too many to count");
    return Choice{.cells = search.best(), .cost = routed_cost(problem, search.best())};
  });
}

std::vector<MeshScore> score_job(const MultiSlice& job, const Mesh& mesh,
                                 const MeshRequest& request) {
  const Shape shape = shape_of(request.axes, job.num_devices());
  if (!std::ranges::equal(shape, mesh.sizes())) {
    refuse("mesh_size_mismatch", "the mesh is ", tuple_text(mesh.sizes()), ", but the request is ",
           tuple_text(shape));
  }
  check_slices(job);
  const Shape slice_shape = observed_slice_shape(job, mesh);
  if (request.across) check_crossings(mesh, slice_shape, *request.across);
  const auto score_slice = [&](const Topology& slice, std::span<const MeshAxis> axes,
                               std::span<const std::int64_t> ids) {
    const Problem problem(slice, axes, request.further);
    return score_with_bounds(problem, checked_placement(slice, ids));
  };
  if (job.slices().size() == 1) {
    const std::vector<std::int64_t> ids(mesh.ids().begin(), mesh.ids().end());
    return {score_slice(job.slices()[0], request.axes, ids)};
  }
  const Blocks blocks(request, shape, slice_shape);

  std::vector<MeshScore> scores(job.slices().size());
  std::vector<bool> is_scored(scores.size());
  const Groups held(blocks.positions.offsets.size(), blocks.positions.gather(mesh.ids()));
  for (std::size_t block = 0; block < held.count(); ++block) {
    const std::vector<std::int64_t> ids(held[block].begin(), held[block].end());
    const std::int32_t slice = job.id_to_slice(ids[0]);
    const auto is_elsewhere = [&](std::int64_t id) { return job.id_to_slice(id) != slice; };
    if (is_scored[slice] || std::ranges::any_of(ids, is_elsewhere)) refuse_scattered();
    scores[slice] = score_slice(job.slices()[slice], blocks.axes, ids);
    is_scored[slice] = true;
  }
  return scores;
}

}  // namespace meshwright::inline v1
