#include "meshwright/catalogue.hpp"

#include "meshwright/allocator.hpp"
#include "meshwright/meshwright.h"
#include "testing.hpp"

using namespace meshwright;
using namespace testing;

TEST_CASE("a slice has its generation's links") {
  const Topology pod = make_slice(generation("TPU v5"), {8, 8, 8});
  CHECK(pod.geometry().wrap == Wrap{true, true, true});
  CHECK(Allocator(pod).options().model == FabricModel::kCube);
  CHECK(make_slice(generation("V5litepod"), {8, 16, 1}).geometry().wrap ==
        Wrap{false, true, false});
  CHECK(make_slice(generation("tpu7x"), {2, 2, 4}, {.links = {.twisted = true}}).num_devices() ==
        32);
  CHECK(kind_of([] { make_slice(generation("v5e"), {2, 2, 2}); }) == "bad_shape");
  CHECK(kind_of([] { make_slice(generation("v4"), {0, 2, 2}); }) == "mesh_not_positive");
  CHECK(kind_of([] { generation(""); }) == "unknown_generation");
}

TEST_CASE("a grid has the links that it is given, and a part of a slice has none") {
  GridSpec spec;
  spec.geometry.bounds = {8, 8, 8};
  spec.fabric.cube_size = 4;
  CHECK(Topology(spec).geometry().wrap == Wrap{});
  CHECK(link_slice(spec.geometry, spec.fabric).wrap == Wrap{true, true, true});
  spec.geometry.origin = {0, 0, 8};
  CHECK(link_slice(spec.geometry, spec.fabric).wrap == Wrap{});
}

TEST_CASE("a pod made in C is handed out in cubes") {
  const mw_api* const mw = mw_get_api_v1();
  const std::int32_t bounds[] = {8, 8, 8}, longer_than_the_pod[] = {4, 4, 32};
  mw_topology* pod = nullptr;
  CHECK(mw->slice_create(nullptr, bounds, 0, nullptr, nullptr, 0, &pod) == MW_BAD_ARGUMENT);
  CHECK(mw->slice_create("v99", bounds, 0, nullptr, nullptr, 0, &pod) == MW_BAD_ARGUMENT);
  REQUIRE(mw->slice_create("v5p", bounds, 0, nullptr, nullptr, 0, &pod) == MW_OK);
  mw_allocator* pool = nullptr;
  REQUIRE(mw->allocator_create(pod, &pool) == MW_OK);
  std::int64_t grant = 0;
  CHECK(mw->allocate(pool, longer_than_the_pod, &grant) == MW_OK);
  mw->allocator_destroy(pool);
  mw->topology_destroy(pod);
}
