#include "gpu/device.h"

#include "base/assets.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

/* With less than this free, hardly a probe or workload would fit. */
static const double LEAST_FREE_BYTES = 128 * MIB;

static int attribute(const struct gpu *gpu, CUdevice_attribute which) {
    int value = 0;
    return cuda.DeviceGetAttribute(&value, which, gpu->device) == CUDA_SUCCESS ? value : 0;
}

static void read_attributes(struct gpu *gpu) {
    gpu->capability = 10 * attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    gpu->multiprocessors = attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    gpu->threads_per_multiprocessor =
        attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    gpu->blocks_per_multiprocessor =
        attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
    gpu->l2_bytes = attribute(gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    gpu->conditions.rated_clock_hz = 1e3 * attribute(gpu, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    /* The clock is in kHz, the width in bits, and data moves on both edges. */
    const double pins = 2e3 * attribute(gpu, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                        attribute(gpu, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
    gpu->pin_bandwidth = pins > 0 ? pins : (double)NAN;
}

static bool check_memory(struct gpu *gpu, struct error *error) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    if (!CUDA(error, MemGetInfo, &free_bytes, &total_bytes))
        return false;
    gpu->memory_bytes = (double)total_bytes;
    return (double)free_bytes >= LEAST_FREE_BYTES ||
           fail(error, "the GPU's memory is full: %s of %s is free; nvidia-smi shows what uses it",
                show_binary_bytes((double)free_bytes).text,
                show_binary_bytes(gpu->memory_bytes).text);
}

static bool make_streams_and_events(struct gpu *gpu, struct error *error) {
    bool ok = CUDA(error, StreamCreate, &gpu->stream, CU_STREAM_NON_BLOCKING);
    for (int i = 0; ok && i < COUNT_OF(gpu->side_streams); i++)
        ok = CUDA(error, StreamCreate, &gpu->side_streams[i], CU_STREAM_NON_BLOCKING);
    for (int i = 0; ok && i < GPU_EVENTS; i++)
        ok = CUDA(error, EventCreate, &gpu->events[i], CU_EVENT_DEFAULT);
    return ok && CUDA(error, EventCreate, &gpu->order, CU_EVENT_DISABLE_TIMING);
}

bool gpu_open(struct gpu *gpu, int index, struct error *error) {
    *gpu = (struct gpu){0};
    const double start_s = clock_now_s();
    int count = 0;
    CUcontext context = NULL;
    if (!driver_start(&count, error) || count == 0 ||
        !CUDA(error, DeviceGet, &gpu->device, index) ||
        !CUDA(error, DevicePrimaryCtxRetain, &context, gpu->device) ||
        !CUDA(error, CtxSetCurrent, context))
        return false;
    gpu->start_s = clock_now_s() - start_s;
    read_attributes(gpu);
    return CUDA(error, DeviceGetName, gpu->name, sizeof gpu->name, gpu->device) &&
           check_memory(gpu, error) && make_streams_and_events(gpu, error);
}

double gpu_free_bytes(void) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    return cuda.MemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS ? (double)free_bytes : 0;
}

bool gpu_allocate(struct gpu *gpu, size_t bytes, CUdeviceptr *address, struct error *error) {
    if (gpu->buffer_count == GPU_BUFFERS)
        return fail(error, "more than %d buffers on the GPU", GPU_BUFFERS);
    if (!CUDA(error, MemAlloc, address, bytes))
        return within(error, "cannot allocate %s", show_binary_bytes((double)bytes).text);
    gpu->buffers[gpu->buffer_count++] = *address;
    return true;
}

void gpu_release(struct gpu *gpu) {
    while (gpu->buffer_count > 0)
        cuda.MemFree(gpu->buffers[--gpu->buffer_count]);
}

bool gpu_wait(struct gpu *gpu, struct error *error) {
    return CUDA(error, StreamSynchronize, gpu->stream);
}

bool gpu_put(struct gpu *gpu, CUdeviceptr to, const void *from, size_t bytes, struct error *error) {
    return CUDA(error, MemcpyHtoDAsync, to, from, bytes, gpu->stream) && gpu_wait(gpu, error);
}

bool gpu_get(struct gpu *gpu, void *to, CUdeviceptr from, size_t bytes, struct error *error) {
    return CUDA(error, MemcpyDtoHAsync, to, from, bytes, gpu->stream) && gpu_wait(gpu, error);
}

bool gpu_set(struct gpu *gpu, CUdeviceptr to, unsigned char byte, size_t bytes,
             struct error *error) {
    return CUDA(error, MemsetD8Async, to, byte, bytes, gpu->stream) && gpu_wait(gpu, error);
}

static bool find_module(struct gpu *gpu, const char *file, CUmodule *module, struct error *error) {
    for (int i = 0; i < gpu->module_count; i++)
        if (text_is(gpu->modules[i].name, file)) {
            *module = gpu->modules[i].module;
            return true;
        }
    if (!CUDA(error, ModuleLoadData, module, asset_find("kernels/%s.fatbin", file)))
        return false;
    if (gpu->module_count < GPU_MODULES)
        gpu->modules[gpu->module_count++] = (struct gpu_module){file, *module};
    return true;
}

bool gpu_has_kernel(struct gpu *gpu, const char *file, const char *name, bool *has,
                    struct error *error) {
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    int most_threads = 0;
    const bool ok = !asset_find("kernels/%s.fatbin", file) ||
                    (find_module(gpu, file, &module, error) &&
                     CUDA(error, ModuleGetFunction, &kernel, module, name) &&
                     CUDA(error, FuncGetAttribute, &most_threads,
                          CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel));
    *has = most_threads > 1;
    return ok;
}

bool gpu_find_kernel(struct gpu *gpu, const char *file, const char *name, unsigned block_threads,
                     struct launch *launch, struct error *error) {
    CUmodule module = NULL;
    int resident = 0;
    if (!find_module(gpu, file, &module, error) ||
        !CUDA(error, ModuleGetFunction, &launch->kernel, module, name) ||
        !CUDA(error, OccupancyMaxActiveBlocksPerMultiprocessor, &resident, launch->kernel,
              (int)block_threads, 0))
        return false;
    launch->blocks = (unsigned)(resident * gpu->multiprocessors);
    launch->block_threads = block_threads;
    return true;
}

bool gpu_launch(struct gpu *gpu, const struct launch *launch, long count, struct error *error) {
    for (long i = 0; i < count; i++)
        if (!CUDA(error, LaunchKernel, launch->kernel, launch->blocks, 1, 1, launch->block_threads,
                  1, 1, 0, gpu->stream, launch->arguments, NULL))
            return false;
    return true;
}
