// A mesh on several slices: each takes a block of it, which is planned and scored on its own.
#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "base/message.hpp"
#include "mesh/checks.hpp"
#include "mesh/partition.hpp"
#include "meshwright/traversal.hpp"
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

// How many slices each axis spans. Six slices across both axes of (4, 9) give (2, 3).
Shape deal_slices(std::int64_t count, const Shape& shape, std::span<const std::string> names,
                  std::span<const std::int32_t> across) {
  Shape spans(shape.size(), 1);
  std::int64_t left = count;
  for (const std::int32_t axis : across) {
    check_axis(axis, shape.size());
    const std::int64_t taken = std::gcd(left, shape[axis] / spans[axis]);
    spans[axis] *= taken;
    left /= taken;
  }
  if (left > 1) {
    std::vector<std::string> allowed;
    for (const std::int32_t axis : across)
      allowed.push_back(concat(quote(names[axis]), ": ", shape[axis]));
    refuse("slices_do_not_divide", count,
           " slices cannot be shared among the axes that may cross them, {", join(allowed, ", "),
           "}; name others with `across`");
  }
  return spans;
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

}  // namespace

JobPlan plan_job(const MultiSlice& job, const MeshRequest& request) {
  const Shape shape = shape_of(request.axes, job.num_devices());
  std::vector<std::string> names = checked_axis_names(request.names, shape.size());
  check_slices(job);
  const std::vector<std::int32_t> first_axis(shape.empty() ? 0 : 1, 0);
  Shape slice_shape =
      deal_slices(std::ssize(job.slices()), shape, names, request.across.value_or(first_axis));
  if (job.slices().size() == 1) {
    MeshPlan plan = plan_mesh(job.slices()[0], request.axes, request.options);
    return {Mesh(std::move(names), shape, std::move(plan.ids)), std::move(slice_shape), plan.cost};
  }
  const Blocks blocks(request, shape, slice_shape);

  // By all that a plan depends on: the bounds, the links and any host block.
  std::map<std::tuple<Extent, Wrap, bool, std::optional<Extent>>, Choice> plans;
  std::vector<std::int32_t> ids(job.num_devices());
  double cost = 0;
  for (std::size_t i = 0; i < job.slices().size(); ++i) {
    const Topology& slice = job.slices()[i];
    check_complete(slice);
    const Geometry& box = slice.geometry();
    const std::optional<Extent> host_block = host_block_to_keep(slice, request.options);
    Choice& plan = plans[{box.bounds, box.wrap, box.twisted, host_block}];
    if (plan.cells.empty()) plan = plan_cells(Problem(slice, blocks.axes), host_block);
    cost = std::max(cost, plan.cost);
    write_block(slice, plan.cells, blocks.positions.offsets, &ids[blocks.positions.starts[i]]);
  }
  return {.mesh = Mesh(std::move(names), shape, std::move(ids)),
          .slice_shape = std::move(slice_shape),
          .cost = cost};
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
  if (job.slices().size() == 1) {
    const std::vector<std::int64_t> ids(mesh.ids().begin(), mesh.ids().end());
    return {score_mesh(job.slices()[0], request.axes, ids)};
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
    scores[slice] = score_mesh(job.slices()[slice], blocks.axes, ids);
    is_scored[slice] = true;
  }
  return scores;
}

}  // namespace meshwright::inline v1
