// An allocator's state, and the steps that its methods are made of. Nothing here locks.
#pragma once

#include <map>

#include "allocation/space.hpp"

namespace meshwright::inline v1::detail {

struct GrantRecord {
  std::shared_ptr<const Pod> pod;
  std::int64_t id;
  Extent shape;
  Place place;
};

class Pool {
 public:
  // A grant with its expected end, or a held place with its start.
  struct Entry {
    Grant grant;
    double time;
  };
  using Entries = std::map<std::int64_t, Entry>;

  explicit Pool(std::shared_ptr<const Pod> given);
  Pool(const Pool& other);

  // Throws Error("illegal_shape") if the model has no such shape.
  Request request(const Extent& shape) const;
  // Throws unless the model allows the shape there.
  Place checked_place(const Request& request, const std::array<std::int32_t, 3>& axes,
                      std::vector<Chip> corners) const;

  // What a job that ends at `end` may use: a copy of the space without the places held from an
  // earlier time, other than `own`. Null if that is the space itself.
  std::unique_ptr<Space> space_for(double end, std::int64_t own = 0) const;
  void block_held(Space& target, double end, std::int64_t own = 0) const;
  std::optional<Place> find(const Request& request, double end, std::int64_t own = 0) const;
  bool is_free(const Place& place, double end, std::int64_t own = 0) const;
  // Frees a place's hosts in `target`, apart from those that are down, and returns how many.
  std::int32_t vacate(Space& target, const Place& place) const;

  Grant new_grant(const Extent& shape, Place place);
  Grant occupy(const Extent& shape, Place place, double end);
  // Throws unless `entries` has this very grant.
  static Entries::const_iterator locate(const Entries& entries, const Grant& grant);
  void release(const Grant& grant);
  std::vector<Grant> mark(std::span<const std::int64_t> hosts, bool down);
  // For each slot, the id of the grant on it, or 0.
  std::vector<std::int64_t> owners() const;

  std::shared_ptr<const Pod> pod;
  std::unique_ptr<Space> space;
  Entries grants, holds;
  std::vector<bool> is_down;  // By slot.
  std::int32_t num_down = 0;
  std::int32_t num_free;
  std::int64_t next_id = 1;
};

// Throws if the time is NaN.
double checked_time(double time);
std::string describe_illegal(const Pod& pod, const Extent& shape);

}  // namespace meshwright::inline v1::detail
