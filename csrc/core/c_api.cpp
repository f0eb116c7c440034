#include <algorithm>
#include <new>

#include "meshwright/allocator.hpp"
#include "meshwright/catalogue.hpp"
#include "meshwright/meshwright.h"
#include "meshwright/traversal.hpp"

namespace meshwright::inline v1 {
namespace {

const Topology& inside(const mw_topology* handle) {
  return *reinterpret_cast<const Topology*>(handle);
}
Allocator& inside(mw_allocator* handle) { return *reinterpret_cast<Allocator*>(handle); }

Extent extent_at(const int32_t* sides) { return {sides[0], sides[1], sides[2]}; }
Wrap wrap_at(const int32_t* flags) { return {flags[0] != 0, flags[1] != 0, flags[2] != 0}; }

// Runs `work` unless a pointer is null, and turns whatever it throws into a status.
mw_status guarded(auto work, const auto*... pointers) noexcept {
  if (((pointers == nullptr) || ...)) return MW_BAD_ARGUMENT;
  try {
    return work();
  } catch (const Error& error) {
    if (error.fault() == Fault::kCoordinate) return MW_NO_SUCH_DEVICE;
    return error.fault() == Fault::kLimit ? MW_OVER_LIMIT : MW_BAD_ARGUMENT;
  } catch (const std::bad_alloc&) {
    return MW_NO_MEMORY;
  } catch (...) {
    return MW_INTERNAL;
  }
}

mw_status topology_create(const int32_t* bounds, int32_t devices_per_chip, const int32_t* wrap,
                          mw_topology** created) {
  const auto work = [&] {
    const Geometry geometry{
        .bounds = extent_at(bounds), .devices_per_chip = devices_per_chip, .wrap = wrap_at(wrap)};
    *created = reinterpret_cast<mw_topology*>(new Topology(GridSpec{geometry}));
    return MW_OK;
  };
  return guarded(work, bounds, wrap, created);
}

mw_status slice_create(const char* name, const int32_t* bounds, int32_t devices_per_chip,
                       const int32_t* host_bounds, const int32_t* wrap, int32_t twisted,
                       mw_topology** created) {
  const auto work = [&] {
    SliceOverrides overrides{.links = {.twisted = twisted != 0}};
    if (wrap != nullptr) overrides.links.wrap = wrap_at(wrap);
    if (devices_per_chip != 0) overrides.devices_per_chip = devices_per_chip;
    if (host_bounds != nullptr) overrides.chips_per_host_bounds = extent_at(host_bounds);
    *created = reinterpret_cast<mw_topology*>(
        new Topology(make_slice(generation(name), extent_at(bounds), overrides)));
    return MW_OK;
  };
  return guarded(work, name, bounds, created);
}

void topology_destroy(mw_topology* topology) { delete reinterpret_cast<Topology*>(topology); }

mw_status allocator_create(const mw_topology* pod, mw_allocator** created) {
  const auto work = [&] {
    *created = reinterpret_cast<mw_allocator*>(new Allocator(inside(pod)));
    return MW_OK;
  };
  return guarded(work, pod, created);
}

void allocator_destroy(mw_allocator* allocator) { delete reinterpret_cast<Allocator*>(allocator); }

mw_status coord_to_id(const mw_topology* topology, int32_t x, int32_t y, int32_t z, int32_t core,
                      int32_t* id) {
  if (topology == nullptr || id == nullptr) return MW_BAD_ARGUMENT;
  const std::int32_t found = inside(topology).find_id({x, y, z, core});
  if (found < 0) return MW_NO_SUCH_DEVICE;
  *id = found;
  return MW_OK;
}

mw_status id_to_coord(const mw_topology* topology, int32_t id, int32_t* coord) {
  const auto work = [&] {
    std::ranges::copy(inside(topology).id_to_coord(id), coord);
    return MW_OK;
  };
  return guarded(work, topology, coord);
}

mw_status coords_to_ids(const mw_topology* topology, const int32_t* coords, size_t count,
                        int32_t* ids) {
  const auto work = [&] {
    inside(topology).coords_to_ids<std::int32_t>({coords, 4 * count}, {ids, count});
    return MW_OK;
  };
  return guarded(work, topology, coords, ids);
}

mw_status hops_between(const mw_topology* topology, int32_t a, int32_t b, int32_t* hops) {
  const auto work = [&] {
    *hops = hop_distance(inside(topology), a, b);
    return MW_OK;
  };
  return guarded(work, topology, hops);
}

mw_status allocate(mw_allocator* allocator, const int32_t* shape, int64_t* grant) {
  const auto work = [&] {
    const auto made = inside(allocator).allocate(extent_at(shape));
    if (made) *grant = made->id();
    return made ? MW_OK : MW_NO_FIT;
  };
  return guarded(work, allocator, shape, grant);
}

mw_status grant_hosts(mw_allocator* allocator, int64_t grant, int32_t* hosts, size_t capacity,
                      size_t* count) {
  const auto work = [&] {
    const auto found = inside(allocator).find_grant(grant);
    if (!found) return MW_BAD_ARGUMENT;
    const std::vector<std::int32_t> numbers = found->hosts();
    *count = numbers.size();
    if (hosts == nullptr || capacity < numbers.size()) return MW_BAD_ARGUMENT;
    std::ranges::copy(numbers, hosts);
    return MW_OK;
  };
  return guarded(work, allocator, count);
}

mw_status release(mw_allocator* allocator, int64_t grant) {
  const auto work = [&] {
    const auto found = inside(allocator).find_grant(grant);
    if (found) inside(allocator).release(*found);
    return found ? MW_OK : MW_BAD_ARGUMENT;
  };
  return guarded(work, allocator);
}

constexpr mw_api kApi{
    .version = MW_API_VERSION,
    .size = sizeof(mw_api),
    .topology_create = topology_create,
    .topology_destroy = topology_destroy,
    .allocator_create = allocator_create,
    .allocator_destroy = allocator_destroy,
    .coord_to_id = coord_to_id,
    .id_to_coord = id_to_coord,
    .coords_to_ids = coords_to_ids,
    .hop_distance = hops_between,
    .allocate = allocate,
    .grant_hosts = grant_hosts,
    .release = release,
    .slice_create = slice_create,
};

}  // namespace
}  // namespace meshwright::inline v1

const mw_api* mw_get_api_v1() { return &meshwright::kApi; }
