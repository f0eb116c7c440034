// The released structs and enums. Changing one means renaming the inline namespace, so add a type
// instead. tests/released holds the functions to their signatures.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "meshwright/allocator.hpp"
#include "meshwright/buckets.hpp"
#include "meshwright/device_name.hpp"
#include "meshwright/padding.hpp"
#include "meshwright/placement.hpp"
#include "meshwright/resolve.hpp"
#include "meshwright/shapes.hpp"
#include "meshwright/traversal.hpp"
#include "testing.hpp"

namespace {

using namespace meshwright;
using std::int32_t, std::int64_t, std::optional, std::span, std::string, std::vector;

struct Anything {
  template <typename T>
  operator T() const;
};

template <typename Struct, typename... Given>
constexpr bool kTakesOneMore = requires(Given... given) { Struct{given..., Anything{}}; };

// Checks that a struct is these fields, of the types named, in this order, and no others.
template <typename... Types, typename Struct>
void check_fields(Types Struct::*... fields) {
  CHECK(!kTakesOneMore<Struct, Types...>);
  alignas(Struct) const std::byte storage[sizeof(Struct)]{};
  const auto* const value = reinterpret_cast<const Struct*>(storage);
  const std::array<const void*, sizeof...(fields)> addresses{&(value->*fields)...};
  CHECK(std::ranges::is_sorted(addresses));
}

template <auto... kValues>
constexpr bool counts_from_zero() {
  int next = 0;
  return ((static_cast<int>(kValues) == next++) && ...);
}

static_assert(counts_from_zero<Fault::kArgument, Fault::kType, Fault::kCoordinate, Fault::kFormat,
                               Fault::kLimit, Fault::kState>());
static_assert(counts_from_zero<FabricModel::kBox, FabricModel::kCube>());
static_assert(counts_from_zero<Obstacle::kNone, Obstacle::kIllegal, Obstacle::kNever,
                               Obstacle::kTooFewFree, Obstacle::kFragmented>());
static_assert(counts_from_zero<ReplicaOrder::kAuto, ReplicaOrder::kRing, ReplicaOrder::kMesh>());
static_assert(counts_from_zero<OnConflict::kError, OnConflict::kUnset, OnConflict::kOverride>());
static_assert(counts_from_zero<Destination::kFresh, Destination::kZeroed, Destination::kReused>());
static_assert(counts_from_zero<VisitOrder::kRaster, VisitOrder::kSnake, VisitOrder::kFolded,
                               VisitOrder::kRing>());

}  // namespace

TEST_CASE("the released structs of topologies and assignments") {
  using G = Geometry;
  check_fields<Chip, Extent, int32_t, Wrap, bool>(&G::origin, &G::bounds, &G::devices_per_chip,
                                                  &G::wrap, &G::twisted);
  check_fields<string, int32_t, int32_t>(&Fabric::generation, &Fabric::cube_size,
                                         &Fabric::wrap_extent);
  using S = GridSpec;
  check_fields<Geometry, Fabric, optional<Extent>, int32_t, int32_t>(
      &S::geometry, &S::fabric, &S::chips_per_host_bounds, &S::first_id, &S::first_host);
  using L = DeviceList;
  check_fields<Geometry, Fabric, vector<int32_t>, vector<Coord>, vector<int32_t>, ProtoExtras>(
      &L::geometry, &L::fabric, &L::ids, &L::coords, &L::hosts, &L::extras);
  check_fields<int32_t, int32_t>(&HostOrdinal::host, &HostOrdinal::ordinal);
  check_fields<Chip, Chip>(&DegradedSlice::Link::a, &DegradedSlice::Link::b);
  using H = HardwareFeature;
  check_fields<int32_t, int32_t, string>(&H::embedding_feature, &H::num_embedding_devices_per_chip,
                                         &H::unknown_fields);
  using X = ProtoExtras;
  check_fields<optional<H>, string, int32_t>(&X::hardware_feature, &X::unknown_fields,
                                             &X::idle_tasks);
  using T = TopologyProto;
  check_fields<vector<int32_t>, int32_t, int32_t, vector<int32_t>, optional<H>, string>(
      &T::mesh_shape, &T::num_tasks, &T::num_tpu_devices_per_task, &T::device_coordinates,
      &T::hardware_feature, &T::unknown_fields);
  using A = DeviceAssignmentProto;
  check_fields<int32_t, int32_t, vector<vector<int64_t>>>(&A::replica_count, &A::computation_count,
                                                          &A::computation_devices);
  using N = DeviceName;
  check_fields<optional<string>, optional<int32_t>, optional<int32_t>, optional<string>,
               optional<int32_t>>(&N::job, &N::replica, &N::task, &N::type, &N::id);
  using R = Resolution;
  check_fields<string, vector<int32_t>, vector<int32_t>, vector<bool>, optional<DeviceAssignment>>(
      &R::compilation_device, &R::devices, &R::hosts, &R::is_canonical, &R::assignment);
  using C = ClusterAttributes;
  check_fields<bool, int64_t, optional<std::string_view>, optional<vector<optional<int64_t>>>>(
      &C::replicated, &C::cores_per_replica, &C::topology, &C::device_assignment);
}

TEST_CASE("the released structs of placement, padding and allocation") {
  check_fields<bool, bool, bool>(&Collectives::permute, &Collectives::all_reduce,
                                 &Collectives::all_gather);
  check_fields<int64_t, optional<double>, Collectives>(&MeshAxis::size, &MeshAxis::weight,
                                                       &MeshAxis::collectives);
  using A = AxisScore;
  check_fields<int32_t, int32_t, double, int32_t, double, int32_t, int32_t, Wrap, bool, double,
               double, double, double, double>(
      &A::axis, &A::size, &A::weight, &A::max_hops, &A::mean_hops, &A::link_load, &A::two_way_load,
      &A::whole_axes, &A::raster, &A::permute, &A::all_reduce, &A::all_gather, &A::cost,
      &A::lower_bound);
  check_fields<double, double, vector<AxisScore>>(&MeshScore::cost, &MeshScore::lower_bound,
                                                  &MeshScore::axes);
  check_fields<bool>(&PlanOptions::host_blocks);
  check_fields<vector<int32_t>, double>(&MeshPlan::ids, &MeshPlan::cost);
  using P = PaddedLayout;
  check_fields<int64_t, vector<int64_t>, int64_t, bool>(&P::count, &P::bounds, &P::item_bytes,
                                                        &P::pad_left);
  using R = RaggedArrays;
  check_fields<span<const std::byte* const>, span<const int64_t>, span<const int64_t>>(
      &R::data, &R::sizes, &R::strides);
  using O = AllocatorOptions;
  check_fields<optional<FabricModel>, bool, bool>(&O::model, &O::rotate, &O::cross_seam);
  check_fields<Obstacle, string>(&Explanation::obstacle, &Explanation::message);
  check_fields<Grant, double>(&Reservation::place, &Reservation::start);
  check_fields<Grant, double>(&EvictionCost::grant, &EvictionCost::cost);
}
