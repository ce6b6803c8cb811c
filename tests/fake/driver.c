/* A stand-in for libcuda, for testing error paths. Its memory and copies work, and its kernels do
 * nothing, so every check of a kernel's output must fail. FAKE_CUDA names a fault: old, none, busy,
 * full, mismatch, fault, hang, no-tensor, or two, whose second GPU is busy. */
#include <cuda.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool has(const char *fault) {
    const char *chosen = getenv("FAKE_CUDA");
    return chosen && strcmp(chosen, fault) == 0;
}

static void *host(CUdeviceptr address) {
    return (void *)address; // NOLINT(performance-no-int-to-ptr): its device memory is the host's.
}

/* The real header's prototypes are not repeated, so these take the names of their symbols. */
#define EXPORT(symbol, ...)                                                                        \
    CUresult fake_##symbol(__VA_ARGS__) __asm__(#symbol);                                          \
    CUresult fake_##symbol(__VA_ARGS__)
#define SUCCEEDS(symbol)                                                                           \
    EXPORT(symbol, void) {                                                                         \
        return CUDA_SUCCESS;                                                                       \
    }
#define GIVES_HANDLE(symbol)                                                                       \
    EXPORT(symbol, void **handle) {                                                                \
        *handle = calloc(1, sizeof(double));                                                       \
        return CUDA_SUCCESS;                                                                       \
    }

/* clang-format off */
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuMemHostUnregister)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuStreamBeginCapture_v2)
SUCCEEDS(cuStreamEndCapture)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphExecDestroy)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuDeviceGetPCIBusId)
SUCCEEDS(cuLaunchKernel)
GIVES_HANDLE(cuModuleLoadData)
GIVES_HANDLE(cuModuleGetFunction)
GIVES_HANDLE(cuStreamCreate)
GIVES_HANDLE(cuGraphInstantiateWithFlags)
GIVES_HANDLE(cuEventCreate)
/* clang-format on */

EXPORT(cuDriverGetVersion, int *version) {
    *version = has("old") ? 10020 : CUDA_VERSION;
    return CUDA_SUCCESS;
}

EXPORT(cuInit, void) {
    if (has("mismatch"))
        return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    return has("none") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

EXPORT(cuGetErrorString, CUresult result, const char **text) {
    *text = result == CUDA_SUCCESS ? "no error" : "a fake error";
    return CUDA_SUCCESS;
}

EXPORT(cuDeviceGetCount, int *count) {
    *count = has("two") ? 2 : 1;
    return CUDA_SUCCESS;
}

EXPORT(cuDeviceGet, CUdevice *device, int index) {
    *device = index;
    return CUDA_SUCCESS;
}

EXPORT(cuDeviceGetName, char *name, int size) {
    snprintf(name, (size_t)size, "Fake GPU");
    return CUDA_SUCCESS;
}

EXPORT(cuDeviceGetUuid, void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

EXPORT(cuDeviceGetAttribute, int *value, CUdevice_attribute which) {
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 2,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 16,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 1 << 20};
    *value = values[which];
    return CUDA_SUCCESS;
}

EXPORT(cuFuncGetAttribute, int *value, CUfunction_attribute attribute) {
    const int most_threads = has("no-tensor") ? 1 : 1024;
    *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? most_threads : 0;
    return CUDA_SUCCESS;
}

EXPORT(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device) {
    *context = NULL;
    return has("busy") || device == 1 ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

EXPORT(cuMemGetInfo_v2, size_t *free_bytes, size_t *total_bytes) {
    *total_bytes = 256 << 20;
    *free_bytes = has("full") ? 1 << 20 : *total_bytes;
    return CUDA_SUCCESS;
}

EXPORT(cuMemHostAlloc, void **address, size_t bytes) {
    *address = calloc(1, bytes);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

EXPORT(cuMemAlloc_v2, void **address, size_t bytes) {
    return fake_cuMemHostAlloc(address, bytes);
}

EXPORT(cuMemFreeHost, void *address) {
    free(address);
    return CUDA_SUCCESS;
}

EXPORT(cuMemFree_v2, CUdeviceptr address) {
    return fake_cuMemFreeHost(host(address));
}

#define COPIES(symbol)                                                                             \
    EXPORT(symbol, void *to, const void *from, size_t bytes) {                                     \
        memcpy(to, from, bytes);                                                                   \
        return CUDA_SUCCESS;                                                                       \
    }
/* clang-format off */
COPIES(cuMemcpyHtoDAsync_v2)
COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2)
/* clang-format on */

EXPORT(cuMemsetD8Async, CUdeviceptr to, unsigned char byte, size_t bytes) {
    memset(host(to), byte, bytes);
    return CUDA_SUCCESS;
}

EXPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *blocks) {
    *blocks = 1;
    return CUDA_SUCCESS;
}

EXPORT(cuStreamSynchronize, void) {
    while (has("hang"))
        pause();
    return has("fault") ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

EXPORT(cuEventRecord, double *event) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *event = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    return CUDA_SUCCESS;
}

EXPORT(cuEventElapsedTime, float *milliseconds, const double *from, const double *to) {
    *milliseconds = (float)(1e3 * (*to - *from));
    return CUDA_SUCCESS;
}

/* NVRTC asks for the driver's cache of compiled code. */
EXPORT(cuGetExportTable, void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}
