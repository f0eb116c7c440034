#include "support/arrays.hpp"

#include <algorithm>

#include "base/overlap.hpp"

namespace meshwright::inline v1::python {

int signed_width(py::handle array) {
  const auto& dtype = dtype_fields(array);
  if (dtype.byteorder != '=') return 0;
  switch (dtype.type_num) {
    case NumPy::NPY_INT_:
      return sizeof(int);
    case NumPy::NPY_LONG_:
    case NumPy::NPY_LONGLONG_:
      return dtype.type_num == NumPy::NPY_LONG_ ? sizeof(long) : sizeof(long long);
    default:
      return 0;
  }
}

bool is_packed(py::handle array) {
  constexpr int kWanted = NumPy::NPY_ARRAY_C_CONTIGUOUS_ | NumPy::NPY_ARRAY_ALIGNED_;
  return (fields(array).flags & kWanted) == kWanted;
}

IntArray::IntArray(py::handle value, std::string_view what)
    : array_(py::reinterpret_borrow<py::object>(value)) {
  const auto usable = [&] {
    return Py_IS_TYPE(array_.ptr(), NumPy::get().PyArray_Type_) && is_packed(array_) &&
           signed_width(array_) != 0;
  };
  if (!usable()) {
    array_ = hook("as_integers")(value, what);
    if (!usable()) fail_type(what, "an array of integers", value);
  }
  const Dims dims = dims_of(array_);
  if (dims.size() > kMaxRank)
    fail(Fault::kLimit, "too_many_dims", what, " has too many dimensions");
  rank_ = dims.size();
  for (std::size_t d = 0; d < rank_; ++d) {
    dims_[d] = dims[d];
    size_ *= dims[d];
  }
  dims_[rank_] = 4;
  data_ = reinterpret_cast<const std::byte*>(fields(array_).data);
  width_ = signed_width(array_);
}

std::vector<std::int64_t> IntArray::to_int64s() const {
  return visit([](auto values) { return std::vector<std::int64_t>(values.begin(), values.end()); });
}

std::vector<std::int32_t> IntArray::to_int32s(std::string_view what) const {
  std::vector<std::int32_t> result(size_);
  visit([&](auto values) {
    for (std::size_t i = 0; i < size_; ++i) result[i] = narrow_to_int32(values[i], what);
  });
  return result;
}

Dims IntArray::coord_rows(std::string_view what) const {
  if (rank_ == 1 && size_ == 0) return dims();
  if (rank_ == 0 || dims().back() != 4) {
    refuse("bad_shape", what, " has shape ", detail::tuple_text(dims()),
           "; its last axis must be the four values (x, y, z, core)");
  }
  return dims().first(rank_ - 1);
}

std::vector<Coord> IntArray::to_coords(std::string_view what) const {
  coord_rows(what);
  const std::vector<std::int32_t> flat = to_int32s(what);
  std::vector<Coord> coords(size_ / 4);
  for (std::size_t i = 0; i < size_; ++i) coords[i / 4][i % 4] = flat[i];
  return coords;
}

void check_same_shape(std::string_view operation, const IntArray& a, const IntArray& b) {
  if (!std::ranges::equal(a.dims(), b.dims())) {
    refuse("length_mismatch", operation, ": the two arrays have shapes ",
           detail::tuple_text(a.dims()), " and ", detail::tuple_text(b.dims()),
           "; they must be equal");
  }
}

py::array new_array(const py::dtype& dtype, Dims dims) {
  const NumPy& numpy = NumPy::get();
  return own<py::array>(numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, dtype.inc_ref().ptr(),
                                                    static_cast<int>(dims.size()), dims.data(),
                                                    nullptr, nullptr, 0, nullptr));
}

py::array packed_array(py::handle value) {
  if (!is_array(value) || (fields(value).flags & NumPy::NPY_ARRAY_C_CONTIGUOUS_) == 0)
    fail_type("the array", "C-contiguous", value);
  return py::reinterpret_borrow<py::array>(value);
}

py::array output_array(py::handle out, std::string_view operation, const py::dtype& dtype,
                       Dims dims, std::initializer_list<std::span<const std::byte>> inputs) {
  if (is_absent(out)) return new_array(dtype, dims);
  if (!is_array(out)) fail_type(concat(operation, ": out"), "a NumPy array", out);
  auto array = py::reinterpret_borrow<py::array>(out);
  PyObject* const given = fields(out).descr;
  if (given != dtype.ptr() && !NumPy::get().PyArray_EquivTypes_(given, dtype.ptr())) {
    refuse("bad_out", operation, ": out has dtype ", std::string(py::str(given)), "; it must be ",
           std::string(py::str(py::handle(dtype))));
  }
  if (!std::ranges::equal(dims_of(out), dims)) {
    refuse("bad_out", operation, ": out has shape ", detail::tuple_text(dims_of(out)),
           "; the result has ", detail::tuple_text(dims));
  }
  if (!array.writeable()) refuse("bad_out", operation, ": out is read-only");
  if (!is_packed(out)) refuse("bad_out", operation, ": out must be C-contiguous and aligned");
  const auto written = bytes_of(array);
  for (const auto input : inputs) {
    if (detail::overlap(written, input))
      refuse("bad_out", operation, ": out shares memory with the input");
  }
  return array;
}

py::array frozen_view(const void* data, std::vector<py::ssize_t> dims, py::handle owner) {
  py::array view(py::dtype::of<std::int32_t>(), std::move(dims), data, owner);
  fields(view).flags &= ~NumPy::NPY_ARRAY_WRITEABLE_;
  return view;
}

}  // namespace meshwright::inline v1::python
