// The core classes that more than one binding file handles.
#pragma once

#include "common.hpp"
#include "meshwright/topology.hpp"

namespace meshwright::inline v1::python {

template <>
inline constexpr bool kIsBound<Topology> = true;

}  // namespace meshwright::inline v1::python
