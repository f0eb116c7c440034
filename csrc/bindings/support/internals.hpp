// Every use of a private part of pybind11 or CPython. A new version of either can break only this
// file, and check_instance_layout() turns the quietest such break into an ImportError.
#pragma once

#include <pybind11/critical_section.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace py = pybind11;

namespace meshwright::inline v1::python {

// Specialised as true for each class that has a Python type.
template <typename T>
inline constexpr bool kIsBound = false;
template <typename T>
T& unwrap(py::handle object);

// NumPy's C API and structs, which pybind11 declares so that no NumPy header is needed.
using NumPy = py::detail::npy_api;

// An ndarray's own fields. Reading them directly is several times quicker than the buffer protocol.
inline auto& fields(py::handle array) { return *py::detail::array_proxy(array.ptr()); }
inline const auto& dtype_fields(py::handle array) {
  return *py::detail::array_descriptor_proxy(fields(array).descr);
}

// The C++ object inside an instance of a final class of ours, or null if it was never initialised.
inline void* held_object(py::handle object) {
  auto* const instance = reinterpret_cast<py::detail::instance*>(object.ptr());
  return instance->simple_holder_constructed ? instance->simple_value_holder[0] : nullptr;
}

// Throws unless held_object() agrees with pybind11 about this example and about a bare instance.
template <typename T>
void check_instance_layout(std::unique_ptr<T> example) {
  const void* const address = example.get();
  const py::object made = py::cast(std::move(example));
  const py::handle type = py::type::handle_of(made);
  if (held_object(made) != address || held_object(type.attr("__new__")(type)) != nullptr)
    throw py::import_error("this version of pybind11 lays out its objects in an unknown way");
}

// Stops assignment to a class's attributes, and to its instances' __class__.
inline void make_immutable(PyTypeObject* type) {
  type->tp_flags |= Py_TPFLAGS_IMMUTABLETYPE;
  PyType_Modified(type);
}

// Reads an exact int of one digit, which is any below 2^30, without a call.
inline bool read_small_int(PyObject* value, std::int64_t& result) {
  const auto* const number = reinterpret_cast<PyLongObject*>(value);
#if PY_VERSION_HEX >= 0x030C0000
  if (!PyUnstable_Long_IsCompact(number)) return false;
  result = PyUnstable_Long_CompactValue(number);
#else
  const Py_ssize_t sign = Py_SIZE(value);
  if (sign < -1 || sign > 1) return false;
  result = sign * static_cast<std::int64_t>(number->ob_digit[0]);
#endif
  return true;
}

// Null if the object has no such attribute, which costs no exception.
inline py::object optional_attribute(py::handle object, py::handle name) {
  PyObject* value = nullptr;
#if PY_VERSION_HEX >= 0x030D0000
  const int status = PyObject_GetOptionalAttr(object.ptr(), name.ptr(), &value);
#else
  const int status = _PyObject_LookupAttr(object.ptr(), name.ptr(), &value);
#endif
  if (status < 0) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(value);
}

// What was said in the def() of a function.
struct Declaration {
  struct Parameter {
    const char* name;           // Null if it was given none.
    const char* default_value;  // Its repr, or null.
  };

  std::vector<Parameter> parameters;  // Self included.
  std::size_t num_positional = 0;
};

// Nothing unless pybind11 made the function.
inline std::optional<Declaration> declaration_of(py::handle function) {
  PyObject* const self =
      PyCFunction_Check(function.ptr()) ? PyCFunction_GetSelf(function.ptr()) : nullptr;
  const auto* const record = self ? py::detail::function_record_ptr_from_PyObject(self) : nullptr;
  if (record == nullptr) return std::nullopt;
  Declaration found{.num_positional = record->nargs_pos};
  for (const auto& argument : record->args)
    found.parameters.push_back({argument.name, argument.descr});
  found.parameters.resize(record->nargs);
  return found;
}

// Puts text before the docstring of a function that pybind11 made, and will free it.
inline void prepend_to_doc(py::handle function, const std::string& text) {
  const char*& doc = reinterpret_cast<PyCFunctionObject*>(function.ptr())->m_ml->ml_doc;
  const char* const old = doc;
  doc = strdup((text + (old ? old : "")).c_str());
  std::free(const_cast<char*>(old));
}

}  // namespace meshwright::inline v1::python

// Arguments of our own classes go through unwrap().
template <typename T>
class pybind11::detail::type_caster<T, std::enable_if_t<meshwright::python::kIsBound<T>>>
    : public type_caster_base<T> {
 public:
  bool load(handle source, bool /*convert*/) {
    this->value = &meshwright::python::unwrap<T>(source);
    return true;
  }
};
