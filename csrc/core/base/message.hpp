// Helpers for composing error messages.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "meshwright/error.hpp"

namespace meshwright::inline v1::detail {

// Inlined into hundreds of messages, these would add a tenth to the build.
[[gnu::noinline]] inline void append(std::string& out, std::string_view text) { out += text; }
[[gnu::noinline]] inline void append(std::string& out, char letter) { out += letter; }
[[gnu::noinline]] void append(std::string& out, std::integral auto number) {
  out += std::to_string(number);
}

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <typename Range>
std::string join(const Range& values, std::string_view separator) {
  std::string out;
  bool first = true;
  for (const auto& value : values) {
    if (!first) out += separator;
    first = false;
    append(out, value);
  }
  return out;
}

// "4x4x8"
std::string shape_text(const auto& sizes) { return join(sizes, "x"); }
// "(1, 0, 2)"
std::string tuple_text(const auto& values) { return concat('(', join(values, ", "), ')'); }

// A caller's text in quotes, cut short if it is long.
inline std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  std::string out = "'";
  for (const char letter : text.substr(0, kLongest)) {
    out += static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
  }
  return out + (text.size() > kLongest ? "...'" : "'");
}

inline constexpr std::array<std::string_view, 4> kAxisNames{"x", "y", "z", "core"};

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, const char* kind,
                                                 const Parts&... parts) {
  throw Error(fault, kind, concat(parts...));
}

// The same for the commonest fault.
template <typename... Parts>
[[noreturn]] void refuse(const char* kind, const Parts&... parts) {
  fail(Fault::kArgument, kind, parts...);
}

}  // namespace meshwright::inline v1::detail
