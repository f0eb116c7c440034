// Printing, matching and merging device names.
#include "meshwright/device_name.hpp"

#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

template <typename T>
bool conflict(const std::optional<T>& a, const std::optional<T>& b) {
  return a && b && *a != *b;
}

}  // namespace

std::string DeviceName::to_string() const {
  std::string out;
  if (job) out += concat("/job:", *job);
  if (replica) out += concat("/replica:", *replica);
  if (task) out += concat("/task:", *task);
  if (type) out += concat("/device:", *type, ':', id ? concat(*id) : "*");
  return out;
}

DeviceName DeviceName::host() const { return {job, replica, task, "CPU", 0}; }

bool DeviceName::matches(const DeviceName& other) const { return with_defaults(other) == other; }

bool DeviceName::is_compatible_with(const DeviceName& other) const {
  return !different_address_space(other) && !conflict(type, other.type) && !conflict(id, other.id);
}

bool DeviceName::same_address_space(const DeviceName& other) const {
  return job && replica && task && address_space() == other.address_space();
}

bool DeviceName::different_address_space(const DeviceName& other) const {
  return conflict(job, other.job) || conflict(replica, other.replica) || conflict(task, other.task);
}

DeviceName DeviceName::with_defaults(const DeviceName& defaults) const {
  return {job ? job : defaults.job, replica ? replica : defaults.replica,
          task ? task : defaults.task, type ? type : defaults.type, id ? id : defaults.id};
}

DeviceName DeviceName::merge(const DeviceName& other, OnConflict on_conflict) const {
  const auto forbid = [&](bool clash, const char* kind, std::string_view parts) {
    if (!clash) return;
    refuse(kind, "cannot merge ", quote(to_string()), " with ", quote(other.to_string()),
           ": their ", parts, " differ");
  };
  forbid(conflict(job, other.job), "job_conflict", "jobs");
  forbid(conflict(replica, other.replica), "replica_conflict", "replicas");
  forbid(conflict(task, other.task), "task_conflict", "tasks");
  const bool types_differ = conflict(type, other.type), ids_differ = conflict(id, other.id);
  DeviceName merged = other.with_defaults(*this);
  if (on_conflict == OnConflict::kError) {
    forbid(types_differ, "type_conflict", "types");
    forbid(ids_differ, "id_conflict", "ids");
  } else if (on_conflict == OnConflict::kUnset) {
    if (types_differ) merged.type.reset();
    if (types_differ || ids_differ) merged.id.reset();
  }
  return merged;
}

std::string logical_core_alias(std::int32_t index) { return concat("TPU_REPLICATED_CORE_", index); }

std::string logical_host_alias(std::int32_t index) {
  return concat(kTpuReplicatedHost, '_', index);
}

}  // namespace meshwright::inline v1
