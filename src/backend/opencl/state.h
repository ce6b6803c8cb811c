/* What the files of the OpenCL back end share. Their functions are those of backend/backend.h. */
#pragma once

#include "backend/gpu.h"
#include "backend/opencl/api.h"

struct buffer {
    cl_handle memory; /* NULL for a free slot. */
    size_t bytes;
    void *host; /* If it is pinned memory, which stays mapped. */
};

struct opencl_state {
    cl_handle device, context, queues[STREAMS];
    cl_handle marks[GPU_MARKS];
    char options[NAME_SIZE]; /* For the compiler. */
    struct buffer buffers[2 * GPU_BUFFERS];
    struct gpu_module *files; /* Of the probes. */
    struct gpu_kernel *marker;
};

static inline struct opencl_state *opencl_of(const struct gpu *gpu) {
    return gpu->state;
}

static inline cl_handle main_queue(const struct gpu *gpu) {
    return opencl_of(gpu)->queues[STREAM_MAIN];
}

/* What a kernel is given for `address`, which is the start of a buffer or 0. Parts of a buffer are
 * not offered, since NVIDIA's driver has crashed on them. */
bool opencl_argument(struct gpu *gpu, gpu_address address, cl_handle *memory, struct error *error);

/* Queues a kernel that does nothing, for the sake of its event. */
bool opencl_queue_marker(struct gpu *gpu, cl_handle *event, struct error *error);

#define IMPLEMENTS(operation) __typeof__(*opencl_backend.operation)
IMPLEMENTS(list_drivers) opencl_list_drivers;
IMPLEMENTS(list_gpus) opencl_list_gpus;
IMPLEMENTS(open) opencl_open;
IMPLEMENTS(free_bytes) opencl_free_bytes;
IMPLEMENTS(allocate) opencl_allocate;
IMPLEMENTS(deallocate) opencl_deallocate;
IMPLEMENTS(allocate_pinned) opencl_allocate_pinned;
IMPLEMENTS(deallocate_pinned) opencl_deallocate_pinned;
IMPLEMENTS(map) opencl_map;
IMPLEMENTS(unmap) opencl_unmap;
IMPLEMENTS(copy_in) opencl_copy_in;
IMPLEMENTS(copy_out) opencl_copy_out;
IMPLEMENTS(copy_within) opencl_copy_within;
IMPLEMENTS(fill) opencl_fill;
IMPLEMENTS(launch) opencl_launch;
IMPLEMENTS(find_kernel) opencl_find_kernel;
IMPLEMENTS(describe_kernel) opencl_describe_kernel;
IMPLEMENTS(compile) opencl_compile;
IMPLEMENTS(unload) opencl_unload;
