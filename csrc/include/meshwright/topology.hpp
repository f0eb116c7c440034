// One slice: its geometry, and the id, coordinates, host and ordinal of each device.
//
// Devices are kept in *rows*, sorted by host and then by ordinal. Ids and host numbers are any
// distinct non-negative int32 values, and cells may be empty.
//
// A Topology is immutable, cheap to copy and safe to use from any number of threads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "meshwright/error.hpp"
#include "meshwright/geometry.hpp"
#include "meshwright/int_map.hpp"
#include "meshwright/protos.hpp"

namespace meshwright::inline v1 {

// A complete slice, numbered as libtpu numbers it. Its links are exactly those of `geometry`; for
// the ones that the hardware would give it, see link_slice(), or make_slice() in catalogue.hpp.
struct GridSpec {
  Geometry geometry;
  Fabric fabric;
  // Must divide the bounds. The default is 2x2x1, clipped to the bounds at the far edges.
  std::optional<Extent> chips_per_host_bounds;
  std::int32_t first_id = 0;
  std::int32_t first_host = 0;
};

// Any set of devices. Hosts may be interleaved; a host's devices get ordinals in the order given.
struct DeviceList {
  Geometry geometry;
  Fabric fabric;
  std::vector<std::int32_t> ids;  // If empty, each device's id is its cell.
  std::vector<Coord> coords;
  std::vector<std::int32_t> hosts;
  ProtoExtras extras;

  friend bool operator==(const DeviceList&, const DeviceList&) = default;
};

struct HostOrdinal {
  std::int32_t host;
  std::int32_t ordinal;
};

namespace detail {
struct Layout : DeviceList {
  bool affine = false;  // No cell is empty, and each id is the lowest id plus the cell.
  IntMap row_by_id;
  IntMap id_by_cell;  // Unused when affine.
  // A byte per coordinate, indexed like row_by_id.table(). Empty if a coordinate is above 255.
  std::vector<std::uint32_t> packed_coords;
  std::vector<std::int32_t> ordinals;
  std::vector<std::int32_t> host_numbers;  // Ascending.
  std::vector<std::int32_t> host_starts;   // Each host's first row, and then the number of rows.
  std::optional<Extent> known_host_block;  // Set if a GridSpec tiled the box with it.
};
}  // namespace detail

class Topology {
 public:
  explicit Topology(const GridSpec& spec);
  explicit Topology(DeviceList devices);

  // Reads a TopologyProto, of rank 4 or the older rank 3. The message has no wraparound, so the
  // caller supplies it. Task numbers become host numbers, and cells become ids.
  static Topology from_proto(TopologyProto proto, Wrap wrap = {}, bool twisted = false);
  // Coordinates are kept, so the mesh reaches from zero to the far corner. Ids and host numbers
  // are not stored in the message. Throws if the hosts have unequal numbers of devices.
  TopologyProto to_proto() const;

  // The same devices with other links.
  Topology with_links(Wrap wrap, bool twisted) const;
  // The same box with the cells of these devices left empty.
  Topology without(std::span<const std::int64_t> ids) const;

  const Geometry& geometry() const noexcept { return layout_->geometry; }
  const Fabric& fabric() const noexcept { return layout_->fabric; }
  std::int32_t num_devices() const noexcept { return static_cast<std::int32_t>(ids().size()); }
  std::int32_t num_hosts() const noexcept;
  // Chips with at least one device. Linear time if a cell is empty.
  std::int32_t num_chips() const;
  bool is_complete() const noexcept { return num_devices() == geometry().num_cells(); }
  // The block of chips that each host holds, or nothing if the hosts do not tile the box with
  // equal blocks. Linear time.
  std::optional<Extent> chips_per_host_bounds() const;
  // The empty cells, sorted by (x, y, z, core); at most `limit` of them.
  std::vector<Coord> missing_devices(std::int64_t limit) const;

  // One entry per row.
  std::span<const std::int32_t> ids() const noexcept { return layout_->ids; }
  std::span<const Coord> coords() const noexcept { return layout_->coords; }
  std::span<const std::int32_t> hosts() const noexcept { return layout_->hosts; }
  std::span<const std::int32_t> ordinals() const noexcept { return layout_->ordinals; }

  // The distinct host numbers, ascending.
  std::span<const std::int32_t> host_numbers() const noexcept { return layout_->host_numbers; }
  // A host's ids, by ordinal.
  std::span<const std::int32_t> host_to_ids(std::int64_t host) const;

  // Lookups that return -1 where there is no such device.
  std::int32_t find_row(std::int64_t id) const noexcept { return layout_->row_by_id.find(id); }
  std::int32_t find_id(const WideCoord& at) const noexcept {
    const std::int32_t cell = geometry().cell(at);
    return cell < 0 ? -1 : cell_to_id(cell);
  }
  // For 0 <= cell < geometry().num_cells().
  std::int32_t cell_to_id(std::int32_t cell) const noexcept {
    return layout_->affine ? cell + layout_->row_by_id.first_key() : layout_->id_by_cell.find(cell);
  }

  // Lookups that throw Error where there is no such device. None allocates.
  std::int32_t id_to_row(std::int64_t id) const;
  std::int32_t coord_to_id(const WideCoord& at) const;
  Coord id_to_coord(std::int64_t id) const { return coords()[id_to_row(id)]; }
  HostOrdinal id_to_host(std::int64_t id) const;
  std::int32_t host_to_id(std::int64_t host, std::int64_t ordinal) const;

  // Batch lookups, for Int = int32_t or int64_t. Coordinates are flat, four values a row, and
  // `out` must have exactly the size of the result and not overlap the input.
  //
  // An error names the first bad row and leaves `out` as it was. The one exception is
  // coords_to_ids on more than kStagedRows rows, where a second pass would double the time: there
  // the contents of `out` are unspecified after an error.
  template <typename Int>
  void coords_to_ids(std::span<const Int> coords, std::span<std::int32_t> out) const;
  template <typename Int>
  void ids_to_coords(std::span<const Int> ids, std::span<std::int32_t> out) const;
  template <typename Int>
  void ids_to_hosts(std::span<const Int> ids, std::span<std::int32_t> out) const;
  template <typename Int>
  void ids_to_ordinals(std::span<const Int> ids, std::span<std::int32_t> out) const;
  void hosts_to_ids(std::span<const std::int64_t> hosts, std::span<const std::int64_t> ordinals,
                    std::span<std::int32_t> out) const;
  // Throws unless every id is a device's. `operation` opens the message.
  template <typename Int>
  void check_ids(std::string_view operation, std::span<const Int> ids) const;

  static constexpr std::size_t kStagedRows = 32768;

  // Bytes held, which copies share.
  std::size_t memory_bytes() const noexcept;
  // Equal for equal topologies, in every process. Linear time.
  std::uint64_t hash() const noexcept;
  friend bool operator==(const Topology& a, const Topology& b);

  const detail::Layout& layout() const noexcept { return *layout_; }

 private:
  std::shared_ptr<const detail::Layout> layout_;
};

// The smallest box that holds the devices, with no wraparound.
Geometry bounding_geometry(std::span<const Coord> coords);

}  // namespace meshwright::inline v1
