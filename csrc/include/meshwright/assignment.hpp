// Which device runs each logical core of each replica.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

// Ring order lays replicas, and the chips within each, along TensorFlow's tour of the box. It
// needs whole chips, no stride and a full slice. Auto is ring order when possible, else mesh order.
enum class ReplicaOrder : std::uint8_t { kAuto, kRing, kMesh };

// Immutable. Arrays are laid out [replica][logical core].
class DeviceAssignment {
 public:
  // `coords` is flat, four values a device. Each device may be used once.
  DeviceAssignment(const Topology& topology, std::int64_t num_replicas,
                   std::int64_t cores_per_replica, std::span<const std::int64_t> coords);

  // Places the replicas exactly as tf.tpu.experimental.DeviceAssignment.build does. `shape` and
  // `stride` each have an entry for x, y, z and core.
  static DeviceAssignment build(const Topology& topology, std::span<const std::int64_t> shape,
                                std::span<const std::int64_t> stride, std::int64_t num_replicas,
                                ReplicaOrder order = ReplicaOrder::kAuto);

  static DeviceAssignment from_proto(const Topology& topology, const DeviceAssignmentProto& proto);
  DeviceAssignmentProto to_proto() const;

  const Topology& topology() const noexcept { return topology_; }
  std::int32_t num_replicas() const noexcept {
    return static_cast<std::int32_t>(ids_.size()) / cores_per_replica_;
  }
  std::int32_t cores_per_replica() const noexcept { return cores_per_replica_; }
  std::span<const std::int32_t> ids() const noexcept { return ids_; }
  std::span<const Coord> coords() const noexcept { return coords_; }
  std::span<const std::int32_t> hosts() const noexcept { return hosts_; }
  std::span<const std::int32_t> ordinals() const noexcept { return ordinals_; }

  // The index into the arrays above. Throws if either number is out of range.
  std::size_t position(std::int64_t replica, std::int64_t logical_core) const;
  // The replicas whose `logical_core` is on `host`, ascending; possibly none.
  std::vector<std::int32_t> replicas_on_host(std::int64_t host, std::int64_t logical_core) const;

  friend bool operator==(const DeviceAssignment&, const DeviceAssignment&) = default;

 private:
  // The ids must be distinct devices of the topology.
  DeviceAssignment(Topology topology, std::int32_t cores_per_replica,
                   std::vector<std::int32_t> ids);

  Topology topology_;
  std::int32_t cores_per_replica_;
  std::vector<std::int32_t> ids_;
  std::vector<Coord> coords_;
  std::vector<std::int32_t> hosts_;
  std::vector<std::int32_t> ordinals_;
};

// Throws unless both counts are positive and there are `rank` values for each device.
void check_assignment_length(std::int64_t num_replicas, std::int64_t cores_per_replica,
                             std::size_t rank, std::size_t num_values);

// The most compact computation shape of `cores_per_replica` devices that fits the slice
// `num_replicas` times, or as often as possible if no count is given. Whole chips come first, then
// the fewest hops across the box, then the fewest hosts.
Coord compact_computation_shape(const Topology& topology, std::int64_t cores_per_replica,
                                std::optional<std::int64_t> num_replicas = std::nullopt);

// How many replicas of this shape build() can place without a stride.
std::int64_t replica_capacity(const Topology& topology, const Coord& shape);

}  // namespace meshwright::inline v1
