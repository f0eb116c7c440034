// Reads JAX devices by attribute. Doing it here makes it several times quicker than in Python.
#include "areas.hpp"
#include "support/arrays.hpp"

namespace meshwright::inline v1::python {
namespace {

class Attribute {
 public:
  explicit Attribute(const char* name)
      : text_(name), name_(own(PyUnicode_InternFromString(name))) {}

  // Null if the object has no such attribute.
  py::object find(py::handle object) const { return optional_attribute(object, name_); }

  py::object get(py::handle object) const {
    py::object value = find(object);
    if (!value) {
      fail(Fault::kType, "not_a_tpu_device",
           "each device needs id, process_index, coords and "
           "core_on_chip, as TPUs have, but a ",
           Py_TYPE(object.ptr())->tp_name, " has no ", text_);
    }
    return value;
  }

  std::int32_t number(py::handle object) const { return to_int32(get(object), text_); }

 private:
  std::string_view text_;
  py::object name_;
};

// Returns a row of (slice, id, host, x, y, z, core) for each device, and the set of device kinds.
py::tuple read_devices(py::handle devices) {
  const py::tuple items = to_items(devices, "devices");
  const Attribute slice_index("slice_index"), id("id"), host("process_index"), coords("coords"),
      core("core_on_chip"), device_kind("device_kind");
  std::vector<std::array<std::int32_t, 7>> rows;
  rows.reserve(items.size());
  py::set kinds;
  py::object last_kind = py::ellipsis();
  // Asking a real device for an attribute that it lacks is slow, so the first speaks for all.
  const bool has_slices = !items.empty() && slice_index.find(items[0]);
  for (const py::handle device : items) {
    const py::object slice = has_slices ? slice_index.find(device) : py::object();
    const py::object kind = device_kind.find(device);
    const Chip at = to_triple(coords.get(device), "a device's coords", 0);
    rows.push_back({is_absent(slice) ? 0 : to_int32(slice, "slice_index"), id.number(device),
                    host.number(device), at[0], at[1], at[2], core.number(device)});
    if (!kind.is(last_kind)) kinds.add(kind ? py::str(kind) : py::str());
    last_kind = kind;
  }
  return py::make_tuple(copy_rows(rows), kinds);
}

}  // namespace

void register_devices(py::module_& module) {
  module.def("read_devices", &read_devices, "devices"_a);
}

}  // namespace meshwright::inline v1::python
