// The methods that change an allocator, and those that simply read it.
#include "meshwright/allocator.hpp"

#include <algorithm>

#include "allocation/pool.hpp"
#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

Grant occupy(Pool& pool, const Extent& shape, Place place, double end) {
  Grant grant = pool.draft(shape, std::move(place));
  pool.apply(Occupy{.grant = grant, .end = end});
  return grant;
}

std::vector<Grant> mark(Pool& pool, std::span<const std::int64_t> hosts, bool down) {
  std::vector<Grant> affected = pool.grants_on(hosts);
  pool.apply(Mark{.hosts = hosts, .down = down});
  return affected;
}

}  // namespace

Allocator::Allocator(const Topology& pod, const AllocatorOptions& options)
    : pool_(std::make_unique<Pool>(std::make_shared<const Pod>(pod, options))) {}

Allocator::Allocator(const Allocator& other) {
  const std::scoped_lock lock(other.mutex_);
  pool_ = std::make_unique<Pool>(*other.pool_);
}

Allocator::Allocator(std::unique_ptr<Pool> pool) : pool_(std::move(pool)) {}
Allocator::Allocator(Allocator&& other) noexcept : pool_(std::move(other.pool_)) {}
Allocator::~Allocator() = default;

std::optional<Grant> Allocator::allocate(const Extent& shape, double end) {
  const std::scoped_lock lock(mutex_);
  std::optional<Place> place = pool_->find(legal_request(pool_->pod(), shape), end);
  if (!place) return std::nullopt;
  return occupy(*pool_, shape, *std::move(place), end);
}

std::optional<Grant> Allocator::allocate_at(const Extent& shape, std::span<const Chip> origins,
                                            double end) {
  const std::scoped_lock lock(mutex_);
  const Pod& grid = pool_->pod();
  std::vector<Chip> corners;
  for (const Chip& origin : origins) {
    Chip& corner = corners.emplace_back();
    for (int d = 0; d < 3; ++d) {
      const std::int64_t offset = std::int64_t{origin[d]} - grid.topology.geometry().origin[d];
      if (offset < 0 || offset % grid.host_block[d] != 0) {
        refuse("bad_place", tuple_text(origin), " is not the lowest chip of one of the pod's ",
               shape_text(grid.host_block), " hosts");
      }
      corner[d] = static_cast<std::int32_t>(offset / grid.host_block[d]);
    }
  }
  Place place =
      checked_place(grid, legal_request(pool_->pod(), shape), {0, 1, 2}, std::move(corners));
  if (!pool_->is_free(place, end)) return std::nullopt;
  return occupy(*pool_, shape, std::move(place), end);
}

std::optional<std::vector<Grant>> Allocator::allocate_group(std::span<const Extent> shapes,
                                                            double end) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::pair<std::int64_t, std::size_t>> largest_first;
  for (const Extent& shape : shapes)
    largest_first.emplace_back(-legal_request(pool_->pod(), shape).num_hosts, largest_first.size());
  std::ranges::sort(largest_first);
  const std::unique_ptr<Space> trial = pool_->space().clone();
  pool_->block_held(*trial, checked_time(end));
  std::vector<Place> places(shapes.size());
  for (const auto& [size, i] : largest_first) {
    std::optional<Place> place = trial->find(legal_request(pool_->pod(), shapes[i]));
    if (!place) return std::nullopt;
    places[i] = *std::move(place);
    trial->set(places[i], false);
  }
  std::vector<Grant> made;
  made.reserve(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i)
    made.push_back(occupy(*pool_, shapes[i], std::move(places[i]), end));
  return made;
}

void Allocator::release(const Grant& grant) {
  const std::scoped_lock lock(mutex_);
  pool_->apply(Release{grant});
}

void Allocator::set_end(const Grant& grant, double end) {
  const std::scoped_lock lock(mutex_);
  pool_->apply(SetEnd{.grant = grant, .end = end});
}

std::vector<Grant> Allocator::mark_down(std::span<const std::int64_t> hosts) {
  const std::scoped_lock lock(mutex_);
  return mark(*pool_, hosts, true);
}

std::vector<Grant> Allocator::mark_up(std::span<const std::int64_t> hosts) {
  const std::scoped_lock lock(mutex_);
  return mark(*pool_, hosts, false);
}

std::optional<Grant> Allocator::claim(const Reservation& reservation, double end) {
  const std::scoped_lock lock(mutex_);
  Pool::locate(pool_->holds(), reservation.place);  // Throws before anything is granted.
  const GrantRecord& held = reservation.place.record();
  std::optional<Place> place =
      pool_->is_free(held.place, end, held.id)
          ? held.place
          : pool_->find(legal_request(pool_->pod(), held.shape), end, held.id);
  if (!place) return std::nullopt;
  Grant grant = occupy(*pool_, held.shape, *std::move(place), end);
  pool_->apply(DropHold{reservation.place});
  return grant;
}

void Allocator::cancel(const Reservation& reservation) {
  const std::scoped_lock lock(mutex_);
  pool_->apply(DropHold{reservation.place});
}

std::optional<Grant> Allocator::find_grant(std::int64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pool_->grants().find(id);
  return found == pool_->grants().end() ? std::nullopt : std::optional(found->second.grant);
}

std::vector<Grant> Allocator::grants() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Grant> all;
  all.reserve(pool_->grants().size());
  for (const auto& [id, entry] : pool_->grants()) all.push_back(entry.grant);
  return all;
}

std::vector<Reservation> Allocator::reservations() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Reservation> all;
  all.reserve(pool_->holds().size());
  for (const auto& [id, entry] : pool_->holds()) all.push_back({entry.grant, entry.time});
  return all;
}

std::vector<std::int32_t> Allocator::down_hosts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::int32_t> hosts;
  for (const std::int32_t host : pod().host_numbers()) {
    if (pool_->is_down(pool_->pod().slot_by_host.find(host))) hosts.push_back(host);
  }
  return hosts;
}

std::int32_t Allocator::num_free_hosts() const {
  const std::scoped_lock lock(mutex_);
  return pool_->num_free();
}

const Topology& Allocator::pod() const noexcept { return pool_->pod().topology; }
const AllocatorOptions& Allocator::options() const noexcept { return pool_->pod().options; }

void Allocator::audit() const {
  const std::scoped_lock lock(mutex_);
  const Pod& grid = pool_->pod();
  std::vector<std::int64_t> owners(grid.num_slots());
  const auto corrupt = [&](std::int32_t slot, std::string_view problem) {
    fail(Fault::kState, "corrupt_state", "host ", grid.host_by_slot[slot], problem);
  };
  for (const auto& entry : pool_->grants()) {
    entry.second.grant.record().place.for_each_slot(grid, [&](std::int32_t slot) {
      if (owners[slot] != 0) corrupt(slot, " is in two grants");
      owners[slot] = entry.first;
    });
  }
  const std::span<const std::int64_t> recorded = pool_->owners();
  std::int32_t free = 0, down = 0;
  for (std::int32_t slot = 0; slot < grid.num_slots(); ++slot) {
    const bool is_free = owners[slot] == 0 && !pool_->is_down(slot);
    free += is_free ? 1 : 0;
    down += pool_->is_down(slot) ? 1 : 0;
    if (recorded[slot] != owners[slot]) corrupt(slot, " has the wrong owner");
    if (pool_->space().is_free(grid.position(slot)) != is_free)
      corrupt(slot, " has the wrong free bit");
  }
  if (free != pool_->num_free() || down != pool_->num_down()) {
    fail(Fault::kState, "corrupt_state", "the counts of free and down hosts are wrong");
  }
}

}  // namespace meshwright::inline v1
