// Reads lists of Python numbers straight into an array of the padded shape.
//
// No Python code runs while a list is read, so it cannot change meanwhile. Anything unusual, a
// value that does not fit included, is left to the general path, which has the words for it.
#include <cmath>
#include <limits>
#include <utility>

#include "ragged.hpp"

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
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) >= 4) {
    // The everyday case needs no range check.
    if (PyLong_CheckExact(item) && read_small_int(item, integer)) [[likely]] {
      result = static_cast<T>(integer);
      return true;
    }
  }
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

template <typename T>
bool read_row(PyObject* row, std::int64_t size, T* out) {
  const py::scoped_critical_section locked(row);
  if (PySequence_Fast_GET_SIZE(row) < size) return false;
  PyObject* const* const items = PySequence_Fast_ITEMS(row);
  for (std::int64_t i = 0; i < size; ++i) {
    if (!read_number(items[i], out[i])) return false;
  }
  return true;
}

// The rule sees the sizes first, so that nothing is read which it would cut or refuse.
template <typename T>
py::object read_as(const py::tuple& rows, const PadRule& rule, Ragged& entries) {
  entries.item_bytes = sizeof(T);
  const PaddedLayout layout = rule.fit(entries);
  auto [array, destination] = pad_output(layout, py::dtype::of<T>(), py::none(), true);
  entries.memory = bytes_of(array);
  const std::int64_t width = layout.bounds[0];
  T* row = values_of<T>(array).data();
  for (std::size_t i = 0; i < entries.data.size(); ++i, row += width) {
    const std::int64_t size = entries.sizes[i];
    T* const start = layout.pad_left ? row + width - size : row;
    if (!read_row(PyTuple_GET_ITEM(rows.ptr(), i), size, start)) return py::none();
    entries.data[i] = reinterpret_cast<const std::byte*>(start);
  }
  return py::cast(RaggedObject{.entries = std::move(entries),
                               .dtype = array.dtype(),
                               .owner = array,
                               .in_place = destination});
}

template <typename T, typename... Others>
py::object read_as_one_of(py::handle dtype, const py::tuple& rows, const PadRule& rule,
                          Ragged& entries) {
  if (dtype.equal(py::dtype::of<T>())) return read_as<T>(rows, rule, entries);
  if constexpr (sizeof...(Others) > 0) return read_as_one_of<Others...>(dtype, rows, rule, entries);
  return py::none();
}

}  // namespace

py::object read_lists(py::handle lists, py::handle dtype, py::handle may_guess_integers,
                      const PadRule& rule) {
  const py::tuple rows = to_items(lists, "arrays");
  Ragged entries;
  entries.sizes.resize(rows.size());
  const PyTypeObject* first_type = nullptr;
  for (std::size_t i = 0; i < entries.sizes.size(); ++i) {
    PyObject* const row = PyTuple_GET_ITEM(rows.ptr(), i);
    if (!is_row(row)) return py::none();
    const py::scoped_critical_section locked(row);
    entries.sizes[i] = PySequence_Fast_GET_SIZE(row);
    if (first_type == nullptr && entries.sizes[i] > 0)
      first_type = Py_TYPE(PySequence_Fast_ITEMS(row)[0]);
  }
  entries.data.resize(rows.size());
  if (first_type != &PyLong_Type && first_type != &PyFloat_Type) return py::none();
  if (!dtype.is_none()) {
    return read_as_one_of<std::int32_t, std::int64_t, float, double, std::uint32_t, std::uint16_t,
                          std::int16_t, std::uint8_t>(dtype, rows, rule, entries);
  }
  if (first_type == &PyFloat_Type) return read_as<double>(rows, rule, entries);
  if (!to_bool(may_guess_integers, "may_guess_integers")) return py::none();
  return read_as<std::int64_t>(rows, rule, entries);
}

}  // namespace meshwright::inline v1::python
