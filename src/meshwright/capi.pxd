# Cython's view of meshwright/meshwright.h, which documents it. Nothing here needs linking.

from libc.stdint cimport int32_t, int64_t, uint32_t

cdef extern from "meshwright/meshwright.h":
    ctypedef struct mw_topology
    ctypedef struct mw_allocator

    ctypedef enum mw_status:
        MW_OK
        MW_NO_FIT
        MW_NO_SUCH_DEVICE
        MW_BAD_ARGUMENT
        MW_OVER_LIMIT
        MW_NO_MEMORY
        MW_INTERNAL

    ctypedef struct mw_api:
        uint32_t version
        uint32_t size
        const mw_topology* (*topology_of)(void*) except NULL
        mw_allocator* (*allocator_of)(void*) except NULL
        mw_status (*topology_create)(const int32_t*, int32_t, const int32_t*, mw_topology**) noexcept nogil
        void (*topology_destroy)(mw_topology*) noexcept nogil
        mw_status (*allocator_create)(const mw_topology*, mw_allocator**) noexcept nogil
        void (*allocator_destroy)(mw_allocator*) noexcept nogil
        mw_status (*coord_to_id)(const mw_topology*, int32_t, int32_t, int32_t, int32_t, int32_t*) noexcept nogil
        mw_status (*id_to_coord)(const mw_topology*, int32_t, int32_t*) noexcept nogil
        mw_status (*coords_to_ids)(const mw_topology*, const int32_t*, size_t, int32_t*) noexcept nogil
        mw_status (*hop_distance)(const mw_topology*, int32_t, int32_t, int32_t*) noexcept nogil
        mw_status (*allocate)(mw_allocator*, const int32_t*, int64_t*) noexcept nogil
        mw_status (*grant_hosts)(mw_allocator*, int64_t, int32_t*, size_t, size_t*) noexcept nogil
        mw_status (*release)(mw_allocator*, int64_t) noexcept nogil
        mw_status (*slice_create)(const char*, const int32_t*, int32_t, const int32_t*, const int32_t*, int32_t, mw_topology**) noexcept nogil

    const mw_api* mw_import(const char* package) except NULL
