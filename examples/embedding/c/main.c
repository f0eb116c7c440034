/* Fills a pod from plain C, until the answer is no. */
#include <meshwright/meshwright.h>
#include <stdio.h>

int main(void) {
  const mw_api* mw = mw_get_api_v1();
  const int32_t bounds[3] = {8, 8, 1}, shape[3] = {4, 4, 1};
  mw_topology* pod = NULL;
  mw_allocator* pool = NULL;
  if (mw->slice_create("v5e", bounds, 0, NULL, NULL, 0, &pod)) return 1;
  if (mw->allocator_create(pod, &pool)) return 1;

  int64_t grant = 0;
  int32_t hosts[4], id = 0;
  size_t count = 0, total = 0;
  while (mw->allocate(pool, shape, &grant) == MW_OK) {
    if (mw->grant_hosts(pool, grant, hosts, 4, &count) != MW_OK) return 1;
    total += count;
  }
  printf("%zu hosts granted\n", total);
  printf("outside the pod: status %d\n", (int)mw->coord_to_id(pod, 8, 0, 0, 0, &id));

  mw->allocator_destroy(pool);
  mw->topology_destroy(pod);
  return 0;
}
