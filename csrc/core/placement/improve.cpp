// Leaving a given placement, such as JAX's, only for one that is safe for most programs.
//
// Stand-ins for the program are timed on the given placement, and each time becomes a ceiling for
// the search. Take mesh (data 4, model 4) on an open 4x4 slice, where JAX gives each axis a line.
// With a 2x2 block for model, these are the times as a share of JAX's:
//
//            all-reduce  all-gather  reduce-scatter  all-to-all  permute
//   model       0.50        0.50         0.50           0.50      1.00
//   data        1.00        1.00         1.00           1.00      2.00
//
// As here, the large gains on open slices mostly slow something else: a permute along a lighter
// axis, or a collective over two axes that are not adjacent. So those ceilings are *soft*. They are
// passed only for more than twice the gain that they allow, and more than the permutes lose.
#include <algorithm>
#include <cmath>
#include <numeric>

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

struct Probes {
  Schedule schedule;
  std::vector<bool> is_soft;           // For each stage.
  std::vector<double> permute_weight;  // That of its axis if the stage is a permute, and else 0.
};

// From each member to the next, round each group.
Groups shifts_round(const Groups& groups) {
  std::vector<std::int32_t> pairs;
  for (std::size_t group = 0; group < groups.count(); ++group) {
    for (std::size_t i = 0; i < groups.size(); ++i)
      pairs.insert(pairs.end(), {groups[group][i], groups[group][(i + 1) % groups.size()]});
  }
  return {2, std::move(pairs)};
}

// What is sought is the time of the three ring collectives along each axis, as often as it weighs.
// The guards are its all-to-all and permute, and the same three along each run of adjacent axes and
// each other pair.
Probes probes_of(const Problem& problem) {
  using enum CollectiveKind;
  std::vector<std::int32_t> positions(problem.num_devices);
  std::iota(positions.begin(), positions.end(), 0);
  const Mesh mesh({}, problem.shape, positions);
  Probes probes;
  Traffic traffic;
  const auto add = [&](CollectiveKind kind, double weight, bool is_soft) {
    traffic.collectives.push_back({kind, kProbeBytes, weight, traffic.tables.size() - 1});
    probes.is_soft.push_back(is_soft);
    probes.permute_weight.push_back(0);
  };
  const auto add_rings = [&](const std::vector<std::int32_t>& axes, double weight, bool is_soft) {
    traffic.tables.push_back(mesh.groups(axes));
    for (const CollectiveKind kind : {kAllReduce, kAllGather, kReduceScatter})
      add(kind, weight, is_soft);
  };
  for (auto first = problem.axes.begin(); first != problem.axes.end(); ++first) {
    std::vector<std::int32_t> run{first->number};
    add_rings(run, first->weight, false);
    add(kAllToAll, kGuard, false);
    traffic.tables.push_back(shifts_round(traffic.tables.back()));
    add(kPermute, kGuard, first + 1 != problem.axes.end());
    probes.permute_weight.back() = first->weight;
    for (auto last = first + 1; last != problem.axes.end(); ++last) {
      run.push_back(last->number);
      add_rings(run, kGuard, false);
      if (run.size() > 2) add_rings({first->number, last->number}, kGuard, true);
    }
  }
  std::vector<Seat> seats;
  seats.reserve(positions.size());
  for (const std::int32_t position : positions) seats.push_back({0, position});
  probes.schedule = schedule_of(traffic, seats);
  return probes;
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
  Probes probes = probes_of(problem);
  const std::vector<double> before = timer.time(probes.schedule, given);
  const double seconds = std::accumulate(before.begin(), before.end(), 0.0);
  // Hosts that were not uniform make any safe placement a gain.
  double least_gain = are_uniform(problem.shape, hosts) ? kMargin * seconds : -kMargin * seconds;
  const Placement planned = plan_cells(problem, rules).cells;
  Placement chosen;
  for (const bool keeps_soft_ceilings : {false, true}) {
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (keeps_soft_ceilings || !probes.is_soft[i])
        probes.schedule.stages[i].ceiling = before[i] * (1 + kMargin);
    }
    FastestSearch search(problem, rules, probes.schedule, timer);
    if (!chosen.empty() && std::isfinite(search.offer(chosen))) break;
    search.offer(planned);
    search.try_products();
    const double gain = seconds - search.seconds();
    if (gain < least_gain) break;
    const std::vector<double> after = timer.time(probes.schedule, search.best());
    double loss = 0;
    for (std::size_t i = 0; i < after.size(); ++i)
      loss += probes.permute_weight[i] / kGuard * (after[i] - before[i]);
    if (!keeps_soft_ceilings && loss > gain) continue;
    chosen = search.best();
    least_gain = std::max(least_gain, gain / 2);
  }
  if (chosen.empty()) return mesh;
  for (std::int32_t& entry : chosen) entry = topology.cell_to_id(entry);
  return {{mesh.names().begin(), mesh.names().end()}, mesh.sizes(), std::move(chosen)};
}

}  // namespace meshwright::inline v1
