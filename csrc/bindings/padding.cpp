// Padding and unpadding of arrays. shapes/padding.py has the public functions.
#include <algorithm>
#include <utility>

#include "areas.hpp"
#include "base/lengths.hpp"
#include "ragged.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

// Padding counts as long from this many bytes.
constexpr std::size_t kLongCopy = std::size_t{16} << 20;

// A tuple has a value for every dimension, and anything else is for the first.
template <typename T>
PerDimension<T> per_dimension(handle given, auto convert) {
  PerDimension<T> result{.is_complete = PyTuple_Check(given.ptr()) != 0};
  if (!result.is_complete) return {.values = {convert(given)}};
  for (const handle value : given) result.values.push_back(convert(value));
  return result;
}

Bound to_bound(handle bound) {
  if (bound.is_none()) return {};
  if (is_a<Buckets>(bound)) return unwrap<Buckets>(bound);
  return to_int64(bound, "each bound");
}

PadRule make_rule(handle bounds, handle multiple, handle truncate, handle left) {
  const auto to_multiple = [](handle value) { return to_int64(value, "multiple"); };
  return {.bounds = per_dimension<Bound>(bounds, to_bound),
          .multiples = per_dimension<std::int64_t>(multiple, to_multiple),
          .truncate = to_bool(truncate, "truncate"),
          .pad_left = to_bool(left, "left")};
}

void write(PadOutput& output, const PaddedLayout& layout, const Ragged& entries,
           std::span<const std::byte> fill) {
  const std::span<std::byte> bytes = writable_bytes_of(output.array);
  if (output.destination == Destination::kReused && entries.overlaps(bytes))
    refuse("bad_out", "pad: out shares memory with the input");
  const ReleaseGilIf released(bytes.size() >= kLongCopy);
  pad(layout, entries.view(), fill, bytes, output.destination);
}

// Returns (padded, sizes), and leaves the batch empty.
py::tuple pad_batch(RaggedObject& batch, const PadRule& rule, handle fill_value, handle out) {
  const py::bytes element = to_bytes(fill_value, "fill");
  const auto fill = std::as_bytes(std::span(std::string_view(element)));
  Ragged entries = std::exchange(batch.entries, {});
  const PaddedLayout layout = rule.fit(entries);
  py::array sizes = new_array(py::dtype::of<std::int64_t>(),
                              std::array<py::ssize_t, 2>{layout.count, std::ssize(layout.bounds)});
  std::ranges::copy(entries.sizes, values_of<std::int64_t>(sizes).begin());
  if (batch.in_place && out.is_none()) {
    py::array array = batch.owner;
    pad_in_place(layout, entries.sizes, fill, writable_bytes_of(array), *batch.in_place);
    return py::make_tuple(array, sizes);
  }
  const bool is_zero = std::ranges::count(fill, std::byte{0}) == layout.item_bytes;
  PadOutput output = pad_output(layout, batch.dtype, out, is_zero);
  write(output, layout, entries, fill);
  return py::make_tuple(output.array, sizes);
}

// A mask is the padding of arrays that are all True, and one row of them serves for every row.
py::array pad_mask(handle given_sizes, const PadRule& rule, handle out) {
  const IntArray sizes(given_sizes, "sizes");
  if (sizes.dims().size() != 2) refuse("bad_shape", "sizes must have a row for each entry");
  Ragged entries{.rank = static_cast<std::size_t>(sizes.dims()[1]), .sizes = sizes.to_int64s()};
  entries.data.resize(sizes.dims()[0]);
  const PaddedLayout layout = rule.fit(entries);
  constexpr std::array kFalse{std::byte{0}};
  PadOutput output = pad_output(layout, py::dtype::of<bool>(), out, true);
  const std::int64_t width = layout.bounds.empty() ? 1 : layout.bounds.back();
  const std::vector<std::byte> row(layout.total_bytes() == 0 ? 0 : width, std::byte{1});
  std::ranges::fill(entries.data, row.data());
  entries.memory = row;
  entries.strides.resize(entries.sizes.size());
  for (std::size_t end = entries.rank; end > 0 && end <= entries.strides.size();
       end += entries.rank)
    entries.strides[end - 1] = 1;
  write(output, layout, entries, kFalse);
  return output.array;
}

PaddedLayout layout_of(const py::array& padded, bool left) {
  return {padded.shape(0),
          {padded.shape() + 1, padded.shape() + padded.ndim()},
          std::max<std::int64_t>(padded.itemsize(), 1),
          left};
}

py::list unpad_views(const py::array& padded, handle given_sizes, handle left) {
  const std::vector<std::int64_t> sizes = IntArray(given_sizes, "sizes").to_int64s();
  const bool is_left = to_bool(left, "left");
  // Making a list can run a finaliser, which could reshape the array, so this comes first.
  py::list views(padded.shape(0));
  const PaddedLayout layout = layout_of(padded, is_left);
  detail::check_same_length("unpad", views.size(), layout.count);
  check_sizes(layout, sizes);
  const NumPy& numpy = NumPy::get();
  const auto& whole = fields(padded);
  const int rank = whole.nd - 1;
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
  const bool is_left = to_bool(left, "left");
  const py::array padded = packed_array(given);
  const PaddedLayout layout = layout_of(padded, is_left);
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

}  // namespace

PadOutput pad_output(const PaddedLayout& layout, const py::dtype& dtype, handle out,
                     bool zeros_help) {
  std::vector<py::ssize_t> dims(layout.bounds.size() + 1, layout.count);
  std::ranges::copy(layout.bounds, dims.begin() + 1);
  // The allocator takes a block this large fresh from the system, whose pages are zero for free.
  constexpr std::int64_t kAlwaysMapped = std::int64_t{32} << 20;
  if (out.is_none() && zeros_help && layout.total_bytes() >= kAlwaysMapped)
    return {py::module_::import("numpy").attr("zeros")(make_tuple_of(dims), dtype),
            Destination::kZeroed};
  return {output_array(out, "pad", dtype, dims),
          out.is_none() ? Destination::kFresh : Destination::kReused};
}

void register_padding(py::module_& module) {
  auto type = bind_class<PadRule>(module, "PadRule", "How the padded shape is chosen.", "_core");
  type.def(py::init(&make_rule), "bounds"_a, "multiple"_a, "truncate"_a, "left"_a);
  module.def("pad", &pad_batch, "batch"_a, "rule"_a, "fill"_a, "out"_a);
  module.def("pad_mask", &pad_mask, "sizes"_a, "rule"_a, "out"_a);
  module.def("unpad_views", &unpad_views, "padded"_a, "sizes"_a, "left"_a);
  module.def("unpad_flat", &unpad_flat, "padded"_a, "sizes"_a, "left"_a, "out"_a);
}

}  // namespace meshwright::inline v1::python
