#include "areas.hpp"
#include "meshwright/kernel_path.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

Fabric to_fabric(handle generation, handle cube_size, handle wrap_extent) {
  return {is_absent(generation) ? "" : std::string(to_text(generation, "generation")),
          to_int32(cube_size, "cube_size"), to_int32(wrap_extent, "wrap_extent")};
}

Topology from_grid(handle bounds, handle devices_per_chip, handle wrap, handle host_bounds,
                   handle twisted, handle generation, handle cube_size, handle wrap_extent,
                   handle first_id, handle first_host) {
  GridSpec spec;
  spec.geometry.bounds = to_triple(bounds, "bounds", 1);
  spec.geometry.devices_per_chip = to_int32(devices_per_chip, "devices_per_chip");
  spec.fabric = to_fabric(generation, cube_size, wrap_extent);
  spec.geometry = link_slice(spec.geometry, spec.fabric, to_links(wrap, twisted));
  if (!is_absent(host_bounds)) {
    spec.chips_per_host_bounds = to_triple(host_bounds, "chips_per_host_bounds", 1);
  }
  spec.first_id = to_int32(first_id, "first_id");
  spec.first_host = to_int32(first_host, "first_host");
  return Topology(spec);
}

Topology from_arrays(handle ids, handle coords, handle hosts, handle origin, handle bounds,
                     handle devices_per_chip, handle wrap, handle twisted, handle generation,
                     handle cube_size, handle wrap_extent) {
  DeviceList list;
  list.ids = IntArray(ids, "ids").to_int32s("ids");
  list.coords = IntArray(coords, "coords").to_coords("coords");
  list.hosts = IntArray(hosts, "hosts").to_int32s("hosts");
  list.fabric = to_fabric(generation, cube_size, wrap_extent);
  if (list.ids.size() != list.coords.size()) {
    refuse("length_mismatch", "there are ", list.ids.size(), " ids and ", list.coords.size(),
           " coordinates");
  }
  Geometry& geometry = list.geometry;
  if (is_absent(bounds) || is_absent(devices_per_chip)) geometry = bounding_geometry(list.coords);
  if (!is_absent(bounds)) {
    geometry.bounds = to_triple(bounds, "bounds", 1);
    geometry.origin = {};
  }
  if (!is_absent(origin)) geometry.origin = to_triple(origin, "origin", 0);
  if (!is_absent(devices_per_chip)) {
    geometry.devices_per_chip = to_int32(devices_per_chip, "devices_per_chip");
  }
  geometry = link_slice(geometry, list.fabric, to_links(wrap, twisted));
  return Topology(std::move(list));
}

Topology from_proto(TopologyProto proto, handle wrap, handle twisted) {
  const Geometry links = override_links({}, to_links(wrap, twisted));
  return Topology::from_proto(std::move(proto), links.wrap, links.twisted);
}

Topology with_extras(const Topology& self, handle data) {
  DeviceList list = self.layout();
  list.extras = ProtoExtras::from_bytes(std::string_view(to_bytes(data, "proto_extras")));
  return Topology(std::move(list));
}

std::string describe(const Topology& self) {
  const Geometry& box = self.geometry();
  std::string wrapped;
  for (int axis = 0; axis < 3; ++axis) wrapped += box.wrap[axis] ? detail::kAxisNames[axis] : "";
  const std::string& generation = self.fabric().generation;
  return concat("<Topology ", generation, generation.empty() ? "" : ":",
                detail::shape_text(box.bounds), box.twisted ? "_twisted" : "",
                box.origin == Chip{} ? "" : " at " + detail::tuple_text(box.origin),
                ", devices=", self.num_devices(), ", hosts=", self.num_hosts(),
                ", wrap=", wrapped.empty() ? "none" : wrapped, '>');
}

template <std::span<const std::int32_t> (Topology::*kColumn)() const noexcept>
py::array column(handle self) {
  const auto values = (unwrap<Topology>(self).*kColumn)();
  return frozen_view(values.data(), {std::ssize(values)}, self);
}

template <auto kField>
py::object geometry_field(const Topology& self) {
  return to_python(self.geometry().*kField);
}

[[gnu::cold]] void bind_construction(py::class_<Topology>& type) {
  const auto none = py::none();
  type.def(py::init(&from_grid), "bounds"_a, "devices_per_chip"_a = 1, "wrap"_a = none,
           "chips_per_host_bounds"_a = none, py::kw_only(), "twisted"_a = false,
           "generation"_a = none, "cube_size"_a = 0, "wrap_extent"_a = 0, "first_id"_a = 0,
           "first_host"_a = 0,
           "Describe a complete slice, numbered as libtpu numbers it.\n\n"
           "Hosts default to 2x2x1 chips. Without `wrap`, no axis wraps unless the slice is "
           "twisted or the fabric's rule (`cube_size`, `wrap_extent`) says so.");
  type.def_static(
      "from_arrays", &from_arrays, "ids"_a, "coords"_a, "hosts"_a, py::kw_only(), "origin"_a = none,
      "bounds"_a = none, "devices_per_chip"_a = none, "wrap"_a = none, "twisted"_a = false,
      "generation"_a = none, "cube_size"_a = 0, "wrap_extent"_a = 0,
      "Describe any set of devices. A host's devices get ordinals in the order given.\n\n"
      "The box defaults to the smallest that holds them.");
  type.def_static(
      "from_bytes",
      [](handle data, handle wrap, handle twisted) {
        return from_proto(TopologyProto::from_bytes(std::string_view(to_bytes(data, "data"))), wrap,
                          twisted);
      },
      "data"_a, py::kw_only(), "wrap"_a = none, "twisted"_a = none,
      "Read a serialized TopologyProto. It has no wraparound, so none is assumed.");
  type.def_static(
      "from_text",
      [](handle text, handle wrap, handle twisted) {
        return from_proto(TopologyProto::from_text(to_text(text, "text")), wrap, twisted);
      },
      "text"_a, py::kw_only(), "wrap"_a = none, "twisted"_a = none,
      "Read a TopologyProto in protobuf text format.");
  type.def(
      "to_bytes", [](const Topology& self) { return py::bytes(self.to_proto().to_bytes()); },
      "Write a TopologyProto. It holds no ids, host numbers, wraparound or generation.");
  type.def(
      "to_text", [](const Topology& self) { return self.to_proto().to_text(); },
      "Write a TopologyProto in protobuf text format.");
  type.def(
      "to_json", [](handle self) { return hook("topology_to_json")(self); },
      "Write the versioned JSON form, which loses nothing. `parse_topology` reads it.");
  type.def(
      "with_links",
      [](const Topology& self, handle wrap, handle twisted) {
        const Geometry links = override_links(self.geometry(), to_links(wrap, twisted));
        return links == self.geometry() ? self : self.with_links(links.wrap, links.twisted);
      },
      "wrap"_a = none, "twisted"_a = none,
      "Return the same devices with other wraparound or twist.");
  type.def(
      "without",
      [](const Topology& self, handle ids) {
        return self.without(IntArray(ids, "ids").to_int64s());
      },
      "ids"_a, "Return the same box with these devices missing.");
  type.def("_with_proto_extras", &with_extras, "data"_a);
  type.def_property_readonly("_proto_extras", [](const Topology& self) {
    return py::bytes(self.layout().extras.to_bytes());
  });
  type.def("__reduce__", [](handle self) { return hook("reduce_topology")(self); });
}

[[gnu::cold]] void bind_properties(py::class_<Topology>& type) {
  type.def_property_readonly("origin", geometry_field<&Geometry::origin>,
                             "The lowest chip's (x, y, z).");
  type.def_property_readonly("bounds", geometry_field<&Geometry::bounds>,
                             "Chips along x, y and z.");
  type.def_property_readonly("wrap", geometry_field<&Geometry::wrap>, "Which axes wrap round.");
  type.def_property_readonly("twisted", geometry_field<&Geometry::twisted>);
  type.def_property_readonly("devices_per_chip", geometry_field<&Geometry::devices_per_chip>);
  type.def_property_readonly(
      "generation",
      [](const Topology& self) {
        const std::string& name = self.fabric().generation;
        return name.empty() ? py::none() : to_python(std::string_view(name));
      },
      "The catalogue's name for the hardware, or None if it is unknown.");
  type.def_property_readonly(
      "cube_size", [](const Topology& self) { return self.fabric().cube_size; },
      "The side of the cubes that optical switches join, or 0.");
  type.def_property_readonly(
      "wrap_extent", [](const Topology& self) { return self.fabric().wrap_extent; },
      "On hardware without cubes, the length at which an axis wraps, or 0.");
  type.def_property_readonly("num_chips", &Topology::num_chips, "Chips with at least one device.");
  type.def_property_readonly("num_devices", &Topology::num_devices);
  type.def_property_readonly("num_hosts", &Topology::num_hosts);
  type.def_property_readonly("is_complete", &Topology::is_complete, "Whether the box is full.");
  type.def_property_readonly(
      "chips_per_host_bounds",
      [](const Topology& self) { return to_python(self.chips_per_host_bounds()); },
      "Each host's block of chips, or None if the hosts are not equal blocks.");
  type.def_property_readonly("ids", column<&Topology::ids>,
                             "Each device's id, by host and ordinal.");
  type.def_property_readonly("hosts", column<&Topology::hosts>, "Each device's host number.");
  type.def_property_readonly("ordinals", column<&Topology::ordinals>,
                             "Each device's place on its host.");
  type.def_property_readonly("host_numbers", column<&Topology::host_numbers>,
                             "The hosts, ascending.");
  type.def_property_readonly(
      "coords",
      [](handle self) {
        const auto coords = unwrap<Topology>(self).coords();
        return frozen_view(coords.data(), {std::ssize(coords), 4}, self);
      },
      "Each device's (x, y, z, core).");
  type.def("__repr__", &describe);
  type.def("__sizeof__", &Topology::memory_bytes);
  bind_value_semantics(type, [](const Topology& self) { return self.hash() >> 1; });
}

[[gnu::cold]] void bind_lookups(py::class_<Topology>& type) {
  type.def(
      "id_to_ordinal",
      [](const Topology& self, handle id) { return self.id_to_host(to_int64(id, "id")).ordinal; },
      "id"_a, "Return a device's position among its host's devices.");
  type.def(
      "host_to_id",
      [](const Topology& self, handle host, handle ordinal) {
        return self.host_to_id(to_int64(host, "host"), to_int64(ordinal, "ordinal"));
      },
      "host"_a, "ordinal"_a, "Return the id of one of a host's devices.");
  type.def(
      "host_to_ids",
      [](const Topology& self, handle host) {
        return copy_array(self.host_to_ids(to_int64(host, "host")));
      },
      "host"_a, "Return all of a host's ids, by ordinal.");
  type.def(
      "hosts_to_ids",
      [](const Topology& self, handle hosts, handle ordinals, handle out) {
        const IntArray left(hosts, "hosts"), right(ordinals, "ordinals");
        check_same_shape("hosts_to_ids", left, right);
        py::array result =
            output_array(out, "hosts_to_ids", py::dtype::of<std::int32_t>(), left.dims());
        self.hosts_to_ids(left.to_int64s(), right.to_int64s(), values_of<std::int32_t>(result));
        return result;
      },
      "hosts"_a, "ordinals"_a, "out"_a = py::none(), "Return the id for each host and ordinal.");
  type.def(
      "missing_devices",
      [](const Topology& self, handle limit) {
        const std::int64_t empty = self.geometry().num_cells() - self.num_devices();
        const std::int64_t count =
            is_absent(limit) ? empty : std::min(empty, to_int64(limit, "limit"));
        if (count > kMaxDevices) {
          fail(Fault::kLimit, "too_many_devices", empty,
               " devices are missing; pass a limit of at most ", kMaxDevices);
        }
        return copy_rows(self.missing_devices(count));
      },
      "limit"_a = py::none(), "Return the empty positions, sorted by (x, y, z, core).");
}

}  // namespace

void register_topology(py::module_& module) {
  auto type = bind_class<Topology>(
      module, "Topology",
      "One slice: its box, its links, and each device's id, coordinates, host and ordinal.\n\n"
      "Immutable, hashable, picklable and safe to share between threads.");
  bind_construction(type);
  bind_properties(type);
  bind_lookups(type);

  module.def(
      "set_max_threads", [](handle count) { set_max_threads(to_int32(count, "count")); }, "count"_a,
      "Let `coords_to_ids` and `shapes.pad` use this many threads on 32 MB or more. It starts at "
      "1.");
  module.def("kernel_path", &kernel_path, "Return the instruction set that batch calls use.");
  module.def(
      "kernel_paths", [] { return make_tuple_of(kernel_paths()); },
      "Return the kernel paths that this processor can run, fastest first.");
  module.def(
      "set_kernel_path", [](handle name) { set_kernel_path(to_text(name, "name")); }, "name"_a,
      "Make every batch call use one of `kernel_paths()`. All give the same results.");
  module.def(
      "topology_text_to_bytes",
      [](handle text) {
        return py::bytes(TopologyProto::from_text(to_text(text, "text")).to_bytes());
      },
      "text"_a, "Convert a TopologyProto from text without checking that it is a topology.");
}

}  // namespace meshwright::inline v1::python
