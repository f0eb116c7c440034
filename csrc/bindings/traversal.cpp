#include "meshwright/traversal.hpp"
#include "areas.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {

template <>
inline constexpr bool kIsBound<DegradedSlice> = true;

namespace {

using py::handle;

template <typename UInt>
py::array matrix_of(const Topology& self, handle out) {
  const std::array<py::ssize_t, 2> dims{self.num_devices(), self.num_devices()};
  py::array result = output_array(out, "hop_matrix", py::dtype::of<UInt>(), dims);
  const auto values = values_of<UInt>(result);
  {
    const ReleaseGilIf released(values.size() >= 4 * kLongBatch);
    hop_matrix(self, values);
  }
  return result;
}

py::array matrix(const Topology& self, handle out) {
  check_matrix_size(self);
  const std::int32_t farthest = diameter(self.geometry());
  if (farthest <= 0xFF) return matrix_of<std::uint8_t>(self, out);
  return farthest <= 0xFFFF ? matrix_of<std::uint16_t>(self, out)
                            : matrix_of<std::uint32_t>(self, out);
}

DegradedSlice with_failures(const Topology& self, handle chips, handle links) {
  std::vector<Chip> failed_chips;
  for (const handle chip : to_items(chips, "chips"))
    failed_chips.push_back(to_triple(chip, "each chip", 0));
  std::vector<DegradedSlice::Link> failed_links;
  for (const handle link : to_items(links, "links")) {
    const py::tuple ends = to_items(link, "each link");
    if (ends.size() != 2) refuse("bad_rank", "each link must be a pair of chips");
    failed_links.push_back(
        {to_triple(ends[0], "each end of a link", 0), to_triple(ends[1], "each end of a link", 0)});
  }
  return {self, failed_chips, failed_links};
}

[[gnu::cold]] void bind_degraded(py::module_& module) {
  auto type = bind_class<DegradedSlice>(
      module, "DegradedSlice",
      "A slice with failed chips or links. Distances and routes go round them.");
  type.def(py::init(&with_failures), "topology"_a, "chips"_a = py::tuple(), "links"_a = py::tuple(),
           "Chips are (x, y, z), and a link is a pair of them. A chip with no devices counts as "
           "failed.");
  type.def_property_readonly("topology", [](const DegradedSlice& self) { return self.topology(); });
  type.def_property_readonly(
      "failed_ids", [](const DegradedSlice& self) { return copy_array(self.failed_ids()); },
      "The ids on failed chips, ascending.");
  type.def_property_readonly(
      "cut_off_ids", [](const DegradedSlice& self) { return copy_array(self.cut_off_ids()); },
      "The ids on working chips outside the largest connected part, ascending.");
  type.def(
      "hop_distance",
      [](const DegradedSlice& self, handle a, handle b) {
        const std::int32_t hops =
            self.hop_distances(std::array{to_int64(a, "a")}, std::array{to_int64(b, "b")})[0];
        return hops < 0 ? py::none() : to_python(hops);
      },
      "a"_a, "b"_a, "Return the fewest hops between two devices, or None if there is no way.");
  type.def(
      "hop_distances",
      [](const DegradedSlice& self, handle a_ids, handle b_ids, handle out) {
        const IntArray a(a_ids, "a_ids"), b(b_ids, "b_ids");
        check_same_shape("hop_distances", a, b);
        py::array result =
            output_array(out, "hop_distances", py::dtype::of<std::int32_t>(), a.dims());
        const auto target = values_of<std::int32_t>(result);
        {
          const ReleaseGilIf released(a.size() * self.topology().ids().size() >= kLongBatch);
          std::ranges::copy(self.hop_distances(a.to_int64s(), b.to_int64s()), target.begin());
        }
        return result;
      },
      "a_ids"_a, "b_ids"_a, "out"_a = py::none(),
      "Return each pair's distance, or -1 if there is no way.");
  type.def(
      "route",
      [](const DegradedSlice& self, handle a, handle b) -> py::object {
        const std::vector<Chip> chips = self.route(to_int64(a, "a"), to_int64(b, "b"));
        if (chips.empty()) return py::none();
        return copy_rows(chips);
      },
      "a"_a, "b"_a, "Return the chips of a shortest route, or None if there is no way.");
  type.def("__reduce__", [](handle self) {
    const auto& slice = unwrap<DegradedSlice>(self);
    py::list links;
    for (const auto& [a, b] : slice.failed_links())
      links.append(py::make_tuple(to_python(a), to_python(b)));
    return py::make_tuple(
        py::type::of(self),
        py::make_tuple(slice.topology(), make_tuple_of(slice.failed_chips()), links));
  });
  type.def("__repr__", [](const DegradedSlice& self) {
    return py::str("<DegradedSlice, {} chips and {} links failed in {!r}>")
        .format(self.failed_chips().size(), self.failed_links().size(), self.topology());
  });
  bind_value_semantics(type, [](const DegradedSlice& self) { return self.topology().hash() >> 1; });
}

}  // namespace

void register_traversal(py::module_& module) {
  py::class_<Topology> type = module.attr("Topology");
  type.def(
      "hop_matrix", &matrix, "out"_a = py::none(),
      "Return every distance, in ascending id order and the smallest unsigned dtype that fits.");
  type.def(
      "route",
      [](const Topology& self, handle a, handle b) {
        return copy_rows(route(self, to_int64(a, "a"), to_int64(b, "b")));
      },
      "a"_a, "b"_a, "Return the (x, y, z) of each chip on a shortest route, both ends included.");
  type.def(
      "neighbors",
      [](const Topology& self, handle id) {
        return copy_array(ids_within(self, to_int64(id, "id"), 1, 1));
      },
      "id"_a, "Return the ids exactly one hop away, ascending.");
  type.def(
      "within_hops",
      [](const Topology& self, handle id, handle hops) {
        return copy_array(ids_within(self, to_int64(id, "id"), 0, to_int64(hops, "hops")));
      },
      "id"_a, "hops"_a,
      "Return the ids at most that many hops away, ascending, this one included.");
  type.def_property_readonly(
      "diameter", [](const Topology& self) { return diameter(self.geometry()); },
      "The greatest distance between two chips of the box.");
  type.def_property_readonly(
      "bisection_links", [](const Topology& self) { return bisection_links(self.geometry()); },
      "The fewest links that a flat cut into two equal halves severs.");
  type.def_property_readonly(
      "has_ring", [](const Topology& self) { return !why_no_ring(self); },
      "Whether a closed ring of one-hop steps visits every chip.");
  type.def(
      "visit_order",
      [](const Topology& self, handle order) {
        const auto choice = to_choice(order, "order", {"raster", "snake", "folded", "ring"});
        return copy_array(visit_order(self, static_cast<VisitOrder>(choice)));
      },
      "order"_a,
      "Return every id once, in \"raster\", \"snake\", \"folded\" or \"ring\" order.\n\n"
      "If the slice has no ring, the error says why.");
  type.def(
      "hosts_in_order", [](const Topology& self) { return copy_array(hosts_in_order(self)); },
      "Return the host numbers in physical order, x fastest: the order of ranks.");
  type.def(
      "subslice",
      [](const Topology& self, handle origin, handle bounds, handle split_hosts) {
        return subslice(self, to_triple(origin, "origin", 0), to_triple(bounds, "bounds", 1),
                        to_bool(split_hosts, "split_hosts"));
      },
      "origin"_a, "bounds"_a, py::kw_only(), "split_hosts"_a = false,
      "Return a box of chips, with their ids, coordinates and hosts, and the links inside it.\n\n"
      "It must be whole hosts or lie within one, unless `split_hosts` is set.");
  module.def(
      "subslice_of",
      [](const Topology& topology, handle ids) {
        return subslice_of(topology, IntArray(ids, "ids").to_int64s());
      },
      "topology"_a, "ids"_a);
  bind_degraded(module);
}

}  // namespace meshwright::inline v1::python
