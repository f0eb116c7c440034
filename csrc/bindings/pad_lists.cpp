// Pads lists of Python numbers straight into the output, with no array in between.
//
// The GIL is held and no Python code runs from the first look at an element to the last, so the
// lists cannot change. Anything unusual, a value that does not fit included, is left to the general
// path, which has the words for it.
#include <cmath>
#include <limits>
#include <utility>

#include "pad_target.hpp"
#include "shapes/writers.hpp"

namespace meshwright::inline v1::python {
namespace {

bool is_row(PyObject* value) { return PyList_CheckExact(value) || PyTuple_CheckExact(value); }

bool read_integer(PyObject* item, std::int64_t& value) {
  if (!PyLong_CheckExact(item)) return false;
  if (read_small_int(item, value)) [[likely]]
    return true;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(item, &overflow);
  return overflow == 0;
}

template <typename T>
bool read_number(PyObject* item, T& result) {
  std::int64_t integer = 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (PyFloat_CheckExact(item)) {
      const double value = PyFloat_AS_DOUBLE(item);
      result = static_cast<T>(value);
      return std::isinf(result) == std::isinf(value);
    }
    constexpr std::int64_t kExact = std::int64_t{1} << std::numeric_limits<T>::digits;
    if (!read_integer(item, integer) || integer > kExact || integer < -kExact) return false;
  } else if (!read_integer(item, integer) || !std::in_range<T>(integer)) {
    return false;
  }
  result = static_cast<T>(integer);
  return true;
}

template <typename T, bool kWrite>
bool convert_rows(const py::tuple& rows, const PadTarget& target) {
  const detail::FillPattern fill(target.fill_bytes());
  const std::int64_t width = target.layout.bounds[0];
  T* out = reinterpret_cast<T*>(target.bytes.data());
  for (std::size_t i = 0; i < target.sizes.size(); ++i, out += width) {
    PyObject* const row = PyTuple_GET_ITEM(rows.ptr(), i);
    const std::int64_t size = target.sizes[i], padding = width - size;
    if (PySequence_Fast_GET_SIZE(row) < size) return false;
    PyObject* const* const items = PySequence_Fast_ITEMS(row);
    T* const data = target.layout.pad_left ? out + padding : out;
    for (std::int64_t j = 0; j < size; ++j) {
      T value{};
      if (!read_number(items[j], value)) return false;
      if constexpr (kWrite) data[j] = value;
    }
    if (kWrite && padding > 0 && target.destination != Destination::kZeroed) {
      fill.write(reinterpret_cast<std::byte*>(target.layout.pad_left ? out : out + size),
                 padding * sizeof(T));
    }
  }
  return true;
}

template <typename T>
py::object pad_as(const py::tuple& rows, py::handle request, std::vector<std::int64_t>& sizes) {
  const std::int64_t count = std::ssize(sizes);
  const PadTarget target(request, py::dtype::of<T>(), count, 1, std::move(sizes));
  if (target.destination == Destination::kReused && !convert_rows<T, false>(rows, target))
    return py::none();
  if (!convert_rows<T, true>(rows, target)) return py::none();
  return target.result();
}

template <typename T, typename... Others>
py::object pad_as_one_of(const py::object& dtype, const py::tuple& rows, py::handle request,
                         std::vector<std::int64_t>& sizes) {
  if (dtype.equal(py::dtype::of<T>())) return pad_as<T>(rows, request, sizes);
  if constexpr (sizeof...(Others) > 0) return pad_as_one_of<Others...>(dtype, rows, request, sizes);
  return py::none();
}

}  // namespace

py::object pad_lists(const py::tuple& rows, py::handle request) {
  py::object dtype = request.attr("list_dtype");
  std::vector<std::int64_t> sizes;
  sizes.reserve(rows.size());
  PyTypeObject* first_type = nullptr;
  for (const py::handle row : rows) {
    if (!is_row(row.ptr())) return py::none();
    sizes.push_back(PySequence_Fast_GET_SIZE(row.ptr()));
    if (first_type == nullptr && sizes.back() > 0)
      first_type = Py_TYPE(PySequence_Fast_ITEMS(row.ptr())[0]);
  }
  if (first_type != &PyLong_Type && first_type != &PyFloat_Type) return py::none();
  if (dtype.is_none()) {
    // A guess at the dtype must not be what refuses a fill.
    if (first_type == &PyLong_Type && !PyLong_CheckExact(request.attr("fill").ptr()))
      return py::none();
    dtype = first_type == &PyLong_Type ? py::dtype::of<std::int64_t>() : py::dtype::of<double>();
  }
  return pad_as_one_of<std::int32_t, std::int64_t, float, double, std::uint32_t, std::uint16_t,
                       std::int16_t, std::uint8_t>(dtype, rows, request, sizes);
}

}  // namespace meshwright::inline v1::python
