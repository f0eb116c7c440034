// What every binding file needs: errors, the package's Python side, and guarded native classes.
#pragma once

#include <optional>
#include <string>

#include "base/message.hpp"
#include "meshwright/error.hpp"
#include "support/internals.hpp"

namespace meshwright::inline v1::python {

using detail::concat;
using detail::fail;
using detail::refuse;
using namespace py::literals;

// Learns the package's name, which differs in a vendored copy, and installs the error translator.
void register_errors(py::module_& module);
// In a catch block, sets the Python error that stands for the exception.
void raise_current_exception();

// What the function of this name in _hooks.py returns. That file is our only way to the package's
// Python side.
py::object hook(const char* name);

// "WHAT must be WANTED, not TYPE"
[[noreturn]] void fail_type(std::string_view what, std::string_view wanted, py::handle given);

// Takes ownership of the result of a Python C API call, throwing if the call failed.
template <typename T = py::object>
T own(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<T>(result);
}

// Lets other threads run during long work. Short work keeps the GIL, because winning it back from
// a busy thread takes milliseconds. Convert the arguments first, and hold references to them.
class ReleaseGilIf {
 public:
  explicit ReleaseGilIf(bool is_long) {
    if (is_long) released_.emplace();
  }

 private:
  std::optional<py::gil_scoped_release> released_;
};

// Holds off the cycle collector while many small containers are made, for speed alone. No Python
// code may run meanwhile, so that no other thread sees the pause. From Python 3.12 the collector
// runs only between bytecodes, so there this does nothing.
class PauseCollector {
 public:
  PauseCollector() : was_enabled_(PY_VERSION_HEX < 0x030C0000 && PyGC_Disable() != 0) {}
  ~PauseCollector() {
    if (was_enabled_) PyGC_Enable();
  }
  PauseCollector(const PauseCollector&) = delete;
  PauseCollector& operator=(const PauseCollector&) = delete;

 private:
  bool was_enabled_;
};

// The number of values from which a batch call counts as long.
inline constexpr std::size_t kLongBatch = std::size_t{1} << 20;

template <typename T>
inline PyTypeObject* bound_type = nullptr;

[[noreturn]] void fail_unwrap(PyTypeObject* wanted, py::handle given);

template <typename T>
bool is_a(py::handle object) {
  return Py_IS_TYPE(object.ptr(), bound_type<T>);
}

// The C++ object inside a Python one. pybind11's own conversion is slower, hands out uninitialised
// memory for an object made by a bare __new__, and accepts objects from another copy of us.
template <typename T>
T& unwrap(py::handle object) {
  void* const held = is_a<T>(object) ? held_object(object) : nullptr;
  if (held == nullptr) [[unlikely]]
    fail_unwrap(bound_type<T>, object);
  return *static_cast<T*>(held);
}

// Gives a class the name that users import it by, and marks it to be frozen by seal_classes().
void publish_class(py::handle type, const char* submodule);
// Stops assignment to __class__, which would pass one native object off as another. A class with
// no __reduce__ gets one that refuses.
void seal_classes();
// Gives every function and class of the module a signature that help() can show.
void add_signatures(py::module_& module);

// Classes are final, which fixes the instance layout that unwrap() reads.
template <typename T>
py::class_<T> bind_class(py::module_& module, const char* name, const char* doc,
                         const char* submodule = "") {
  static_assert(kIsBound<T>);
  py::class_<T> type(module, name, py::module_local(), py::is_final(), doc);
  bound_type<T> = reinterpret_cast<PyTypeObject*>(type.ptr());
  publish_class(type, submodule);
  return type;
}

inline py::object not_implemented() {
  return py::reinterpret_borrow<py::object>(Py_NotImplemented);
}

// Equality from operator==, and a hash to match.
template <typename T, typename Hash>
void bind_value_semantics(py::class_<T>& type, Hash hash) {
  type.def(
      "__eq__",
      [](const T& self, py::handle other) -> py::object {
        return is_a<T>(other) ? py::bool_(self == unwrap<T>(other)) : not_implemented();
      },
      "other"_a);
  type.def("__hash__", hash);
}

}  // namespace meshwright::inline v1::python
