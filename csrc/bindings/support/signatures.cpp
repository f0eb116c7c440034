// Gives help() and `inspect` the signature of each function, from the names in its def().
//
// CPython reads one from a docstring that opens with "name(a, b=1)\n--\n\n".
#include "support/convert.hpp"

namespace meshwright::inline v1::python {
namespace {

// Every parameter but self must have been named.
std::string signature_text(std::string_view name, const Declaration& declared) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < declared.parameters.size(); ++i) {
    const auto [given_name, default_value] = declared.parameters[i];
    if (i == declared.num_positional) parts.emplace_back("*");
    parts.emplace_back(given_name != nullptr ? given_name : "self");
    if (default_value != nullptr) parts.back() += concat('=', default_value);
  }
  return concat(name, detail::tuple_text(parts), "\n--\n\n");
}

void sign(py::handle member) {
  const py::handle function =
      PyInstanceMethod_Check(member.ptr()) ? PyInstanceMethod_Function(member.ptr()) : member.ptr();
  if (const auto declared = declaration_of(function)) {
    const std::string name = py::str(function.attr("__name__"));
    prepend_to_doc(function, signature_text(name, *declared));
  }
}

}  // namespace

void add_signatures(py::module_& module) {
  for (const auto [name, value] : py::dict(module.attr("__dict__"))) {
    sign(value);
    if (!PyType_Check(value.ptr())) continue;
    for (const py::handle member : value.attr("__dict__")) {
      // pybind11's own method has unnamed parameters.
      if (!to_text(member, "a name").starts_with("_pybind11")) sign(py::getattr(value, member));
    }
  }
}

}  // namespace meshwright::inline v1::python
