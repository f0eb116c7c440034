#include "placement/problem.hpp"

#include <algorithm>
#include <cmath>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "meshwright/traversal.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1::detail {
namespace {

constexpr double kDefaultWeightRatio = 4;

std::vector<Axis> checked_axes(std::span<const MeshAxis> mesh,
                               std::span<const FurtherCollectives> further,
                               std::span<const std::int64_t> shape, bool has_weights) {
  if (!further.empty()) check_same_length("the further collectives", further.size(), mesh.size());
  std::vector<Axis> axes;
  double next_default = 1, heaviest = 0;
  for (std::int32_t number = 0; number < std::ssize(mesh); ++number) {
    const auto& [given_size, given_weight, runs] = mesh[number];
    const double weight = given_weight.value_or(next_default);
    if ((has_weights && !given_weight && shape[number] > 1) || !std::isfinite(weight) ||
        weight < 0) {
      refuse("bad_weights", "axis ", number, " needs a weight that is finite and not negative");
    }
    const FurtherCollectives more = further.empty() ? FurtherCollectives{} : further[number];
    const double gathers = 0.0 + runs.all_gather + more.reduce_scatter;
    const double count = gathers + runs.permute + runs.all_reduce + more.all_to_all;
    if (count == 0)
      refuse("bad_collectives", "axis ", number,
             " runs no collective; give it one, or a weight of 0");
    if (shape[number] == 1) continue;
    axes.push_back({.number = number,
                    .size = static_cast<std::int32_t>(shape[number]),
                    .weight = weight,
                    .permute = runs.permute / count,
                    .all_reduce = runs.all_reduce / count,
                    .all_gather = gathers / count,
                    .all_to_all = more.all_to_all / count});
    next_default *= kDefaultWeightRatio;
    heaviest = std::max(heaviest, weight);
  }
  if (!axes.empty() && heaviest == 0)
    refuse("bad_weights", "some axis larger than 1 must have a positive weight");
  double total = 0;
  for (Axis& axis : axes) {
    axis.weight /= heaviest;  // First, so that the total cannot overflow.
    total += axis.weight;
  }
  for (Axis& axis : axes) axis.weight /= total;
  return axes;
}

}  // namespace

Problem::Problem(const Topology& topology, std::span<const MeshAxis> mesh,
                 std::span<const FurtherCollectives> further)
    : geometry(topology.geometry()),
      torus(geometry),
      num_devices(topology.num_devices()),
      has_weights(
          std::ranges::any_of(mesh, [](const MeshAxis& axis) { return axis.weight.has_value(); })) {
  check_complete(topology);
  if (std::ranges::max(geometry.bounds) > kMaxPlacementSide) {
    fail(Fault::kLimit, "side_too_long", "the slice is ", shape_text(geometry.bounds),
         "; placement takes sides of at most ", kMaxPlacementSide, " chips");
  }
  shape = shape_of(mesh, num_devices);
  axes = checked_axes(mesh, further, shape, has_weights);
}

Problem Problem::untwisted() const {
  Problem plain = *this;
  plain.geometry.twisted = false;
  plain.torus = Torus(plain.geometry);
  return plain;
}

std::vector<std::int64_t> shape_of(std::span<const MeshAxis> mesh, std::int64_t num_devices) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(mesh.size());
  for (const MeshAxis& axis : mesh) sizes.push_back(axis.size);
  return resolve_mesh_shape(sizes, num_devices);
}

Placement checked_placement(const Topology& topology, std::span<const std::int64_t> ids) {
  check_same_length("score_mesh", ids.size(), topology.ids().size());
  topology.check_ids("score_mesh", ids);
  Placement cells;
  std::vector<bool> used(ids.size());
  for (const std::int64_t id : ids) {
    cells.push_back(topology.geometry().cell(widen(topology.id_to_coord(id))));
    if (used[cells.back()]) refuse("duplicate_id", "the placement uses the id ", id, " twice");
    used[cells.back()] = true;
  }
  return cells;
}

}  // namespace meshwright::inline v1::detail
