#include "areas.hpp"
#include "support/classes.hpp"
#include "support/convert.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

DeviceName from_parts(handle job, handle replica, handle task, handle type, handle id) {
  DeviceName name;
  if (!is_absent(job)) name.job = to_text(job, "job");
  if (!is_absent(replica)) name.replica = to_int32(replica, "replica");
  if (!is_absent(task)) name.task = to_int32(task, "task");
  if (!is_absent(type)) name.type = to_text(type, "type");
  if (!is_absent(id)) name.id = to_int32(id, "id");
  name.check();
  return name;
}

py::tuple parts(const DeviceName& name) {
  return py::make_tuple(to_python(name.job), to_python(name.replica), to_python(name.task),
                        to_python(name.type), to_python(name.id));
}

template <auto kPart>
py::object part(const DeviceName& name) {
  return to_python(name.*kPart);
}

template <typename Compare>
py::object compare(const DeviceName& self, handle other) {
  if (!is_a<DeviceName>(other)) return not_implemented();
  return py::bool_(Compare()(self, unwrap<DeviceName>(other)));
}

[[gnu::cold]] void bind_device_name(py::module_& module) {
  const auto none = py::none();
  auto type = bind_class<DeviceName>(
      module, "DeviceName",
      "A TensorFlow device name, such as /job:worker/replica:0/task:1/device:TPU:3.\n\n"
      "A part that is not set is None. Names sort part by part, with an unset part first.");
  type.def(py::init(&from_parts), "job"_a = none, "replica"_a = none, "task"_a = none,
           "type"_a = none, "id"_a = none);
  type.def_static(
      "parse", [](handle text) { return DeviceName::parse(to_text(text, "text")); }, "text"_a,
      "Read a name by the grammar of TensorFlow's C++.");
  type.def_static(
      "parse_local", [](handle text) { return DeviceName::parse_local(to_text(text, "text")); },
      "text"_a, "Read the short form TYPE:ID.");
  type.def_property_readonly("job", part<&DeviceName::job>);
  type.def_property_readonly("replica", part<&DeviceName::replica>);
  type.def_property_readonly("task", part<&DeviceName::task>);
  type.def_property_readonly("type", part<&DeviceName::type>);
  type.def_property_readonly("id", part<&DeviceName::id>);
  type.def_property_readonly("is_full", &DeviceName::is_full, "Whether all five parts are set.");
  type.def("host", &DeviceName::host, "Return CPU:0 of the same task.");
  type.def(
      "split",
      [](const DeviceName& self) -> py::object {
        if (!self.type || !self.id) return py::none();
        return py::make_tuple(self.address_space().to_string(), concat(*self.type, ':', *self.id));
      },
      "Return the task's name and TYPE:ID, or None unless the type and id are set.");
  type.def("matches", &DeviceName::matches, "other"_a,
           "Tell whether every part set here is set and equal in `other`.");
  type.def("is_compatible_with", &DeviceName::is_compatible_with, "other"_a,
           "Tell whether no part is set in both with different values.");
  type.def("same_address_space", &DeviceName::same_address_space, "other"_a,
           "Tell whether the job, replica and task are all set and equal.");
  type.def("different_address_space", &DeviceName::different_address_space, "other"_a,
           "Tell whether the job, replica or task is set in both and differs.");
  type.def(
      "merge",
      [](const DeviceName& self, const DeviceName& other, handle on_conflict) {
        const auto policy = to_choice(on_conflict, "on_conflict", {"error", "unset", "override"});
        return self.merge(other, static_cast<OnConflict>(policy));
      },
      "other"_a, "on_conflict"_a = "error",
      "Add the parts that `other` sets.\n\nA different type or id is an \"error\", is \"unset\", "
      "or "
      "is taken from `other` (\"override\"). A different job, replica or task is always an error.");
  type.def("with_defaults", &DeviceName::with_defaults, "defaults"_a,
           "Take the parts that are not set here from `defaults`.");
  type.def("__str__", &DeviceName::to_string);
  type.def("__repr__", [](const DeviceName& self) {
    return py::str("DeviceName(job={!r}, replica={}, task={}, type={!r}, id={})")
        .format(*parts(self));
  });
  type.def("__lt__", compare<std::less<>>, "other"_a);
  type.def("__le__", compare<std::less_equal<>>, "other"_a);
  type.def("__gt__", compare<std::greater<>>, "other"_a);
  type.def("__ge__", compare<std::greater_equal<>>, "other"_a);
  type.def("__reduce__", [](handle self) {
    return py::make_tuple(py::type::of(self), parts(unwrap<DeviceName>(self)));
  });
  bind_value_semantics(type, [](const DeviceName& self) { return py::hash(parts(self)); });
}

}  // namespace

void register_names(py::module_& module) {
  bind_device_name(module);
  module.def(
      "canonical_device_name",
      [](handle name, handle base) {
        return canonical_device_name(to_text(name, "name"), to_text(base, "base"));
      },
      "name"_a, "base"_a, "Complete a name, or TYPE:ID, from the full name `base`.");
  module.def(
      "is_tpu_device", [](handle text) { return is_tpu_device(to_text(text, "text")); }, "text"_a,
      "Tell whether the text is a device name whose type is TPU.");
  module.def(
      "logical_core_alias",
      [](handle index) { return logical_core_alias(to_int32(index, "index")); }, "index"_a,
      "Return the virtual device that stands for a logical core in every replica.");
  module.def(
      "logical_host_alias",
      [](handle index) { return logical_host_alias(to_int32(index, "index")); }, "index"_a,
      "Return the virtual device that stands for a logical core's host.");
  module.attr("TPU_REPLICATED_HOST") = kTpuReplicatedHost;
  module.attr("NUM_CORES_PER_REPLICA_ATTR") = kNumCoresPerReplicaAttr;
  module.attr("TOPOLOGY_ATTR") = kTopologyAttr;
  module.attr("DEVICE_ASSIGNMENT_ATTR") = kDeviceAssignmentAttr;
}

}  // namespace meshwright::inline v1::python
