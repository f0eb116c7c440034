// Distances and routes on a healthy slice.
#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/lengths.hpp"
#include "base/message.hpp"
#include "base/numbers.hpp"
#include "meshwright/traversal.hpp"
#include "topology/batch.hpp"
#include "topology/describe.hpp"
#include "traversal/torus.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// The input is `runs` runs of `count` blocks of `size` values, by ascending gap along one axis.
// Writes each run as the gaps count-1 ... 1, 0, 1 ... count-1, so that the view from any position
// on that axis is one contiguous window. block(i) is the start of the i-th block.
template <typename UInt>
void mirror(UInt* out, std::size_t runs, std::size_t count, std::size_t size, auto block) {
  for (std::size_t run = 0; run < runs; ++run) {
    for (std::size_t i = 0; i < 2 * count - 1; ++i, out += size) {
      std::memcpy(out, block(run * count + (i < count ? count - 1 - i : i - count + 1)),
                  size * sizeof(UInt));
    }
  }
}

// Calls visit(chip index, distances to every cell) for each chip, doing little but copy.
template <typename UInt>
void for_each_distance_row(const Geometry& geometry, auto visit) {
  const Torus torus(geometry);
  const std::size_t nx = geometry.bounds[0], ny = geometry.bounds[1], nz = geometry.bounds[2];
  const std::size_t cores = geometry.devices_per_chip, line = nx * cores, plane = line * ny;
  std::vector<UInt> by_gap, lines(2 * plane * nz), planes(lines.size()), box(lines.size());
  for_each_chip(geometry.bounds, [&](const Extent& gap) {
    by_gap.insert(by_gap.end(), cores, static_cast<UInt>(torus.hops_across(gap)));
  });
  mirror(lines.data(), ny * nz, nx, cores, [&](std::size_t i) { return &by_gap[i * cores]; });
  for (std::size_t x = 0; x < nx; ++x) {
    mirror(planes.data(), nz, ny, line,
           [&](std::size_t i) { return &lines[(i * (2 * nx - 1) + nx - 1 - x) * cores]; });
    for (std::size_t y = 0; y < ny; ++y) {
      mirror(box.data(), 1, nz, plane,
             [&](std::size_t i) { return &planes[(i * (2 * ny - 1) + ny - 1 - y) * line]; });
      for (std::size_t z = 0; z < nz; ++z) visit(x + nx * (y + ny * z), &box[(nz - 1 - z) * plane]);
    }
  }
}

}  // namespace

std::int32_t hop_distance(const Geometry& geometry, const Chip& a, const Chip& b) noexcept {
  return Torus(geometry).hops(a, b);
}

std::int32_t hop_distance(const Topology& topology, std::int64_t a, std::int64_t b) {
  const Chip from = chip_of(topology.id_to_coord(a));
  return hop_distance(topology.geometry(), from, chip_of(topology.id_to_coord(b)));
}

template <typename IntA, typename IntB>
void hop_distances(const Topology& topology, std::span<const IntA> a, std::span<const IntB> b,
                   std::span<std::int32_t> out) {
  check_same_length("hop_distances", a.size(), b.size());
  check_out_size("hop_distances", out.size(), a.size());
  topology.check_ids("hop_distances: a_ids", a);
  topology.check_ids("hop_distances: b_ids", b);
  const Layout& layout = topology.layout();
  const Torus torus(layout.geometry);
  if (layout.packed_coords.empty()) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      out[i] = torus.hops(chip_of(topology.id_to_coord(a[i])), chip_of(topology.id_to_coord(b[i])));
    }
    return;
  }
  const PackedTable table = packed_table(layout);
  for_int32_runs<true>(a, [&](std::size_t at, std::span<const std::int32_t> from) {
    std::int32_t buffer[kRunLength];
    const auto to = as_int32(b.subspan(at, from.size()), buffer);
    if (!layout.geometry.twisted) {
      kernels().hop_distances(table, layout.geometry, from, to.data(), out.data() + at);
      return true;
    }
    for (std::size_t i = 0; i < from.size(); ++i)
      out[at + i] = torus.hops(table.chip(from[i]), table.chip(to[i]));
    return true;
  });
}

template void hop_distances(const Topology&, std::span<const std::int32_t>,
                            std::span<const std::int32_t>, std::span<std::int32_t>);
template void hop_distances(const Topology&, std::span<const std::int64_t>,
                            std::span<const std::int64_t>, std::span<std::int32_t>);

template void hop_distances(const Topology&, std::span<const std::int32_t>,
                            std::span<const std::int64_t>, std::span<std::int32_t>);
template void hop_distances(const Topology&, std::span<const std::int64_t>,
                            std::span<const std::int32_t>, std::span<std::int32_t>);

void check_matrix_size(const Topology& topology) {
  if (topology.num_devices() > kMaxMatrixDevices) {
    fail(Fault::kLimit, "matrix_too_large", "hop_matrix: the topology has ", topology.num_devices(),
         " devices and the limit is ", kMaxMatrixDevices, "; hop_distances has none");
  }
}

template <typename UInt>
void hop_matrix(const Topology& topology, std::span<UInt> out) {
  const Geometry& geometry = topology.geometry();
  const std::size_t count = topology.num_devices();
  check_matrix_size(topology);
  check_out_size("hop_matrix", out.size(), count * count);
  if (static_cast<std::uint32_t>(diameter(geometry)) > std::numeric_limits<UInt>::max()) {
    refuse("bad_out", "hop_matrix: the element type cannot hold ", diameter(geometry), " hops");
  }
  std::vector<std::int32_t> cells(topology.ids().begin(), topology.ids().end());
  if (topology.layout().affine) {
    std::iota(cells.begin(), cells.end(), 0);
  } else {
    std::ranges::sort(cells);
    for (std::int32_t& entry : cells) entry = geometry.cell(widen(topology.id_to_coord(entry)));
  }

  if (geometry.num_cells() > 8 * std::ssize(cells)) {
    const Torus torus(geometry);
    std::vector<Chip> chips;
    chips.reserve(count);
    for (const std::int32_t cell : cells) chips.push_back(chip_of(geometry.coord(cell)));
    auto next = out.begin();
    for (const Chip& from : chips) {
      for (const Chip& to : chips) *next++ = static_cast<UInt>(torus.hops(from, to));
    }
    return;
  }
  const bool in_cell_order = topology.is_complete() && std::ranges::is_sorted(cells);
  IntMap row_by_cell;
  row_by_cell.assign(cells);
  for_each_distance_row<UInt>(geometry, [&](std::size_t chip, const UInt* distances) {
    for (std::int32_t core = 0; core < geometry.devices_per_chip; ++core) {
      const std::int32_t row = row_by_cell.find(chip * geometry.devices_per_chip + core);
      if (row < 0) continue;
      UInt* const target = &out[row * count];
      if (in_cell_order) {
        std::memcpy(target, distances, count * sizeof(UInt));
      } else {
        std::ranges::transform(cells, target, [&](std::int32_t cell) { return distances[cell]; });
      }
    }
  });
}

template void hop_matrix(const Topology&, std::span<std::uint8_t>);
template void hop_matrix(const Topology&, std::span<std::uint16_t>);
template void hop_matrix(const Topology&, std::span<std::uint32_t>);

std::vector<Chip> route(const Topology& topology, std::int64_t a, std::int64_t b) {
  const Torus torus(topology.geometry());
  if (const std::int32_t hops = hop_distance(topology, a, b); hops > kMaxDevices) {
    fail(Fault::kLimit, "too_many_devices", "the route has ", hops, " hops; the limit is ",
         kMaxDevices);
  }
  Chip at = torus.relative(chip_of(topology.id_to_coord(a)));
  const Extent steps = torus.travel(at, torus.relative(chip_of(topology.id_to_coord(b))));
  std::vector<Chip> chips{torus.absolute(at)};
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int32_t left = std::abs(steps[axis]); left > 0; --left) {
      at = torus.step(at, 2 * axis + (steps[axis] < 0 ? 1 : 0)).value_or(at);
      chips.push_back(torus.absolute(at));
    }
  }
  return chips;
}

std::vector<std::int32_t> ids_within(const Topology& topology, std::int64_t id, std::int64_t least,
                                     std::int64_t most) {
  if (most < 0) refuse("bad_number", "the number of hops is ", most, "; it must not be negative");
  const Geometry& geometry = topology.geometry();
  const Torus torus(geometry);
  const Chip center = chip_of(topology.id_to_coord(id));
  const auto wanted = [&](const Chip& at) {
    const std::int32_t hops = torus.hops(center, at);
    return hops >= least && hops <= most;
  };
  std::vector<std::int32_t> ids;
  // A small neighbourhood is quicker to grow link by link than to pick out of every device.
  if (most <= 2 && geometry.devices_per_chip <= topology.num_devices()) {
    std::vector<Chip> chips{torus.relative(center)};
    for (std::int64_t round = 0; round < most; ++round) {
      for (std::size_t i = chips.size(); i-- > 0;) {
        for (int direction = 0; direction < kDirections; ++direction) {
          if (const auto next = torus.step(chips[i], direction)) chips.push_back(*next);
        }
      }
    }
    for (const Chip& chip : chips) {
      const Chip at = torus.absolute(chip);
      for (std::int32_t core = 0; wanted(at) && core < geometry.devices_per_chip; ++core) {
        ids.push_back(topology.find_id({at[0], at[1], at[2], core}));
      }
    }
    std::erase(ids, -1);
  } else {
    for (std::int32_t row = 0; row < topology.num_devices(); ++row) {
      if (wanted(chip_of(topology.coords()[row]))) ids.push_back(topology.ids()[row]);
    }
  }
  sort_unique(ids);
  return ids;
}

std::int32_t diameter(const Geometry& geometry) {
  const Torus torus(geometry);
  std::int32_t farthest = 0;
  if (geometry.twisted) {
    torus.check_size();
    for_each_chip(geometry.bounds, [&](const Extent& gap) {
      farthest = std::max(farthest, torus.hops_across(gap));
    });
    return farthest;
  }
  for (int axis = 0; axis < 3; ++axis) {
    farthest += geometry.wrap[axis] ? geometry.bounds[axis] / 2 : geometry.bounds[axis] - 1;
  }
  return farthest;
}

std::int64_t bisection_links(const Geometry& geometry) {
  const Torus torus(geometry);
  torus.check_size();
  const Extent& size = geometry.bounds;
  std::int64_t fewest = std::numeric_limits<std::int64_t>::max();
  std::array axes{0, 1, 2};
  do {
    const auto in_first_half = [&](const Chip& at) {
      return at[axes[0]] + size[axes[0]] * (at[axes[1]] + size[axes[1]] * at[axes[2]]) <
             torus.num_chips() / 2;
    };
    std::int64_t severed = 0;
    for_each_chip(size, [&](const Chip& at) {
      for (int direction = 0; direction < kDirections; direction += 2) {
        const auto next = torus.step(at, direction);
        if (next && in_first_half(at) != in_first_half(*next)) ++severed;
      }
    });
    fewest = std::min(fewest, severed);
  } while (std::ranges::next_permutation(axes).found);
  return fewest;
}

}  // namespace meshwright::inline v1
