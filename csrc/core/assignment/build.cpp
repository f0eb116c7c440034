// Building an assignment from a computation shape, in TensorFlow's two orders.
#include <algorithm>
#include <tuple>

#include "base/message.hpp"
#include "base/numbers.hpp"
#include "meshwright/assignment.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr Coord kOnes{1, 1, 1, 1};

Coord mesh_of(const Geometry& geometry) {
  return {geometry.bounds[0], geometry.bounds[1], geometry.bounds[2], geometry.devices_per_chip};
}

std::int64_t product(const Coord& sizes) { return volume(chip_of(sizes)) * sizes[3]; }

// A checked request. `capacity` is the number of replicas that fit along each axis.
struct BuildRequest {
  Coord shape, stride, capacity;
  std::int64_t replicas;
};

BuildRequest check_request(const Coord& mesh, std::span<const std::int64_t> shape,
                           std::span<const std::int64_t> stride, std::int64_t replicas) {
  const auto check_rank = [](auto values, const char* kind, std::string_view name) {
    if (values.size() == 4) return;
    refuse(kind, name, " has ", values.size(), " entries; it needs four (x, y, z, core)");
  };
  const auto check_positive = [](auto values, const char* kind, std::string_view name) {
    if (std::ranges::min(values) > 0) return;
    refuse(kind, name, " is ", tuple_text(values), "; every entry must be at least 1");
  };
  check_rank(shape, "shape_rank", "computation_shape");
  check_rank(stride, "stride_rank", "computation_stride");
  check_positive(shape, "shape_not_positive", "computation_shape");
  check_positive(stride, "stride_not_positive", "computation_stride");
  BuildRequest request{{}, {}, {}, replicas};
  for (int axis = 0; axis < 4; ++axis) {
    if (shape[axis] > mesh[axis] / stride[axis]) {
      refuse("footprint_too_large", "computation_shape ", tuple_text(shape), " with stride ",
             tuple_text(stride), " is larger than the ", shape_text(mesh), " mesh along ",
             kAxisNames[axis]);
    }
    request.shape[axis] = static_cast<std::int32_t>(shape[axis]);
    request.stride[axis] = static_cast<std::int32_t>(stride[axis]);
    request.capacity[axis] =
        mesh[axis] / (request.shape[axis] * request.stride[axis]) * request.stride[axis];
  }
  if (replicas > product(request.capacity)) {
    refuse("too_many_replicas", replicas, " replicas of shape ", tuple_text(shape),
           " do not fit the ", shape_text(mesh), " mesh; at most ", product(request.capacity),
           " do");
  }
  if (replicas < 1) {
    refuse(replicas < 0 ? "negative_replicas" : "no_replicas", "num_replicas is ", replicas,
           "; it must be at least 1");
  }
  return request;
}

// Each replica is the same pattern of cells, moved to its own corner.
struct Pattern {
  std::vector<std::int32_t> corners;
  std::vector<std::int32_t> offsets;
};

Coord cell_strides(const Coord& mesh) {
  return {mesh[3], mesh[3] * mesh[0], mesh[3] * mesh[0] * mesh[1], 1};
}

// TensorFlow's tour of a box, as cells. `step` is the distance in cells along each axis.
std::vector<std::int32_t> tour(const Coord& size, const Chip& step) {
  std::vector<int> axes;
  bool odd = false;
  for (int axis = 0; axis < 3; ++axis) {
    if (size[axis] == 1) continue;
    axes.push_back(axis);
    odd |= size[axis] % 2 == 1;
  }
  std::vector<std::int32_t> cells;
  cells.reserve(volume(chip_of(size)));
  if (axes.size() < 2 || odd) {
    for (std::int32_t z = 0; z < size[2]; ++z) {
      for (std::int32_t y = 0; y < size[1]; ++y) {
        for (std::int32_t x = 0; x < size[0]; ++x) {
          cells.push_back(x * step[0] + y * step[1] + z * step[2]);
        }
      }
    }
    return cells;
  }
  // One layer without its corner: to and fro over the columns after the first, then back down it.
  const std::int32_t width = size[axes[0]], height = size[axes[1]];
  std::vector<std::int32_t> sweep;
  for (std::int32_t v = 0; v < height; ++v) {
    for (std::int32_t u = 1; u < width; ++u) {
      sweep.push_back((v % 2 == 0 ? u : width - u) * step[axes[0]] + v * step[axes[1]]);
    }
  }
  for (std::int32_t v = height - 1; v > 0; --v) sweep.push_back(v * step[axes[1]]);

  const std::int32_t layers = axes.size() == 3 ? size[2] : 1;
  cells.push_back(0);
  for (std::int32_t z = 0; z < layers; ++z) {
    for (const std::int32_t cell : sweep) cells.push_back(cell + z * step[2]);
    std::ranges::reverse(sweep);
  }
  for (std::int32_t z = layers - 1; z > 0; --z) cells.push_back(z * step[2]);
  return cells;
}

Pattern ring_pattern(const Coord& mesh, const BuildRequest& request) {
  const Chip step = chip_of(cell_strides(mesh));
  const Coord& shape = request.shape;
  Pattern pattern;
  pattern.corners =
      tour(request.capacity, {step[0] * shape[0], step[1] * shape[1], step[2] * shape[2]});
  for (const std::int32_t chip : tour(shape, step)) {
    for (std::int32_t core = 0; core < mesh[3]; ++core) pattern.offsets.push_back(chip + core);
  }
  return pattern;
}

// The grid of replicas: as near a hypercube as the capacities allow.
Coord replica_grid(const BuildRequest& request) {
  std::array<int, 4> axes{3, 0, 1, 2};
  sort_few(axes, [&](int axis) { return request.capacity[axis]; });
  Coord grid{};
  std::int64_t remaining = request.replicas;
  for (int visited = 0; visited < 4; ++visited) {
    const auto covers = [&](std::int64_t side) {
      std::int64_t power = 1;
      for (int i = visited; i < 4 && power < remaining; ++i) power *= side;
      return power >= remaining;
    };
    std::int32_t side = 1;
    while (side < request.capacity[axes[visited]] && !covers(side)) ++side;
    grid[axes[visited]] = side;
    remaining = ceil_div<std::int64_t>(remaining, side);
  }
  return grid;
}

// Every sum of an entry of `sums` and `distance(i)` for i below `count`, the former fastest.
void extend(std::vector<std::int32_t>& sums, std::int32_t count, auto distance) {
  const std::size_t size = sums.size();
  sums.resize(size * count);
  for (std::int32_t i = 1; i < count; ++i) {
    const std::int32_t shift = distance(i);
    for (std::size_t j = 0; j < size; ++j) sums[i * size + j] = sums[j] + shift;
  }
}

Pattern mesh_pattern(const Coord& mesh, const BuildRequest& request) {
  const Coord step = cell_strides(mesh), grid = replica_grid(request);
  Pattern pattern{{0}, {0}};
  for (const int axis : {3, 0, 1, 2}) {
    const std::int32_t stride = request.stride[axis], span = request.shape[axis] * stride;
    extend(pattern.corners, grid[axis],
           [&](std::int32_t i) { return (i / stride * span + i % stride) * step[axis]; });
  }
  pattern.corners.resize(request.replicas);
  for (const int axis : {3, 2, 1, 0}) {
    extend(pattern.offsets, request.shape[axis],
           [&](std::int32_t i) { return i * request.stride[axis] * step[axis]; });
  }
  return pattern;
}

// With devices missing, geometry plays no part: they are dealt out in the topology's order.
std::vector<std::int32_t> deal_in_order(const Topology& topology, const BuildRequest& request) {
  if (request.stride != kOnes) {
    refuse("stride_with_missing_devices", "computation_stride is ", tuple_text(request.stride),
           ", but a topology with missing devices allows only (1, 1, 1, 1)");
  }
  const std::int64_t needed = request.replicas * product(request.shape);
  if (needed > topology.num_devices()) {
    refuse("too_few_devices", request.replicas, " replicas need ", needed,
           " devices, but the topology has ", topology.num_devices());
  }
  return {topology.ids().begin(), topology.ids().begin() + needed};
}

}  // namespace

DeviceAssignment DeviceAssignment::build(const Topology& topology,
                                         std::span<const std::int64_t> shape,
                                         std::span<const std::int64_t> stride,
                                         std::int64_t num_replicas, ReplicaOrder order) {
  const Coord mesh = mesh_of(topology.geometry());
  const BuildRequest request = check_request(mesh, shape, stride, num_replicas);
  const auto cores = static_cast<std::int32_t>(product(request.shape));
  if (!topology.is_complete()) return {topology, cores, deal_in_order(topology, request)};

  const bool ring_possible = request.shape[3] == mesh[3] && request.stride == kOnes &&
                             num_replicas == product(request.capacity);
  if (order == ReplicaOrder::kRing && !ring_possible) {
    refuse("ring_not_possible", "ring order needs whole chips (a core entry of ", mesh[3],
           "), no stride, and as many replicas as fit; got shape ", tuple_text(shape), ", stride ",
           tuple_text(stride), " and ", num_replicas, " of ", product(request.capacity),
           " replicas");
  }
  const Pattern pattern = ring_possible && order != ReplicaOrder::kMesh
                              ? ring_pattern(mesh, request)
                              : mesh_pattern(mesh, request);
  std::vector<std::int32_t> ids(pattern.corners.size() * pattern.offsets.size());
  auto next = ids.begin();
  for (const std::int32_t corner : pattern.corners) {
    for (const std::int32_t offset : pattern.offsets)
      *next++ = topology.cell_to_id(corner + offset);
  }
  return {topology, cores, std::move(ids)};
}

std::int64_t replica_capacity(const Topology& topology, const Coord& shape) {
  const Coord mesh = mesh_of(topology.geometry());
  const std::array<std::int64_t, 4> wide{shape[0], shape[1], shape[2], shape[3]}, ones{1, 1, 1, 1};
  for (int axis = 0; axis < 4; ++axis) {
    if (shape[axis] > mesh[axis]) return 0;
  }
  return std::min(product(check_request(mesh, wide, ones, 1).capacity),
                  topology.num_devices() / product(shape));
}

Coord compact_computation_shape(const Topology& topology, std::int64_t cores_per_replica,
                                std::optional<std::int64_t> num_replicas) {
  const std::int64_t wanted = num_replicas.value_or(1);
  if (cores_per_replica < 1 || wanted < 1) {
    refuse("count_not_positive", "asked for ", wanted, " replicas of ", cores_per_replica,
           " cores; both counts must be at least 1");
  }
  if (cores_per_replica > topology.num_devices() / wanted) {
    refuse("too_few_devices", wanted, " replicas of ", cores_per_replica,
           " cores need more than the topology's ", topology.num_devices(), " devices");
  }
  const Coord mesh = mesh_of(topology.geometry());
  const Extent host = topology.chips_per_host_bounds().value_or(Extent{1, 1, 1});
  const auto count = static_cast<std::int32_t>(cores_per_replica);
  const auto rank = [&](const Coord& shape) {
    const std::int64_t fits = replica_capacity(topology, shape);
    std::int64_t hosts = 1;
    for (int axis = 0; axis < 3; ++axis) hosts *= ceil_div(shape[axis], host[axis]);
    return std::tuple(-std::min(fits, num_replicas.value_or(fits)), -shape[3],
                      shape[0] + shape[1] + shape[2], hosts, shape[2], shape[1]);
  };
  std::optional<Coord> best;
  const std::vector<std::int32_t> sizes = divisors(count);
  for (const std::int32_t cores : sizes) {
    for (const std::int32_t x : sizes) {
      if (cores > mesh[3] || x > mesh[0] || count / cores % x != 0) continue;
      for (const std::int32_t y : sizes) {
        const std::int32_t rest = count / cores / x;
        if (y > mesh[1] || rest % y != 0 || rest / y > mesh[2]) continue;
        const Coord shape{x, y, rest / y, cores};
        if (!best || rank(shape) < rank(*best)) best = shape;
      }
    }
  }
  if (!best) {
    refuse("footprint_too_large", "no box of ", count, " cores fits the ", shape_text(mesh),
           " mesh; choose a count that is a product of sizes no larger than its sides");
  }
  if (const std::int64_t fits = replica_capacity(topology, *best); fits < wanted) {
    refuse("too_many_replicas", wanted, " boxes of ", count, " cores do not fit the ",
           shape_text(mesh), " mesh; at most ", fits, " do");
  }
  return *best;
}

}  // namespace meshwright::inline v1
