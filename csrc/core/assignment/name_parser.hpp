// The device-name parser, in a form that allocates nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "meshwright/device_name.hpp"

namespace meshwright::inline v1::detail {

// Views into the parsed text. An unset word is empty and an unset number is -1.
struct NameView {
  std::string_view job;
  std::string_view type;
  std::int32_t replica = -1;
  std::int32_t task = -1;
  std::int32_t id = -1;
  bool is_canonical = false;  // The name is full, and printing it gives back the text.

  bool is_full() const { return !job.empty() && !type.empty() && (replica | task | id) >= 0; }
  DeviceName to_name() const;
};

std::optional<NameView> try_parse_name(std::string_view text) noexcept;
// Throws Error("bad_device_name").
NameView parse_name(std::string_view text);

}  // namespace meshwright::inline v1::detail
