// The readers of each form of ragged input. shapes/ragged.py chooses among them.
#include "ragged.hpp"

#include "areas.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

// Returns None unless the entries are plain ndarrays of one rank and one dtype, in native order.
py::object read_arrays(handle arrays, handle wanted) {
  const py::tuple items = to_items(arrays, "arrays");
  const std::size_t count = items.size();
  PyTypeObject* const ndarray = NumPy::get().PyArray_Type_;
  if (count == 0 || !Py_IS_TYPE(items[0].ptr(), ndarray)) return py::none();
  const auto dtype = py::reinterpret_borrow<py::dtype>(fields(items[0]).descr);
  if (!dtype.attr("isnative").cast<bool>() || (!wanted.is_none() && !wanted.equal(dtype)))
    return py::none();
  const std::size_t rank = fields(items[0]).nd;
  std::vector<const std::byte*> data(count);
  std::vector<std::int64_t> sizes(count * rank), strides(sizes.size());
  int shared_flags = NumPy::NPY_ARRAY_C_CONTIGUOUS_;
  const bool is_flat = rank == 1;
  for (std::size_t i = 0; i < count; ++i) {
    PyObject* const item = PyTuple_GET_ITEM(items.ptr(), i);
    if (!Py_IS_TYPE(item, ndarray)) return py::none();
    const auto& array = fields(item);
    if (static_cast<std::size_t>(array.nd) != rank ||
        (array.descr != dtype.ptr() &&
         !NumPy::get().PyArray_EquivTypes_(array.descr, dtype.ptr()))) {
      return py::none();
    }
    data[i] = reinterpret_cast<const std::byte*>(array.data);
    shared_flags &= array.flags;
    if (is_flat) {
      sizes[i] = array.dimensions[0];
      strides[i] = array.strides[0];
      continue;
    }
    for (std::size_t d = 0; d < rank; ++d) {
      sizes[i * rank + d] = array.dimensions[d];
      strides[i * rank + d] = array.strides[d];
    }
  }
  if (shared_flags != 0 && is_flat) strides = {};
  Ragged entries{.rank = rank,
                 .item_bytes = dtype.itemsize(),
                 .data = std::move(data),
                 .sizes = std::move(sizes),
                 .strides = std::move(strides)};
  return py::cast(RaggedObject{.entries = std::move(entries), .dtype = dtype, .owner = items});
}

RaggedObject read_values(handle given_values, handle given_offsets) {
  const std::vector<std::int64_t> offsets = IntArray(given_offsets, "offsets").to_int64s();
  const py::array values = packed_array(given_values);
  return {.entries =
              Ragged::from_offsets(bytes_of(values), dims_of(values), values.itemsize(), offsets),
          .dtype = values.dtype(),
          .owner = values};
}

}  // namespace

void register_ragged(py::module_& module) {
  auto type = bind_class<RaggedObject>(module, "Ragged", "A batch that has been read.", "_core");
  type.def_readonly("dtype", &RaggedObject::dtype);
  module.def("read_arrays", &read_arrays, "arrays"_a, "dtype"_a);
  module.def("read_lists", &read_lists, "lists"_a, "dtype"_a, "may_guess_integers"_a, "rule"_a,
             "in_place"_a);
  module.def("read_values", &read_values, "values"_a, "offsets"_a);
}

}  // namespace meshwright::inline v1::python
