// TensorFlow's TopologyProto and XLA's DeviceAssignmentProto, as plain structs with a codec.
//
// Decoding checks the encoding only. Topology::from_proto and DeviceAssignment::from_proto check
// the meaning. Time and memory are linear in the size of the input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace meshwright::inline v1 {

struct HardwareFeature {
  std::int32_t embedding_feature = 0;  // An open enum: UNSUPPORTED, V1, V2.
  std::int32_t num_embedding_devices_per_chip = 0;
  std::string unknown_fields;

  friend bool operator==(const HardwareFeature&, const HardwareFeature&) = default;
};

// What a TopologyProto holds besides its devices, kept so that it can be written back.
struct ProtoExtras {
  std::optional<HardwareFeature> hardware_feature;
  std::string unknown_fields;   // Encoded, in arrival order.
  std::int32_t idle_tasks = 0;  // The task count of a message that lists no devices.

  // As a TopologyProto that has nothing else in it.
  static ProtoExtras from_bytes(std::string_view bytes);
  std::string to_bytes() const;

  friend bool operator==(const ProtoExtras&, const ProtoExtras&) = default;
};

struct TopologyProto {
  std::vector<std::int32_t> mesh_shape;
  std::int32_t num_tasks = 0;
  std::int32_t num_tpu_devices_per_task = 0;
  std::vector<std::int32_t> device_coordinates;
  std::optional<HardwareFeature> hardware_feature;
  std::string unknown_fields;

  // Throws Error("malformed_proto"), naming the byte offset.
  static TopologyProto from_bytes(std::string_view bytes);
  // Throws Error("malformed_text"), naming the line.
  static TopologyProto from_text(std::string_view text);
  // The bytes that TensorFlow writes: known fields in number order, then the unknown ones.
  std::string to_bytes() const;
  // One value a line. Unknown fields are left out.
  std::string to_text() const;
};

// Throws unless mesh_shape has three or four entries, all positive.
void check_mesh_shape(const TopologyProto& proto);

struct DeviceAssignmentProto {
  std::int32_t replica_count = 0;
  std::int32_t computation_count = 0;
  std::vector<std::vector<std::int64_t>> computation_devices;  // Ids, [logical core][replica].

  static DeviceAssignmentProto from_bytes(std::string_view bytes);
  std::string to_bytes() const;
};

}  // namespace meshwright::inline v1
