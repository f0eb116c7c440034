// The checks of a mesh that can be made before it has ids.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace meshwright::inline v1::detail {

// Throws unless the mesh's positions can be numbered in an int32.
void check_mesh_size(std::int64_t num_devices);

// `names` if there is one for each axis and all differ, or axis0, axis1 and so on if it is empty.
std::vector<std::string> checked_axis_names(std::vector<std::string> names, std::size_t rank);

// Throws Error("unknown_axis") unless a mesh of this rank has the axis.
void check_axis(std::int64_t axis, std::size_t rank);

}  // namespace meshwright::inline v1::detail
