// A ragged batch that has been read, as it waits in Python to be padded.
#pragma once

#include <memory>

#include "meshwright/ragged.hpp"
#include "support/arrays.hpp"

namespace meshwright::inline v1::python {

struct RaggedObject {
  Ragged entries;
  py::dtype dtype;
  // One of these keeps the elements alive.
  py::object owner;
  std::unique_ptr<std::byte[]> buffer;
};

template <>
inline constexpr bool kIsBound<RaggedObject> = true;
template <>
inline constexpr bool kIsBound<PadRule> = true;

// Reads flat lists of plain numbers, or returns None if they are not that. Without a dtype, the
// first number's type decides.
py::object read_lists(py::handle lists, py::handle dtype, py::handle may_guess_integers,
                      const PadRule& rule);

}  // namespace meshwright::inline v1::python
