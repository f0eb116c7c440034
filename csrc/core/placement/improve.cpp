// Leaving a given placement, such as JAX's, only for one that is safe whatever the program.
//
// Stand-ins for the program are timed on the given placement, and each time becomes a ceiling for
// the search. Take mesh (data 4, model 4) on an open 4x4 slice, where JAX gives each axis a line.
// With a 2x2 block for model, these are the times as a share of JAX's:
//
//            all-reduce  all-gather  reduce-scatter  all-to-all  permute
//   model       0.50        0.50         0.50           0.50      1.00
//   data        1.00        1.00         1.00           1.00      2.00
//
// As here, the large gains on open slices mostly slow a permute along a lighter axis. So permutes
// are held to their ceilings only where that leaves at least half of the gain.
#include <algorithm>
#include <numeric>

#include "mesh/partition.hpp"
#include "meshwright/traffic.hpp"
#include "placement/fastest.hpp"
#include "placement/plan.hpp"

namespace meshwright::inline v1 {

using namespace detail;

namespace {

constexpr double kProbeBytes = 64 << 20;
// A ring with the same load and a few more hops is not counted as slower, nor fewer as a gain.
constexpr double kMargin = 0.01;
// The weight of a probe that is there only for its ceiling.
constexpr double kGuard = 1e-6;

// What is sought is the time of the three ring collectives along each axis, as often as it weighs.
// The guards are its all-to-all and permute, and the same three along each run of adjacent axes.
Schedule probes_of(const Problem& problem) {
  using enum CollectiveKind;
  std::vector<std::int32_t> positions(problem.num_devices);
  std::iota(positions.begin(), positions.end(), 0);
  Traffic traffic;
  const auto add = [&](std::initializer_list<CollectiveKind> kinds, double weight) {
    for (const CollectiveKind kind : kinds)
      traffic.collectives.push_back({kind, kProbeBytes, weight, traffic.tables.size() - 1});
  };
  for (auto first = problem.axes.begin(); first != problem.axes.end(); ++first) {
    std::vector<std::int32_t> run;
    for (auto last = first; last != problem.axes.end(); ++last) {
      run.push_back(last->number);
      const Partition groups = along_axes(problem.shape, run);
      traffic.tables.emplace_back(groups.offsets.size(), groups.gather(positions));
      add({kAllReduce, kAllGather, kReduceScatter}, last == first ? first->weight : kGuard);
      if (last != first) continue;
      add({kAllToAll}, kGuard);
      std::vector<std::int32_t> pairs;
      for (const std::int32_t start : groups.starts) {
        for (std::int32_t i = 0; i < first->size; ++i) {
          pairs.push_back(start + groups.offsets[i]);
          pairs.push_back(start + groups.offsets[(i + 1) % first->size]);
        }
      }
      traffic.tables.emplace_back(2, std::move(pairs));
      add({kPermute}, kGuard);
    }
  }
  std::vector<Seat> seats;
  seats.reserve(positions.size());
  for (const std::int32_t position : positions) seats.push_back({0, position});
  return schedule_of(traffic, seats);
}

}  // namespace

Mesh improve_mesh(const Topology& topology, const Mesh& mesh, const Rates& rates) {
  check_timeable(MultiSlice({topology}), rates);
  std::vector<MeshAxis> axes;
  for (const std::int64_t size : mesh.sizes()) axes.push_back({.size = size});
  const Problem problem(topology, axes);
  const std::vector<std::int64_t> ids(mesh.ids().begin(), mesh.ids().end());
  const Placement given = checked_placement(topology, ids);
  if (!topology.chips_per_host_bounds()) return mesh;
  std::vector<std::int32_t> hosts;
  hosts.reserve(ids.size());
  for (const std::int64_t id : ids) hosts.push_back(topology.id_to_host(id).host);
  const Rules rules(topology, problem, count_blocks(problem.shape, hosts) > 0, false);

  Timer timer(topology, rates, problem.geometry.devices_per_chip);
  Schedule probes = probes_of(problem);
  const std::vector<double> before = timer.time(probes, given);
  const double seconds = std::accumulate(before.begin(), before.end(), 0.0);
  // Hosts that were not uniform make any safe placement a gain.
  double least_gain = are_uniform(problem.shape, hosts) ? kMargin * seconds : -kMargin * seconds;
  Placement chosen;
  for (const bool guards_permutes : {false, true}) {
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (guards_permutes || probes.stages[i].parts[0].kind != CollectiveKind::kPermute)
        probes.stages[i].ceiling = before[i] * (1 + kMargin);
    }
    FastestSearch search(problem, rules, probes, timer);
    if (!chosen.empty() && search.offer(chosen) < std::numeric_limits<double>::infinity()) break;
    search.offer(plan_cells(problem, rules).cells);
    search.try_products();
    const double gain = seconds - search.seconds();
    if (gain < least_gain) break;
    chosen = search.best();
    least_gain = std::max(least_gain, gain / 2);
  }
  if (chosen.empty()) return mesh;
  for (std::int32_t& entry : chosen) entry = topology.cell_to_id(entry);
  return {{mesh.names().begin(), mesh.names().end()}, mesh.sizes(), std::move(chosen)};
}

}  // namespace meshwright::inline v1
