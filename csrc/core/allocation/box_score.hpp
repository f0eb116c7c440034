// Which of the places that fit the box model takes.
#pragma once

#include <cstdint>

#include "meshwright/geometry.hpp"

namespace meshwright::inline v1::detail {

// Three things keep large holes, and each has a weight. On six synthetic traces that they were not
// chosen on, these keep 81.9% of a v5p pod busy. Without `exposed` that is 80.0%, without
// `misaligned` 81.3% and without `drift` 81.1%; halving or doubling any moves it by under a point.
// tools/tune_box_weights.py measures this.
struct BoxWeights {
  // For each free host that touches the block.
  std::int64_t exposed = 10;
  // For each host of a face whose corner is not aligned to the block's size, as in a buddy
  // allocator.
  std::int64_t misaligned = 10;
  // For each host of a face that is a whole side away from its end of the pod. Large blocks drift
  // to the low end, and small ones to the high end.
  std::int64_t drift = 6;
  // A block is large if it has one in this many of the pod's hosts.
  std::int64_t large_share = 40;
};

// Lower is better. All is counted in hosts, of which `exposed` are free and touch the block at
// `corner`.
std::int64_t box_penalty(const BoxWeights& weights, const Extent& grid, const Extent& block,
                         const Chip& corner, std::int64_t exposed);

}  // namespace meshwright::inline v1::detail
