#include "placement/model.hpp"

#include <algorithm>
#include <cmath>

#include "base/message.hpp"
#include "meshwright/traversal.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr double kDefaultWeightRatio = 4;

std::vector<Axis> checked_axes(std::span<const MeshAxis> mesh, std::int32_t num_devices) {
  std::vector<std::int64_t> sizes;
  for (const MeshAxis& axis : mesh) sizes.push_back(axis.size);
  sizes = resolve_mesh_shape(sizes, num_devices);
  std::vector<Axis> axes;
  std::int32_t stride = num_devices;
  double next_default = 1, heaviest = 0;
  for (std::int32_t number = 0; number < std::ssize(mesh); ++number) {
    const auto& [given_size, given_weight, runs] = mesh[number];
    const double weight = given_weight.value_or(next_default);
    if (given_weight.has_value() != mesh[0].weight.has_value() || !std::isfinite(weight) ||
        weight < 0) {
      refuse("bad_weights", "axis ", number, " needs a weight that is finite and not negative");
    }
    const double count = 0.0 + runs.permute + runs.all_reduce + runs.all_gather;
    if (count == 0)
      refuse("bad_collectives", "axis ", number,
             " runs no collective; give it one, or a weight of 0");
    const auto size = static_cast<std::int32_t>(sizes[number]);
    if (size == 1) continue;
    stride /= size;
    axes.push_back({number, size, stride, weight, runs.permute / count, runs.all_reduce / count,
                    runs.all_gather / count});
    next_default *= kDefaultWeightRatio;
    heaviest = std::max(heaviest, weight);
  }
  if (!axes.empty() && heaviest == 0)
    refuse("bad_weights", "some axis larger than 1 must have a positive weight");
  double total = 0;
  for (Axis& axis : axes) total += axis.weight /= heaviest;
  for (Axis& axis : axes) axis.weight /= total;
  return axes;
}

}  // namespace

std::vector<std::int64_t> resolve_mesh_shape(std::span<const std::int64_t> sizes,
                                             std::int64_t num_devices) {
  if (std::ssize(sizes) > kMaxMeshAxes) {
    fail(Fault::kLimit, "too_many_dims", "the mesh has ", sizes.size(), " axes; the limit is ",
         kMaxMeshAxes);
  }
  if (std::ranges::count(sizes, -1) > 1 ||
      std::ranges::any_of(sizes, [](auto n) { return n < 1 && n != -1; })) {
    refuse("bad_mesh", "the mesh shape is ", tuple_text(sizes),
           "; sizes must be positive, apart from one -1");
  }
  std::vector<std::int64_t> shape(sizes.begin(), sizes.end());
  std::int64_t rest = num_devices;
  for (const std::int64_t size : sizes) rest = size < 0 ? rest : rest % size == 0 ? rest / size : 0;
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown == shape.end() ? rest != 1 : rest < 1) {
    refuse("mesh_size_mismatch", "the mesh shape ", tuple_text(sizes), " does not multiply to the ",
           num_devices, " devices given");
  }
  if (unknown != shape.end()) *unknown = rest;
  return shape;
}

Problem::Problem(const Topology& topology, std::span<const MeshAxis> mesh)
    : geometry(topology.geometry()), torus(geometry), num_devices(topology.num_devices()) {
  check_complete(topology);
  if (std::ranges::max(geometry.bounds) > kMaxPlacementSide) {
    fail(Fault::kLimit, "side_too_long", "the slice is ", shape_text(geometry.bounds),
         "; placement takes sides of at most ", kMaxPlacementSide, " chips");
  }
  axes = checked_axes(mesh, num_devices);
}

double Problem::plane_cost(const Wrap& whole, std::int32_t sharing) const {
  // A twisted link leads out of the group unless the group spans the long axes.
  bool spans_long_axes = true;
  for (int d = 0; d < 3; ++d) spans_long_axes = spans_long_axes && (whole[d] || !torus.is_long(d));
  int ports = 0;
  for (int d = 0; d < 3; ++d) {
    if (whole[d]) ports += geometry.wrap[d] && (spans_long_axes || !torus.is_twisted(d)) ? 2 : 1;
  }
  return static_cast<double>(sharing) / ports + kHopCost;
}

}  // namespace meshwright::inline v1
