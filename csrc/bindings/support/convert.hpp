// Scalars, strings and short sequences, in both directions.
//
// Bindings take py::handle and convert here, so that a wrong type is one of our own errors and
// names the parameter (`what`).
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "meshwright/geometry.hpp"
#include "support/common.hpp"

namespace meshwright::inline v1::python {

// Whether an optional parameter was left out or given as None.
inline bool is_absent(py::handle value) { return !value || value.is_none(); }

// Whether `value` is an int or has __index__, and is no bool.
bool is_integer(py::handle value);
std::int64_t to_int64_slow(py::handle value, std::string_view what);

// An integer beyond int64 saturates, so the range check that follows refuses it.
inline std::int64_t to_int64(py::handle value, std::string_view what) {
  std::int64_t result = 0;
  if (PyLong_CheckExact(value.ptr()) && read_small_int(value.ptr(), result)) [[likely]]
    return result;
  return to_int64_slow(value, what);
}

inline std::optional<std::int64_t> to_optional_int64(py::handle value, std::string_view what) {
  return is_absent(value) ? std::nullopt : std::optional(to_int64(value, what));
}

std::int32_t to_int32(py::handle value, std::string_view what);
std::int32_t narrow_to_int32(std::int64_t value, std::string_view what);
double to_double(py::handle value, std::string_view what);
// True, False, 0 or 1. The text "false" is refused, not read as true.
bool to_bool(py::handle value, std::string_view what);
// The view lives as long as the str.
std::string_view to_text(py::handle value, std::string_view what);
// Any bytes-like object. Mutable ones are copied.
py::bytes to_bytes(py::handle value, std::string_view what);
// The position of a str among `choices`.
std::size_t to_choice(py::handle value, std::string_view what,
                      std::initializer_list<std::string_view> choices);

// A snapshot of any iterable but a str or bytes, which later changes to a list cannot reach.
py::tuple to_items(py::handle value, std::string_view what);
// The same, refusing sets and dicts too.
py::tuple to_ordered_items(py::handle value, std::string_view what);
std::vector<std::int64_t> to_int64s(py::handle value, std::string_view what);
std::vector<std::string> to_texts(py::handle value, std::string_view what);
// (x, y, z), or (x, y) with z = `implied`.
Extent to_triple(py::handle value, std::string_view what, std::int32_t implied);
// `wrap` is two or three flags, or one for all axes. Either may be None.
LinkOverrides to_links(py::handle wrap, py::handle twisted);

inline py::object to_python(bool value) { return py::bool_(value); }
inline py::object to_python(std::integral auto value) { return own(PyLong_FromLongLong(value)); }
inline py::object to_python(double value) { return py::float_(value); }
inline py::object to_python(std::string_view value) { return py::str(value); }

template <typename T, std::size_t kSize>
py::object to_python(const std::array<T, kSize>& values);

template <typename Range>
py::tuple make_tuple_of(const Range& values) {
  auto result = own<py::tuple>(PyTuple_New(std::ssize(values)));
  Py_ssize_t i = 0;
  for (const auto& value : values)
    PyTuple_SET_ITEM(result.ptr(), i++, to_python(value).release().ptr());
  return result;
}

template <typename T, std::size_t kSize>
py::object to_python(const std::array<T, kSize>& values) {
  return make_tuple_of(values);
}

template <typename T>
py::object to_python(const std::optional<T>& value) {
  return value ? to_python(*value) : py::none();
}

// A name as an interned str, made once and never freed. Making one for each use would cost more
// than reading the field that it names.
template <std::size_t kSize>
struct Literal {
  constexpr Literal(const char (&given)[kSize]) { std::copy_n(given, kSize, text); }
  char text[kSize]{};
};
template <Literal kName>
py::handle operator""_key() {
  static const py::handle name = own(PyUnicode_InternFromString(kName.text)).release();
  return name;
}

// A dict of named fields, for a result that Python makes into a value.
py::dict make_record(std::initializer_list<std::pair<py::handle, py::handle>> entries);

}  // namespace meshwright::inline v1::python
