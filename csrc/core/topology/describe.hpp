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

// Throws unless a batch's two inputs pair up.
void check_same_length(std::string_view operation, std::size_t first, std::size_t second);

// Throws unless a batch's output has the size of its result.
void check_out_size(std::string_view operation, std::size_t given, std::size_t needed);

}  // namespace meshwright::inline v1::detail
