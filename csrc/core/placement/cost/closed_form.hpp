// The link-load model's cost of a lattice, worked out without routing a message.
#pragma once

#include "placement/search/guide.hpp"

namespace meshwright::inline v1::detail {

struct ClosedForm {
  Estimate cheapest;
  // True on untwisted slices, apart from folded tours of several axes and ties at odd strides.
  bool is_exact;
};

ClosedForm closed_form(const Problem& problem, const Axis& axis, const Lattice& lattice);

class LoadGuide final : public Guide {
 public:
  explicit LoadGuide(const Problem& problem) : problem_(problem) {}

  std::optional<Estimate> estimate(const Axis& axis, const Lattice& lattice,
                                   Role role) const override;
  double floor(const Axis& axis) const override;

 private:
  const Problem& problem_;
};

}  // namespace meshwright::inline v1::detail
