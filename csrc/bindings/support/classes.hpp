// The core classes that more than one binding file handles.
#pragma once

#include "meshwright/buckets.hpp"
#include "meshwright/device_name.hpp"
#include "meshwright/mesh.hpp"
#include "meshwright/multislice.hpp"
#include "meshwright/topology.hpp"
#include "support/common.hpp"

namespace meshwright::inline v1::python {

template <>
inline constexpr bool kIsBound<Buckets> = true;
template <>
inline constexpr bool kIsBound<DeviceName> = true;
template <>
inline constexpr bool kIsBound<Mesh> = true;
template <>
inline constexpr bool kIsBound<MultiSlice> = true;
template <>
inline constexpr bool kIsBound<Topology> = true;

}  // namespace meshwright::inline v1::python
