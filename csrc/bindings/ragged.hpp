// A ragged batch that has been read, as it waits in Python to be padded.
#pragma once

#include <optional>

#include "meshwright/ragged.hpp"
#include "support/arrays.hpp"

namespace meshwright::inline v1::python {

struct RaggedObject {
  Ragged entries;
  py::dtype dtype;
  py::object owner;  // Keeps the elements alive.
  // Set if the owner is a new array of the padded shape, with each entry in its place.
  std::optional<Destination> in_place;
};

template <>
inline constexpr bool kIsBound<RaggedObject> = true;
template <>
inline constexpr bool kIsBound<PadRule> = true;

struct PadOutput {
  py::array array;
  Destination destination;
};

// The array to pad into: `out` once it is checked, or else a new one, which is zeroed if it is very
// large and `zeros_help`.
PadOutput pad_output(const PaddedLayout& layout, const py::dtype& dtype, py::handle out,
                     bool zeros_help);

// Reads flat lists of plain numbers, or returns None if they are not that. Without a dtype, the
// first number's type decides. `in_place` puts each where it belongs in a new padded array.
py::object read_lists(py::handle lists, py::handle dtype, py::handle may_guess_integers,
                      const PadRule& rule, py::handle in_place);

}  // namespace meshwright::inline v1::python
