// TensorFlow's device names, such as "/job:worker/replica:0/task:1/device:TPU:3".
//
// The grammar is that of TensorFlow's C++ (its Python DeviceSpec differs), except that a number
// above 2^31 - 1 is refused instead of wrapping round.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace meshwright::inline v1 {

// What DeviceName::merge does when the two names have different types, or different ids.
enum class OnConflict : std::uint8_t { kError, kUnset, kOverride };

// Names sort part by part, with an unset part first.
struct DeviceName {
  std::optional<std::string> job;
  std::optional<std::int32_t> replica;
  std::optional<std::int32_t> task;
  std::optional<std::string> type;
  std::optional<std::int32_t> id;

  // Both throw Error("bad_device_name"). The local form is "TPU:3".
  static DeviceName parse(std::string_view text);
  static DeviceName parse_local(std::string_view text);
  // Throws unless every part that is set could have been parsed.
  void check() const;

  // An id without a type is not printed.
  std::string to_string() const;

  bool is_full() const noexcept { return job && replica && task && type && id; }
  // CPU:0 of the same task.
  DeviceName host() const;
  // The job, replica and task alone.
  DeviceName address_space() const { return {job, replica, task, {}, {}}; }

  // Whether every part set here is set and equal in `other`.
  bool matches(const DeviceName& other) const;
  // Whether no part is set in both with different values.
  bool is_compatible_with(const DeviceName& other) const;
  // These two are not opposites: both are false when a part that would decide is unset.
  bool same_address_space(const DeviceName& other) const;
  bool different_address_space(const DeviceName& other) const;

  // Adds the parts that `other` sets. A conflict in the job, replica or task always throws.
  DeviceName merge(const DeviceName& other, OnConflict on_conflict = OnConflict::kError) const;
  // Takes the parts that are unset here from `defaults`.
  DeviceName with_defaults(const DeviceName& defaults) const;

  friend auto operator<=>(const DeviceName&, const DeviceName&) = default;
};

// Completes a name or a local name from the full name `base`, and prints it.
std::string canonical_device_name(std::string_view name, std::string_view base);

// Whether the text parses as a name whose type is exactly TPU.
bool is_tpu_device(std::string_view text) noexcept;

// The virtual devices that stand for a logical core, and for its host, in every replica.
std::string logical_core_alias(std::int32_t index);
std::string logical_host_alias(std::int32_t index);

inline constexpr std::string_view kTpuReplicatedHost = "TPU_REPLICATED_HOST";
inline constexpr std::string_view kNumCoresPerReplicaAttr = "num_cores_per_replica";
inline constexpr std::string_view kTopologyAttr = "topology";
inline constexpr std::string_view kDeviceAssignmentAttr = "device_assignment";

}  // namespace meshwright::inline v1
