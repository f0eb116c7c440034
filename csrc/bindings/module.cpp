#include "areas.hpp"
#include "support/classes.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace meshwright::python;
  py::options options;
  options.disable_function_signatures();  // Python cannot read these; see add_signatures().

  module.doc() = "The native half of the package. Import the public names from the package itself.";
  module.attr("__version__") = MESHWRIGHT_VERSION;
  register_errors(module);
  register_topology(module);
  register_names(module);
  register_assignment(module);
  register_devices(module);
  register_traversal(module);
  register_slices(module);
  register_mesh(module);
  register_placement(module);
  register_shapes(module);
  register_ragged(module);
  register_padding(module);
  register_allocation(module);
  register_wire(module);
  register_c_api(module);
  register_fast_calls();
  seal_classes();
  add_signatures(module);
  check_instance_layout(std::make_unique<meshwright::DeviceName>());
}
