// The one exception that the core throws for bad input.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

// The inline namespace changes with the layout of any public type, so that two versions of the
// library in one process never mistake each other's objects.
namespace meshwright::inline v1 {

// Groups of errors that a caller might handle differently. Each has a Python class.
enum class Fault : std::uint8_t {
  kArgument,    // A value that breaks a rule.
  kType,        // A value of the wrong type.
  kCoordinate,  // An id, coordinate or host that the topology does not have.
  kFormat,      // Damaged or unrecognised bytes or text.
  kLimit,       // Past one of the library's stated limits.
  kState,       // A call that the object's present state does not allow.
};

class Error : public std::runtime_error {
 public:
  // `kind` must be a string literal.
  Error(Fault fault, const char* kind, const std::string& message)
      : std::runtime_error(message), fault_(fault), kind_(kind) {}

  Fault fault() const noexcept { return fault_; }
  // A stable name for the rule that was broken, such as "assignment_duplicate". Messages may be
  // reworded between releases; kinds are not.
  const char* kind() const noexcept { return kind_; }

 private:
  Fault fault_;
  const char* kind_;
};

}  // namespace meshwright::inline v1
