#include "allocation/pool.hpp"

#include <algorithm>
#include <cmath>

#include "base/message.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1::detail {

double checked_time(double time) {
  if (std::isnan(time)) refuse("bad_number", "a time must not be NaN");
  return time;
}

Pool::Pool(std::shared_ptr<const Pod> pod, std::int64_t next_id)
    : pod_(std::move(pod)),
      space_(pod_->has_cubes() ? make_cube_space(*pod_) : make_box_space(*pod_)),
      is_down_(pod_->num_slots()),
      num_free_(pod_->num_slots()),
      next_id_(next_id) {}

Pool::Pool(const Pool& other)
    : pod_(other.pod_),
      space_(other.space_->clone()),
      grants_(other.grants_),
      holds_(other.holds_),
      is_down_(other.is_down_),
      num_down_(other.num_down_),
      num_free_(other.num_free_),
      next_id_(other.next_id_) {}

void Pool::apply(Change change) {
  std::visit([this](auto& one) { write(one); }, change);
}

void Pool::write(Occupy& change) {
  const GrantRecord& record = change.grant.record();
  const double end = checked_time(change.end);
  grants_.emplace_hint(grants_.end(), record.id, Entry{std::move(change.grant), end});
  next_id_ = std::max(next_id_, record.id + 1);
  space_->set(record.place, false);
  if (record.id <= owners_through_) set_owner(record.place, record.id);
  num_free_ -= record.place.num_hosts();
}

void Pool::write(const Release& change) {
  const auto entry = locate(grants_, change.grant);
  const Place& place = change.grant.record().place;
  num_free_ += vacate(*space_, place);
  if (entry->first <= owners_through_) set_owner(place, 0);
  grants_.erase(entry);
}

void Pool::write(const SetEnd& change) {
  const double end = checked_time(change.end);
  grants_.at(locate(grants_, change.grant)->first).time = end;
}

void Pool::write(Hold& change) {
  const std::int64_t id = change.place.id();
  const double start = checked_time(change.start);
  holds_.emplace(id, Entry{std::move(change.place), start});
  next_id_ = std::max(next_id_, id + 1);
}

void Pool::write(const DropHold& change) { holds_.erase(locate(holds_, change.place)); }

void Pool::write(const Mark& change) {
  check_hosts(change.hosts);
  const std::span<const std::int64_t> owner = owners();
  for (const std::int64_t host : change.hosts) {
    const std::int32_t slot = pod_->slot_by_host.find(host);
    if (is_down_[slot] == change.down) continue;
    is_down_[slot] = change.down;
    num_down_ += change.down ? 1 : -1;
    if (owner[slot] != 0) continue;
    space_->set(pod_->position(slot), {1, 1, 1}, !change.down);
    num_free_ += change.down ? -1 : 1;
  }
}

std::span<const std::int64_t> Pool::owners() const {
  owners_.resize(pod_->num_slots());
  for (auto entry = grants_.upper_bound(owners_through_); entry != grants_.end(); ++entry)
    set_owner(entry->second.grant.record().place, entry->first);
  owners_through_ = next_id_ - 1;
  return owners_;
}

void Pool::set_owner(const Place& place, std::int64_t id) const {
  place.for_each_slot(*pod_, [&](std::int32_t slot) { owners_[slot] = id; });
}

void Pool::check_hosts(std::span<const std::int64_t> hosts) const {
  for (const std::int64_t host : hosts)
    pod_->topology.host_to_ids(host);  // Throws if it is unknown.
}

Grant Pool::draft(const Extent& shape, Place place, std::optional<std::int64_t> id) const {
  return Grant(std::make_shared<const GrantRecord>(GrantRecord{
      .pod = pod_, .id = id.value_or(next_id_), .shape = shape, .place = std::move(place)}));
}

Pool::Entries::const_iterator Pool::locate(const Entries& entries, const Grant& grant) {
  const auto found = entries.find(grant.id());
  if (found == entries.end() || found->second.grant != grant) {
    refuse(
        "unknown_grant", "number ", grant.id(),
        " was released already, or is another allocator's; after a restore, find it again by id");
  }
  return found;
}

std::vector<Grant> Pool::grants_on(std::span<const std::int64_t> hosts) const {
  check_hosts(hosts);
  const std::span<const std::int64_t> owner = owners();
  std::vector<std::int64_t> ids;
  for (const std::int64_t host : hosts) {
    if (const std::int64_t id = owner[pod_->slot_by_host.find(host)]) ids.push_back(id);
  }
  sort_unique(ids);
  std::vector<Grant> found;
  found.reserve(ids.size());
  for (const std::int64_t id : ids) found.push_back(grants_.at(id).grant);
  return found;
}

void Pool::block_held(Space& target, double end, std::int64_t own) const {
  for (const auto& [id, hold] : holds_) {
    if (id != own && (end > hold.time || end == kForever))
      target.set(hold.grant.record().place, false);
  }
}

std::unique_ptr<Space> Pool::space_for(double end, std::int64_t own) const {
  checked_time(end);
  if (holds_.empty()) return nullptr;
  std::unique_ptr<Space> usable = space_->clone();
  block_held(*usable, end, own);
  return usable;
}

std::optional<Place> Pool::find(const Request& request, double end, std::int64_t own) const {
  checked_time(end);
  if (request.num_hosts > num_free_) return std::nullopt;
  const auto usable = space_for(end, own);
  return (usable ? usable : space_)->find(request);
}

bool Pool::is_free(const Place& place, double end, std::int64_t own) const {
  const auto usable = space_for(end, own);
  bool free = true;
  place.for_each_slot(*pod_, [&](std::int32_t slot) {
    free = free && (usable ? usable : space_)->is_free(pod_->position(slot));
  });
  return free;
}

std::int32_t Pool::vacate(Space& target, const Place& place) const {
  target.set(place, true);
  std::int32_t freed = place.num_hosts();
  if (num_down_ == 0) return freed;
  place.for_each_slot(*pod_, [&](std::int32_t slot) {
    if (!is_down_[slot]) return;
    target.set(pod_->position(slot), {1, 1, 1}, false);
    --freed;
  });
  return freed;
}

}  // namespace meshwright::inline v1::detail
