// Requests come in, and results go out, by the names of their fields. placement/ has the values.
#include "meshwright/placement.hpp"

#include "areas.hpp"
#include "support/arrays.hpp"
#include "support/classes.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

// Planning and scoring count as long from this many devices.
constexpr std::int32_t kLongPlan = 16384;

MultiSlice to_job(handle job) {
  return is_a<Topology>(job) ? MultiSlice({unwrap<Topology>(job)}) : unwrap<MultiSlice>(job);
}

Collectives to_collectives(handle names) {
  if (names.is_none()) return {};
  std::array<bool, 3> runs{};
  for (const handle name : to_items(names, "each axis's collectives"))
    runs[to_choice(name, "a collective", {"permute", "all_reduce", "all_gather"})] = true;
  return {.permute = runs[0], .all_reduce = runs[1], .all_gather = runs[2]};
}

// From a placement.request.Request.
MeshRequest to_request(handle given) {
  MeshRequest request{.names = to_texts(given.attr("names"_key), "names")};
  const py::tuple weights = to_items(given.attr("weights"_key), "weights");
  const py::tuple collectives = to_items(given.attr("collectives"_key), "collectives");
  for (const std::int64_t size : to_int64s(given.attr("sizes"_key), "the mesh shape")) {
    const std::size_t number = request.axes.size();
    MeshAxis axis{.size = size, .collectives = to_collectives(collectives[number])};
    if (!weights[number].is_none()) axis.weight = to_double(weights[number], "each weight");
    request.axes.push_back(axis);
  }
  if (const py::object across = given.attr("across"_key); !across.is_none())
    request.across = IntArray(across, "across").to_int32s("across");
  request.options.host_blocks = to_bool(given.attr("host_blocks"_key), "host_blocks");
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

py::dict plan_on(handle slices, handle given) {
  const MultiSlice job = to_job(slices);
  const MeshRequest request = to_request(given);
  JobPlan plan = [&] {
    const ReleaseGilIf released(job.num_devices() >= kLongPlan);
    return plan_job(job, request);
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

}  // namespace

void register_placement(py::module_& module) {
  module.def("plan_job", &plan_on, "job"_a, "request"_a);
  module.def("score_job", &score_on, "job"_a, "mesh"_a, "request"_a);
  module.def("link_loads", &loads_on, "topology"_a, "ids"_a, "axis"_a);
}

}  // namespace meshwright::inline v1::python
