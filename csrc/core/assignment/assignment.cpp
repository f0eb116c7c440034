// Explicit assignments and their proto.
#include "meshwright/assignment.hpp"

#include "base/message.hpp"
#include "topology/describe.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

std::string role(std::size_t position, std::int64_t cores) {
  const auto index = static_cast<std::int64_t>(position);
  return concat("replica ", index / cores, ", logical core ", index % cores);
}

std::vector<std::int32_t> checked_ids(const Topology& topology, std::int64_t num_replicas,
                                      std::int64_t cores, std::span<const std::int64_t> coords) {
  check_assignment_length(num_replicas, cores, 4, coords.size());
  std::vector<std::int32_t> ids;
  ids.reserve(coords.size() / 4);
  std::vector<bool> used(topology.num_devices());
  for (std::size_t i = 0; i < coords.size(); i += 4) {
    const WideCoord at{coords[i], coords[i + 1], coords[i + 2], coords[i + 3]};
    const std::int32_t id = topology.find_id(at);
    if (id < 0) {
      const bool inside = topology.geometry().cell(at) >= 0;
      fail(Fault::kCoordinate, inside ? "assignment_missing_device" : "assignment_out_of_bounds",
           role(i / 4, cores), " is at ", describe_bad_coord(topology.geometry(), at));
    }
    const std::int32_t row = topology.find_row(id);
    if (used[row]) {
      refuse("assignment_duplicate", role(i / 4, cores), " is at ", tuple_text(at),
             ", which is already assigned");
    }
    used[row] = true;
    ids.push_back(id);
  }
  return ids;
}

}  // namespace

void check_assignment_length(std::int64_t num_replicas, std::int64_t cores_per_replica,
                             std::size_t rank, std::size_t num_values) {
  std::int64_t needed = 0;
  if (__builtin_mul_overflow(num_replicas, cores_per_replica, &needed) ||
      __builtin_mul_overflow(needed, rank, &needed) ||
      needed != static_cast<std::int64_t>(num_values)) {
    refuse("assignment_length", "the assignment has ", num_values, " values, not ", num_replicas,
           " replicas x ", cores_per_replica, " cores x ", rank, " coordinates");
  }
  if (num_replicas < 1 || cores_per_replica < 1) {
    refuse("count_not_positive", "there are ", num_replicas, " replicas of ", cores_per_replica,
           " cores; both counts must be at least 1");
  }
}

DeviceAssignment::DeviceAssignment(const Topology& topology, std::int64_t num_replicas,
                                   std::int64_t cores_per_replica,
                                   std::span<const std::int64_t> coords)
    : DeviceAssignment(topology, static_cast<std::int32_t>(cores_per_replica),
                       checked_ids(topology, num_replicas, cores_per_replica, coords)) {}

DeviceAssignment::DeviceAssignment(Topology topology, std::int32_t cores_per_replica,
                                   std::vector<std::int32_t> ids)
    : topology_(std::move(topology)),
      cores_per_replica_(cores_per_replica),
      ids_(std::move(ids)),
      coords_(ids_.size()),
      hosts_(ids_.size()),
      ordinals_(ids_.size()) {
  const Layout& layout = topology_.layout();
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    const std::int32_t row = layout.row_by_id.find(ids_[i]);
    coords_[i] = layout.coords[row];
    hosts_[i] = layout.hosts[row];
    ordinals_[i] = layout.ordinals[row];
  }
}

DeviceAssignment DeviceAssignment::from_proto(const Topology& topology,
                                              const DeviceAssignmentProto& proto) {
  const auto& columns = proto.computation_devices;
  if (std::ssize(columns) != proto.computation_count) {
    refuse("assignment_length", "DeviceAssignmentProto: computation_count is ",
           proto.computation_count, ", but there are ", columns.size(), " computation_devices");
  }
  for (const auto& column : columns) {
    if (std::ssize(column) != proto.replica_count) {
      refuse("assignment_length", "DeviceAssignmentProto: replica_count is ", proto.replica_count,
             ", but a computation has ", column.size(), " replica_device_ids");
    }
  }
  std::vector<std::int64_t> coords;
  for (std::int32_t replica = 0; !columns.empty() && replica < proto.replica_count; ++replica) {
    for (const auto& column : columns) {
      const std::int32_t row = topology.find_row(column[replica]);
      if (row < 0) {
        fail(Fault::kCoordinate, "assignment_missing_device",
             role(coords.size() / 4, proto.computation_count), " is on ",
             describe_bad_id(topology, column[replica]));
      }
      const Coord& at = topology.coords()[row];
      coords.insert(coords.end(), at.begin(), at.end());
    }
  }
  return {topology, proto.replica_count, proto.computation_count, coords};
}

DeviceAssignmentProto DeviceAssignment::to_proto() const {
  DeviceAssignmentProto proto{num_replicas(), cores_per_replica_, {}};
  proto.computation_devices.resize(cores_per_replica_);
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    proto.computation_devices[i % cores_per_replica_].push_back(ids_[i]);
  }
  return proto;
}

std::size_t DeviceAssignment::position(std::int64_t replica, std::int64_t logical_core) const {
  if (replica < 0 || replica >= num_replicas() || logical_core < 0 ||
      logical_core >= cores_per_replica_) {
    fail(Fault::kCoordinate, "unknown_replica", "there is no replica ", replica, ", logical core ",
         logical_core, "; replicas are in 0..", num_replicas() - 1, " and logical cores in 0..",
         cores_per_replica_ - 1);
  }
  return static_cast<std::size_t>(replica * cores_per_replica_ + logical_core);
}

std::vector<std::int32_t> DeviceAssignment::replicas_on_host(std::int64_t host,
                                                             std::int64_t logical_core) const {
  std::vector<std::int32_t> replicas;
  for (std::size_t i = position(0, logical_core); i < hosts_.size(); i += cores_per_replica_) {
    if (hosts_[i] == host) replicas.push_back(static_cast<std::int32_t>(i / cores_per_replica_));
  }
  return replicas;
}

}  // namespace meshwright::inline v1
