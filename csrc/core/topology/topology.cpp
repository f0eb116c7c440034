#include "meshwright/topology.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/hash.hpp"
#include "base/message.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr std::int64_t kLargestInt = std::numeric_limits<std::int32_t>::max();

void check_device_count(std::int64_t count) {
  if (count > kMaxDevices) {
    fail(Fault::kLimit, "too_many_devices", "the topology has ", count, " devices; the limit is ",
         kMaxDevices);
  }
}

Extent host_block(const GridSpec& spec) {
  const Extent& bounds = spec.geometry.bounds;
  const Extent block = spec.chips_per_host_bounds.value_or(
      Extent{std::min(bounds[0], 2), std::min(bounds[1], 2), 1});
  for (int axis = 0; axis < 3; ++axis) {
    // The default block may leave smaller hosts at the far edge of an odd side.
    if (block[axis] < 1 || (spec.chips_per_host_bounds && bounds[axis] % block[axis] != 0)) {
      refuse("bad_host_bounds", "chips_per_host_bounds ", shape_text(block),
             " does not divide the bounds ", shape_text(bounds), " along ", kAxisNames[axis]);
    }
  }
  return block;
}

DeviceList list_grid(const GridSpec& spec) {
  const Geometry& geometry = spec.geometry;
  geometry.check();
  const std::int64_t count = geometry.num_cells();
  check_device_count(count);
  if (std::min(spec.first_id, spec.first_host) < 0 ||
      std::max(spec.first_id, spec.first_host) > kLargestInt - count) {
    refuse("bad_number", "first_id ", spec.first_id, " and first_host ", spec.first_host,
           " must leave every id and host number in 0..", kLargestInt);
  }
  const Extent block = host_block(spec);
  DeviceList list{geometry, spec.fabric, {}, {}, {}, {}};
  list.ids.reserve(count);
  list.coords.reserve(count);
  list.hosts.reserve(count);
  const auto [size_x, size_y, size_z] = geometry.bounds;
  const auto add_host = [&](std::int32_t host, const Chip& corner) {
    Chip end;
    for (int a = 0; a < 3; ++a) end[a] = std::min(corner[a] + block[a], geometry.bounds[a]);
    for (std::int32_t z = corner[2]; z < end[2]; ++z) {
      for (std::int32_t y = corner[1]; y < end[1]; ++y) {
        for (std::int32_t x = corner[0]; x < end[0]; ++x) {
          const std::int32_t chip = x + geometry.bounds[0] * (y + geometry.bounds[1] * z);
          for (std::int32_t core = 0; core < geometry.devices_per_chip; ++core) {
            list.ids.push_back(spec.first_id + chip * geometry.devices_per_chip + core);
            list.coords.push_back(
                {geometry.origin[0] + x, geometry.origin[1] + y, geometry.origin[2] + z, core});
            list.hosts.push_back(host);
          }
        }
      }
    }
  };
  std::int32_t host = spec.first_host;
  for (std::int32_t z = 0; z < size_z; z += block[2]) {
    for (std::int32_t y = 0; y < size_y; y += block[1]) {
      for (std::int32_t x = 0; x < size_x; x += block[0]) add_host(host++, {x, y, z});
    }
  }
  return list;
}

template <typename T>
void reorder(std::vector<T>& values, std::span<const std::int32_t> order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const std::int32_t from : order) result.push_back(values[from]);
  values = std::move(result);
}

void keep_rows(DeviceList& list, std::span<const std::int32_t> rows) {
  if (!list.ids.empty()) reorder(list.ids, rows);
  reorder(list.coords, rows);
  reorder(list.hosts, rows);
}

void index_hosts(Layout& layout) {
  if (!std::ranges::is_sorted(layout.hosts)) {
    std::vector<std::int32_t> order(layout.hosts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int32_t row) { return layout.hosts[row]; });
    keep_rows(layout, order);
  }
  const auto count = static_cast<std::int32_t>(layout.hosts.size());
  if (count > 0 && layout.hosts[0] < 0) {
    refuse("bad_number", "host number ", layout.hosts[0], " is negative");
  }
  layout.ordinals.resize(count);
  for (std::int32_t row = 0; row < count;) {
    const std::int32_t host = layout.hosts[row], start = row;
    layout.host_numbers.push_back(host);
    layout.host_starts.push_back(start);
    for (; row < count && layout.hosts[row] == host; ++row) layout.ordinals[row] = row - start;
  }
  layout.host_starts.push_back(count);
}

// Builds both maps. Reports the first row that is outside the box or repeats a position.
void index_devices(Layout& layout) {
  const Geometry geometry = layout.geometry;
  const std::size_t count = layout.coords.size();
  const bool ids_are_cells = layout.ids.empty();
  std::vector<std::int32_t> cells(count);
  std::size_t inside = 0;
  for (; inside < count; ++inside) {
    cells[inside] = geometry.cell(widen(layout.coords[inside]));
    if (cells[inside] < 0) break;
  }
  const auto device = [&](std::size_t row) {
    return concat("device ", layout.ordinals[row], " of host ", layout.hosts[row], " is at ");
  };
  IntMap row_by_cell;
  if (const std::int32_t twin = row_by_cell.assign({cells.data(), inside}); twin >= 0) {
    refuse("topology_duplicate", device(twin), tuple_text(layout.coords[twin]),
           ", as an earlier device is");
  }
  if (inside < count) {
    refuse("topology_out_of_bounds", device(inside),
           describe_bad_coord(geometry, widen(layout.coords[inside])));
  }

  layout.affine = static_cast<std::int64_t>(count) == geometry.num_cells();
  if (ids_are_cells) {
    layout.ids = std::move(cells);
    if (layout.affine) {
      layout.row_by_id = std::move(row_by_cell);
      return;
    }
    layout.row_by_id = row_by_cell;
  } else {
    if (const std::int32_t lowest = std::ranges::min(layout.ids); lowest < 0) {
      refuse("bad_number", "device id ", lowest, " is negative");
    }
    if (const std::int32_t twin = layout.row_by_id.assign(layout.ids); twin >= 0) {
      refuse("duplicate_id", "two devices have the id ", layout.ids[twin]);
    }
    const std::int32_t first = layout.row_by_id.first_key();
    layout.affine = layout.affine && std::ranges::equal(layout.ids, cells, [&](auto id, auto cell) {
                      return id - first == cell;
                    });
    if (layout.affine) return;
  }
  layout.id_by_cell = std::move(row_by_cell);
  layout.id_by_cell.translate(layout.ids);
}

void pack_coords(Layout& layout) {
  const Geometry& geometry = layout.geometry;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.origin[axis] + geometry.bounds[axis] > 256) return;
  }
  if (geometry.devices_per_chip > 256 || layout.row_by_id.table().empty()) return;
  layout.packed_coords.resize(layout.row_by_id.table().size());
  const std::int32_t first = layout.row_by_id.first_key();
  for (std::size_t row = 0; row < layout.ids.size(); ++row) {
    const Coord& at = layout.coords[row];
    layout.packed_coords[layout.ids[row] - first] =
        static_cast<std::uint32_t>(at[0] | at[1] << 8 | at[2] << 16 | at[3] << 24);
  }
}

}  // namespace

Topology::Topology(const GridSpec& spec) : Topology(list_grid(spec)) {
  Extent block = host_block(spec);
  for (int a = 0; a < 3; ++a) {
    block[a] = std::min(block[a], spec.geometry.bounds[a]);
    if (spec.geometry.bounds[a] % block[a] != 0) return;
  }
  std::const_pointer_cast<Layout>(layout_)->known_host_block = block;  // No copy shares it yet.
}

Topology::Topology(DeviceList devices) {
  devices.geometry.check();
  const std::size_t count = devices.coords.size();
  check_device_count(static_cast<std::int64_t>(count));
  if (devices.hosts.size() != count || (!devices.ids.empty() && devices.ids.size() != count)) {
    refuse("length_mismatch", "there are ", devices.ids.size(), " ids, ", count,
           " coordinates and ", devices.hosts.size(), " hosts; each device needs one of each");
  }
  if (std::min(devices.fabric.cube_size, devices.fabric.wrap_extent) < 0) {
    refuse("bad_number", "cube_size and wrap_extent must not be negative");
  }
  auto layout = std::make_shared<Layout>();
  static_cast<DeviceList&>(*layout) = std::move(devices);
  if (count > 0) layout->extras.idle_tasks = 0;
  index_hosts(*layout);
  index_devices(*layout);
  pack_coords(*layout);
  layout_ = std::move(layout);
}

Topology Topology::with_links(Wrap wrap, bool twisted) const {
  DeviceList list = *layout_;
  list.geometry.wrap = wrap;
  list.geometry.twisted = twisted;
  return Topology(std::move(list));
}

Topology Topology::without(std::span<const std::int64_t> ids) const {
  std::vector<bool> dropped(num_devices());
  for (const std::int64_t id : ids) dropped[id_to_row(id)] = true;
  std::vector<std::int32_t> rows;
  for (std::int32_t row = 0; row < num_devices(); ++row) {
    if (!dropped[row]) rows.push_back(row);
  }
  DeviceList list = *layout_;
  keep_rows(list, rows);
  return Topology(std::move(list));
}

std::int32_t Topology::num_hosts() const noexcept {
  return static_cast<std::int32_t>(host_numbers().size()) + layout_->extras.idle_tasks;
}

std::int32_t Topology::num_chips() const {
  const std::int32_t per_chip = geometry().devices_per_chip;
  if (is_complete() || per_chip == 1) return num_devices() / per_chip;
  std::vector<std::int32_t> chips;
  chips.reserve(num_devices());
  for (const Coord& at : coords()) chips.push_back(geometry().cell(widen(at)) / per_chip);
  std::ranges::sort(chips);
  return static_cast<std::int32_t>(std::unique(chips.begin(), chips.end()) - chips.begin());
}

std::optional<Extent> Topology::chips_per_host_bounds() const {
  if (layout_->known_host_block) return layout_->known_host_block;
  const auto& starts = layout_->host_starts;
  if (ids().empty()) return std::nullopt;
  std::vector<Geometry> boxes;
  Extent block{1, 1, 1};
  for (std::size_t host = 0; host + 1 < starts.size(); ++host) {
    boxes.push_back(
        bounding_geometry(coords().subspan(starts[host], starts[host + 1] - starts[host])));
    for (int a = 0; a < 3; ++a) block[a] = std::max(block[a], boxes.back().bounds[a]);
  }
  std::vector<Chip> tiles;
  for (const Geometry& box : boxes) {
    Chip& tile = tiles.emplace_back();
    for (int a = 0; a < 3; ++a) {
      const std::int32_t low = box.origin[a] - geometry().origin[a];
      tile[a] = low / block[a];
      if (geometry().bounds[a] % block[a] != 0 || (low + box.bounds[a] - 1) / block[a] != tile[a]) {
        return std::nullopt;
      }
    }
  }
  std::ranges::sort(tiles);
  if (std::ranges::adjacent_find(tiles) != tiles.end()) return std::nullopt;
  return block;
}

std::vector<Coord> Topology::missing_devices(std::int64_t limit) const {
  const Geometry& box = geometry();
  const auto wanted =
      static_cast<std::size_t>(std::clamp<std::int64_t>(limit, 0, box.num_cells() - num_devices()));
  std::vector<Coord> missing;
  for (Coord at{box.origin[0], box.origin[1], box.origin[2], 0}; missing.size() < wanted;) {
    if (find_id(widen(at)) < 0) missing.push_back(at);
    if (++at[3] < box.devices_per_chip) continue;
    at[3] = 0;
    for (int axis = 2; axis >= 0 && ++at[axis] == box.origin[axis] + box.bounds[axis]; --axis) {
      at[axis] = box.origin[axis];
    }
  }
  return missing;
}

std::size_t Topology::memory_bytes() const noexcept {
  const auto bytes = [](const auto& values) { return values.capacity() * sizeof(values[0]); };
  const Layout& l = *layout_;
  return sizeof(Layout) + bytes(l.ids) + bytes(l.coords) + bytes(l.hosts) + bytes(l.ordinals) +
         bytes(l.packed_coords) + bytes(l.host_numbers) + bytes(l.host_starts) +
         l.row_by_id.memory_bytes() + l.id_by_cell.memory_bytes();
}

std::uint64_t Topology::hash() const noexcept {
  Hasher hasher;
  hasher.add_all(geometry().bounds);
  hasher.add_all(geometry().wrap);
  hasher.add(geometry().twisted ? 1 : 0);
  hasher.add_all(ids());
  hasher.add_all(hosts());
  for (const Coord& at : coords())
    hasher.add(static_cast<std::uint64_t>(geometry().cell(widen(at))));
  return hasher.value();
}

bool operator==(const Topology& a, const Topology& b) {
  return a.layout_ == b.layout_ ||
         static_cast<const DeviceList&>(*a.layout_) == static_cast<const DeviceList&>(*b.layout_);
}

Geometry bounding_geometry(std::span<const Coord> coords) {
  if (coords.empty()) refuse("no_devices", "there are no devices");
  Coord low = coords[0], high = coords[0];
  for (const Coord& at : coords) {
    for (int axis = 0; axis < 4; ++axis) {
      if (at[axis] < 0 || at[axis] == kLargestInt) {
        refuse("topology_out_of_bounds", "a device is at ", tuple_text(at),
               "; coordinates must be in 0..", kLargestInt - 1);
      }
      low[axis] = std::min(low[axis], at[axis]);
      high[axis] = std::max(high[axis], at[axis]);
    }
  }
  return {.origin = chip_of(low),
          .bounds = {high[0] - low[0] + 1, high[1] - low[1] + 1, high[2] - low[2] + 1},
          .devices_per_chip = high[3] + 1};
}

}  // namespace meshwright::inline v1
