// Methods that CPython calls directly (METH_FASTCALL). pybind11's dispatch costs some 150 ns, which
// is several times the work of a lookup.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "support/common.hpp"

namespace meshwright::inline v1::python {

// A parameter that the caller left out is a null handle.
template <std::size_t kCount>
using Arguments = std::array<py::handle, kCount>;

// Matches positional and keyword arguments to `names`, or throws.
void match_arguments(const char* method, std::span<const char* const> names, std::size_t required,
                     std::span<PyObject* const> positional, PyObject* keywords,
                     py::handle* matched);

// `Method` has: Self, kName, kParameters, kRequired, kDoc, and a static call(self, arguments).
template <typename Method>
PyObject* fast_call(PyObject* self, PyObject* const* args, Py_ssize_t given, PyObject* keywords) {
  constexpr std::size_t kCount = Method::kParameters.size();
  const auto count = static_cast<std::size_t>(given);
  try {
    Arguments<kCount> arguments;
    if (keywords == nullptr && count >= Method::kRequired && count <= kCount) [[likely]] {
      for (std::size_t i = 0; i < kCount; ++i) arguments[i] = i < count ? args[i] : nullptr;
    } else {
      match_arguments(Method::kName, Method::kParameters, Method::kRequired, {args, count},
                      keywords, arguments.data());
    }
    return Method::call(unwrap<typename Method::Self>(self), arguments).release().ptr();
  } catch (...) {
    raise_current_exception();
  }
  return nullptr;
}

template <typename Method>
void add_fast_method() {
  // CPython tells the signature from the flags. The pointer passes through void (*)() for that.
  const auto untyped = reinterpret_cast<void (*)()>(fast_call<Method>);
  static PyMethodDef definition{Method::kName, reinterpret_cast<PyCFunction>(untyped),
                                METH_FASTCALL | METH_KEYWORDS, Method::kDoc};
  PyTypeObject* const type = bound_type<typename Method::Self>;
  py::setattr(reinterpret_cast<PyObject*>(type), Method::kName,
              own(PyDescr_NewMethod(type, &definition)));
}

}  // namespace meshwright::inline v1::python
