/* Calls each entry of the C table, through the header as it was released. */
#include <stdio.h>

#include "meshwright.h"

int main(void) {
  const mw_api* mw = mw_get_api_v1();
  const int32_t bounds[3] = {4, 4, 1}, wrap[3] = {1, 0, 0};
  mw_topology* pod = NULL;
  mw_allocator* pool = NULL;
  int32_t one = 0, many = 0, at[4], hops = 0, hosts[4];
  int64_t grant = 0;
  size_t count = 0;
  if (mw->version != MW_API_VERSION || mw->size < sizeof(mw_api) ||
      mw->topology_create(bounds, 1, wrap, &pod) || mw->allocator_create(pod, &pool) ||
      mw->coord_to_id(pod, 3, 1, 0, 0, &one) || mw->id_to_coord(pod, one, at) ||
      mw->coords_to_ids(pod, at, 1, &many) || mw->hop_distance(pod, 0, one, &hops) ||
      mw->allocate(pool, bounds, &grant) || mw->grant_hosts(pool, grant, hosts, 4, &count)) {
    return 1;
  }
  const mw_status first = mw->release(pool, grant), second = mw->release(pool, grant);
  printf("%d %d %d,%d %d hops; hosts %zu; %d %d\n", one, many, at[0], at[1], hops, count, first,
         second);
  mw->allocator_destroy(pool);
  mw->topology_destroy(pod);
  return 0;
}
