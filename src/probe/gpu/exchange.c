#include "probe/gpu/exchange.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "base/units.h"
#include "probe/gpu/payload.h"

#include <string.h>

bool lane_open(struct lane *lane, const struct probing *probing, int row, double wanted_bytes,
               struct error *error) {
    struct gpu *gpu = probing->gpu;
    const double room = MEMORY_SHARE / (gpu->integrated ? 4 : 2) *
                        fmin(allowance_memory_bytes(""), gpu_free_bytes(gpu));
    const size_t bytes = (size_t)1
                         << ilogb(fmax(fmin(wanted_bytes, fmin(room, gpu_spare_bytes(gpu))), KIB));
    *lane = (struct lane){gpu,
                          STREAM_MAIN,
                          row & COPY_FROM_GPU,
                          row & COPY_PINNED,
                          .capacity = bytes,
                          .bytes = bytes,
                          .mapped = row & COPY_MAPPED};
    if (!(lane->pinned ? GPU(gpu, allocate_pinned, bytes, &lane->host, &lane->host_address, error)
                       : pages_map(&lane->pageable, bytes, error)))
        return within(error, "host memory for the copies");
    if (!lane->pinned)
        lane->host = lane->pageable.start;
    payload_fill(lane->host, bytes);
    if (!gpu_allocate(gpu, bytes, &lane->device, error))
        return false;
    if (!lane->from_gpu)
        return gpu_set(gpu, lane->device, 0, bytes, error);
    const bool ok = gpu_put(gpu, lane->device, lane->host, bytes, error);
    memset(lane->host, 0, bytes);
    return ok;
}

static void lane_close(struct lane *lane) {
    if (lane->pinned && lane->host)
        GPU(lane->gpu, deallocate_pinned, lane->host);
    pages_unmap(&lane->pageable);
}

static bool lane_check(const struct lane *lane, struct error *error) {
    if (!lane->from_gpu) {
        memset(lane->host, 0, lane->bytes);
        if (!gpu_get(lane->gpu, lane->host, lane->device, lane->bytes, error))
            return false;
    }
    return payload_check(lane->host, lane->bytes, error);
}

static bool copy_mapped(const struct lane *lane, struct error *error) {
    void *mapping = NULL;
    if (!GPU(lane->gpu, map, lane->device, lane->bytes, lane->from_gpu, &mapping, error))
        return false;
    memcpy(lane->from_gpu ? lane->host : mapping, lane->from_gpu ? mapping : lane->host,
           lane->bytes);
    return GPU(lane->gpu, unmap, lane->device, mapping, error);
}

bool lane_queue(const struct lane *lane, struct error *error) {
    if (lane->mapped)
        return copy_mapped(lane, error);
    return lane->from_gpu ? GPU(lane->gpu, copy_out, lane->stream, lane->host, lane->device,
                                lane->bytes, error)
                          : GPU(lane->gpu, copy_in, lane->stream, lane->device, lane->host,
                                lane->bytes, error);
}

static bool exchange_once(const struct exchange *exchange, struct error *error) {
    const struct lane *first = &exchange->lanes[0];
    const struct lane *last = &exchange->lanes[exchange->lane_count - 1];
    return lane_queue(first, error) &&
           (!exchange->launch || gpu_launch(first->gpu, exchange->launch, 1, error)) &&
           (last == first || lane_queue(last, error)) &&
           (last->stream == first->stream || GPU(last->gpu, wait, last->stream, error)) &&
           gpu_wait(first->gpu, error);
}

bool exchange_batch(void *context, long count, double *seconds, struct error *error) {
    const double start_s = clock_now_s();
    for (long i = 0; i < count; i++)
        if (!exchange_once(context, error))
            return false;
    *seconds = clock_now_s() - start_s;
    return true;
}

bool exchange_finish(struct exchange *exchange, bool ok, struct error *error) {
    bool right = ok;
    for (int i = 0; i < exchange->lane_count; i++) {
        right = right && lane_check(&exchange->lanes[i], error);
        lane_close(&exchange->lanes[i]);
    }
    return ok && right;
}

bool exchange_open_both_ways(struct exchange *exchange, const struct probing *probing, int pinned,
                             double bytes, struct error *error) {
    exchange->lane_count = 2;
    return lane_open(&exchange->lanes[0], probing, pinned, bytes, error) &&
           lane_open(&exchange->lanes[1], probing, pinned | COPY_FROM_GPU, bytes, error);
}

bool exchange_queued(void *context, long count, double *seconds, struct error *error) {
    const struct lane *lanes = ((const struct exchange *)context)->lanes;
    const double start_s = clock_now_s();
    bool ok = true;
    for (long i = 0; ok && i < count; i++)
        ok = lane_queue(&lanes[0], error) && lane_queue(&lanes[1], error);
    ok = ok && GPU(lanes[1].gpu, wait, lanes[1].stream, error) && gpu_wait(lanes[0].gpu, error);
    *seconds = clock_now_s() - start_s;
    return ok;
}
