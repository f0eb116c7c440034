// The allocator's Python classes, which the fast calls share.
#pragma once

#include "meshwright/allocator.hpp"
#include "support/classes.hpp"
#include "support/convert.hpp"

namespace meshwright::inline v1::python {

// A grant, with the Python values that have been read from it.
struct GrantObject {
  Grant grant;
  py::object hosts, topology;

  friend bool operator==(const GrantObject& a, const GrantObject& b) { return a.grant == b.grant; }
};

template <>
inline constexpr bool kIsBound<Allocator> = true;
template <>
inline constexpr bool kIsBound<GrantObject> = true;
template <>
inline constexpr bool kIsBound<Reservation> = true;

inline py::object wrap(std::optional<Grant> grant) {
  return grant ? py::cast(GrantObject{*std::move(grant)}) : py::none();
}

inline double to_end(py::handle end) { return is_absent(end) ? kForever : to_double(end, "end"); }

}  // namespace meshwright::inline v1::python
