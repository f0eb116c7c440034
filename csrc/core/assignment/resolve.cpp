#include "meshwright/resolve.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "assignment/name_parser.hpp"
#include "base/hash.hpp"
#include "base/message.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

// The job, replica and task that devices share, and what was found there.
struct Task {
  std::string_view job;
  std::int32_t replica;
  std::int32_t number;
  std::int32_t cpu = -1;               // The position of CPU:0 in the list.
  std::span<const std::int32_t> tpus;  // Their positions, by ordinal.

  bool operator==(const Task& other) const {
    return number == other.number && replica == other.replica && job == other.job;
  }
  std::string cpu_name() const {
    return DeviceName{std::string(job), replica, number, "CPU", 0}.to_string();
  }
};

struct TaskHash {
  std::size_t operator()(const Task& task) const {
    Hasher hasher;
    hasher.add_all(task.job);
    hasher.add_all(std::array{task.replica, task.number});
    return hasher.value();
  }
};

// A cluster's names, grouped by task.
class Cluster {
 public:
  explicit Cluster(std::span<const std::string_view> names) : names_(names) {
    if (std::ssize(names) > 4 * kMaxDevices) {
      fail(Fault::kLimit, "too_many_devices", "there are ", names.size(),
           " device names; the limit is ", 4 * kMaxDevices);
    }
    parse();
    group();
  }
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // The tasks that have a TPU_SYSTEM:0, by task number.
  std::vector<Task> tpu_tasks() const {
    if (systems_.empty()) {
      refuse("no_system_device", "no device is a TPU_SYSTEM:0; each task with TPUs must list one");
    }
    std::vector<Task> found;
    for (const std::int32_t position : systems_) {
      const Task& task = found.emplace_back(tasks_[devices_[position].task]);
      const auto pair = [&] {
        return concat(quote(names_[systems_[0]]), " and ", quote(names_[position]));
      };
      if (task.job != found[0].job) refuse("system_jobs_differ", pair(), " are in different jobs");
      if (task.replica != found[0].replica) {
        refuse("system_replicas_differ", pair(), " are in different replicas");
      }
    }
    std::ranges::sort(found, {}, &Task::number);
    for (const Task& task : found) {
      if (task.tpus.size() != found[0].tpus.size()) {
        refuse("uneven_tpus_per_task", "task ", found[0].number, " has ", found[0].tpus.size(),
               " TPUs, but task ", task.number, " has ", task.tpus.size());
      }
    }
    return found;
  }

  std::vector<bool> take_canonical_flags() { return std::move(is_canonical_); }

 private:
  // The types that matter have fixed numbers, and others are numbered as they come.
  enum : std::uint8_t { kTpu, kCpu, kSystem, kOther };

  struct Device {
    std::int32_t task, type, id;
  };

  void parse() {
    std::unordered_map<Task, std::int32_t, TaskHash> task_index;
    std::unordered_map<std::string_view, std::int32_t> other_types;
    const auto type_number = [&](std::string_view type) -> std::int32_t {
      if (type == "TPU") return kTpu;
      if (type == "CPU") return kCpu;
      if (type == "TPU_SYSTEM") return kSystem;
      return kOther + other_types.try_emplace(type, other_types.size()).first->second;
    };
    devices_.reserve(names_.size());
    is_canonical_.reserve(names_.size());
    std::optional<std::string_view> partial;
    std::int32_t current = -1;
    for (const std::string_view text : names_) {
      const NameView name = parse_name(text);
      if (!name.is_full() && !partial) partial = text;
      const Task task{name.job, name.replica, name.task, -1, {}};
      if (current < 0 || tasks_[current] != task) {
        const auto [entry, is_new] = task_index.try_emplace(task, tasks_.size());
        if (is_new) tasks_.push_back(task);
        current = entry->second;
      }
      const std::int32_t type = type_number(name.type);
      const auto position = static_cast<std::int32_t>(devices_.size());
      if (name.id == 0 && type == kCpu) tasks_[current].cpu = position;
      if (name.id == 0 && type == kSystem) systems_.push_back(position);
      devices_.push_back({current, type, name.id});
      is_canonical_.push_back(name.is_canonical);
    }
    if (partial) {
      refuse("device_not_full", quote(*partial), " needs a job, replica, task, type and id");
    }
  }

  // A counting sort by task, then a sort of each task's few devices by type and id.
  void group() {
    std::vector<std::int32_t> starts(tasks_.size() + 1);
    for (const Device& device : devices_) ++starts[device.task];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    order_.resize(devices_.size());
    for (auto i = static_cast<std::int32_t>(devices_.size()); i-- > 0;) {
      order_[--starts[devices_[i].task]] = i;
    }
    const auto key = [&](std::int32_t i) {
      return std::int64_t{devices_[i].type} << 32 | devices_[i].id;
    };
    for (std::size_t task = 0; task < tasks_.size(); ++task) {
      const std::span own(order_.begin() + starts[task], order_.begin() + starts[task + 1]);
      std::ranges::sort(own, {}, key);
      if (const auto twin = std::ranges::adjacent_find(own, {}, key); twin != own.end()) {
        refuse("duplicate_device", "the device ", quote(names_[*twin]), " is listed twice");
      }
      tasks_[task].tpus = {own.begin(), std::ranges::partition_point(own, [&](std::int32_t i) {
                             return devices_[i].type == kTpu;
                           })};
    }
  }

  std::span<const std::string_view> names_;
  std::vector<Device> devices_;
  std::vector<bool> is_canonical_;
  std::vector<Task> tasks_;
  std::vector<std::int32_t> systems_;
  std::vector<std::int32_t> order_;
};

void place(Resolution& result, const Task& task, std::size_t ordinal) {
  if (task.cpu < 0) {
    refuse("host_absent", "a TPU in use needs its host ", quote(task.cpu_name()),
           ", which is not in the list");
  }
  result.devices.push_back(task.tpus[ordinal]);
  result.hosts.push_back(task.cpu);
}

void place_full_mesh(Resolution& result, std::span<const Task> tasks, std::int64_t num_replicas,
                     std::int64_t cores_per_replica) {
  const std::size_t per_task = tasks[0].tpus.size();
  const auto total = static_cast<std::int64_t>(per_task * tasks.size());
  if (total == 0) refuse("no_tpu_devices", "the tasks with a TPU_SYSTEM have no TPU devices");
  if (num_replicas != 1 && num_replicas != total) {
    refuse("full_mesh_replicas", "num_replicas is ", num_replicas,
           "; without a topology it must be 1 or the number of TPUs, ", total);
  }
  if (cores_per_replica != 1) {
    refuse("full_mesh_cores", "num_cores_per_replica is ", cores_per_replica,
           "; without a topology it must be 1");
  }
  if (num_replicas == 1) return place(result, tasks[0], 0);
  for (const Task& task : tasks) {
    for (std::size_t ordinal = 0; ordinal < per_task; ++ordinal) place(result, task, ordinal);
  }
}

void check_counts(const TopologyProto& proto, std::span<const Task> tasks) {
  if (proto.num_tasks != std::ssize(tasks)) {
    refuse("num_tasks_mismatch", "the topology has ", proto.num_tasks,
           " tasks, but the device names have ", tasks.size());
  }
  if (proto.num_tpu_devices_per_task != std::ssize(tasks[0].tpus)) {
    refuse("tpus_per_task_mismatch", "the topology has ", proto.num_tpu_devices_per_task,
           " TPUs per task, but the device names have ", tasks[0].tpus.size());
  }
}

void place_general(Resolution& result, std::span<const Task> tasks, std::int64_t num_replicas,
                   std::int64_t cores_per_replica, std::string_view bytes,
                   std::span<const std::int64_t> flat) {
  TopologyProto proto = TopologyProto::from_bytes(bytes);
  check_mesh_shape(proto);
  check_counts(proto, tasks);
  const std::size_t rank = proto.mesh_shape.size();
  const Topology topology = Topology::from_proto(std::move(proto));
  check_assignment_length(num_replicas, cores_per_replica, rank, flat.size());
  std::vector<std::int64_t> lifted;
  if (rank == 3) {
    for (std::size_t i = 0; i < flat.size(); i += 3) {
      lifted.insert(lifted.end(), {flat[i], flat[i + 1], 0, flat[i + 2]});
    }
    flat = lifted;
  }
  // TensorFlow looks for each host as it places the TPU, so an absent one outranks a bad
  // coordinate further on. The assignment itself reports the coordinate.
  std::vector<bool> used(topology.num_devices());
  for (std::size_t i = 0; i < flat.size(); i += 4) {
    const std::int32_t id = topology.find_id({flat[i], flat[i + 1], flat[i + 2], flat[i + 3]});
    const std::int32_t row = topology.find_row(id);
    if (row < 0 || used[row]) break;
    used[row] = true;
    place(result, tasks[topology.hosts()[row]], topology.ordinals()[row]);
  }
  result.assignment.emplace(topology, num_replicas, cores_per_replica, flat);
}

// The chief's CPU:0, else the first. Nothing if the cluster has a TPU.
std::optional<std::string> host_without_tpus(std::span<const std::string_view> names) {
  std::optional<NameView> host;
  bool has_tpu = false;
  for (const std::string_view text : names) {
    const NameView name = parse_name(text);
    has_tpu |= name.type == "TPU";
    if (name.type == "CPU" && name.id == 0 && (!host || name.job == "chief")) host = name;
  }
  if (has_tpu) return std::nullopt;
  if (!host) refuse("host_absent", "the list has neither a TPU nor a CPU:0");
  return host->to_name().to_string();
}

}  // namespace

Resolution resolve_devices(std::span<const std::string_view> names, std::int64_t num_replicas,
                           std::int64_t cores_per_replica, std::string_view topology,
                           std::span<const std::int64_t> device_assignment) {
  Cluster cluster(names);
  const std::vector<Task> tasks = cluster.tpu_tasks();
  Resolution result;
  result.compilation_device = tasks[0].cpu_name();
  result.is_canonical = cluster.take_canonical_flags();
  if (!topology.empty()) {
    place_general(result, tasks, num_replicas, cores_per_replica, topology, device_assignment);
  } else if (device_assignment.empty()) {
    place_full_mesh(result, tasks, num_replicas, cores_per_replica);
  } else {
    refuse("assignment_without_topology", "device_assignment is given, so topology must be too");
  }
  return result;
}

std::vector<std::int64_t> device_coordinates(
    std::span<const std::optional<std::int64_t>> attribute) {
  std::vector<std::int64_t> values;
  values.reserve(attribute.size());
  for (const auto& entry : attribute) {
    if (!entry) {
      refuse("assignment_not_integer", "entry ", values.size(), " of ", kDeviceAssignmentAttr,
             " is not an integer");
    }
    values.push_back(*entry);
  }
  return values;
}

std::string outside_compilation_host(std::span<const std::string_view> names,
                                     const ClusterAttributes& cluster) {
  if (cluster.replicated) return logical_host_alias(0);
  if (auto host = host_without_tpus(names)) return *std::move(host);
  if (!cluster.topology) {
    refuse("topology_attribute_absent", "the cluster has no ", kTopologyAttr, " attribute");
  }
  if (!cluster.device_assignment) {
    refuse("assignment_attribute_absent", "the cluster has no ", kDeviceAssignmentAttr,
           " attribute");
  }
  const Resolution found = resolve_devices(names, 1, cluster.cores_per_replica, *cluster.topology,
                                           device_coordinates(*cluster.device_assignment));
  return DeviceName::parse(names[found.hosts[0]]).to_string();
}

}  // namespace meshwright::inline v1
