/* The part of OpenCL 1.2 that is used. It is declared here so that building needs no SDK;
 * tests/gpu/opencl_header.c holds it against Khronos's header. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A platform, device, context, queue, buffer, program, kernel or event. */
typedef void *cl_handle;

/* clang-format off */
#define OPENCL_CONSTANTS(X) \
    X(SUCCESS, 0) X(MEM_OBJECT_ALLOCATION_FAILURE, -4) X(OUT_OF_RESOURCES, -5) \
    X(OUT_OF_HOST_MEMORY, -6) X(BUILD_PROGRAM_FAILURE, -11) X(INVALID_KERNEL_NAME, -46) \
    X(INVALID_WORK_GROUP_SIZE, -54) X(INVALID_BUFFER_SIZE, -61) X(PLATFORM_NAME, 0x902) \
    X(DEVICE_TYPE_CPU, 2) X(DEVICE_TYPE_GPU, 4) X(DEVICE_TYPE, 0x1000) \
    X(DEVICE_VENDOR_ID, 0x1001) X(DEVICE_MAX_COMPUTE_UNITS, 0x1002) \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) \
    X(DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101E) X(DEVICE_GLOBAL_MEM_SIZE, 0x101F) \
    X(DEVICE_NAME, 0x102B) X(DRIVER_VERSION, 0x102D) X(DEVICE_VERSION, 0x102F) \
    X(DEVICE_EXTENSIONS, 0x1030) X(DEVICE_HOST_UNIFIED_MEMORY, 0x1035) \
    X(DEVICE_OPENCL_C_VERSION, 0x103D) X(DEVICE_KERNEL_EXEC_TIMEOUT_NV, 0x4005) \
    X(DEVICE_TOPOLOGY_AMD, 0x4037) X(DEVICE_BOARD_NAME_AMD, 0x4038) \
    X(DEVICE_PCI_BUS_INFO_KHR, 0x410F) X(DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, 0x4254) \
    X(QUEUE_PROFILING_ENABLE, 2) X(MEM_READ_WRITE, 1) X(MEM_ALLOC_HOST_PTR, 16) X(MAP_READ, 1) \
    X(MAP_WRITE, 2) X(MAP_WRITE_INVALIDATE_REGION, 4) \
    X(PROGRAM_BUILD_LOG, 0x1183) X(KERNEL_NUM_ARGS, 0x1191) X(KERNEL_ARG_TYPE_NAME, 0x1198) \
    X(KERNEL_WORK_GROUP_SIZE, 0x11B0) X(PROFILING_COMMAND_END, 0x1283)
/* clang-format on */

#define OPENCL_CONSTANT(name, value) OCL_##name = (value),
enum { OPENCL_CONSTANTS(OPENCL_CONSTANT) };

#define OCL_ANSWER size_t, void *, size_t *
#define OCL_EVENTS uint32_t, const cl_handle *, cl_handle *
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(int, GetPlatformIDs, uint32_t, cl_handle *, uint32_t *)                                      \
    X(int, GetPlatformInfo, cl_handle, uint32_t, OCL_ANSWER)                                       \
    X(int, GetDeviceIDs, cl_handle, uint64_t, uint32_t, cl_handle *, uint32_t *)                   \
    X(int, GetDeviceInfo, cl_handle, uint32_t, OCL_ANSWER)                                         \
    X(cl_handle, CreateContext, const intptr_t *, uint32_t, const cl_handle *,                     \
      void (*)(const char *, const void *, size_t, void *), void *, int *)                         \
    X(cl_handle, CreateCommandQueue, cl_handle, cl_handle, uint64_t, int *)                        \
    X(cl_handle, CreateBuffer, cl_handle, uint64_t, size_t, void *, int *)                         \
    X(int, ReleaseMemObject, cl_handle)                                                            \
    X(cl_handle, CreateProgramWithSource, cl_handle, uint32_t, const char **, const size_t *,      \
      int *)                                                                                       \
    X(int, BuildProgram, cl_handle, uint32_t, const cl_handle *, const char *,                     \
      void (*)(cl_handle, void *), void *)                                                         \
    X(int, GetProgramBuildInfo, cl_handle, cl_handle, uint32_t, OCL_ANSWER)                        \
    X(int, ReleaseProgram, cl_handle)                                                              \
    X(cl_handle, CreateKernel, cl_handle, const char *, int *)                                     \
    X(int, GetKernelInfo, cl_handle, uint32_t, OCL_ANSWER)                                         \
    X(int, GetKernelArgInfo, cl_handle, uint32_t, uint32_t, OCL_ANSWER)                            \
    X(int, GetKernelWorkGroupInfo, cl_handle, cl_handle, uint32_t, OCL_ANSWER)                     \
    X(int, SetKernelArg, cl_handle, uint32_t, size_t, const void *)                                \
    X(int, ReleaseKernel, cl_handle)                                                               \
    X(int, EnqueueNDRangeKernel, cl_handle, cl_handle, uint32_t, const size_t *, const size_t *,   \
      const size_t *, OCL_EVENTS)                                                                  \
    X(int, EnqueueWriteBuffer, cl_handle, cl_handle, uint32_t, size_t, size_t, const void *,       \
      OCL_EVENTS)                                                                                  \
    X(int, EnqueueReadBuffer, cl_handle, cl_handle, uint32_t, size_t, size_t, void *, OCL_EVENTS)  \
    X(int, EnqueueCopyBuffer, cl_handle, cl_handle, cl_handle, size_t, size_t, size_t, OCL_EVENTS) \
    X(int, EnqueueFillBuffer, cl_handle, cl_handle, const void *, size_t, size_t, size_t,          \
      OCL_EVENTS)                                                                                  \
    X(void *, EnqueueMapBuffer, cl_handle, cl_handle, uint32_t, uint64_t, size_t, size_t,          \
      OCL_EVENTS, int *)                                                                           \
    X(int, EnqueueUnmapMemObject, cl_handle, cl_handle, void *, OCL_EVENTS)                        \
    X(int, EnqueueMarkerWithWaitList, cl_handle, OCL_EVENTS)                                       \
    X(int, EnqueueBarrierWithWaitList, cl_handle, OCL_EVENTS)                                      \
    X(int, WaitForEvents, uint32_t, const cl_handle *)                                             \
    X(int, GetEventProfilingInfo, cl_handle, uint32_t, OCL_ANSWER)                                 \
    X(int, ReleaseEvent, cl_handle)                                                                \
    X(int, Flush, cl_handle)                                                                       \
    X(int, Finish, cl_handle)

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a type and a name that is declared.
#define OPENCL_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
extern struct opencl { OPENCL_FUNCTIONS(OPENCL_MEMBER) } cl;

bool opencl_check(int status, const char *call, struct error *error);
#define OPENCL(error, name, ...) opencl_check(cl.name(__VA_ARGS__), "cl" #name, error)

/* Opens the loader so that it sees one driver alone: an .icd file, or with "" whatever the
 * environment names. Gives its platforms. */
enum { MAX_PLATFORMS = 8 };
bool opencl_start(const char *driver, cl_handle platforms[MAX_PLATFORMS], uint32_t *count,
                  struct error *error);
