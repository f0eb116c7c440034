// Placing a logical mesh on a slice, and scoring any placement.
//
// The cost is a model of link traffic, in units of one message crossing one link. A *group* is the
// devices that differ only along one logical axis; its ring follows the logical order and is
// closed. With every group of the axis sending at once,
//
//   permute    = link_load + 0.1 * max_hops
//   ring       = two_way_load / 2 + 0.1 * max_hops
//   plane      = groups per chip / ports + 0.1     (two ports per wrapped axis, one per open axis)
//   all_reduce = plane if the groups are whole physical axes, else ring
//   all_gather = plane if they are two or more whole axes in raster order, else ring
//   reduce_scatter = all_gather
//   all_to_all = busiest link's load + 0.1 * the most hops within a group, with a message in equal
//                parts, and equally short ways sharing each part
//
// An axis costs the mean of the collectives it runs, and a mesh the weighted mean of its axes.
// Axes of size 1 do not count. Results are the same on every machine.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "meshwright/mesh.hpp"
#include "meshwright/multislice.hpp"
#include "meshwright/topology.hpp"

namespace meshwright::inline v1 {

inline constexpr std::int32_t kMaxPlacementSide = 4096;

struct Collectives {
  bool permute = true;
  bool all_reduce = true;
  bool all_gather = true;
};

// Further collectives of an axis, which a MeshRequest can name.
struct FurtherCollectives {
  bool reduce_scatter = false;
  bool all_to_all = false;
};

struct MeshAxis {
  std::int64_t size = 1;
  // Only ratios matter. Give it for every axis larger than 1, or for none; by default each axis
  // weighs four times the one before.
  std::optional<double> weight;
  Collectives collectives;
};

struct AxisScore {
  std::int32_t axis = 0;
  std::int32_t size = 0;
  double weight = 0;  // As a share of the whole.
  std::int32_t max_hops = 0;
  double mean_hops = 0;
  std::int32_t link_load = 0;     // Of the busiest directed link, when all send to the next device.
  std::int32_t two_way_load = 0;  // The same when all send to both neighbours.
  Wrap whole_axes{};              // Set only if every group is exactly these physical axes.
  bool raster = false;
  double permute = 0;
  double all_reduce = 0;
  double all_gather = 0;
  double cost = 0;
  double lower_bound = 0;  // The least that this axis could cost, ignoring the others.
};

struct MeshScore {
  double cost = 0;
  double lower_bound = 0;  // No placement costs less. It is not always attainable.
  std::vector<AxisScore> axes;
};

struct PlanOptions {
  // Make each host's devices a contiguous block of the mesh.
  bool host_blocks = false;
};

struct MeshPlan {
  std::vector<std::int32_t> ids;  // Row-major in the mesh's shape.
  double cost = 0;                // What score_mesh gives, to within rounding.
};

// The slice must be complete, and the mesh must use each of its devices once.
//
// If all hosts have equally many devices, a plan keeps them uniform: along any set of axes, two
// hosts hold the same positions or none in common, and equally many. Without weights, the cores of
// a chip go to the last axis whose size they divide.
MeshPlan plan_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                   const PlanOptions& options = {});
MeshScore score_mesh(const Topology& topology, std::span<const MeshAxis> axes,
                     std::span<const std::int64_t> ids);

// The messages on each directed link when all send to the next device along `axis`, indexed
// [z][y][x][direction], where the directions are +x, -x, +y, -y, +z and -z.
std::vector<std::int32_t> link_loads(const Topology& topology, std::span<const MeshAxis> axes,
                                     std::span<const std::int64_t> ids, std::int64_t axis);

// A mesh that is wanted on one slice or several.
struct MeshRequest {
  std::vector<std::string> names;  // By default axis0, axis1 and so on.
  std::vector<MeshAxis> axes;
  // The axes that may cross between slices, of which the earliest take as many as they can.
  // Slices are the outermost part of those axes. By default it is the first axis larger than 1.
  std::optional<std::vector<std::int32_t>> across;
  PlanOptions options;
  std::vector<FurtherCollectives> further;  // One for each axis, or none.
  // How many slices each axis spans. If it is given, `across` is not used.
  std::vector<std::int64_t> slice_shape;
};

struct JobPlan {
  Mesh mesh;
  std::vector<std::int64_t> slice_shape;  // How many slices each axis spans.
  double cost = 0;  // Of the worst slice. Traffic between slices is not modelled.
};

// Gives each slice a block of the mesh, in order, and plans it. The slices must be complete and of
// one size. Slices that differ only in their ids share one search.
JobPlan plan_job(const MultiSlice& job, const MeshRequest& request);

// The score of each slice's block, for any mesh that gives each slice a block. The request has the
// mesh's sizes. If it has `across`, no other axis may cross slices; its names and options are
// unused.
std::vector<MeshScore> score_job(const MultiSlice& job, const Mesh& mesh,
                                 const MeshRequest& request);

}  // namespace meshwright::inline v1
