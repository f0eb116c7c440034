#include "meshwright/meshwright.h"
#include "testing.hpp"

TEST_CASE("the C table answers in codes") {
  const mw_api* const mw = mw_get_api_v1();
  const std::int32_t bounds[] = {4, 4, 1}, vast[] = {4096, 4096, 1}, wrap[] = {1, 0, 0};
  mw_topology* pod = nullptr;
  CHECK(mw->topology_create(vast, 1, wrap, &pod) == MW_OVER_LIMIT);
  CHECK(mw->topology_create(nullptr, 1, wrap, &pod) == MW_BAD_ARGUMENT);
  REQUIRE(mw->topology_create(bounds, 1, wrap, &pod) == MW_OK);
  std::int32_t coord[4], id = 0, hops = 0;
  CHECK(mw->id_to_coord(pod, 7, coord) == MW_OK);
  CHECK(mw->coords_to_ids(pod, coord, 1, &id) == MW_OK);
  CHECK(mw->hop_distance(pod, 0, id, &hops) == MW_OK);
  CHECK(hops == 2);
  CHECK(mw->id_to_coord(pod, 16, coord) == MW_NO_SUCH_DEVICE);

  mw_allocator* pool = nullptr;
  REQUIRE(mw->allocator_create(pod, &pool) == MW_OK);
  mw->topology_destroy(pod);
  std::int64_t grant = 0;
  std::size_t count = 0;
  CHECK(mw->allocate(pool, bounds, &grant) == MW_OK);
  CHECK(mw->allocate(pool, bounds, &grant) == MW_NO_FIT);
  CHECK(mw->grant_hosts(pool, grant, coord, 3, &count) == MW_BAD_ARGUMENT);
  CHECK(count == 4);
  CHECK(mw->release(pool, grant) == MW_OK);
  CHECK(mw->release(pool, grant) == MW_BAD_ARGUMENT);
  mw->allocator_destroy(pool);
}
