// Reads lists of Python numbers straight into an array of the padded shape, or end to end.
//
// No Python code runs while a list is read, so it cannot change meanwhile. Anything unusual, a
// value that does not fit included, is left to the general path, which has the words for it.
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
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) >= 4) {
    // The everyday case needs no range check.
    if (PyLong_CheckExact(item) && read_small_int(item, integer)) [[likely]] {
      result = static_cast<T>(integer);
      return true;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (PyFloat_CheckExact(item)) [[likely]] {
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

// Room for the numbers: the padded array itself, or else no more than they fill.
RaggedObject make_room(Ragged entries, const py::dtype& dtype, const PadRule& rule, bool in_place) {
  entries.item_bytes = dtype.itemsize();
  const PaddedLayout layout = rule.fit(entries);
  RaggedObject batch{.dtype = dtype};
  if (in_place) {
    const PadOutput output = pad_output(layout, dtype, py::none(), true);
    batch.owner = output.array;
    batch.in_place = output.destination;
  } else {
    const py::ssize_t total = std::reduce(entries.sizes.begin(), entries.sizes.end());
    batch.owner = new_array(dtype, std::array{total});
  }
  entries.memory = bytes_of(batch.owner);
  const std::byte* row = entries.memory.data();
  for (std::size_t i = 0; i < entries.data.size(); ++i) {
    const std::int64_t size = entries.sizes[i], width = in_place ? layout.bounds[0] : size;
    entries.data[i] = row + (layout.pad_left ? width - size : 0) * entries.item_bytes;
    row += width * entries.item_bytes;
  }
  batch.entries = std::move(entries);
  return batch;
}

template <typename T>
bool read_rows(const py::tuple& rows, const Ragged& entries) {
  for (std::size_t i = 0; i < entries.data.size(); ++i) {
    T* const start = reinterpret_cast<T*>(const_cast<std::byte*>(entries.data[i]));
    if (!read_row(PyTuple_GET_ITEM(rows.ptr(), i), entries.sizes[i], start)) return false;
  }
  return true;
}

using RowReader = bool (*)(const py::tuple&, const Ragged&);

template <typename T, typename... Others>
RowReader reader_among(py::handle dtype) {
  if (dtype.equal(py::dtype::of<T>())) return &read_rows<T>;
  if constexpr (sizeof...(Others) > 0) return reader_among<Others...>(dtype);
  return nullptr;
}

}  // namespace

py::object read_lists(py::handle lists, py::handle dtype, py::handle may_guess_integers,
                      const PadRule& rule, py::handle in_place) {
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
  auto wanted = py::reinterpret_borrow<py::object>(dtype);
  if (wanted.is_none()) {
    const bool is_float = first_type == &PyFloat_Type;
    if (!is_float && !to_bool(may_guess_integers, "may_guess_integers")) return py::none();
    wanted = is_float ? py::dtype::of<double>() : py::dtype::of<std::int64_t>();
  }
  const RowReader read = reader_among<std::int32_t, std::int64_t, float, double, std::uint32_t,
                                      std::uint16_t, std::int16_t, std::uint8_t>(wanted);
  if (read == nullptr) return py::none();
  // The rule sees the sizes first, so that nothing is read which it would cut or refuse.
  RaggedObject batch = make_room(std::move(entries), wanted, rule, to_bool(in_place, "in_place"));
  if (!read(rows, batch.entries)) return py::none();
  return py::cast(std::move(batch));
}

}  // namespace meshwright::inline v1::python
