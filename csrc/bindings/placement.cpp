// Placement crosses the border as plain tuples, which placement.py turns into its value types.
#include "meshwright/placement.hpp"
#include "arrays.hpp"
#include "classes.hpp"

namespace meshwright::inline v1::python {
namespace {

using py::handle;

// Planning and scoring count as long from this many devices.
constexpr std::int32_t kLongPlan = 16384;

// Each axis is (size, weight or None, names of collectives or None).
std::vector<MeshAxis> to_axes(handle axes) {
  std::vector<MeshAxis> result;
  for (const handle entry : to_items(axes, "axes")) {
    const py::tuple fields = to_items(entry, "each axis");
    MeshAxis& axis = result.emplace_back(MeshAxis{to_int64(fields[0], "each size of the mesh")});
    if (!fields[1].is_none()) axis.weight = to_double(fields[1], "each weight");
    if (fields[2].is_none()) continue;
    std::array<bool, 3> runs{};
    for (const handle name : to_items(fields[2], "each axis's collectives")) {
      runs[to_choice(name, "a collective", {"permute", "all_reduce", "all_gather"})] = true;
    }
    axis.collectives = {runs[0], runs[1], runs[2]};
  }
  return result;
}

py::tuple from_score(const MeshScore& score) {
  py::list axes;
  for (const AxisScore& a : score.axes) {
    std::vector<int> whole;
    for (int d = 0; d < 3; ++d) {
      if (a.whole_axes[d]) whole.push_back(d);
    }
    axes.append(py::make_tuple(a.axis, a.size, a.weight, a.max_hops, a.mean_hops, a.link_load,
                               a.two_way_load, make_tuple_of(whole), a.raster, a.permute,
                               a.all_reduce, a.all_gather, a.cost, a.lower_bound));
  }
  return py::make_tuple(score.cost, score.lower_bound, axes);
}

py::tuple plan(const Topology& topology, handle axes, handle host_blocks) {
  const std::vector<MeshAxis> mesh = to_axes(axes);
  const PlanOptions options{to_bool(host_blocks, "host_blocks")};
  MeshPlan found;
  {
    const ReleaseGilIf released(topology.num_devices() >= kLongPlan);
    found = plan_mesh(topology, mesh, options);
  }
  return py::make_tuple(copy_array(found.ids), found.cost);
}

py::tuple score(const Topology& topology, handle axes, handle ids) {
  const std::vector<MeshAxis> mesh = to_axes(axes);
  const std::vector<std::int64_t> placed = IntArray(ids, "ids").to_int64s();
  MeshScore found;
  {
    const ReleaseGilIf released(topology.num_devices() >= kLongPlan);
    found = score_mesh(topology, mesh, placed);
  }
  return from_score(found);
}

}  // namespace

void register_placement(py::module_& module) {
  module.def("plan_mesh", &plan);
  module.def("score_mesh", &score);
  module.def("link_loads", [](const Topology& topology, handle axes, handle ids, handle axis) {
    return copy_array(link_loads(topology, to_axes(axes), IntArray(ids, "ids").to_int64s(),
                                 to_int64(axis, "axis")));
  });
  module.def("resolve_mesh_shape", [](handle sizes, handle num_devices) {
    return make_tuple_of(resolve_mesh_shape(to_int64s(sizes, "the mesh shape"),
                                            to_int64(num_devices, "num_devices")));
  });
}

}  // namespace meshwright::inline v1::python
