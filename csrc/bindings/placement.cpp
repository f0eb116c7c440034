// Requests come in, and results go out, by the names of their fields. placement/ has the values.
#include "meshwright/placement.hpp"

#include "areas.hpp"
#include "meshwright/traffic.hpp"
#include "placement/hosts.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

// Planning and scoring count as long from this many devices.
constexpr std::int32_t kLongPlan = 16384;
// The same for timing traffic once, and for a search that times it thousands of times.
constexpr std::int32_t kLongTiming = 1024, kLongSearch = 32;

MultiSlice to_job(handle job) {
  return is_a<Topology>(job) ? MultiSlice({unwrap<Topology>(job)}) : unwrap<MultiSlice>(job);
}

std::pair<Collectives, FurtherCollectives> to_collectives(handle names) {
  if (names.is_none()) return {};
  std::array<bool, 5> runs{};
  for (const handle name : to_items(names, "each axis's collectives")) {
    runs[to_choice(name, "a collective",
                   {"permute", "all_reduce", "all_gather", "reduce_scatter", "all_to_all"})] = true;
  }
  return {{.permute = runs[0], .all_reduce = runs[1], .all_gather = runs[2]},
          {.reduce_scatter = runs[3], .all_to_all = runs[4]}};
}

// From a placement.timing.NativeTraffic.
Traffic to_traffic(handle given) {
  Traffic traffic;
  for (const handle table : to_items(given.attr("tables"_key), "tables")) {
    const IntArray rows(table, "groups");
    traffic.tables.emplace_back(rows.dims().empty() ? 0 : rows.dims().back(),
                                rows.to_int32s("groups"));
  }
  for (const handle one : to_items(given.attr("collectives"_key), "collectives")) {
    const std::size_t kind = to_choice(
        one.attr("kind"_key), "kind",
        {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "collective-permute"});
    traffic.collectives.push_back(
        {.kind = static_cast<CollectiveKind>(kind),
         .bytes = to_double(one.attr("bytes"_key), "bytes"),
         .times = to_double(one.attr("times"_key), "times"),
         .table = static_cast<std::size_t>(to_int64(one.attr("table"_key), "table")),
         .wave = to_optional_int64(one.attr("wave"_key), "wave")});
  }
  return traffic;
}

// From a catalogue.Generation.
Rates to_rates(handle family) {
  return {.link = to_double(family.attr("link_rate"_key), "link_rate"),
          .network = to_double(family.attr("network_rate"_key), "network_rate")};
}

// From a placement.request.Request.
MeshRequest to_request(handle given) {
  MeshRequest request{.names = to_texts(given.attr("names"_key), "names")};
  const py::tuple weights = to_items(given.attr("weights"_key), "weights");
  const py::tuple collectives = to_items(given.attr("collectives"_key), "collectives");
  for (const std::int64_t size : to_int64s(given.attr("sizes"_key), "the mesh shape")) {
    const std::size_t number = request.axes.size();
    const auto [runs, further] = to_collectives(collectives[number]);
    request.further.push_back(further);
    MeshAxis axis{.size = size, .collectives = runs};
    if (!weights[number].is_none()) axis.weight = to_double(weights[number], "each weight");
    request.axes.push_back(axis);
  }
  if (const py::object across = given.attr("across"_key); !across.is_none())
    request.across = IntArray(across, "across").to_int32s("across");
  request.options.host_blocks = to_bool(given.attr("host_blocks"_key), "host_blocks");
  request.slice_shape = to_int64s(given.attr("slice_shape"_key), "across");
  return request;
}

py::dict figures_of(const AxisScore& axis) {
  std::vector<int> whole_axes;
  for (int d = 0; d < 3; ++d) {
    if (axis.whole_axes[d]) whole_axes.push_back(d);
  }
  return make_record({{"axis"_key, to_python(axis.axis)},
                      {"size"_key, to_python(axis.size)},
                      {"weight"_key, to_python(axis.weight)},
                      {"max_hops"_key, to_python(axis.max_hops)},
                      {"mean_hops"_key, to_python(axis.mean_hops)},
                      {"link_load"_key, to_python(axis.link_load)},
                      {"two_way_load"_key, to_python(axis.two_way_load)},
                      {"whole_axes"_key, make_tuple_of(whole_axes)},
                      {"raster"_key, to_python(axis.raster)},
                      {"permute"_key, to_python(axis.permute)},
                      {"all_reduce"_key, to_python(axis.all_reduce)},
                      {"all_gather"_key, to_python(axis.all_gather)},
                      {"cost"_key, to_python(axis.cost)},
                      {"lower_bound"_key, to_python(axis.lower_bound)}});
}

py::dict plan_on(handle slices, handle given, handle program, handle family) {
  const MultiSlice job = to_job(slices);
  const MeshRequest request = to_request(given);
  const bool is_timed = !program.is_none();
  const Traffic traffic = is_timed ? to_traffic(program) : Traffic{};
  const Rates rates = is_timed ? to_rates(family) : Rates{};
  JobPlan plan = [&] {
    const ReleaseGilIf released(job.num_devices() >= (is_timed ? kLongSearch : kLongPlan));
    return is_timed ? plan_for_traffic(job, request, traffic, rates) : plan_job(job, request);
  }();
  return make_record({{"mesh"_key, py::cast(std::move(plan.mesh))},
                      {"slice_shape"_key, make_tuple_of(plan.slice_shape)},
                      {"cost"_key, to_python(plan.cost)}});
}

py::list score_on(handle slices, const Mesh& mesh, handle given) {
  const MultiSlice job = to_job(slices);
  const MeshRequest request = to_request(given);
  const std::vector<MeshScore> scores = [&] {
    const ReleaseGilIf released(job.num_devices() >= kLongPlan);
    return score_job(job, mesh, request);
  }();
  py::list result;
  for (const MeshScore& score : scores) {
    py::list axes;
    for (const AxisScore& axis : score.axes) axes.append(figures_of(axis));
    result.append(make_record({{"cost"_key, to_python(score.cost)},
                               {"lower_bound"_key, to_python(score.lower_bound)},
                               {"axes"_key, axes}}));
  }
  return result;
}

py::array loads_on(const Topology& topology, handle ids, handle axis) {
  const IntArray placed(ids, "ids");
  std::vector<MeshAxis> axes;
  for (const std::int64_t size : placed.dims()) axes.push_back({.size = size});
  return copy_array(link_loads(topology, axes, placed.to_int64s(), to_int64(axis, "axis")));
}

py::array time_on(handle slices, const Mesh& mesh, handle program, handle family) {
  const MultiSlice job = to_job(slices);
  const Traffic traffic = to_traffic(program);
  const Rates rates = to_rates(family);
  return copy_array([&] {
    const ReleaseGilIf released(job.num_devices() >= kLongTiming);
    return time_traffic(job, mesh.ids(), traffic, rates);
  }());
}

Mesh improve_on(const Topology& topology, const Mesh& mesh, handle family) {
  const Rates rates = to_rates(family);
  const ReleaseGilIf released(topology.num_devices() >= kLongSearch);
  return improve_mesh(topology, mesh, rates);
}

// From the host at each position of a mesh.
py::dict judge_hosts(const Mesh& hosts) {
  return make_record({{"uniform"_key, to_python(detail::are_uniform(hosts.sizes(), hosts.ids()))},
                      {"blocks"_key, to_python(detail::are_blocks(hosts.sizes(), hosts.ids()))}});
}

}  // namespace

void register_placement(py::module_& module) {
  module.def("plan_job", &plan_on, "job"_a, "request"_a, "traffic"_a, "generation"_a);
  module.def("time_traffic", &time_on, "job"_a, "mesh"_a, "traffic"_a, "generation"_a);
  module.def("improve_mesh", &improve_on, "topology"_a, "mesh"_a, "generation"_a);
  module.def("judge_hosts", &judge_hosts, "hosts"_a);
  module.def("score_job", &score_on, "job"_a, "mesh"_a, "request"_a);
  module.def("link_loads", &loads_on, "topology"_a, "ids"_a, "axis"_a);
}

}  // namespace meshwright::inline v1::python
