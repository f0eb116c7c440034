// An allocator's state: free to read, and written only through apply(). Nothing here locks, and
// readers need the lock too, since owners() and grants_on() bring a table up to date.
#pragma once

#include <map>

#include "allocation/change.hpp"

namespace meshwright::inline v1::detail {

class Pool {
 public:
  // A grant with its expected end, or a held place with its start.
  struct Entry {
    Grant grant;
    double time;
  };
  using Entries = std::map<std::int64_t, Entry>;

  // Ids below `next_id` have been used.
  explicit Pool(std::shared_ptr<const Pod> pod, std::int64_t next_id = 1);
  Pool(const Pool& other);

  // Throws, having written nothing, for a stale grant, an unknown host or a time that is NaN.
  void apply(Change change);

  const Pod& pod() const { return *pod_; }
  const Space& space() const { return *space_; }
  const Entries& grants() const { return grants_; }
  const Entries& holds() const { return holds_; }
  bool is_down(std::int32_t slot) const { return is_down_[slot]; }
  // For each slot, the id of the grant on it, or 0. Valid until the next change.
  std::span<const std::int64_t> owners() const;
  std::int32_t num_down() const { return num_down_; }
  std::int32_t num_free() const { return num_free_; }
  std::int64_t next_id() const { return next_id_; }

  // A handle on a place, which means nothing until it is applied. It has next_id() by default.
  Grant draft(const Extent& shape, Place place, std::optional<std::int64_t> id = {}) const;
  // Throws unless `entries` has this very grant.
  static Entries::const_iterator locate(const Entries& entries, const Grant& grant);
  // The grants on these hosts, by id. Throws if the pod lacks one of them.
  std::vector<Grant> grants_on(std::span<const std::int64_t> hosts) const;

  // What a job that ends at `end` may use: a copy of the space without the places held from an
  // earlier time, other than `own`. Null if that is the space itself.
  std::unique_ptr<Space> space_for(double end, std::int64_t own = 0) const;
  void block_held(Space& target, double end, std::int64_t own = 0) const;
  std::optional<Place> find(const Request& request, double end, std::int64_t own = 0) const;
  bool is_free(const Place& place, double end, std::int64_t own = 0) const;
  // Frees a place's hosts in `target`, apart from those that are down, and returns how many.
  std::int32_t vacate(Space& target, const Place& place) const;

 private:
  void write(Occupy& change);
  void write(const Release& change);
  void write(const SetEnd& change);
  void write(Hold& change);
  void write(const DropHold& change);
  void write(const Mark& change);
  void set_owner(const Place& place, std::int64_t id) const;
  void check_hosts(std::span<const std::int64_t> hosts) const;

  std::shared_ptr<const Pod> pod_;
  std::unique_ptr<Space> space_;
  Entries grants_, holds_;
  std::vector<bool> is_down_;  // By slot.
  std::int32_t num_down_ = 0;
  std::int32_t num_free_;
  std::int64_t next_id_;
  // The owners, as far as the grants with ids up to `owners_through_` go. Later grants are entered
  // when somebody asks: entering each at once made allocating and releasing a sixth slower.
  mutable std::vector<std::int64_t> owners_;
  mutable std::int64_t owners_through_ = 0;
};

// Throws if the time is NaN.
double checked_time(double time);

}  // namespace meshwright::inline v1::detail
