// The rules that make a TopologyProto a Topology, and the way back.
#include <algorithm>
#include <cstring>

#include "base/message.hpp"
#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

using namespace detail;

Topology Topology::from_proto(TopologyProto proto, Wrap wrap, bool twisted) {
  check_mesh_shape(proto);
  const auto& mesh = proto.mesh_shape;
  const std::size_t rank = mesh.size();
  const std::int32_t tasks = proto.num_tasks, per_task = proto.num_tpu_devices_per_task;
  if (tasks < 1 || per_task < 0) {
    refuse("count_not_positive", "TopologyProto: num_tasks is ", tasks,
           " and num_tpu_devices_per_task is ", per_task,
           "; there must be a task, and neither count may be negative");
  }
  const auto count = static_cast<std::size_t>(tasks) * static_cast<std::size_t>(per_task);
  const auto& flat = proto.device_coordinates;
  if (flat.size() != count * rank) {
    refuse("coordinates_length", "TopologyProto: device_coordinates has ", flat.size(),
           " values, but num_tasks ", tasks, " x num_tpu_devices_per_task ", per_task, " x rank ",
           rank, " is ", count * rank);
  }

  DeviceList list;
  list.geometry = {.bounds = {mesh[0], mesh[1], rank == 4 ? mesh[2] : 1},
                   .devices_per_chip = mesh.back(),
                   .wrap = wrap,
                   .twisted = twisted};
  list.extras = {std::move(proto.hardware_feature), std::move(proto.unknown_fields), tasks};
  list.coords.resize(count);
  list.hosts.resize(count);
  if (rank == 3) {
    for (std::size_t i = 0; i < count; ++i) {
      list.coords[i] = {flat[3 * i], flat[3 * i + 1], 0, flat[3 * i + 2]};
    }
  } else if (count > 0) {
    std::memcpy(list.coords.data(), flat.data(), count * sizeof(Coord));
  }
  std::int32_t task = 0;
  for (auto row = list.hosts.begin(); row != list.hosts.end(); ++task) {
    row = std::fill_n(row, per_task, task);
  }
  proto.device_coordinates = std::vector<std::int32_t>();  // Frees room for the indexes.
  return Topology(std::move(list));
}

TopologyProto Topology::to_proto() const {
  const auto& starts = layout_->host_starts;
  const std::int32_t per_host = starts.size() > 1 ? starts[1] : 0;
  for (std::size_t host = 1; host + 1 < starts.size(); ++host) {
    if (const std::int32_t size = starts[host + 1] - starts[host]; size != per_host) {
      refuse("uneven_tpus_per_task", "a TopologyProto needs equal hosts, but host ",
             host_numbers()[0], " has ", per_host, " devices and host ", host_numbers()[host],
             " has ", size, "; the JSON form can hold this topology");
    }
  }
  const Geometry& box = geometry();
  TopologyProto proto;
  for (int axis = 0; axis < 3; ++axis)
    proto.mesh_shape.push_back(box.origin[axis] + box.bounds[axis]);
  proto.mesh_shape.push_back(box.devices_per_chip);
  proto.num_tasks = num_hosts();
  proto.num_tpu_devices_per_task = per_host;
  proto.device_coordinates.reserve(4 * coords().size());
  for (const Coord& at : coords()) {
    proto.device_coordinates.insert(proto.device_coordinates.end(), at.begin(), at.end());
  }
  proto.hardware_feature = layout_->extras.hardware_feature;
  proto.unknown_fields = layout_->extras.unknown_fields;
  return proto;
}

void check_mesh_shape(const TopologyProto& proto) {
  const auto& mesh = proto.mesh_shape;
  if (mesh.size() != 3 && mesh.size() != 4) {
    refuse("mesh_rank", "TopologyProto: mesh_shape has ", mesh.size(),
           " entries; it needs four (x, y, z, core), or the older three (x, y, core)");
  }
  if (std::ranges::min(mesh) < 1) {
    refuse("mesh_not_positive", "TopologyProto: mesh_shape is ", tuple_text(mesh),
           "; every size must be at least 1");
  }
}

}  // namespace meshwright::inline v1
