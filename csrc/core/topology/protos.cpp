// The binary form of the messages.
#include "meshwright/protos.hpp"

#include "base/wire.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// An unknown varint is written back in its shortest form, as the protobuf library does.
void keep_unknown(std::string& unknown, const WireField& field) {
  if (field.type == WireType::kVarint) {
    write_varint(unknown, std::uint64_t{field.number} << 3);
    write_varint(unknown, field.value);
  } else if (field.type == WireType::kBytes) {
    write_bytes(unknown, field.number, field.payload);
  } else {
    unknown += field.encoded;
  }
}

void merge_feature(WireReader reader, HardwareFeature& feature) {
  while (const auto field = reader.next()) {
    if (field->is(1, WireType::kVarint)) {
      feature.embedding_feature = field->as_int32();
    } else if (field->is(2, WireType::kVarint)) {
      feature.num_embedding_devices_per_chip = field->as_int32();
    } else {
      keep_unknown(feature.unknown_fields, *field);
    }
  }
}

}  // namespace

TopologyProto TopologyProto::from_bytes(std::string_view bytes) {
  TopologyProto proto;
  WireReader reader("TopologyProto", bytes);
  while (const auto field = reader.next()) {
    if (field->is_repeated(1)) {
      reader.append_values(*field, proto.mesh_shape);
    } else if (field->is(2, WireType::kVarint)) {
      proto.num_tasks = field->as_int32();
    } else if (field->is(3, WireType::kVarint)) {
      proto.num_tpu_devices_per_task = field->as_int32();
    } else if (field->is_repeated(4)) {
      reader.append_values(*field, proto.device_coordinates);
    } else if (field->is(5, WireType::kBytes)) {
      if (!proto.hardware_feature) proto.hardware_feature = HardwareFeature{};
      merge_feature(reader.nested(*field), *proto.hardware_feature);
    } else {
      keep_unknown(proto.unknown_fields, *field);
    }
  }
  return proto;
}

std::string TopologyProto::to_bytes() const {
  std::string out;
  write_packed(out, 1, mesh_shape);
  write_integer(out, 2, num_tasks);
  write_integer(out, 3, num_tpu_devices_per_task);
  write_packed(out, 4, device_coordinates);
  if (hardware_feature) {
    std::string feature;
    write_integer(feature, 1, hardware_feature->embedding_feature);
    write_integer(feature, 2, hardware_feature->num_embedding_devices_per_chip);
    write_bytes(out, 5, feature + hardware_feature->unknown_fields);
  }
  return out + unknown_fields;
}

ProtoExtras ProtoExtras::from_bytes(std::string_view bytes) {
  const TopologyProto proto = TopologyProto::from_bytes(bytes);
  return {proto.hardware_feature, proto.unknown_fields, proto.num_tasks > 0 ? proto.num_tasks : 0};
}

std::string ProtoExtras::to_bytes() const {
  return TopologyProto{{}, idle_tasks, 0, {}, hardware_feature, unknown_fields}.to_bytes();
}

DeviceAssignmentProto DeviceAssignmentProto::from_bytes(std::string_view bytes) {
  DeviceAssignmentProto proto;
  WireReader reader("DeviceAssignmentProto", bytes);
  while (const auto field = reader.next()) {
    if (field->is(1, WireType::kVarint)) {
      proto.replica_count = field->as_int32();
    } else if (field->is(2, WireType::kVarint)) {
      proto.computation_count = field->as_int32();
    } else if (field->is(3, WireType::kBytes)) {
      auto& ids = proto.computation_devices.emplace_back();
      WireReader computation = reader.nested(*field);
      while (const auto inner = computation.next()) {
        if (inner->is_repeated(1)) computation.append_values(*inner, ids);
      }
    }
  }
  return proto;
}

std::string DeviceAssignmentProto::to_bytes() const {
  std::string out;
  write_integer(out, 1, replica_count);
  write_integer(out, 2, computation_count);
  for (const auto& ids : computation_devices) {
    std::string computation;
    write_packed(computation, 1, ids);
    write_bytes(out, 3, computation);
  }
  return out;
}

}  // namespace meshwright::inline v1
