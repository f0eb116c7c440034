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

std::string describe_illegal(const Pod& pod, const Extent& shape) {
  return concat(shape_text(shape), " is not a legal shape: it must be whole hosts of ",
                shape_text(pod.host_block), " chips",
                pod.has_cubes() ? concat(", with sides that all divide ", pod.cube_side,
                                         " or are all multiples of it")
                                : "");
}

Pool::Pool(std::shared_ptr<const Pod> given)
    : pod(std::move(given)),
      space(pod->has_cubes() ? make_cube_space(*pod) : make_box_space(*pod)),
      is_down(pod->num_slots()),
      num_free(pod->num_slots()) {}

Pool::Pool(const Pool& other)
    : pod(other.pod),
      space(other.space->clone()),
      grants(other.grants),
      holds(other.holds),
      is_down(other.is_down),
      num_down(other.num_down),
      num_free(other.num_free),
      next_id(other.next_id) {}

Request Pool::request(const Extent& shape) const {
  const Request result(*pod, shape);
  if (result.obstacle == Obstacle::kIllegal) refuse("illegal_shape", describe_illegal(*pod, shape));
  return result;
}

Place Pool::checked_place(const Request& request, const std::array<std::int32_t, 3>& axes,
                          std::vector<Chip> corners) const {
  const auto ways = request.orientations();
  const auto way = std::ranges::find(ways, axes, &Orientation::axes);
  if (way == ways.end()) {
    refuse("bad_place", shape_text(request.shape),
           ", as it is turned, is not whole hosts within the pod");
  }
  std::vector<Chip> distinct = corners;
  sort_unique(distinct);
  if (std::ssize(distinct) != request.num_blocks || distinct.size() != corners.size()) {
    refuse("bad_place", shape_text(request.shape), " takes ", request.num_blocks,
           " distinct origins");
  }
  for (const Chip& corner : corners) {
    for (int d = 0; d < 3; ++d) {
      const std::int32_t last =
          pod->grid[d] - (pod->seam[d] && !pod->has_cubes() ? 1 : way->block[d]);
      if (corner[d] < 0 || corner[d] > last) {
        refuse("bad_place", "there ", shape_text(request.shape), " would leave the pod along ",
               kAxisNames[d]);
      }
      if (pod->has_cubes() && corner[d] % way->block[d] != 0) {
        refuse("bad_place", "along ", kAxisNames[d], " the origin must be a multiple of ",
               way->block[d] * pod->host_block[d]);
      }
    }
  }
  return {*way, std::move(corners)};
}

void Pool::block_held(Space& target, double end, std::int64_t own) const {
  for (const auto& [id, hold] : holds) {
    if (id != own && (end > hold.time || end == kForever))
      target.set(hold.grant.record().place, false);
  }
}

std::unique_ptr<Space> Pool::space_for(double end, std::int64_t own) const {
  checked_time(end);
  if (holds.empty()) return nullptr;
  std::unique_ptr<Space> usable = space->clone();
  block_held(*usable, end, own);
  return usable;
}

std::optional<Place> Pool::find(const Request& request, double end, std::int64_t own) const {
  checked_time(end);
  if (request.num_hosts > num_free) return std::nullopt;
  const auto usable = space_for(end, own);
  return (usable ? usable : space)->find(request);
}

bool Pool::is_free(const Place& place, double end, std::int64_t own) const {
  const auto usable = space_for(end, own);
  bool free = true;
  place.for_each_slot(*pod, [&](std::int32_t slot) {
    free = free && (usable ? usable : space)->is_free(pod->position(slot));
  });
  return free;
}

std::int32_t Pool::vacate(Space& target, const Place& place) const {
  target.set(place, true);
  auto freed =
      static_cast<std::int32_t>(volume(place.orientation.block) * std::ssize(place.corners));
  if (num_down == 0) return freed;
  place.for_each_slot(*pod, [&](std::int32_t slot) {
    if (!is_down[slot]) return;
    target.set(pod->position(slot), {1, 1, 1}, false);
    --freed;
  });
  return freed;
}

Grant Pool::new_grant(const Extent& shape, Place place) {
  return Grant(
      std::make_shared<const GrantRecord>(GrantRecord{pod, next_id++, shape, std::move(place)}));
}

Grant Pool::occupy(const Extent& shape, Place place, double end) {
  Grant grant = new_grant(shape, std::move(place));
  grants.emplace_hint(grants.end(), grant.id(), Entry{grant, end});
  space->set(grant.record().place, false);
  num_free -= static_cast<std::int32_t>(volume(shape) / volume(pod->host_block));
  return grant;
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

void Pool::release(const Grant& grant) {
  const auto entry = locate(grants, grant);
  num_free += vacate(*space, grant.record().place);
  grants.erase(entry);
}

std::vector<std::int64_t> Pool::owners() const {
  std::vector<std::int64_t> by_slot(pod->num_slots());
  for (const auto& entry : grants) {
    entry.second.grant.record().place.for_each_slot(
        *pod, [&](std::int32_t slot) { by_slot[slot] = entry.first; });
  }
  return by_slot;
}

std::vector<Grant> Pool::mark(std::span<const std::int64_t> hosts, bool down) {
  const std::vector<std::int64_t> owner = owners();
  std::vector<std::int64_t> ids;
  for (const std::int64_t host : hosts) {
    pod->topology.host_to_ids(host);  // Throws if there is no such host.
    ids.push_back(owner[pod->slot_by_host.find(host)]);
  }
  sort_unique(ids);
  std::vector<Grant> affected;
  for (const std::int64_t id : ids) {
    if (id != 0) affected.push_back(grants.at(id).grant);
  }
  for (const std::int64_t host : hosts) {
    const std::int32_t slot = pod->slot_by_host.find(host);
    if (is_down[slot] == down) continue;
    is_down[slot] = down;
    num_down += down ? 1 : -1;
    if (owner[slot] != 0) continue;
    space->set(pod->position(slot), {1, 1, 1}, !down);
    num_free += down ? -1 : 1;
  }
  return affected;
}

}  // namespace meshwright::inline v1::detail
