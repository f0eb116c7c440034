// The host grid, the shapes that it allows, and a grant's view of it.
#include <algorithm>

#include "allocation/change.hpp"
#include "base/message.hpp"
#include "base/numbers.hpp"
#include "meshwright/traversal.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr std::int32_t kUsualCubeSide = 4;

constexpr std::array<std::array<std::int32_t, 3>, 6> kRotations{
    {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}, {2, 1, 0}}};

// The job's grid of hosts, along its own axes.
Extent job_grid(const GrantRecord& record) {
  Extent grid{};
  for (int d = 0; d < 3; ++d)
    grid[d] = record.shape[d] / record.pod->host_block[record.place.orientation.axes[d]];
  return grid;
}

}  // namespace

Pod::Pod(const Topology& pod, const AllocatorOptions& given) : topology(pod), options(given) {
  check_complete(pod);
  if (pod.num_hosts() > kMaxPoolHosts) {
    fail(Fault::kLimit, "too_many_hosts", "the pod has ", pod.num_hosts(), " hosts; the limit is ",
         kMaxPoolHosts);
  }
  const Geometry& box = pod.geometry();
  const auto block = pod.chips_per_host_bounds();
  if (!block) {
    refuse("bad_host_bounds",
           "the allocator needs hosts that are equal blocks of chips; give the topology a "
           "chips_per_host_bounds that divides ",
           shape_text(box.bounds));
  }
  host_block = *block;
  cube_side = pod.fabric().cube_size > 0 ? pod.fabric().cube_size : kUsualCubeSide;
  bool cubes_tile = true;
  const Torus torus(box);
  for (int d = 0; d < 3; ++d) {
    grid[d] = box.bounds[d] / host_block[d];
    cube[d] = cube_side / host_block[d];
    seam[d] = options.cross_seam && box.wrap[d] && !torus.is_twisted(d);
    cubes_tile = cubes_tile && box.bounds[d] % cube_side == 0 && cube_side % host_block[d] == 0;
  }
  cubes_tile = cubes_tile && volume(cube) <= 64;
  if (!options.model)
    options.model =
        pod.fabric().cube_size > 0 && cubes_tile ? FabricModel::kCube : FabricModel::kBox;
  if (has_cubes() && !cubes_tile) {
    refuse("bad_model", "the cube model needs a pod of whole cubes of side ", cube_side,
           ", each of up to 64 whole hosts; this one is ", shape_text(box.bounds),
           " with hosts of ", shape_text(host_block));
  }
  host_by_slot.resize(volume(grid));
  for_each_chip(grid, [&](const Chip& at) {
    const Chip chip =
        torus.absolute({at[0] * host_block[0], at[1] * host_block[1], at[2] * host_block[2]});
    host_by_slot[slot(at)] = pod.id_to_host(pod.find_id({chip[0], chip[1], chip[2], 0})).host;
  });
  slot_by_host.assign(host_by_slot);
}

Request::Request(const Pod& pod, const Extent& chips) : shape(chips) {
  if (std::ranges::min(shape) < 1) return;
  const Extent& host = pod.host_block;
  const auto saturated = [](std::int64_t n) { return std::min(n, kMaxDevices + 1); };
  num_hosts = saturated(saturated(std::int64_t{shape[0]} * shape[1]) * shape[2] / volume(host));
  if (pod.has_cubes() &&
      std::ranges::all_of(shape, [&](auto n) { return n % pod.cube_side == 0; })) {
    const bool fits =
        std::int64_t{shape[0]} * shape[1] <= kMaxDevices && num_hosts <= pod.num_slots();
    obstacle = fits ? Obstacle::kNone : Obstacle::kNever;
    num_blocks = static_cast<std::int32_t>(num_hosts / volume(pod.cube));
    if (fits) ways[num_ways++] = {.axes = kRotations[0], .block = pod.cube};
    return;
  }
  for (const auto& axes : std::span(kRotations).first(pod.options.rotate ? 6 : 1)) {
    Orientation way{axes, {}};
    bool legal = true, fits = true;
    for (int d = 0; d < 3; ++d) {
      const std::int32_t along = axes[d];
      way.block[along] = shape[d] / host[along];
      legal = legal && shape[d] % host[along] == 0 &&
              (!pod.has_cubes() || pod.cube_side % shape[d] == 0);
      fits = fits && way.block[along] <= pod.grid[along];
    }
    if (legal && obstacle == Obstacle::kIllegal) obstacle = Obstacle::kNever;
    if (!legal || !fits || std::ranges::count(orientations(), way.block, &Orientation::block) > 0)
      continue;
    obstacle = Obstacle::kNone;
    ways[num_ways++] = way;
  }
}

std::string detail::describe_illegal(const Pod& pod, const Extent& shape) {
  return concat(shape_text(shape), " is not a legal shape: it must be whole hosts of ",
                shape_text(pod.host_block), " chips",
                pod.has_cubes() ? concat(", with sides that all divide ", pod.cube_side,
                                         " or are all multiples of it")
                                : "");
}

Request detail::legal_request(const Pod& pod, const Extent& shape) {
  const Request result(pod, shape);
  if (result.obstacle == Obstacle::kIllegal) refuse("illegal_shape", describe_illegal(pod, shape));
  return result;
}

Place detail::checked_place(const Pod& pod, const Request& request,
                            const std::array<std::int32_t, 3>& axes, std::vector<Chip> corners) {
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
      const std::int32_t last = pod.grid[d] - (pod.seam[d] && !pod.has_cubes() ? 1 : way->block[d]);
      if (corner[d] < 0 || corner[d] > last) {
        refuse("bad_place", "there ", shape_text(request.shape), " would leave the pod along ",
               kAxisNames[d]);
      }
      if (pod.has_cubes() && corner[d] % way->block[d] != 0) {
        refuse("bad_place", "along ", kAxisNames[d], " the origin must be a multiple of ",
               way->block[d] * pod.host_block[d]);
      }
    }
  }
  return {*way, std::move(corners)};
}

std::int64_t Grant::id() const noexcept { return record_->id; }
Extent Grant::shape() const noexcept { return record_->shape; }
std::array<std::int32_t, 3> Grant::axes() const noexcept { return record_->place.orientation.axes; }

std::vector<Chip> Grant::origins() const {
  const Pod& pod = *record_->pod;
  std::vector<Chip> chips = record_->place.corners;
  for (Chip& at : chips) {
    for (int d = 0; d < 3; ++d)
      at[d] = pod.topology.geometry().origin[d] + at[d] * pod.host_block[d];
  }
  return chips;
}

std::vector<std::int32_t> Grant::hosts() const {
  const Pod& pod = *record_->pod;
  const auto& axes = record_->place.orientation.axes;
  const Extent& block = record_->place.orientation.block;
  const Extent grid = job_grid(*record_);
  std::vector<std::int32_t> numbers;
  numbers.reserve(volume(grid));
  for_each_chip(grid, [&](const Chip& rank) {
    std::int32_t which = 0;  // The blocks tile the job, x fastest.
    for (int d = 2; d >= 0; --d)
      which = which * (grid[d] / block[axes[d]]) + rank[d] / block[axes[d]];
    Chip at = record_->place.corners[which];
    for (int d = 0; d < 3; ++d) at[axes[d]] += rank[d] % block[axes[d]];
    numbers.push_back(pod.host_by_slot[pod.slot(at)]);
  });
  return numbers;
}

Topology Grant::topology() const {
  const Pod& pod = *record_->pod;
  const Geometry& outer = pod.topology.geometry();
  const auto& [axes, block] = record_->place.orientation;
  Geometry links;  // Along the pod's axes.
  if (pod.has_cubes()) {
    links.wrap.fill(block == pod.cube);
  } else {
    const Extent& host = pod.host_block;
    links = inner_geometry(outer, outer.origin,
                           {block[0] * host[0], block[1] * host[1], block[2] * host[2]});
  }
  GridSpec spec{{{}, record_->shape, outer.devices_per_chip, {}, links.twisted},
                pod.topology.fabric()};
  Extent host_block{};
  for (int d = 0; d < 3; ++d) {
    spec.geometry.wrap[d] = links.wrap[axes[d]];
    host_block[d] = pod.host_block[axes[d]];
  }
  spec.chips_per_host_bounds = host_block;
  return Topology(spec);
}

}  // namespace meshwright::inline v1
