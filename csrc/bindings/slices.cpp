// The catalogue's rules for a slice, and the table behind slices/multislice.py.
#include "areas.hpp"
#include "meshwright/catalogue.hpp"
#include "support/classes.hpp"
#include "support/convert.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

MultiSlice join_slices(handle slices) {
  std::vector<Topology> parts;
  for (const handle part : to_items(slices, "slices")) parts.push_back(unwrap<Topology>(part));
  return MultiSlice(std::move(parts));
}

py::object why_no_such_slice(handle name, handle is_flat, handle bounds, handle has_own_hosts) {
  const Generation family{.fabric = {.generation = std::string(to_text(name, "name"))},
                          .is_flat = to_bool(is_flat, "is_flat")};
  return to_python(why_no_slice(family, to_triple(bounds, "bounds", 1),
                                to_bool(has_own_hosts, "has_own_hosts")));
}

}  // namespace

void register_slices(py::module_& module) {
  auto type = bind_class<MultiSlice>(module, "SliceTable", "Slices with distinct ids.", "_core");
  type.def(py::init(&join_slices), "slices"_a);
  type.def(
      "id_to_slice",
      [](const MultiSlice& self, handle id) { return self.id_to_slice(to_int64(id, "id")); },
      "id"_a);
  module.def("why_no_slice", &why_no_such_slice, "name"_a, "is_flat"_a, "bounds"_a,
             "has_own_hosts"_a);
  module.def(
      "can_twist", [](handle bounds) { return can_twist(to_triple(bounds, "bounds", 1)); },
      "bounds"_a);
}

}  // namespace meshwright::inline v1::python
