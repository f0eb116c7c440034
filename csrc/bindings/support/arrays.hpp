// NumPy arrays in and out.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "support/convert.hpp"

namespace meshwright::inline v1::python {

using Dims = std::span<const py::ssize_t>;

inline constexpr std::size_t kMaxRank = 64;  // NumPy's own limit.

inline bool is_array(py::handle value) { return NumPy::get().PyArray_Check_(value.ptr()); }
inline Dims dims_of(py::handle array) {
  return {fields(array).dimensions, static_cast<std::size_t>(fields(array).nd)};
}
// 4 or 8 for an array of native int32 or int64, else 0.
int signed_width(py::handle array);
// Whether the elements are aligned and lie in row-major order without gaps.
bool is_packed(py::handle array);

// Any array-like of integers as packed int32 or int64, copied only if it is not that already.
class IntArray {
 public:
  IntArray(py::handle value, std::string_view what);

  // The shape on arrival, which another thread could since have reassigned.
  Dims dims() const { return {dims_.data(), rank_}; }
  // The same with a last axis of length 4, for a coordinate per value.
  Dims dims_by_four() const { return {dims_.data(), rank_ + 1}; }
  std::size_t size() const { return size_; }
  std::span<const std::byte> bytes() const { return {data_, size_ * width_}; }

  // Calls `use` with the values, as a span of their own type.
  decltype(auto) visit(auto use) const {
    if (width_ == 4) return use(std::span(reinterpret_cast<const std::int32_t*>(data_), size_));
    return use(std::span(reinterpret_cast<const std::int64_t*>(data_), size_));
  }
  std::vector<std::int64_t> to_int64s() const;
  std::vector<std::int32_t> to_int32s(std::string_view what) const;

  // The shape without its last axis, which must have length 4. An empty list counts as no rows.
  Dims coord_rows(std::string_view what) const;
  std::vector<Coord> to_coords(std::string_view what) const;

 private:
  py::object array_;
  std::array<py::ssize_t, kMaxRank + 1> dims_;
  std::size_t rank_;
  const std::byte* data_;
  std::size_t size_ = 1;
  std::size_t width_;
};

void check_same_shape(std::string_view operation, const IntArray& a, const IntArray& b);

py::array new_array(const py::dtype& dtype, Dims dims);

// Returns `out` after checking it, or a new array if it is absent. It must be a packed, writable
// array of this dtype and shape that shares no memory with the inputs.
py::array output_array(py::handle out, std::string_view operation, const py::dtype& dtype,
                       Dims dims, std::initializer_list<std::span<const std::byte>> inputs = {});

// `value` as a C-contiguous array, which the Python side must have made it.
py::array packed_array(py::handle value);

inline std::span<const std::byte> bytes_of(const py::array& array) {
  return {static_cast<const std::byte*>(array.data()), static_cast<std::size_t>(array.nbytes())};
}
inline std::span<std::byte> writable_bytes_of(py::array& array) {
  return {static_cast<std::byte*>(array.mutable_data()), static_cast<std::size_t>(array.nbytes())};
}

template <typename T>
std::span<T> values_of(py::array& array) {
  return {static_cast<T*>(array.mutable_data()), static_cast<std::size_t>(array.size())};
}

// A new one-dimensional array.
template <typename Range>
py::array copy_array(const Range& values) {
  return py::array_t<typename Range::value_type>(std::ssize(values), values.data());
}

// A new int32 array with a row for each coordinate or chip.
template <std::size_t kWidth>
py::array copy_rows(const std::vector<std::array<std::int32_t, kWidth>>& rows) {
  return {py::dtype::of<std::int32_t>(), {rows.size(), kWidth}, rows.data()};
}

// A read-only int32 view of memory that `owner` keeps alive.
py::array frozen_view(const void* data, std::vector<py::ssize_t> dims, py::handle owner);

}  // namespace meshwright::inline v1::python
