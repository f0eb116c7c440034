// Shape tensors, bounded shapes and buckets.
#include "meshwright/shapes.hpp"

#include "areas.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {

template <>
inline constexpr bool kIsBound<BoundedShape> = true;

namespace {

using py::handle;
using Shape = std::span<const std::int64_t>;

bool is_int64_array(handle value, int rank) {
  return Py_IS_TYPE(value.ptr(), NumPy::get().PyArray_Type_) && fields(value).nd == rank &&
         signed_width(value) == 8 && is_packed(value);
}

// An int64 array of this rank. Anything else is converted or refused on the Python side.
py::object shape_tensor(handle value, int rank, std::int64_t entry) {
  if (is_int64_array(value, rank)) return py::reinterpret_borrow<py::object>(value);
  py::object converted = hook("as_shape_tensor")(value, rank, entry);
  if (!is_int64_array(converted, rank)) fail_type("a shape", "an int64 array", value);
  return converted;
}

Shape row_of(handle array, py::ssize_t row = 0) {
  const py::ssize_t width = dims_of(array).back();
  return {reinterpret_cast<const std::int64_t*>(fields(array).data) + row * width,
          static_cast<std::size_t>(width)};
}

// Calls start(count), then visit(entry, shape, number of elements) for each checked shape.
void for_each_shape(handle vectors, auto start, auto visit) {
  const auto check = [&](py::ssize_t entry, Shape shape) {
    visit(entry, shape, count_elements(shape, entry));
  };
  if (is_array(vectors) || py::hasattr(vectors, "__dlpack__")) {
    const py::array table =
        shape_tensor(vectors, 2, -1).attr("view")();  // Nobody can reshape this.
    start(table.shape(0));
    for (py::ssize_t i = 0; i < table.shape(0); ++i) check(i, row_of(table, i));
    return;
  }
  const py::tuple items = to_items(vectors, "vectors");
  start(std::ssize(items));
  for (py::ssize_t i = 0; i < std::ssize(items); ++i)
    check(i, row_of(shape_tensor(PyTuple_GET_ITEM(items.ptr(), i), 1, i)));
}

// A tuple of integers can be in no cycle, so the collector need never look at it.
py::tuple shape_tuple(Shape shape) {
  py::tuple result = make_tuple_of(shape);
  if (!shape.empty()) PyObject_GC_UnTrack(result.ptr());
  return result;
}

[[gnu::cold]] void bind_tensors(py::module_& module) {
  module.def(
      "to_shape",
      [](handle vector) {
        const py::object array = shape_tensor(vector, 1, -1);
        const Shape row = row_of(array);
        count_elements(row);
        // Making the tuple can run a finaliser, which could free the memory of the row.
        std::array<std::int64_t, kMaxTensorRank> dims;
        std::ranges::copy(row, dims.begin());
        return shape_tuple({dims.data(), row.size()});
      },
      "vector"_a,
      "Check an int64 vector, or a list of integers, as TensorFlow does; return a tuple.");
  module.def(
      "to_shapes",
      [](handle vectors) {
        std::vector<std::int64_t> dims;
        std::vector<std::size_t> ends{0};
        for_each_shape(
            vectors,
            [&](py::ssize_t count) {
              ends.reserve(count + 1);
              dims.reserve(4 * count);
            },
            [&](py::ssize_t, Shape shape, std::int64_t) {
              for (const std::int64_t size : shape) dims.push_back(size);
              ends.push_back(dims.size());
            });
        const PauseCollector paused;
        py::list result(ends.size() - 1);
        for (std::size_t i = 0; i + 1 < ends.size(); ++i) {
          PyList_SET_ITEM(
              result.ptr(), i,
              shape_tuple(Shape(dims).subspan(ends[i], ends[i + 1] - ends[i])).release().ptr());
        }
        return result;
      },
      "vectors"_a, "Do `to_shape` for each of a list of vectors, or each row of a 2-D array.");
  module.def(
      "count_elements",
      [](handle vectors) {
        std::vector<std::int64_t> counts;
        for_each_shape(
            vectors, [&](py::ssize_t count) { counts.reserve(count); },
            [&](py::ssize_t, Shape, std::int64_t elements) { counts.push_back(elements); });
        return copy_array(counts);
      },
      "vectors"_a,
      "Check shapes as `to_shapes` does, and return only each one's number of elements.");
}

[[gnu::cold]] void bind_bounded_shape(py::module_& module) {
  auto type = bind_class<BoundedShape>(module, "BoundedShape",
                                       "An XLA shape with dynamic dimensions, such as s32[<=3,4].",
                                       "shapes");
  type.def(py::init([](handle element_type, handle bounds, handle dynamic) {
             std::vector<std::int64_t> sizes = to_int64s(bounds, "bounds");
             std::vector<bool> flags(is_absent(dynamic) ? sizes.size() : 0, true);
             if (!is_absent(dynamic)) {
               for (const handle flag : to_items(dynamic, "dynamic"))
                 flags.push_back(to_bool(flag, "each of dynamic"));
             }
             return BoundedShape(to_text(element_type, "element_type"), std::move(sizes),
                                 std::move(flags));
           }),
           "element_type"_a, "bounds"_a, "dynamic"_a = py::none(),
           "By default every dimension is dynamic.");
  type.def_static(
      "parse", [](handle text) { return BoundedShape::parse(to_text(text, "text")); }, "text"_a,
      "Read XLA's notation, with or without a row-major layout.");
  type.def_property_readonly("element_type", &BoundedShape::element_type,
                             "XLA's name, such as s32.");
  type.def_property_readonly("bounds",
                             [](const BoundedShape& self) { return make_tuple_of(self.bounds()); });
  type.def_property_readonly(
      "dynamic", [](const BoundedShape& self) { return make_tuple_of(self.dynamic()); });
  type.def_property_readonly("buffer_bytes", &BoundedShape::buffer_bytes,
                             "The buffer's size on XLA's CPU back end.");
  type.def(
      "_read_sizes",
      [](const BoundedShape& self, handle buffer) {
        return make_tuple_of(self.read_sizes(bytes_of(packed_array(buffer))));
      },
      "buffer"_a);
  type.def(
      "_write_sizes",
      [](const BoundedShape& self, handle sizes, handle buffer) {
        py::array target = packed_array(buffer);
        self.write_sizes(to_int64s(sizes, "sizes"), writable_bytes_of(target));
      },
      "sizes"_a, "buffer"_a);
  type.def("__str__", &BoundedShape::to_string);
  type.def("__repr__", [](const BoundedShape& self) {
    return concat("BoundedShape.parse('", self.to_string(), "')");
  });
  type.def("__reduce__", [](handle self) {
    return py::make_tuple(
        py::type::of(self),
        py::make_tuple(self.attr("element_type"), self.attr("bounds"), self.attr("dynamic")));
  });
  bind_value_semantics(
      type, [](const BoundedShape& self) { return py::hash(make_tuple_of(self.bounds())); });
}

py::object round_up(const Buckets& self, handle lengths, handle out) {
  if (is_integer(lengths) && is_absent(out))
    return to_python(self.round_up(to_int64(lengths, "lengths")));
  const IntArray given(lengths, "lengths");
  py::array result = output_array(out, "round_up", py::dtype::of<std::int64_t>(), given.dims());
  std::vector<std::int64_t> values = given.to_int64s();
  self.round_up(values);
  std::ranges::copy(values, values_of<std::int64_t>(result).begin());
  return {std::move(result)};
}

[[gnu::cold]] void bind_buckets(py::module_& module) {
  const auto none = py::none();
  auto type = bind_class<Buckets>(module, "Buckets",
                                  "The sizes that lengths are rounded up to, ascending.", "shapes");
  type.def(py::init([](handle sizes) { return Buckets(to_int64s(sizes, "sizes")); }), "sizes"_a,
           "The sizes must be positive and ascending.");
  type.def_static(
      "doubling",
      [](handle start, handle limit, handle step) {
        return Buckets::doubling(to_int64(start, "start"), to_int64(limit, "limit"),
                                 to_optional_int64(step, "step"));
      },
      "start"_a, "limit"_a, "step"_a = none,
      "Double from `start`, but never grow by more than `step`. The last size is exactly `limit`.");
  type.def_static(
      "fit",
      [](handle lengths, handle count, handle multiple, handle limit) {
        const std::vector<std::int64_t> sample = IntArray(lengths, "lengths").to_int64s();
        const std::int64_t most = to_int64(count, "count"), tile = to_int64(multiple, "multiple");
        const auto last = to_optional_int64(limit, "limit");
        const ReleaseGilIf released(sample.size() >= kLongBatch / 16);
        return Buckets::fit(sample, most, tile, last);
      },
      "lengths"_a, "count"_a, py::kw_only(), "multiple"_a = 1, "limit"_a = none,
      "Find the sizes, at most `count`, that pad this sample least. The result is exact.\n\n"
      "Each is a multiple of `multiple`, except that with a limit the last is exactly that.");
  type.def_property_readonly("sizes",
                             [](const Buckets& self) { return make_tuple_of(self.sizes()); });
  type.def(
      "round_up", &round_up, "lengths"_a, "out"_a = none,
      "Return the bucket of a length, or of each of an array. One above the last is an error.");
  type.def(
      "waste", [](handle self, handle lengths) { return hook("measure_waste")(self, lengths); },
      "lengths"_a, "Report how much padding these lengths would get, in all and by bucket.");
  type.def("__repr__", [](const Buckets& self) {
    constexpr std::size_t kMostShown = 16;
    const std::span<const std::int64_t> sizes = self.sizes();
    if (sizes.size() <= kMostShown) return concat("Buckets([", detail::join(sizes, ", "), "])");
    return concat("<Buckets, ", sizes.size(), " sizes from ", sizes.front(), " to ", sizes.back(),
                  '>');
  });
  type.def("__reduce__", [](handle self) {
    return py::make_tuple(py::type::of(self), py::make_tuple(self.attr("sizes")));
  });
  bind_value_semantics(type,
                       [](const Buckets& self) { return py::hash(make_tuple_of(self.sizes())); });
}

}  // namespace

void register_shapes(py::module_& module) {
  bind_tensors(module);
  bind_bounded_shape(module);
  bind_buckets(module);
}

}  // namespace meshwright::inline v1::python
