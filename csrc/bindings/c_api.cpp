// The capsule through which other extensions get the C table.
#include "allocation.hpp"
#include "areas.hpp"
#include "meshwright/meshwright.h"

namespace meshwright::inline v1::python {
namespace {

template <typename Handle, typename T>
Handle* borrow(void* object) {
  try {
    return reinterpret_cast<Handle*>(
        &unwrap<T>(object != nullptr ? static_cast<PyObject*>(object) : Py_None));
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}

}  // namespace

void register_c_api(py::module_& module) {
  static mw_api api = *mw_get_api_v1();
  api.topology_of = borrow<const mw_topology, Topology>;
  api.allocator_of = borrow<mw_allocator, Allocator>;
  module.attr("_C_API") = py::capsule(&api, MW_CAPSULE_NAME);
}

}  // namespace meshwright::inline v1::python
