#include "support/common.hpp"

#include <vector>

namespace meshwright::inline v1::python {
namespace {

std::string package_name;
std::vector<PyTypeObject*> classes;
py::handle hooks;  // A dict by name, which only grows and is never freed.

void set_python_error(const Error& error) {
  try {
    const std::string_view text = error.what();
    const auto message =
        own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
    const py::object made =
        hook("make_error")(static_cast<int>(error.fault()), message, error.kind());
    PyErr_SetObject(py::type::handle_of(made).ptr(), made.ptr());
  } catch (py::error_already_set& failure) {
    failure.restore();
  }
}

void refuse_to_pickle(py::handle self) {
  fail(Fault::kType, "bad_type", "a ", Py_TYPE(self.ptr())->tp_name, " cannot be pickled");
}

}  // namespace

py::object hook(const char* name) {
  const py::str key(name);
  if (PyObject* const known = PyDict_GetItemWithError(hooks.ptr(), key.ptr()))
    return py::reinterpret_borrow<py::object>(known);
  const py::object made = py::module_::import(concat(package_name, "._hooks").c_str()).attr(key)();
  return hooks.attr("setdefault")(key, made);
}

void raise_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    set_python_error(error);
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void register_errors(py::module_& module) {
  const auto name = module.attr("__name__").cast<std::string>();
  package_name = name.substr(0, name.rfind('.'));
  hooks = py::dict().release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_python_error(error);
    }
  });
}

void fail_type(std::string_view what, std::string_view wanted, py::handle given) {
  fail(Fault::kType, "bad_type", what, " must be ", wanted, ", not ",
       Py_TYPE(given.ptr())->tp_name);
}

void fail_unwrap(PyTypeObject* wanted, py::handle given) {
  const auto name =
      py::handle(reinterpret_cast<PyObject*>(wanted)).attr("__name__").cast<std::string>();
  if (!Py_IS_TYPE(given.ptr(), wanted)) {
    fail_type("the argument", concat("a ", package_name, ' ', name), given);
  }
  fail(Fault::kType, "uninitialized", "this ", name, " was made by __new__ and never initialised");
}

void publish_class(py::handle type, const char* submodule) {
  type.attr("__module__") =
      *submodule == '\0' ? package_name : concat(package_name, '.', submodule);
  classes.push_back(reinterpret_cast<PyTypeObject*>(type.ptr()));
}

void seal_classes() {
  for (PyTypeObject* type : classes) {
    const py::handle object(reinterpret_cast<PyObject*>(type));
    // Python's own __reduce__ would make an instance of pybind11's base class, which aborts.
    if (!object.attr("__dict__").contains("__reduce__")) {
      object.attr("__reduce__") =
          py::cpp_function(refuse_to_pickle, py::name("__reduce__"), py::is_method(object));
    }
    make_immutable(type);
  }
}

}  // namespace meshwright::inline v1::python
