# cython: language_level=3, boundscheck=False, wraparound=False
"""A scheduler's inner loops, with the GIL released. Errors come back as status codes."""

from libc.stdint cimport int32_t, int64_t

from meshwright.capi cimport MW_OK, mw_allocator, mw_api, mw_import, mw_status, mw_topology

cdef const mw_api* mw = mw_import("meshwright")


def map_coords(topology, const int32_t[:, ::1] coords, int32_t[::1] ids):
    """Fill in each row's id, one call at a time. Return the status of the last call."""
    cdef const mw_topology* pod = mw.topology_of(<void*>topology)
    cdef mw_status status = MW_OK
    cdef Py_ssize_t i
    if coords.shape[1] != 4 or coords.shape[0] != ids.shape[0]:
        raise ValueError("coords needs a row of four for each id")
    with nogil:
        for i in range(ids.shape[0]):
            status = mw.coord_to_id(pod, coords[i, 0], coords[i, 1], coords[i, 2], coords[i, 3], &ids[i])
            if status != MW_OK:
                break
    return status


def fill(allocator, shape):
    """Allocate until that fails. Return the status, the grants made, and each box's span in hops."""
    topology = allocator.topology
    cdef const mw_topology* pod = mw.topology_of(<void*>topology)
    cdef mw_allocator* pool = mw.allocator_of(<void*>allocator)
    cdef int32_t[3] size = shape
    cdef int32_t far = 0, hops = 0, made = 0
    cdef int64_t grant
    cdef mw_status status
    with nogil:
        status = mw.coord_to_id(pod, size[0] - 1, size[1] - 1, size[2] - 1, 0, &far)
        if status == MW_OK:
            status = mw.hop_distance(pod, 0, far, &hops)
        while status == MW_OK:
            status = mw.allocate(pool, size, &grant)
            made += status == MW_OK
    return status, made, hops
