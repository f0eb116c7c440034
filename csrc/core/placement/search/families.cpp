#include "placement/search/products.hpp"

namespace meshwright::inline v1::detail {

std::vector<Family> families(const Problem& problem, const std::optional<Extent>& host_block) {
  // How many to keep where the estimates are only approximate.
  constexpr std::size_t kShortlist = 8, kShearShortlist = 2;
  const Geometry& box = problem.geometry;
  std::vector<Family> found;
  found.reserve(4);
  found.push_back({.seen = problem,
                   .host_block = host_block,
                   .count = host_block || box.twisted ? kShortlist : 1});
  // The estimates treat twisted links as absent. Some plans for a plain torus use them well.
  if (box.twisted)
    found.push_back({.seen = problem.untwisted(), .host_block = host_block, .count = kShortlist});
  if (host_block || problem.axes.size() < 2 || box.wrap == Wrap{}) return found;
  if (box.devices_per_chip == 2)
    found.push_back({.seen = problem, .shear = Shear::kLayers, .count = kShearShortlist});
  found.push_back({.seen = problem, .shear = Shear::kHelix, .count = kShearShortlist});
  return found;
}

}  // namespace meshwright::inline v1::detail
