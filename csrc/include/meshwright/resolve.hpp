// From a cluster's device names to the TPUs and hosts that run a replicated computation.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "meshwright/assignment.hpp"

namespace meshwright::inline v1 {

struct Resolution {
  std::string compilation_device;
  // Positions in the list of names, laid out [replica][logical core].
  std::vector<std::int32_t> devices;
  std::vector<std::int32_t> hosts;
  // For each name in the list, whether it is already spelled as DeviceName prints it.
  std::vector<bool> is_canonical;
  std::optional<DeviceAssignment> assignment;  // Absent for a full mesh.
};

// TensorFlow's GetTPUCompilationAndExecutionDevices, in linear time. `topology` is a serialized
// TopologyProto; with none, each TPU is one replica. `device_assignment` is flat, with as many
// values per device as the topology's rank.
Resolution resolve_devices(std::span<const std::string_view> names, std::int64_t num_replicas,
                           std::int64_t cores_per_replica, std::string_view topology = {},
                           std::span<const std::int64_t> device_assignment = {});

// The attributes of a TPU cluster op. Absent and empty differ.
struct ClusterAttributes {
  bool replicated = false;
  std::int64_t cores_per_replica = 1;
  std::optional<std::string_view> topology;
  // An entry is absent where the attribute holds something other than an integer.
  std::optional<std::vector<std::optional<std::int64_t>>> device_assignment;
};

// TensorFlow's GetDeviceCoordinates. Throws Error("assignment_not_integer") at an absent entry.
std::vector<std::int64_t> device_coordinates(
    std::span<const std::optional<std::int64_t>> attribute);

// TensorFlow's GetHostDeviceOutsideComputation: the host that runs a cluster's head and tail.
std::string outside_compilation_host(std::span<const std::string_view> names,
                                     const ClusterAttributes& cluster);

}  // namespace meshwright::inline v1
