#include <numeric>
#include <utility>

#include "areas.hpp"
#include "base/hash.hpp"
#include "base/lengths.hpp"
#include "mesh/checks.hpp"
#include "mesh/partition.hpp"
#include "meshwright/shapes.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

Mesh make_mesh(handle ids, handle axis_names) {
  const IntArray given(ids, "ids");
  std::vector<std::int32_t> narrow(given.size());
  given.visit([&](auto values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] < 0 || !std::in_range<std::int32_t>(values[i]))
        fail(Fault::kCoordinate, "unknown_id", "the mesh holds ", values[i],
             ", which is no device's id");
      narrow[i] = static_cast<std::int32_t>(values[i]);
    }
  });
  std::vector<std::string> names;
  if (!is_absent(axis_names)) {
    names = to_texts(axis_names, "axis_names");
    if (names.empty() && !given.dims().empty()) refuse("bad_mesh", "axis_names is empty");
  }
  return {std::move(names), std::vector<std::int64_t>(given.dims().begin(), given.dims().end()),
          std::move(narrow)};
}

// A name, or a number that may count from the end.
std::int32_t to_axis(const Mesh& mesh, handle axis) {
  if (PyUnicode_Check(axis.ptr())) return mesh.axis(to_text(axis, "an axis"));
  const std::int64_t given = to_int64(axis, "an axis"), rank = std::ssize(mesh.sizes());
  const std::int64_t number = given < 0 && given >= -rank ? given + rank : given;
  detail::check_axis(number, rank);
  return static_cast<std::int32_t>(number);
}

py::array rows_of(const Groups& groups) {
  return {py::dtype::of<std::int32_t>(), {groups.count(), groups.size()}, groups.members().data()};
}

py::array groups_along(const Mesh& self, handle axes) {
  if (PyUnicode_Check(axes.ptr()) || is_integer(axes) || (is_array(axes) && dims_of(axes).empty()))
    return rows_of(self.groups(std::array{to_axis(self, axes)}));
  std::vector<std::int32_t> numbers;
  for (const handle axis : to_ordered_items(axes, "axes")) numbers.push_back(to_axis(self, axis));
  return rows_of(self.groups(numbers));
}

std::string describe_mesh(const Mesh& self) {
  std::vector<std::string> axes;
  for (std::size_t axis = 0; axis < self.sizes().size(); ++axis)
    axes.push_back(concat(self.names()[axis], '=', self.sizes()[axis]));
  return concat("<Mesh ", detail::tuple_text(axes), '>');
}

// A row for each block of an `outer` grid of `inner` blocks, with its positions in the whole.
py::array block_positions(handle outer, handle inner) {
  const std::vector<std::int64_t> grid = to_int64s(outer, "outer"),
                                  block = to_int64s(inner, "inner");
  detail::check_same_length("block_positions", grid.size(), block.size());
  const std::int64_t num_blocks = count_elements(grid), block_size = count_elements(block);
  const std::int64_t total = count_elements(std::array{num_blocks, block_size});
  if (total == 0) refuse("bad_mesh", "sizes must be positive");
  detail::check_mesh_size(total);
  std::vector<std::int32_t> positions(total);
  std::iota(positions.begin(), positions.end(), 0);
  return rows_of(Groups(block_size, detail::into_blocks(grid, block).gather(positions)));
}

py::tuple deal_slices_among(handle count, handle shape, handle names, handle across,
                            handle counts) {
  std::vector<std::int64_t> sizes = to_int64s(shape, "the mesh shape");
  sizes = resolve_mesh_shape(sizes, count_elements(sizes));
  const std::vector<std::string> texts = to_texts(names, "names");
  detail::check_same_length("deal_slices", sizes.size(), texts.size());
  std::optional<std::vector<std::int32_t>> axes;
  if (!across.is_none()) axes = IntArray(across, "across").to_int32s("across");
  const std::int64_t slices = std::max<std::int64_t>(1, to_int64(count, "num_slices"));
  return make_tuple_of(
      detail::deal_slices(slices, sizes, texts, axes, to_int64s(counts, "across")));
}

}  // namespace

void register_mesh(py::module_& module) {
  auto type = bind_class<Mesh>(
      module, "Mesh",
      "A logical mesh: named axes, and the id of the device at each position.\n\n"
      "Immutable, hashable and picklable. A plan has one as `mesh`, and `score_mesh` takes one.");
  type.def(py::init(&make_mesh), "ids"_a, "axis_names"_a = py::none(),
           "`ids` has the mesh's shape. By default the axes are axis0, axis1 and so on.");
  type.def_property_readonly("axis_names",
                             [](const Mesh& self) { return make_tuple_of(self.names()); });
  type.def_property_readonly("shape", [](const Mesh& self) { return make_tuple_of(self.sizes()); });
  type.def_property_readonly(
      "ids",
      [](handle self) {
        const Mesh& mesh = unwrap<Mesh>(self);
        return frozen_view(mesh.ids().data(), {mesh.sizes().begin(), mesh.sizes().end()}, self);
      },
      "The id at each position, with the mesh's shape.");
  type.def("groups", &groups_along, "axes"_a,
           "Return a row of ids for each set of devices that differ only along these axes.\n\n"
           "`axes` is a name or a number, or several, of which the first varies slowest.");
  type.def("__repr__", &describe_mesh);
  type.def("__reduce__", [](handle self) {
    return py::make_tuple(py::type::of(self),
                          py::make_tuple(self.attr("ids"), self.attr("axis_names")));
  });
  bind_value_semantics(type, [](const Mesh& self) {
    detail::Hasher hasher;
    hasher.add_all(self.sizes());
    hasher.add_all(self.ids());
    return hasher.value() >> 1;
  });
  module.def("deal_slices", &deal_slices_among, "count"_a, "shape"_a, "names"_a, "across"_a,
             "counts"_a);
  module.def("block_positions", &block_positions, "outer"_a, "inner"_a);
  module.def(
      "resolve_mesh_shape",
      [](handle sizes, handle num_devices) {
        return make_tuple_of(resolve_mesh_shape(to_int64s(sizes, "the mesh shape"),
                                                to_int64(num_devices, "num_devices")));
      },
      "sizes"_a, "num_devices"_a);
}

}  // namespace meshwright::inline v1::python
