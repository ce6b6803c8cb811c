/* Buffers and copies. OpenCL has no addresses, so one is made of a buffer's number and an offset.
 */
#include "backend/opencl/state.h"

#include "base/allowance.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { OFFSET_BITS = 40 };

static struct buffer *buffer_at(const struct gpu *gpu, gpu_address address) {
    return &opencl_of(gpu)->buffers[(address >> OFFSET_BITS) - 1];
}

static size_t offset_of(gpu_address address) {
    return address & (((gpu_address)1 << OFFSET_BITS) - 1);
}

/* What other processes hold cannot be seen. */
double opencl_free_bytes(struct gpu *gpu) {
    double bytes = gpu->memory_bytes;
    EACH(buffer, opencl_of(gpu)->buffers + 0, COUNT_OF(opencl_of(gpu)->buffers))
        bytes -= buffer->host ? 0 : (double)buffer->bytes;
    return gpu->integrated ? fmin(bytes, allowance_memory_bytes("")) : bytes;
}

static bool create(struct gpu *gpu, uint64_t flags, size_t bytes, gpu_address *address,
                   struct error *error) {
    struct opencl_state *state = opencl_of(gpu);
    int slot = 0;
    int status = OCL_SUCCESS;
    while (slot < COUNT_OF(state->buffers) && state->buffers[slot].memory)
        slot++;
    if (slot == COUNT_OF(state->buffers))
        return fail(error, "more than %d buffers on the device", slot);
    cl_handle memory =
        cl.CreateBuffer(state->context, OCL_MEM_READ_WRITE | flags, bytes, NULL, &status);
    if (!opencl_check(status, "clCreateBuffer", error))
        return false;
    state->buffers[slot] = (struct buffer){memory, bytes};
    *address = (gpu_address)(slot + 1) << OFFSET_BITS;
    return true;
}

/* A driver takes the memory only when it is first used, and that is when it can fail. */
bool opencl_allocate(struct gpu *gpu, size_t bytes, gpu_address *address, struct error *error) {
    if (!create(gpu, 0, bytes, address, error))
        return false;
    if (gpu_set(gpu, *address, 0, 1, error))
        return true;
    opencl_deallocate(gpu, *address);
    return false;
}

static void release(struct buffer *buffer) {
    cl.ReleaseMemObject(buffer->memory);
    *buffer = (struct buffer){0};
}

void opencl_deallocate(struct gpu *gpu, gpu_address address) {
    release(buffer_at(gpu, address));
}

static bool map(struct gpu *gpu, gpu_address address, size_t bytes, uint64_t flags, void **host,
                struct error *error) {
    int status = OCL_SUCCESS;
    *host = cl.EnqueueMapBuffer(main_queue(gpu), buffer_at(gpu, address)->memory, true, flags,
                                offset_of(address), bytes, 0, NULL, NULL, &status);
    return opencl_check(status, "clEnqueueMapBuffer", error);
}

bool opencl_map(struct gpu *gpu, gpu_address address, size_t bytes, bool to_read, void **host,
                struct error *error) {
    return map(gpu, address, bytes, to_read ? OCL_MAP_READ : OCL_MAP_WRITE_INVALIDATE_REGION, host,
               error);
}

bool opencl_unmap(struct gpu *gpu, gpu_address address, void *host, struct error *error) {
    return OPENCL(error, EnqueueUnmapMemObject, main_queue(gpu), buffer_at(gpu, address)->memory,
                  host, 0, NULL, NULL);
}

/* This is how each vendor's guide gets pinned memory. No kernel may use a buffer while it is
 * mapped. */
bool opencl_allocate_pinned(struct gpu *gpu, size_t bytes, void **host, gpu_address *address,
                            struct error *error) {
    gpu_address own = 0;
    *address = 0;
    if (!create(gpu, OCL_MEM_ALLOC_HOST_PTR, bytes, &own, error))
        return false;
    const bool ok = map(gpu, own, bytes, OCL_MAP_READ | OCL_MAP_WRITE, host, error);
    buffer_at(gpu, own)->host = *host;
    if (!ok)
        opencl_deallocate(gpu, own);
    return ok;
}

void opencl_deallocate_pinned(struct gpu *gpu, void *host) {
    EACH(buffer, opencl_of(gpu)->buffers + 0, COUNT_OF(opencl_of(gpu)->buffers))
        if (buffer->host == host) {
            cl.EnqueueUnmapMemObject(main_queue(gpu), buffer->memory, host, 0, NULL, NULL);
            cl.Finish(main_queue(gpu));
            release(buffer);
        }
}

/* A queue need not start until it is flushed, and the streams beside the main one are meant to
 * overlap it. */
static bool start(const struct gpu *gpu, enum gpu_stream stream, struct error *error) {
    return stream == STREAM_MAIN || OPENCL(error, Flush, opencl_of(gpu)->queues[stream]);
}

bool opencl_copy_in(struct gpu *gpu, enum gpu_stream stream, gpu_address to, const void *from,
                    size_t bytes, struct error *error) {
    return OPENCL(error, EnqueueWriteBuffer, opencl_of(gpu)->queues[stream],
                  buffer_at(gpu, to)->memory, false, offset_of(to), bytes, from, 0, NULL, NULL) &&
           start(gpu, stream, error);
}

bool opencl_copy_out(struct gpu *gpu, enum gpu_stream stream, void *to, gpu_address from,
                     size_t bytes, struct error *error) {
    return OPENCL(error, EnqueueReadBuffer, opencl_of(gpu)->queues[stream],
                  buffer_at(gpu, from)->memory, false, offset_of(from), bytes, to, 0, NULL, NULL) &&
           start(gpu, stream, error);
}

bool opencl_copy_within(struct gpu *gpu, gpu_address to, gpu_address from, size_t bytes,
                        struct error *error) {
    return OPENCL(error, EnqueueCopyBuffer, main_queue(gpu), buffer_at(gpu, from)->memory,
                  buffer_at(gpu, to)->memory, offset_of(from), offset_of(to), bytes, 0, NULL, NULL);
}

/* Some drivers give each copy of the pattern a thread, so it is made as wide as it can be. */
bool opencl_fill(struct gpu *gpu, gpu_address to, unsigned char byte, size_t bytes,
                 struct error *error) {
    unsigned char pattern[16];
    size_t width = sizeof pattern;
    memset(pattern, byte, sizeof pattern);
    while ((bytes | offset_of(to)) % width != 0)
        width /= 2;
    return OPENCL(error, EnqueueFillBuffer, main_queue(gpu), buffer_at(gpu, to)->memory, pattern,
                  width, offset_of(to), bytes, 0, NULL, NULL);
}

bool opencl_argument(struct gpu *gpu, gpu_address address, cl_handle *memory, struct error *error) {
    *memory = address ? buffer_at(gpu, address)->memory : NULL;
    return offset_of(address) == 0 || fail(error, "a kernel was given a part of a buffer");
}
