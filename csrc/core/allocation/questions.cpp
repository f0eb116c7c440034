// The questions that a scheduler asks: why not, what instead, when, and at whose expense.
#include <algorithm>
#include <cmath>

#include "allocation/pool.hpp"
#include "base/message.hpp"
#include "base/numbers.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// Calls visit(shape) for each shape of this volume with ascending sides.
void for_each_ascending_shape(std::int32_t size, auto visit) {
  const std::vector<std::int32_t> factors = divisors(size);
  for (const std::int32_t x : factors) {
    for (const std::int32_t y : factors) {
      if (x <= y && size / x % y == 0 && y <= size / x / y) visit(Extent{x, y, size / x / y});
    }
  }
}

// For each x and y, the most z that fits, as shapes in chips. Fitting only gets harder as a side
// grows, so each x takes one walk down a staircase.
std::vector<Extent> tallest_boxes(const Pod& pod, const Space& space) {
  std::vector<Extent> shapes;
  const Extent& host = pod.host_block;
  for (std::int32_t x = 1, tallest = pod.grid[2]; x <= pod.grid[0] && tallest > 0; ++x) {
    for (std::int32_t y = 1, z = tallest; y <= pod.grid[1] && z > 0; ++y) {
      while (z > 0 && !space.has_room({x, y, z})) --z;
      if (y == 1) tallest = z;
      if (z > 0) shapes.push_back({x * host[0], y * host[1], z * host[2]});
    }
  }
  return shapes;
}

std::vector<Extent> cube_shapes(const Pod& pod, const Space& space) {
  std::vector<Extent> shapes;
  const std::int32_t side = pod.cube_side;
  if (const auto cubes = static_cast<std::int32_t>(space.corners(pod.cube).size()); cubes > 0) {
    for_each_ascending_shape(
        cubes, [&](const Extent& n) { shapes.push_back({n[0] * side, n[1] * side, n[2] * side}); });
    return shapes;
  }
  for_each_chip({side, side, side}, [&](const Chip& at) {
    const Extent shape{at[0] + 1, at[1] + 1, at[2] + 1};
    if (space.find(Request(pod, shape))) shapes.push_back(shape);
  });
  return shapes;
}

std::optional<std::pair<Place, double>> first_opening(const Pool& pool, const Request& request) {
  std::vector<std::pair<double, const Place*>> endings;
  for (const auto& [id, entry] : pool.grants()) {
    if (entry.time < kForever) endings.emplace_back(entry.time, &entry.grant.record().place);
  }
  std::ranges::stable_sort(endings, {}, [](const auto& ending) { return ending.first; });
  const std::unique_ptr<Space> future = pool.space().clone();
  std::int64_t free = pool.num_free();
  double time = -kForever;
  for (auto next = endings.begin();;) {
    pool.block_held(*future, kForever);
    if (auto place = free >= request.num_hosts ? future->find(request) : std::nullopt)
      return {{*std::move(place), time}};
    if (next == endings.end()) return std::nullopt;
    for (time = next->first; next != endings.end() && next->first == time; ++next)
      free += pool.vacate(*future, *next->second);
  }
}

// Some grants to evict, and the number of blocks that doing so frees.
struct Bundle {
  std::vector<std::int64_t> ids;
  std::pair<double, std::size_t> price;  // The cost, then the number of grants.
  std::int32_t blocks = 1;
};

// The cheapest bundles that free `needed` blocks between them: a covering knapsack.
std::optional<std::vector<std::int64_t>> cover(const std::vector<Bundle>& bundles,
                                               std::int32_t needed) {
  const std::size_t width = needed + 1;
  if (bundles.size() * width > std::size_t{1} << 28) {
    fail(Fault::kLimit, "too_many_hosts", "choosing ", needed, " of ", bundles.size(),
         " cubes to evict is past the limit of 2^28 for their product");
  }
  std::vector<std::optional<std::pair<double, std::size_t>>> least(width);
  std::vector<bool> taken(bundles.size() * width);
  least[0] = {0, 0};
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    for (std::int32_t n = needed; n > 0; --n) {
      const auto& rest = least[std::max(0, n - bundles[i].blocks)];
      if (!rest) continue;
      const std::pair price{rest->first + bundles[i].price.first,
                            rest->second + bundles[i].price.second};
      if (least[n] && least[n] <= price) continue;
      least[n] = price;
      taken[i * width + n] = true;
    }
  }
  if (!least[needed]) return std::nullopt;
  std::vector<std::int64_t> ids;
  for (std::size_t i = bundles.size(); i-- > 0 && needed > 0;) {
    if (!taken[i * width + needed]) continue;
    ids.insert(ids.end(), bundles[i].ids.begin(), bundles[i].ids.end());
    needed -= bundles[i].blocks;
  }
  sort_unique(ids);
  return ids;
}

}  // namespace

Explanation Allocator::explain(const Extent& shape, double end) const {
  const std::scoped_lock lock(mutex_);
  const Request request(pool_->pod(), shape);
  const std::string name = shape_text(shape);
  if (request.obstacle == Obstacle::kIllegal)
    return {request.obstacle, describe_illegal(pool_->pod(), shape)};
  if (request.obstacle == Obstacle::kNever) {
    return {request.obstacle,
            concat(name, " would not fit the ", shape_text(pod().geometry().bounds),
                   " pod even if it were empty")};
  }
  if (pool_->find(request, end)) return {Obstacle::kNone, concat(name, " fits now")};
  std::int32_t free = pool_->num_free();
  if (const auto usable = pool_->space_for(end)) {
    free = 0;
    for_each_chip(pool_->pod().grid, [&](const Chip& at) { free += usable->is_free(at) ? 1 : 0; });
  }
  const std::string counts =
      concat(name, " needs ", request.num_hosts, " hosts, and ", free, " are free",
             free < pool_->num_free() ? " and not reserved" : "");
  if (free < request.num_hosts) return {Obstacle::kTooFewFree, counts};
  return {Obstacle::kFragmented, counts + ", but not together"};
}

std::vector<Extent> Allocator::largest_shapes() const {
  const std::scoped_lock lock(mutex_);
  const Pod& grid = pool_->pod();
  const auto usable = pool_->space_for(kForever);
  std::vector<Extent> shapes =
      (grid.has_cubes() ? cube_shapes : tallest_boxes)(grid, usable ? *usable : pool_->space());
  std::ranges::sort(shapes, {},
                    [](const Extent& s) { return std::tuple(-volume(s), s[0] + s[1] + s[2], s); });
  const auto within = [&](Extent a, Extent b) {
    if (grid.options.rotate) {
      sort_few(a, std::identity());
      sort_few(b, std::identity());
    }
    return std::ranges::equal(a, b, std::less_equal());
  };
  std::vector<Extent> largest;
  for (const Extent& shape : shapes) {
    if (std::ranges::none_of(largest, [&](const Extent& other) { return within(shape, other); }))
      largest.push_back(shape);
  }
  return largest;
}

std::optional<Extent> Allocator::compact_shape(std::int64_t chips) const {
  if (chips < 1 || chips > kMaxDevices) return std::nullopt;
  const Pod& grid = pool_->pod();
  std::optional<std::tuple<std::int32_t, bool, Extent>> best;
  for_each_ascending_shape(static_cast<std::int32_t>(chips), [&](Extent shape) {
    do {
      const Request request(grid, shape);
      if (request.obstacle != Obstacle::kNone) continue;
      const std::tuple rank(shape[0] + shape[1] + shape[2],
                            request.ways[0].axes != std::array{0, 1, 2}, shape);
      best = best ? std::min(*best, rank) : rank;
    } while (std::ranges::next_permutation(shape).found);
  });
  return best ? std::optional(std::get<Extent>(*best)) : std::nullopt;
}

std::optional<double> Allocator::earliest_fit(const Extent& shape) const {
  const std::scoped_lock lock(mutex_);
  const auto opening = first_opening(*pool_, legal_request(pool_->pod(), shape));
  return opening ? std::optional(opening->second) : std::nullopt;
}

std::optional<Reservation> Allocator::reserve(const Extent& shape) {
  const std::scoped_lock lock(mutex_);
  auto opening = first_opening(*pool_, legal_request(pool_->pod(), shape));
  if (!opening) return std::nullopt;
  const Grant place = pool_->draft(shape, std::move(opening->first));
  pool_->apply(Hold{.place = place, .start = opening->second});
  return Reservation{place, opening->second};
}

std::optional<std::vector<Grant>> Allocator::cheapest_eviction(
    const Extent& shape, std::span<const EvictionCost> evictable) const {
  const std::scoped_lock lock(mutex_);
  const Request request = legal_request(pool_->pod(), shape);
  const std::unique_ptr<Space> emptied = pool_->space().clone();
  std::map<std::int64_t, double> costs;
  for (const auto& [grant, cost] : evictable) {
    if (!std::isfinite(cost) || cost < 0)
      refuse("bad_number", "the cost of grant ", grant.id(), " must be finite and not negative");
    costs[Pool::locate(pool_->grants(), grant)->first] = cost;
    pool_->vacate(*emptied, grant.record().place);
  }
  pool_->block_held(*emptied, kForever);
  const std::span<const std::int64_t> owners = pool_->owners();

  // One block needs only the cheapest place. Several cubes can come from one grant, or one by one.
  std::vector<Bundle> bundles;
  std::map<std::vector<std::int64_t>, std::size_t> bundle_of;
  for (const Orientation& way : request.orientations()) {
    for (const Chip& corner : emptied->corners(way.block)) {
      Bundle bundle;
      Place{way, {corner}}.for_each_slot(pool_->pod(), [&](std::int32_t slot) {
        const std::int64_t owner = owners[slot];
        if (owner != 0 && (bundle.ids.empty() || bundle.ids.back() != owner))
          bundle.ids.push_back(owner);
      });
      sort_unique(bundle.ids);
      for (const std::int64_t id : bundle.ids)
        bundle.price = {bundle.price.first + costs[id], bundle.ids.size()};
      if (request.num_blocks == 1) {
        if (bundles.empty() || bundle.price < bundles[0].price) bundles = {std::move(bundle)};
      } else if (const auto [entry, is_new] = bundle_of.try_emplace(bundle.ids, bundles.size());
                 is_new) {
        bundles.push_back(std::move(bundle));
      } else {
        ++bundles[entry->second].blocks;
      }
    }
  }
  const auto ids = bundles.empty() ? std::nullopt : cover(bundles, request.num_blocks);
  if (!ids) return std::nullopt;
  std::vector<Grant> victims;
  victims.reserve(ids->size());
  for (const std::int64_t id : *ids) victims.push_back(pool_->grants().at(id).grant);
  return victims;
}

}  // namespace meshwright::inline v1
