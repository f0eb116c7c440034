#include "meshwright/mesh.hpp"

#include <algorithm>
#include <limits>

#include "base/message.hpp"
#include "mesh/checks.hpp"
#include "mesh/partition.hpp"

namespace meshwright::inline v1 {

using namespace detail;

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
  for (const std::int64_t size : sizes) {
    if (size > 0) rest = rest % size == 0 ? rest / size : 0;
  }
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown == shape.end() ? rest != 1 : rest < 1) {
    refuse("mesh_size_mismatch", "the mesh shape ", tuple_text(sizes), " does not multiply to the ",
           num_devices, " devices given");
  }
  if (unknown != shape.end()) *unknown = rest;
  return shape;
}

void detail::check_mesh_size(std::int64_t num_devices) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  if (num_devices > kMost) {
    fail(Fault::kLimit, "too_many_devices", "the mesh has ", num_devices, " devices; the limit is ",
         kMost);
  }
}

std::vector<std::string> detail::checked_axis_names(std::vector<std::string> names,
                                                    std::size_t rank) {
  if (names.empty()) {
    for (std::size_t axis = 0; axis < rank; ++axis) names.push_back(concat("axis", axis));
  }
  if (names.size() != rank)
    refuse("bad_mesh", "the mesh has ", rank, " axes and ", names.size(), " names");
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) refuse("bad_mesh", "two axes are named ", quote(name));
  }
  return names;
}

void detail::check_axis(std::int64_t axis, std::size_t rank) {
  if (axis < 0 || axis >= static_cast<std::int64_t>(rank))
    refuse("unknown_axis", "the mesh has no axis ", axis, "; it has ", rank, " axes");
}

Groups::Groups(std::size_t size, std::vector<std::int32_t> members)
    : size_(size), members_(std::move(members)) {
  if (size == 0 || members_.size() % size != 0)
    refuse("length_mismatch", members_.size(), " members do not make groups of ", size);
}

Mesh::Mesh(std::vector<std::string> names, std::span<const std::int64_t> sizes,
           std::vector<std::int32_t> ids)
    : sizes_(resolve_mesh_shape(sizes, std::ssize(ids))), ids_(std::move(ids)) {
  check_mesh_size(std::ssize(ids_));
  names_ = checked_axis_names(std::move(names), sizes_.size());
}

std::int32_t Mesh::axis(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end())
    refuse("unknown_axis", "the mesh has no axis ", quote(name), "; it has ", tuple_text(names_));
  return static_cast<std::int32_t>(found - names_.begin());
}

Groups Mesh::groups(std::span<const std::int32_t> axes) const {
  for (const std::int32_t axis : axes) {
    check_axis(axis, sizes_.size());
    if (std::ranges::count(axes, axis) > 1)
      refuse("bad_mesh", "the axis ", quote(names_[axis]), " is listed twice");
  }
  const Partition parts = along_axes(sizes_, axes);
  return {parts.offsets.size(), parts.gather(ids_)};
}

}  // namespace meshwright::inline v1
