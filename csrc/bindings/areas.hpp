// Each binding file's entry point, in the order that module.cpp calls them. Code that only
// registers runs once, so it is marked cold, which makes it quicker to compile.
#pragma once

#include "support/common.hpp"

namespace meshwright::inline v1::python {

[[gnu::cold]] void register_topology(py::module_& module);
[[gnu::cold]] void register_names(py::module_& module);
[[gnu::cold]] void register_assignment(py::module_& module);
[[gnu::cold]] void register_devices(py::module_& module);
[[gnu::cold]] void register_traversal(py::module_& module);
[[gnu::cold]] void register_slices(py::module_& module);
[[gnu::cold]] void register_mesh(py::module_& module);
[[gnu::cold]] void register_placement(py::module_& module);
[[gnu::cold]] void register_shapes(py::module_& module);
[[gnu::cold]] void register_ragged(py::module_& module);
[[gnu::cold]] void register_padding(py::module_& module);
[[gnu::cold]] void register_allocation(py::module_& module);
[[gnu::cold]] void register_wire(py::module_& module);
[[gnu::cold]] void register_c_api(py::module_& module);
[[gnu::cold]] void register_fast_calls();

}  // namespace meshwright::inline v1::python
