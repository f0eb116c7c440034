// What a search needs from a cost model, to know which candidates are worth building.
#pragma once

#include <optional>

#include "placement/search/lattice.hpp"

namespace meshwright::inline v1::detail {

// The part that an axis plays in a sheared product.
enum class Role : std::uint8_t {
  kPlain,
  kLayered,      // The heaviest axis, whose two rings on a chip are moved off each other's links.
  kJoinsLayers,  // Its groups hold both cores of a chip, which that shear pulls apart.
  kHelix,        // The heaviest axis, whose interleaved groups each change row on their own link.
  kInsideHelix,  // It is nested inside that axis, so the shear lengthens its steps.
};

struct Estimate {
  double cost;  // Before weighting.
  Tour tour;
};

// A guide judges one axis at a time, as if the others were not there. That only steers the search:
// the choice is made on each whole candidate's price, which may count how axes meet.
class Guide {
 public:
  virtual ~Guide() = default;

  // The best way to walk a lattice, or nothing if the role would gain nothing on it.
  virtual std::optional<Estimate> estimate(const Axis& axis, const Lattice& lattice,
                                           Role role) const = 0;
  // No estimate of this axis is lower.
  virtual double floor(const Axis& axis) const = 0;
};

}  // namespace meshwright::inline v1::detail
