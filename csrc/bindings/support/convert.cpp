#include "support/convert.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/ascii.hpp"

namespace meshwright::inline v1::python {
namespace {

bool is_bool(py::handle value) {
  const std::string_view type = Py_TYPE(value.ptr())->tp_name;
  return PyBool_Check(value.ptr()) || type == "numpy.bool" || type == "numpy.bool_";
}

// Replaces a pending TypeError with ours, and passes on anything else.
[[noreturn]] void fail_conversion(std::string_view what, std::string_view wanted,
                                  py::handle given) {
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw py::error_already_set();
  PyErr_Clear();
  fail_type(what, wanted, given);
}

Wrap to_wrap(py::handle value) {
  if (is_bool(value)) {
    const bool all = to_bool(value, "wrap");
    return {all, all, all};
  }
  const py::tuple items = to_items(value, "wrap");
  if (items.size() != 2 && items.size() != 3) {
    refuse("bad_rank", "wrap has ", items.size(),
           " entries; it needs a flag for each of x, y and z");
  }
  Wrap wrap{};
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    wrap[axis] = to_bool(items[axis], "each entry of wrap");
  }
  return wrap;
}

}  // namespace

bool is_integer(py::handle value) {
  return PyIndex_Check(value.ptr()) != 0 && PySequence_Check(value.ptr()) == 0 && !is_bool(value);
}

std::int64_t to_int64_slow(py::handle value, std::string_view what) {
  if (is_bool(value)) fail_type(what, "an integer", value);
  const auto index = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()));
  if (!index) fail_conversion(what, "an integer", value);
  int overflow = 0;
  const std::int64_t result = PyLong_AsLongLongAndOverflow(index.ptr(), &overflow);
  using Limits = std::numeric_limits<std::int64_t>;
  return overflow == 0 ? result : overflow > 0 ? Limits::max() : Limits::min();
}

std::int32_t narrow_to_int32(std::int64_t value, std::string_view what) {
  if (!std::in_range<std::int32_t>(value)) {
    fail(Fault::kLimit, "number_too_large", what, " holds ", value,
         ", which does not fit in 32 bits");
  }
  return static_cast<std::int32_t>(value);
}

std::int32_t to_int32(py::handle value, std::string_view what) {
  return narrow_to_int32(to_int64(value, what), what);
}

double to_double(py::handle value, std::string_view what) {
  const double result = PyFloat_AsDouble(value.ptr());
  if (result == -1.0 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) fail_conversion(what, "a number", value);
    PyErr_Clear();
    fail(Fault::kLimit, "number_too_large", what, " is too large for a float");
  }
  return result;
}

bool to_bool(py::handle value, std::string_view what) {
  if (is_bool(value)) return PyObject_IsTrue(value.ptr()) == 1;
  const std::int64_t number = is_integer(value) ? to_int64(value, what) : -1;
  if (number != 0 && number != 1) fail_type(what, "True or False", value);
  return number == 1;
}

std::string_view to_text(py::handle value, std::string_view what) {
  if (!PyUnicode_Check(value.ptr())) fail_type(what, "a str", value);
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) {
    PyErr_Clear();
    refuse("bad_text", what, " holds a lone surrogate, which is not text");
  }
  return {text, static_cast<std::size_t>(size)};
}

py::bytes to_bytes(py::handle value, std::string_view what) {
  if (PyObject_CheckBuffer(value.ptr()) == 0) fail_type(what, "bytes", value);
  return own<py::bytes>(PyBytes_FromObject(value.ptr()));
}

std::size_t to_choice(py::handle value, std::string_view what,
                      std::initializer_list<std::string_view> choices) {
  const std::string_view text = to_text(value, what);
  const auto found = std::ranges::find_if(
      choices, [&](std::string_view choice) { return detail::same_letters(text, choice); });
  if (found == choices.end()) {
    refuse("bad_choice", what, " is ", detail::quote(text), "; choose from ",
           detail::join(choices, ", "));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

py::tuple to_items(py::handle value, std::string_view what) {
  PyObject* const object = value.ptr();
  if (PyUnicode_Check(object) || PyBytes_Check(object)) fail_type(what, "a sequence", value);
  if (PyTuple_Check(object) || PyList_Check(object))
    return own<py::tuple>(PySequence_Tuple(object));
  const auto iterator = py::reinterpret_steal<py::object>(PyObject_GetIter(object));
  if (!iterator) fail_conversion(what, "a sequence", value);
  return own<py::tuple>(PySequence_Tuple(iterator.ptr()));
}

py::tuple to_ordered_items(py::handle value, std::string_view what) {
  if (!PyTuple_Check(value.ptr()) && (PyAnySet_Check(value.ptr()) || PyDict_Check(value.ptr())))
    fail_type(what, "a sequence", value);
  return to_items(value, what);
}

std::vector<std::int64_t> to_int64s(py::handle value, std::string_view what) {
  const py::tuple items = to_ordered_items(value, what);
  const std::string entry = concat("each entry of ", what);
  std::vector<std::int64_t> values;
  values.reserve(items.size());
  for (const py::handle item : items) values.push_back(to_int64(item, entry));
  return values;
}

Extent to_triple(py::handle value, std::string_view what, std::int32_t implied) {
  const py::tuple items = to_ordered_items(value, what);
  if (items.size() != 2 && items.size() != 3) {
    refuse("bad_rank", what, " has ", items.size(), " entries; it needs (x, y, z) or (x, y)");
  }
  Extent triple{0, 0, implied};
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    triple[axis] = to_int32(PyTuple_GET_ITEM(items.ptr(), axis), what);
  }
  return triple;
}

LinkOverrides to_links(py::handle wrap, py::handle twisted) {
  LinkOverrides links;
  if (!is_absent(twisted)) links.twisted = to_bool(twisted, "twisted");
  if (!is_absent(wrap)) links.wrap = to_wrap(wrap);
  return links;
}

std::vector<std::string> to_texts(py::handle value, std::string_view what) {
  std::vector<std::string> texts;
  const std::string entry = concat("each entry of ", what);
  for (const py::handle item : to_ordered_items(value, what))
    texts.emplace_back(to_text(item, entry));
  return texts;
}

py::dict make_record(std::initializer_list<std::pair<py::handle, py::handle>> entries) {
  py::dict record;
  for (const auto& [name, value] : entries) record[name] = value;
  return record;
}

}  // namespace meshwright::inline v1::python
