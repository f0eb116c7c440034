#include "placement/search/lattice.hpp"

#include <algorithm>
#include <limits>

#include "traversal/walks.hpp"

namespace meshwright::inline v1::detail {
namespace {

Chip scaled(const Chip& at, const Extent& stride) {
  return {at[0] * stride[0], at[1] * stride[1], at[2] * stride[2]};
}

Walk tour_chips(const Problem& problem, const Extent& count, const Extent& stride, Tour tour) {
  if (tour == Tour::kHelix) {
    const int round = helix_axis(problem, count);
    Extent rows = count;
    rows[round] = 1;
    Walk walk;
    for (Chip at : tour_chips(problem, rows, stride, Tour::kCycle)) {
      for (; at[round] < count[round]; ++at[round]) walk.push_back(at);
    }
    return walk;
  }
  const Wrap closes = closing_axes(problem, count, stride);
  Walk walk = tour == Tour::kRaster      ? raster_walk(count)
              : tour == Tour::kLadder    ? snake_walk(count)
              : has_cycle(count, closes) ? cycle_walk(count, closes)
                                         : fold(snake_walk(count));
  for (Chip& at : walk) at = scaled(at, stride);
  return walk;
}

// The ways through one host's part of a lattice: its snake from each corner, nested either way.
std::vector<Walk> host_paths(const Extent& count, const Extent& stride) {
  std::vector<Walk> paths;
  for (int variant = 0; variant < 16; ++variant) {
    const bool transposed = variant >= 8;
    Walk path = snake_walk(transposed ? Extent{count[1], count[0], count[2]} : count);
    for (Chip& at : path) {
      if (transposed) std::swap(at[0], at[1]);
      for (int d = 0; d < 3; ++d) at[d] = (variant >> d & 1) != 0 ? count[d] - 1 - at[d] : at[d];
      at = scaled(at, stride);
    }
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(std::move(path));
  }
  return paths;
}

// Chooses a path through each host so that the steps between hosts are short, by dynamic
// programming round the ring from each possible start.
Walk thread_hosts(const Torus& torus, const Walk& corners, const std::vector<Walk>& paths) {
  const auto moved = [](const Chip& a, const Chip& b) {
    return Chip{a[0] + b[0], a[1] + b[1], a[2] + b[2]};
  };
  const std::size_t hosts = corners.size(), ways = paths.size();
  constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max() / 2;
  std::int64_t least = kNever;
  std::vector<std::size_t> chosen(hosts);
  for (std::size_t start = 0; start < ways; ++start) {
    std::vector<std::int64_t> cost(ways, kNever);
    std::vector<std::uint8_t> previous(hosts * ways);
    cost[start] = 0;
    for (std::size_t host = 0; host < hosts; ++host) {
      std::vector<std::int64_t> next(ways, kNever);
      for (std::size_t to = 0; to < ways; ++to) {
        const Chip entry = moved(corners[(host + 1) % hosts], paths[to].front());
        for (std::size_t from = 0; from < ways; ++from) {
          const std::int64_t hops = torus.hops(moved(corners[host], paths[from].back()), entry);
          if (cost[from] + hops * hops >= next[to]) continue;
          next[to] = cost[from] + hops * hops;
          previous[host * ways + to] = static_cast<std::uint8_t>(from);
        }
      }
      cost = std::move(next);
    }
    if (cost[start] >= least) continue;
    least = cost[start];
    for (std::size_t host = hosts, way = start; host-- > 0;) {
      way = previous[host * ways + way];
      chosen[host] = way;
    }
  }
  Walk walk;
  for (std::size_t host = 0; host < hosts; ++host) {
    for (const Chip& at : paths[chosen[host]]) walk.push_back(moved(corners[host], at));
  }
  return walk;
}

Extent part_within_host(const Lattice& lattice, const Extent& block) {
  Extent inner{};
  for (int d = 0; d < 3; ++d)
    inner[d] = std::clamp(block[d] / lattice.stride[d], 1, lattice.count[d]);
  return inner;
}

}  // namespace

Wrap closing_axes(const Problem& problem, const Extent& count, const Extent& stride) {
  Wrap closes{};
  for (int d = 0; d < 3; ++d) {
    closes[d] = problem.geometry.wrap[d] && !problem.torus.is_twisted(d) &&
                count[d] * stride[d] == problem.geometry.bounds[d];
  }
  return closes;
}

Chip layer_shift(const Lattice& lattice) {
  const Coord& count = lattice.count;
  return {count[0] == 2 ? 1 : 0, count[1] == 2 ? 1 : 0, count[2] == 2 ? 1 : 0};
}

int helix_axis(const Problem& problem, const Extent& count) {
  const Wrap closes = closing_axes(problem, count, {1, 1, 1});
  for (int d = 0; d < 3; ++d) {
    if (closes[d] && count[d] > 2) return d;
  }
  return -1;
}

bool respects_hosts(const Lattice& lattice, const Extent& host_block) {
  for (int d = 0; d < 3; ++d) {
    const std::int32_t span = lattice.count[d] * lattice.stride[d];
    if (span % host_block[d] != 0 && host_block[d] % span != 0) return false;
  }
  return true;
}

std::vector<std::int32_t> walk_lattice(const Problem& problem, const Lattice& lattice, Tour tour,
                                       const std::optional<Extent>& host_block) {
  Extent count = chip_of(lattice.count), stride = chip_of(lattice.stride);
  const Extent inner = host_block ? part_within_host(lattice, *host_block) : Extent{1, 1, 1};
  if (host_block && tour == Tour::kLadder) tour = Tour::kFolded;
  Walk chips;
  if (volume(inner) == 1) {
    chips = tour_chips(problem, count, stride, tour);
  } else {
    const std::vector<Walk> paths = host_paths(inner, stride);
    for (int d = 0; d < 3; ++d) count[d] /= inner[d];
    chips = thread_hosts(problem.torus,
                         tour_chips(problem, count, scaled(inner, stride), Tour::kCycle), paths);
  }
  std::vector<std::int32_t> offsets;
  offsets.reserve(chips.size() * lattice.count[3]);
  const auto add = [&](const Chip& at, std::int32_t first_core, std::int32_t end_core) {
    for (std::int32_t core = first_core; core < end_core; ++core) {
      offsets.push_back(problem.torus.index(at) * problem.geometry.devices_per_chip +
                        core * lattice.stride[3]);
    }
  };
  for (const Chip& at : chips) add(at, 0, tour == Tour::kLadder ? 1 : lattice.count[3]);
  if (tour == Tour::kLadder) {
    for (auto at = chips.rbegin(); at != chips.rend(); ++at) add(*at, 1, lattice.count[3]);
  }
  return offsets;
}

}  // namespace meshwright::inline v1::detail
