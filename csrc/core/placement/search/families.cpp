#include "placement/search/products.hpp"

namespace meshwright::inline v1::detail {

std::vector<Family> families(const Problem& problem, const Rules& rules) {
  // How many to keep where the estimates are only approximate, or the rules may turn some down.
  constexpr std::size_t kShortlist = 8, kShearShortlist = 2;
  const Geometry& box = problem.geometry;
  const bool is_sure = rules.host_block() && !rules.wants_blocks() && !box.twisted;
  std::vector<Family> found;
  found.reserve(4);
  found.push_back({.seen = problem, .rules = rules, .count = is_sure ? 1 : kShortlist});
  // The estimates treat twisted links as absent. Some plans for a plain torus use them well.
  if (box.twisted)
    found.push_back({.seen = problem.untwisted(), .rules = rules, .count = kShortlist});
  if (rules.wants_blocks() || problem.axes.size() < 2 || box.wrap == Wrap{}) return found;
  for (const Shear shear : {Shear::kLayers, Shear::kHelix}) {
    if (shear == Shear::kHelix || box.devices_per_chip == 2)
      found.push_back({.seen = problem, .rules = rules, .shear = shear, .count = kShearShortlist});
  }
  return found;
}

}  // namespace meshwright::inline v1::detail
