// DeviceAssignment, and the resolution of device names that produces one.
#include "areas.hpp"
#include "base/hash.hpp"
#include "meshwright/resolve.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {

template <>
inline constexpr bool kIsBound<DeviceAssignment> = true;

namespace {

using py::handle;

DeviceAssignment from_coords(const Topology& topology, handle coords) {
  const IntArray array(coords, "coords");
  const Dims dims = array.dims();
  if (dims.size() != 3 || dims[2] != 4) {
    refuse("assignment_rank", "coords has shape ", detail::tuple_text(dims),
           "; it must be (replicas, cores per replica, 4)");
  }
  return {topology, dims[0], dims[1], array.to_int64s()};
}

DeviceAssignment build(const Topology& topology, handle shape, handle stride, handle replicas,
                       handle order) {
  const auto or_ones = [](handle value, std::string_view what) {
    return is_absent(value) ? std::vector<std::int64_t>(4, 1) : to_int64s(value, what);
  };
  return DeviceAssignment::build(
      topology, or_ones(shape, "computation_shape"), or_ones(stride, "computation_stride"),
      to_int64(replicas, "num_replicas"),
      static_cast<ReplicaOrder>(to_choice(order, "order", {"auto", "ring", "mesh"})));
}

DeviceAssignment compact(const Topology& topology, handle replicas, handle cores, handle order) {
  const auto count = to_optional_int64(replicas, "num_replicas");
  const Coord shape =
      compact_computation_shape(topology, to_int64(cores, "cores_per_replica"), count);
  return build(topology, to_python(shape), py::none(),
               to_python(count.value_or(replica_capacity(topology, shape))), order);
}

template <auto kColumn>
py::array table(handle object) {
  const auto& self = unwrap<DeviceAssignment>(object);
  const auto values = (self.*kColumn)();
  std::vector<py::ssize_t> dims{self.num_replicas(), self.cores_per_replica()};
  if (sizeof(values[0]) == sizeof(Coord)) dims.push_back(4);
  return frozen_view(values.data(), std::move(dims), object);
}

DeviceName tpu_name(const DeviceAssignment& self, handle replica, handle logical_core, handle job) {
  const std::size_t at =
      self.position(to_int64(replica, "replica"), to_int64(logical_core, "logical_core"));
  DeviceName name{{}, {}, self.hosts()[at], "TPU", self.ordinals()[at]};
  if (!is_absent(job)) name.job = to_text(job, "job");
  name.check();
  return name;
}

[[gnu::cold]] void bind_assignment(py::module_& module) {
  const auto none = py::none();
  auto type = bind_class<DeviceAssignment>(
      module, "DeviceAssignment",
      "Which device runs each logical core of each replica. Arrays are [replica][logical core].");
  type.def(py::init(&from_coords), "topology"_a, "coords"_a,
           "Take explicit coordinates, of shape (replicas, cores per replica, 4).");
  type.def_static("build", &build, "topology"_a, "computation_shape"_a = none,
                  "computation_stride"_a = none, "num_replicas"_a = 1, "order"_a = "auto",
                  "Place replicas exactly as TensorFlow's DeviceAssignment.build does.\n\n"
                  "The shape and stride are (x, y, z, core) and default to ones. `order` is "
                  "\"ring\", \"mesh\" or \"auto\", which takes the ring when there is one.");
  type.def_static("compact", &compact, "topology"_a, "num_replicas"_a = none,
                  "cores_per_replica"_a = 1, "order"_a = "auto",
                  "Build with the most compact computation shape of that many cores.\n\n"
                  "Without `num_replicas`, there are as many as fit.");
  type.def_static(
      "from_bytes",
      [](const Topology& topology, handle data) {
        return DeviceAssignment::from_proto(
            topology, DeviceAssignmentProto::from_bytes(std::string_view(to_bytes(data, "data"))));
      },
      "topology"_a, "data"_a, "Read a DeviceAssignmentProto, whose ids are those of `topology`.");
  type.def(
      "to_bytes",
      [](const DeviceAssignment& self) { return py::bytes(self.to_proto().to_bytes()); },
      "Write XLA's DeviceAssignmentProto.");
  type.def_property_readonly("topology",
                             [](const DeviceAssignment& self) { return self.topology(); });
  type.def_property_readonly("num_replicas", &DeviceAssignment::num_replicas);
  type.def_property_readonly("num_cores_per_replica", &DeviceAssignment::cores_per_replica);
  type.def_property_readonly("ids", table<&DeviceAssignment::ids>);
  type.def_property_readonly("coords", table<&DeviceAssignment::coords>);
  type.def_property_readonly("hosts", table<&DeviceAssignment::hosts>);
  type.def_property_readonly("ordinals", table<&DeviceAssignment::ordinals>);
  type.def(
      "tpu_device",
      [](const DeviceAssignment& self, handle replica, handle logical_core, handle job) {
        return tpu_name(self, replica, logical_core, job).to_string();
      },
      "replica"_a = 0, "logical_core"_a = 0, "job"_a = none,
      "Return TensorFlow's name for the TPU.");
  type.def(
      "host_device",
      [](const DeviceAssignment& self, handle replica, handle logical_core, handle job) {
        return tpu_name(self, replica, logical_core, job).host().to_string();
      },
      "replica"_a = 0, "logical_core"_a = 0, "job"_a = none,
      "Return TensorFlow's name for its CPU.");
  type.def(
      "replicas_on_host",
      [](const DeviceAssignment& self, handle host, handle logical_core) {
        return copy_array(
            self.replicas_on_host(to_int64(host, "host"), to_int64(logical_core, "logical_core")));
      },
      "host"_a, "logical_core"_a = 0, "Return the replicas whose logical core is on that host.");
  type.def("__repr__", [](const DeviceAssignment& self) {
    return py::str("<DeviceAssignment of {} replicas x {} cores on {!r}>")
        .format(self.num_replicas(), self.cores_per_replica(), self.topology());
  });
  type.def("__reduce__", [](handle self) {
    return py::make_tuple(py::type::of(self),
                          py::make_tuple(self.attr("topology"), self.attr("coords")));
  });
  bind_value_semantics(type, [](const DeviceAssignment& self) {
    detail::Hasher hasher;
    hasher.add_all(self.ids());
    return hasher.value() >> 1;
  });
}

// A list of names, each a str or a DeviceName, with its text.
struct Names {
  explicit Names(handle names) : objects(to_items(names, "names")) {
    if (std::any_of(objects.begin(), objects.end(), is_a<DeviceName>)) {
      py::list printed;
      for (const handle name : objects) {
        printed.append(is_a<DeviceName>(name) ? py::str(name)
                                              : py::reinterpret_borrow<py::object>(name));
      }
      objects = py::tuple(printed);
    }
    texts.reserve(objects.size());
    for (const handle name : objects) texts.push_back(to_text(name, "each name"));
  }

  // The printed form of some of the names. Most are the caller's own str objects.
  py::tuple pick(std::span<const std::int32_t> positions,
                 const std::vector<bool>& is_canonical) const {
    py::tuple picked(positions.size());
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const std::int32_t at = positions[i];
      auto name = py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(objects.ptr(), at));
      if (!is_canonical[at]) name = py::str(DeviceName::parse(texts[at]).to_string());
      PyTuple_SET_ITEM(picked.ptr(), i, name.release().ptr());
    }
    return picked;
  }

  py::tuple objects;
  std::vector<std::string_view> texts;
};

py::bytes topology_bytes(handle topology) {
  return is_a<Topology>(topology) ? py::bytes(unwrap<Topology>(topology).to_proto().to_bytes())
                                  : to_bytes(topology, "topology");
}

std::vector<std::optional<std::int64_t>> attribute_entries(handle attribute) {
  std::vector<std::optional<std::int64_t>> entries;
  for (const handle entry : to_items(attribute, kDeviceAssignmentAttr)) {
    entries.push_back(is_integer(entry) ? std::optional(to_int64(entry, "")) : std::nullopt);
  }
  return entries;
}

py::tuple resolve(handle names, handle replicas, handle cores, handle topology, handle assignment) {
  const Names list(names);
  const bool is_list = PyList_Check(assignment.ptr()) || PyTuple_Check(assignment.ptr());
  const bool is_flat = is_list && (py::len(assignment) == 0 ||
                                   !PySequence_Check(py::object(assignment[py::int_(0)]).ptr()));
  Resolution found = resolve_devices(
      list.texts, to_int64(replicas, "num_replicas"), to_int64(cores, "num_cores_per_replica"),
      std::string_view(topology_bytes(topology)),
      is_flat ? device_coordinates(attribute_entries(assignment))
              : IntArray(assignment, kDeviceAssignmentAttr).to_int64s());
  return py::make_tuple(found.compilation_device, list.pick(found.devices, found.is_canonical),
                        list.pick(found.hosts, found.is_canonical),
                        found.assignment ? py::cast(*std::move(found.assignment)) : py::none());
}

std::string outside_host(handle names, handle replicated, handle cores, handle topology,
                         handle assignment) {
  ClusterAttributes cluster;
  cluster.replicated = to_bool(replicated, "replicated");
  if (!is_absent(cores)) cluster.cores_per_replica = to_int64(cores, "num_cores_per_replica");
  py::bytes bytes;
  if (!is_absent(topology)) {
    bytes = topology_bytes(topology);
    cluster.topology = bytes;
  }
  if (!is_absent(assignment)) cluster.device_assignment = attribute_entries(assignment);
  return outside_compilation_host(Names(names).texts, cluster);
}

// A list of lists of `width` items. The collector is paused meanwhile: it would otherwise scan the
// new lists again and again, and they can hold no cycle.
py::list split_rows(const py::tuple& flat, handle width) {
  const Py_ssize_t size = PyTuple_GET_SIZE(flat.ptr());
  const Py_ssize_t step = std::clamp<Py_ssize_t>(to_int64(width, "width"), 1, size + 1);
  const PauseCollector paused;
  py::list rows(size / step);
  for (Py_ssize_t row = 0; row < size / step; ++row) {
    auto items = own(PyList_New(step));
    for (Py_ssize_t i = 0; i < step; ++i) {
      PyList_SET_ITEM(items.ptr(), i, Py_NewRef(PyTuple_GET_ITEM(flat.ptr(), row * step + i)));
    }
    PyList_SET_ITEM(rows.ptr(), row, items.release().ptr());
  }
  return rows;
}

}  // namespace

void register_assignment(py::module_& module) {
  const auto none = py::none();
  bind_assignment(module);
  module.def("resolve", &resolve, "names"_a, "replicas"_a, "cores"_a, "topology"_a, "assignment"_a);
  module.def("split_rows", &split_rows, "flat"_a, "width"_a);
  module.def(
      "device_coordinates",
      [](handle attribute) { return copy_array(device_coordinates(attribute_entries(attribute))); },
      "attribute"_a, "Return a device_assignment attribute as int64, refusing any other entry.");
  module.def("outside_compilation_host", &outside_host, "names"_a, py::kw_only(),
             "replicated"_a = false, "num_cores_per_replica"_a = none, "topology"_a = none,
             "device_assignment"_a = none,
             "Return the host that runs a TPU cluster's head and tail computations.\n\n"
             "The keywords are the cluster's attributes, with None for one that is absent.");
}

}  // namespace meshwright::inline v1::python
