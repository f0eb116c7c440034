// The words for a failed lookup, shared by every operation that takes ids or coordinates.
#pragma once

#include <string>

#include "meshwright/topology.hpp"

namespace meshwright::inline v1::detail {

inline WideCoord widen(const Coord& at) { return {at[0], at[1], at[2], at[3]}; }

// "(4, 0, 0, 1), outside the 4x4x4x2 mesh; x must be in 0..3", or that the cell is empty.
std::string describe_bad_coord(const Geometry& geometry, const WideCoord& at);

// "64, which is no device's id; ids are in 0..63"
std::string describe_bad_id(const Topology& topology, std::int64_t id);

}  // namespace meshwright::inline v1::detail
