// The changes that an allocator's state can undergo. Deciding makes one and writes nothing;
// Pool::apply() is the only way to carry it out.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <variant>

#include "allocation/space.hpp"

namespace meshwright::inline v1::detail {

struct GrantRecord {
  std::shared_ptr<const Pod> pod;
  std::int64_t id;
  Extent shape;
  Place place;
};

// The grant's id must be unused, and its hosts up and in no other grant.
struct Occupy {
  Grant grant;
  double end;
};

struct Release {
  Grant grant;
};

struct SetEnd {
  Grant grant;
  double end;
};

// The place's id must be unused.
struct Hold {
  Grant place;
  double start;
};

struct DropHold {
  Grant place;
};

struct Mark {
  std::span<const std::int64_t> hosts;
  bool down;
};

using Change = std::variant<Occupy, Release, SetEnd, Hold, DropHold, Mark>;

}  // namespace meshwright::inline v1::detail
