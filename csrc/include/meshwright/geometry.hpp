// The box that a slice's chips sit in, and how its faces are linked.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace meshwright::inline v1 {

using Chip = std::array<std::int32_t, 3>;    // A chip's (x, y, z).
using Extent = std::array<std::int32_t, 3>;  // Chips along x, y and z.
using Coord = std::array<std::int32_t, 4>;   // A device's (x, y, z, core).
using Wrap = std::array<bool, 3>;            // Whether x, y and z have wraparound links.

// A coordinate as a caller gave it, before any range check.
using WideCoord = std::array<std::int64_t, 4>;

// The most devices in one topology.
inline constexpr std::int64_t kMaxDevices = std::int64_t{1} << 22;

// The number of chips in a box. The box must have passed a size check.
constexpr std::int64_t volume(const Extent& extent) {
  return std::int64_t{extent[0]} * extent[1] * extent[2];
}

constexpr Chip chip_of(const Coord& coord) { return {coord[0], coord[1], coord[2]}; }

// Each position of the box is a *cell*, numbered core fastest, then x, y and z, from the origin.
// In a slice that libtpu or TensorFlow describes, a device's id is its cell.
struct Geometry {
  Chip origin{0, 0, 0};
  Extent bounds{1, 1, 1};
  std::int32_t devices_per_chip = 1;
  Wrap wrap{false, false, false};
  // On a twisted k x k x 2k or k x 2k x 2k slice, the wraparound link of a short axis also moves
  // k chips along every long axis.
  bool twisted = false;

  // Throws unless the sizes are positive, the cells can be numbered in an int32 and the twist is
  // possible.
  void check() const;

  std::int64_t num_cells() const { return volume(bounds) * devices_per_chip; }

  // Returns -1 outside the box.
  std::int32_t cell(const WideCoord& at) const noexcept {
    const auto offset = [&](int axis) {
      return static_cast<std::uint64_t>(at[axis]) - static_cast<std::uint64_t>(origin[axis]);
    };
    const auto size = [](std::int32_t value) { return static_cast<std::uint64_t>(value); };
    const std::uint64_t x = offset(0), y = offset(1), z = offset(2);
    const auto core = static_cast<std::uint64_t>(at[3]);
    if (x >= size(bounds[0]) || y >= size(bounds[1]) || z >= size(bounds[2]) ||
        core >= size(devices_per_chip)) {
      return -1;
    }
    return static_cast<std::int32_t>(core + size(devices_per_chip) *
                                                (x + size(bounds[0]) * (y + size(bounds[1]) * z)));
  }

  // The inverse of cell(), for 0 <= cell < num_cells().
  Coord coord(std::int32_t cell) const noexcept {
    const std::int32_t chip = cell / devices_per_chip, row = chip / bounds[0];
    return {origin[0] + chip % bounds[0], origin[1] + row % bounds[1], origin[2] + row / bounds[1],
            cell % devices_per_chip};
  }

  friend bool operator==(const Geometry&, const Geometry&) = default;
};

// What a generation of hardware does with the slices cut from it.
struct Fabric {
  std::string generation;  // Empty when unknown.
  // The side of the cubes that optical switches join, or 0. Every axis of a slice of whole cubes
  // wraps, and no axis of any other slice does.
  std::int32_t cube_size = 0;
  // Without cubes, an axis wraps when it is exactly this long. 0 means never.
  std::int32_t wrap_extent = 0;

  Wrap wrap_for(const Extent& bounds) const;

  friend bool operator==(const Fabric&, const Fabric&) = default;
};

// What a caller says about a slice's links. Whatever is absent is left to the rule.
struct LinkOverrides {
  std::optional<Wrap> wrap;
  std::optional<bool> twisted;
};

// The one rule for a slice's links, whoever describes it. The fabric decides which axes wrap if the
// box starts at the origin; any other box is a part of something, and none does. Then the overrides
// apply.
Geometry link_slice(Geometry box, const Fabric& fabric, const LinkOverrides& overrides = {});

// Changes the links that are given. Unless `wrap` is, a twisted slice then wraps on every axis.
// With nothing given, the box is returned as it is.
Geometry override_links(Geometry box, const LinkOverrides& overrides);

// Whether a whole slice of these bounds can be twisted: k x k x 2k or k x 2k x 2k, for k above 1.
bool can_twist(const Extent& bounds);

}  // namespace meshwright::inline v1
