// Padding and unpadding of arrays. shapes/padding.py has the public functions.
#include <algorithm>

#include "pad_target.hpp"

namespace meshwright::inline v1::python {

using py::handle;
using NumPy = py::detail::npy_api;

PadTarget::PadTarget(handle request, const py::dtype& dtype, std::int64_t count, std::size_t rank,
                     std::vector<std::int64_t> given_sizes)
    : sizes(std::move(given_sizes)) {
  std::vector<std::int64_t> largest(rank);
  for (std::size_t d = 0; d < rank; ++d) {
    std::int64_t most = 0;
    for (std::size_t at = d; at < sizes.size(); at += rank) most = std::max(most, sizes[at]);
    largest[d] = most;
  }
  const py::tuple settled = request.attr("settle")(dtype, make_tuple_of(largest));
  layout = {count, to_int64s(settled[0], "bounds"), dtype.itemsize(), to_bool(settled[2], "left")};
  fill = to_bytes(settled[1], "fill");
  const std::int64_t total = layout.total_bytes();
  if (layout.bounds.size() == rank && to_bool(settled[3], "truncate")) {
    for (std::size_t at = 0; at < sizes.size(); ++at)
      sizes[at] = std::min(sizes[at], layout.bounds[at % rank]);
  }
  if (layout.bounds.size() != rank ||
      !std::ranges::equal(largest, layout.bounds, std::less_equal()))
    check_sizes(layout, sizes);

  std::vector<py::ssize_t> dims{count};
  dims.insert(dims.end(), layout.bounds.begin(), layout.bounds.end());
  const py::object out = settled[4];
  // The allocator takes a block this large fresh from the system, whose pages are zero for free.
  constexpr std::int64_t kAlwaysMapped = std::int64_t{32} << 20;
  if (out.is_none() && total >= kAlwaysMapped &&
      std::ranges::count(fill_bytes(), std::byte{0}) == layout.item_bytes) {
    array = py::module_::import("numpy").attr("zeros")(make_tuple_of(dims), dtype);
    destination = Destination::kZeroed;
  } else {
    array = output_array(out, "pad", dtype, dims);
    destination = out.is_none() ? Destination::kFresh : Destination::kReused;
  }
  bytes = writable_bytes_of(array);
}

py::tuple PadTarget::result() const {
  py::array table = new_array(py::dtype::of<std::int64_t>(),
                              std::array<py::ssize_t, 2>{layout.count, std::ssize(layout.bounds)});
  std::ranges::copy(sizes, values_of<std::int64_t>(table).begin());
  return py::make_tuple(array, table);
}

namespace {

[[noreturn]] void fail_overlap() { refuse("bad_out", "pad: out shares memory with the input"); }

py::tuple write(const PadTarget& target, const RaggedArrays& arrays) {
  {
    const ReleaseGilIf released(target.bytes.size() >= kLongCopy);
    pad(target.layout, arrays, target.fill_bytes(), target.bytes, target.destination);
  }
  return target.result();
}

// The memory that an array's elements lie in.
std::span<const std::byte> reach_of(const std::byte* data, const std::int64_t* sizes,
                                    const std::int64_t* strides, const PaddedLayout& layout) {
  std::int64_t low = 0, high = layout.item_bytes;
  for (std::size_t d = 0; d < layout.bounds.size(); ++d) {
    if (sizes[d] == 0) return {};
    (strides[d] < 0 ? low : high) += (sizes[d] - 1) * strides[d];
  }
  return {data + low, data + high};
}

// Returns None unless the entries are plain ndarrays of one rank and one dtype, in native order.
py::object pad_arrays(const py::tuple& items, handle request) {
  const std::size_t count = items.size();
  PyTypeObject* const ndarray = NumPy::get().PyArray_Type_;
  if (!Py_IS_TYPE(items[0].ptr(), ndarray)) return py::none();
  const auto dtype = py::reinterpret_borrow<py::dtype>(fields(items[0]).descr);
  const py::object wanted = request.attr("dtype");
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
  const PadTarget target(request, dtype, std::ssize(data), rank, std::move(sizes));
  for (std::size_t i = 0; target.destination == Destination::kReused && i < count; ++i) {
    if (overlap(target.bytes, reach_of(data[i], target.sizes.data() + i * rank,
                                       strides.data() + i * rank, target.layout)))
      fail_overlap();
  }
  if (shared_flags != 0 && is_flat) strides.clear();
  return write(target, {data, target.sizes, strides});
}

py::object pad_entries(handle entries, handle request) {
  const py::tuple items = to_items(entries, "arrays");
  if (items.empty()) return py::none();
  return is_array(items[0]) ? pad_arrays(items, request) : pad_lists(items, request);
}

py::tuple pad_values(handle given_values, handle given_offsets, handle request) {
  const py::array values = packed_array(given_values);
  const std::vector<std::int64_t> offsets = IntArray(given_offsets, "offsets").to_int64s();
  const std::size_t rank = values.ndim();
  std::vector<std::int64_t> sizes = offsets_to_lengths(offsets, values.shape(0)), strides;
  const std::size_t count = sizes.size();
  const auto source = bytes_of(values);
  const std::int64_t step = source.empty() ? 0 : std::ssize(source) / values.shape(0);
  std::vector<const std::byte*> data(count);
  for (std::size_t i = 0; i < count; ++i) data[i] = source.data() + offsets[i] * step;
  if (rank > 1) {
    const std::vector<std::int64_t> lengths = std::exchange(sizes, {});
    for (const std::int64_t length : lengths) {
      sizes.push_back(length);
      sizes.insert(sizes.end(), values.shape() + 1, values.shape() + rank);
      strides.insert(strides.end(), values.strides(), values.strides() + rank);
    }
  }
  const PadTarget target(request, values.dtype(), std::ssize(data), rank, std::move(sizes));
  if (overlap(target.bytes, source)) fail_overlap();
  return write(target, {data, target.sizes, strides});
}

PaddedLayout layout_of(const py::array& padded, handle left) {
  return {padded.shape(0),
          {padded.shape() + 1, padded.shape() + padded.ndim()},
          std::max<std::int64_t>(padded.itemsize(), 1),
          to_bool(left, "left")};
}

py::list unpad_views(const py::array& padded, handle given_sizes, handle left) {
  const std::vector<std::int64_t> sizes = IntArray(given_sizes, "sizes").to_int64s();
  const PauseCollector paused;
  const PaddedLayout layout = layout_of(padded, left);
  check_sizes(layout, sizes);
  const NumPy& numpy = NumPy::get();
  const auto& whole = fields(padded);
  const int rank = whole.nd - 1;
  py::list views(layout.count);
  for (std::int64_t i = 0; i < layout.count; ++i) {
    const std::int64_t* const shape = sizes.data() + i * rank;
    char* data = whole.data + i * whole.strides[0];
    for (int d = 0; layout.pad_left && d < rank; ++d)
      data += (layout.bounds[d] - shape[d]) * whole.strides[d + 1];
    auto view = own(numpy.PyArray_NewFromDescr_(
        numpy.PyArray_Type_, Py_NewRef(whole.descr), rank, shape, whole.strides + 1, data,
        whole.flags & NumPy::NPY_ARRAY_WRITEABLE_, nullptr));
    if (numpy.PyArray_SetBaseObject_(view.ptr(), padded.inc_ref().ptr()) < 0)
      throw py::error_already_set();
    PyList_SET_ITEM(views.ptr(), i, view.release().ptr());
  }
  return views;
}

// Returns the live elements, flat, and where each entry starts.
py::tuple unpad_flat(handle given, handle given_sizes, handle left, handle out) {
  const std::vector<std::int64_t> sizes = IntArray(given_sizes, "sizes").to_int64s();
  const py::array padded = packed_array(given);
  const PaddedLayout layout = layout_of(padded, left);
  const std::vector<std::int64_t> offsets = packed_offsets(layout, sizes);
  const auto source = bytes_of(padded);
  py::array values = output_array(out, "unpad", padded.dtype(),
                                  std::array<py::ssize_t, 1>{offsets.back()}, {source});
  const auto target = writable_bytes_of(values);
  {
    const ReleaseGilIf released(target.size() >= kLongCopy);
    unpad(layout, source, sizes, target);
  }
  return py::make_tuple(values, copy_array(offsets));
}

// A mask is the padding of arrays that are all True, and one row of them serves for every row.
py::tuple pad_mask(handle given_sizes, handle request) {
  const IntArray sizes(given_sizes, "sizes");
  if (sizes.dims().size() != 2) refuse("bad_shape", "sizes must have a row for each entry");
  static constexpr std::byte kTrue{1};
  const PadTarget target(request, py::dtype::of<bool>(), sizes.dims()[0], sizes.dims()[1],
                         sizes.to_int64s());
  const std::int64_t width = target.layout.bounds.empty() ? 1 : target.layout.bounds.back();
  const std::vector<std::byte> row(target.bytes.empty() ? 0 : width, kTrue);
  const std::vector<const std::byte*> data(target.layout.count, row.data());
  std::vector<std::int64_t> strides(target.sizes.size());
  for (std::size_t end = sizes.dims()[1]; end > 0 && end <= strides.size(); end += sizes.dims()[1])
    strides[end - 1] = 1;
  return write(target, {data, target.sizes, strides});
}

}  // namespace

void register_padding(py::module_& module) {
  module.def("pad_entries", &pad_entries);
  module.def("pad_values", &pad_values);
  module.def("pad_mask", &pad_mask);
  module.def("unpad_views", &unpad_views);
  module.def("unpad_flat", &unpad_flat);
}

}  // namespace meshwright::inline v1::python
