/* One open GPU, for a child process. Its context ends with the process, so it has no close. */
#pragma once

#include "gpu/driver.h"
#include "model/health.h"

enum { GPU_STREAMS = 3, GPU_EVENTS = 4, GPU_MODULES = 8, GPU_BUFFERS = 48 };

struct gpu {
    CUdevice device;
    char name[128];
    int capability; /* 90 for 9.0 */
    int multiprocessors, threads_per_multiprocessor, blocks_per_multiprocessor;
    double l2_bytes, memory_bytes;
    double pin_bandwidth; /* Of the memory bus, in B/s; NAN if the driver does not say. */
    double start_s;       /* What starting the driver and the context took. */
    CUstream stream;      /* Everything runs here, but for copies that are meant to overlap. */
    CUstream side_streams[GPU_STREAMS - 1];
    CUevent events[GPU_EVENTS];
    CUevent order; /* For making one stream wait for another. It keeps no time, which is faster. */
    void *nvml;    /* NULL unless nvml_start() has found it. */
    struct conditions conditions;
    bool watched; /* Waits for the timer also look at those conditions. */
    double glanced_s;
    int module_count, buffer_count;
    struct gpu_module {
        const char *name;
        CUmodule module;
    } modules[GPU_MODULES];
    CUdeviceptr buffers[GPU_BUFFERS];
};

/* Fails for a GPU that is busy, or too full to measure. */
bool gpu_open(struct gpu *gpu, int index, struct error *error);

double gpu_free_bytes(void);

/* Device memory, which lasts until gpu_release() frees all of it. */
bool gpu_allocate(struct gpu *gpu, size_t bytes, CUdeviceptr *address, struct error *error);
void gpu_release(struct gpu *gpu);

/* These three wait until they are done. */
bool gpu_put(struct gpu *gpu, CUdeviceptr to, const void *from, size_t bytes, struct error *error);
bool gpu_get(struct gpu *gpu, void *to, CUdeviceptr from, size_t bytes, struct error *error);
bool gpu_set(struct gpu *gpu, CUdeviceptr to, unsigned char byte, size_t bytes,
             struct error *error);

bool gpu_wait(struct gpu *gpu, struct error *error);

struct launch {
    CUfunction kernel;
    unsigned blocks, block_threads;
    void **arguments;
};

/* Whether kernels/`file`.cu was built, and its `name` is more than a NO_KERNEL on this GPU. */
bool gpu_has_kernel(struct gpu *gpu, const char *file, const char *name, bool *has,
                    struct error *error);

/* Sets up a launch of `name` from kernels/`file`.cu, with as many blocks as can be resident. */
bool gpu_find_kernel(struct gpu *gpu, const char *file, const char *name, unsigned block_threads,
                     struct launch *launch, struct error *error);

/* Queues `count` launches, and does not wait. */
bool gpu_launch(struct gpu *gpu, const struct launch *launch, long count, struct error *error);
