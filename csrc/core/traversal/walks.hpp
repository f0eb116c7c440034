// Ways to walk a block of chips.
#pragma once

#include <vector>

#include "meshwright/geometry.hpp"

namespace meshwright::inline v1::detail {

using Walk = std::vector<Chip>;

Walk raster_walk(const Extent& size);
// Every step is to an adjacent chip.
Walk snake_walk(const Extent& size);
// Every other entry on the way out, and the rest on the way back.
Walk fold(const Walk& walk);

// Whether a closed walk of single steps visits each chip once. One chip or two count as a ring.
bool has_cycle(const Extent& size, const Wrap& wrap);
// Such a walk, which must exist.
Walk cycle_walk(const Extent& size, const Wrap& wrap);

}  // namespace meshwright::inline v1::detail
