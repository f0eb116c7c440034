// The load of an all-to-all, mostly without routing every pair.
#pragma once

#include "traversal/flows.hpp"

namespace meshwright::inline v1::detail {

struct Spread {
  double peak = 0;  // The busiest link's messages.
  std::int32_t hops = 0;
};

// Each member sends a message to every other of its group, which is `size` consecutive members.
// The flows must be empty, and are left so.
Spread all_to_all(Flows& flows, std::span<const Coord> members, std::size_t size);

}  // namespace meshwright::inline v1::detail
