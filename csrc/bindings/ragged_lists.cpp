// Reads lists of Python numbers into one buffer, with no array for each.
//
// No Python code runs from the first look at a list to the last. Anything unusual, a value that
// does not fit included, is left to the general path, which has the words for it.
#include <cmath>
#include <limits>
#include <numeric>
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
  rule.fit(entries);
  const std::size_t bytes = sizeof(T) * std::reduce(entries.sizes.begin(), entries.sizes.end());
  auto buffer = std::make_unique_for_overwrite<std::byte[]>(bytes);
  entries.memory = {buffer.get(), bytes};
  T* next = reinterpret_cast<T*>(buffer.get());
  for (std::size_t i = 0; i < entries.data.size(); ++i) {
    if (!read_row(PyTuple_GET_ITEM(rows.ptr(), i), entries.sizes[i], next)) return py::none();
    entries.data[i] = reinterpret_cast<const std::byte*>(next);
    next += entries.sizes[i];
  }
  return py::cast(RaggedObject{
      .entries = std::move(entries), .dtype = py::dtype::of<T>(), .buffer = std::move(buffer)});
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
