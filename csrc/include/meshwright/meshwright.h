/* meshwright for C and Cython: one versioned table of functions.
 *
 * In a Python extension, include Python.h first and call mw_import(), which links to nothing. In a
 * program without Python, link meshwright::core and call mw_get_api_v1().
 *
 * Only mw_import(), topology_of() and allocator_of() need the GIL. Every function is safe from any
 * thread, and none lets an exception out. Within a version, the table only ever grows at its end.
 */
#ifndef MESHWRIGHT_MESHWRIGHT_H_
#define MESHWRIGHT_MESHWRIGHT_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MW_API_VERSION 1
#define MW_CAPSULE_NAME "meshwright.api.v1"

typedef struct mw_topology mw_topology;
typedef struct mw_allocator mw_allocator;

typedef enum mw_status {
  MW_OK = 0,
  MW_NO_FIT = 1,         /* An everyday answer, not an error: the shape does not fit now. */
  MW_NO_SUCH_DEVICE = 2, /* An id or coordinate that the topology does not have. */
  MW_BAD_ARGUMENT = 3,   /* A null pointer, an illegal shape, a stale grant, too little room. */
  MW_OVER_LIMIT = 4,
  MW_NO_MEMORY = 5,
  MW_INTERNAL = 6
} mw_status;

typedef struct mw_api {
  uint32_t version;
  uint32_t size; /* Of this struct, in bytes. */

  /* Borrow from a Python Topology or Allocator, which must outlive the use. These return null, with
   * a Python error set, for any other object. Without Python, they are null themselves. */
  const mw_topology* (*topology_of)(void* object);
  mw_allocator* (*allocator_of)(void* object);

  /* A complete slice with 2x2x1 hosts, and an allocator with the default model. Destroy only what
   * these two and slice_create() made. */
  mw_status (*topology_create)(const int32_t bounds[3], int32_t devices_per_chip,
                               const int32_t wrap[3], mw_topology** created);
  void (*topology_destroy)(mw_topology* topology);
  mw_status (*allocator_create)(const mw_topology* pod, mw_allocator** created);
  void (*allocator_destroy)(mw_allocator* allocator);

  mw_status (*coord_to_id)(const mw_topology* topology, int32_t x, int32_t y, int32_t z,
                           int32_t core, int32_t* id);
  mw_status (*id_to_coord)(const mw_topology* topology, int32_t id, int32_t coord[4]);
  /* `coords` has four values for each of `count` ids. */
  mw_status (*coords_to_ids)(const mw_topology* topology, const int32_t* coords, size_t count,
                             int32_t* ids);
  mw_status (*hop_distance)(const mw_topology* topology, int32_t a, int32_t b, int32_t* hops);

  /* A grant is named by its id, which Python's Allocator.grant() also takes. */
  mw_status (*allocate)(mw_allocator* allocator, const int32_t shape[3], int64_t* grant);
  /* Sets `count`, and writes the hosts in rank order if `capacity` is enough. */
  mw_status (*grant_hosts)(mw_allocator* allocator, int64_t grant, int32_t* hosts, size_t capacity,
                           size_t* count);
  mw_status (*release)(mw_allocator* allocator, int64_t grant);

  /* A slice of a built-in generation, such as "v5p", as Python's topology() makes it. An allocator
   * hands it out in cubes if the generation has them. Zero for `devices_per_chip`, and null for
   * `chips_per_host_bounds` or `wrap`, leave each to the generation's rules. */
  mw_status (*slice_create)(const char* generation, const int32_t bounds[3],
                            int32_t devices_per_chip, const int32_t chips_per_host_bounds[3],
                            const int32_t wrap[3], int32_t twisted, mw_topology** created);
} mw_api;

const mw_api* mw_get_api_v1(void);

#ifdef Py_PYTHON_H
/* `package` is "meshwright", or the name of a vendored copy. Returns null with a Python error set.
 */
static inline const mw_api* mw_import(const char* package) {
  const mw_api* api = NULL;
  PyObject* module = PyImport_ImportModule(package);
  PyObject* capsule = module ? PyObject_GetAttrString(module, "_C_API") : NULL;
  if (capsule) api = (const mw_api*)PyCapsule_GetPointer(capsule, MW_CAPSULE_NAME);
  Py_XDECREF(capsule);
  Py_XDECREF(module);
  if (api && api->size < sizeof(mw_api)) {
    PyErr_SetString(PyExc_ImportError, "meshwright is older than the header this was built with");
    api = NULL;
  }
  return api;
}
#endif

#ifdef __cplusplus
}
#endif

#endif /* MESHWRIGHT_MESHWRIGHT_H_ */
