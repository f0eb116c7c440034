#include "allocation/box_score.hpp"

#include <algorithm>

namespace meshwright::inline v1::detail {

std::int64_t box_penalty(const BoxWeights& weights, const Extent& grid, const Extent& block,
                         const Chip& corner, std::int64_t exposed) {
  // Penalties are integers, in sixteenths, so that dividing the drift by a side loses little.
  constexpr std::int64_t kSixteenths = 16;
  const bool is_large = weights.large_share * volume(block) >= volume(grid);
  std::int64_t total = kSixteenths * weights.exposed * exposed;
  for (int d = 0; d < 3; ++d) {
    const std::int64_t face = kSixteenths * block[(d + 1) % 3] * block[(d + 2) % 3];
    const std::int32_t alignment = block[d] & -block[d];  // The largest power of two in the side.
    if ((corner[d] & (alignment - 1)) != 0) total += weights.misaligned * face;
    const std::int32_t from_end =
        is_large ? corner[d] : std::max(0, grid[d] - block[d] - corner[d]);
    total += weights.drift * face * from_end / grid[d];
  }
  return total;
}

}  // namespace meshwright::inline v1::detail
