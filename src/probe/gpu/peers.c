/* Copies between GPUs, and between the host and all of them at once. */
#include "probe/gpu/words.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "probe/gpu/payload.h"

#include <math.h>
#include <string.h>

enum { SMALLEST_COPY_BYTES = 4 };

static const char ALONE[] = "there is only one GPU";

static int count_alike(const struct probing *probing) {
    int count = 0;
    EACH(entry, probing->gpus, probing->gpu_count)
        count += entry->backend == probing->entry->backend;
    return count;
}

/* Each stays open until the process ends. It is left selected. */
static bool open_numbered(const struct probing *probing, int index, struct gpu **gpu,
                          struct error *error) {
    static struct gpu others[MAX_DEVICES];
    static bool is_open[MAX_DEVICES];
    *gpu = &probing->gpus[index] == probing->entry ? probing->gpu : &others[index];
    if (*gpu == probing->gpu || is_open[index])
        return GPU(*gpu, select, error);
    if (!gpu_open(*gpu, &probing->gpus[index], error))
        return within(error, "gpu%d", probing->first_gpu + index);
    (*gpu)->backend->start_monitor(*gpu);
    return is_open[index] = true;
}

static size_t copy_bytes(const struct probing *probing, struct gpu *gpu) {
    const double bytes = fmin(probing->settings->largest_copy_bytes, gpu_spare_bytes(gpu));
    return (size_t)fmax(1, floor(bytes / TILE_BYTES)) * TILE_BYTES;
}

struct crossing {
    struct words from, to; /* Each has its buffer as `a`. */
    size_t bytes;
};

static bool cross(const struct crossing *crossing, struct error *error) {
    return GPU(crossing->from.gpu, copy_to_peer, crossing->to.gpu, crossing->to.a, crossing->from.a,
               crossing->bytes, error);
}

static bool cross_queued(void *context, long count, double *seconds, struct error *error) {
    const struct crossing *crossing = context;
    struct gpu *gpu = crossing->from.gpu;
    bool ok = timer_start_after_pause(gpu, error);
    for (long i = 0; ok && i < count; i++)
        ok = cross(crossing, error);
    return ok && timer_mark(gpu, 1, error) && timer_between(gpu, 0, 1, seconds, error);
}

static bool cross_and_wait(void *context, long count, double *seconds, struct error *error) {
    const struct crossing *crossing = context;
    const double start_s = clock_now_s();
    bool ok = true;
    for (long i = 0; ok && i < count; i++)
        ok = cross(crossing, error) && gpu_wait(crossing->from.gpu, error);
    *seconds = clock_now_s() - start_s;
    return ok;
}

static bool measure_peer(struct probing *probing, int index, struct error *error) {
    struct gpu *own = probing->gpu;
    struct gpu *other = NULL;
    struct crossing crossing = {.bytes = copy_bytes(probing, own)};
    const char *path = "";
    struct summary whole;
    struct summary tiny;
    unsigned sent = 0;
    unsigned arrived = 0;
    if (!open_numbered(probing, index, &other, error))
        return false;
    const size_t bytes = crossing.bytes =
        (size_t)fmin((double)crossing.bytes, (double)copy_bytes(probing, other));
    if (!words_start(&crossing.to, other, error) ||
        !gpu_allocate(other, bytes, &crossing.to.a, error) ||
        !gpu_set(other, crossing.to.a, 0, bytes, error) || !GPU(own, select, error) ||
        !words_start(&crossing.from, own, error) ||
        !gpu_allocate(own, bytes, &crossing.from.a, error) ||
        !words_fill(&crossing.from, crossing.from.a, bytes, (unsigned)index + 1, &sent, error) ||
        !GPU(own, connect, other, &path, error) ||
        !sample_batches(&probing->settings->sampling, cross_queued, &crossing, &whole, error))
        return false;
    crossing.bytes = SMALLEST_COPY_BYTES;
    const struct sampling briefly = sampling_scaled(&probing->settings->sampling, 0.25);
    if (!sample_batches(&briefly, cross_and_wait, &crossing, &tiny, error) ||
        !GPU(other, select, error) ||
        !words_sum(&crossing.to, crossing.to.a, bytes, &arrived, error))
        return false;
    gpu_release(other);
    if (!GPU(own, select, error) ||
        (arrived != sent && !fail(error, "the data that arrived is not the data that was sent")))
        return false;
    gpu_release(own);
    struct peer *peer = &probing->device->peers[probing->device->peer_count++];
    *peer = (struct peer){.bandwidth = (double)bytes / whole.min, .latency_s = tiny.median};
    TEXT_SET(peer->to, "gpu%d", probing->first_gpu + index);
    TEXT_SET(peer->path, "%s", path);
    return true;
}

bool probe_gpu_peers(struct probing *probing, UNUSED int which, struct error *error) {
    if (count_alike(probing) < 2)
        return !probing->named || record_absent(probing, ALONE);
    for (int i = 0; i < probing->gpu_count; i++)
        if (&probing->gpus[i] != probing->entry &&
            probing->gpus[i].backend == probing->entry->backend &&
            probe_part(probing, "gpu%d", probing->first_gpu + i) &&
            !measure_peer(probing, i, error))
            return false;
    return true;
}

struct links {
    int count;
    bool from_gpu;
    struct link {
        struct gpu *gpu;
        void *host;
        gpu_address device;
        size_t bytes;
    } each[MAX_DEVICES];
};

static bool copy_on_all(void *context, long count, double *seconds, struct error *error) {
    const struct links *links = context;
    const double start_s = clock_now_s();
    bool ok = true;
    for (long i = 0; i < count; i++)
        EACH(link, links->each + 0, links->count)
            ok = ok && GPU(link->gpu, select, error) &&
                 (links->from_gpu ? GPU(link->gpu, copy_out, STREAM_MAIN, link->host, link->device,
                                        link->bytes, error)
                                  : GPU(link->gpu, copy_in, STREAM_MAIN, link->device, link->host,
                                        link->bytes, error));
    EACH(link, links->each + 0, links->count)
        ok = ok && GPU(link->gpu, select, error) && gpu_wait(link->gpu, error);
    *seconds = clock_now_s() - start_s;
    return ok;
}

static bool open_link(const struct probing *probing, int index, struct link *link,
                      struct error *error) {
    gpu_address unused = 0;
    if (!open_numbered(probing, index, &link->gpu, error) ||
        !gpu_move_near(probing, link->gpu, error))
        return false;
    link->bytes = copy_bytes(probing, link->gpu);
    if (!GPU(link->gpu, allocate_pinned, link->bytes, &link->host, &unused, error))
        return false;
    payload_fill(link->host, link->bytes);
    return gpu_allocate(link->gpu, link->bytes, &link->device, error);
}

/* The data goes to the GPUs, is wiped on the host, and must come back whole. The first GPU keeps
 * the figures. This is the last probe, so its buffers go with the process. */
bool probe_gpu_host_links(struct probing *probing, UNUSED int which, struct error *error) {
    if (count_alike(probing) < 2 || probing->entry != probing->gpus)
        return !probing->named || probing->entry != probing->gpus || record_absent(probing, ALONE);
    struct links links = {0};
    struct summary seconds[2];
    double bytes = 0;
    for (int i = 0; i < probing->gpu_count; i++)
        if (probing->gpus[i].backend == probing->entry->backend &&
            !open_link(probing, i, &links.each[links.count++], error))
            return false;
    if (!sample_batches(&probing->settings->sampling, copy_on_all, &links, &seconds[0], error))
        return false;
    links.from_gpu = true;
    EACH(link, links.each + 0, links.count) {
        memset(link->host, 0, link->bytes);
        bytes += (double)link->bytes;
    }
    if (!sample_batches(&probing->settings->sampling, copy_on_all, &links, &seconds[1], error))
        return false;
    EACH(link, links.each + 0, links.count)
        if (!payload_check(link->host, link->bytes, error))
            return false;
    for (int back = 0; back < 2; back++)
        TEXT_SET(record_rate(probing, summary_rate(seconds[back], bytes), "B/s", "%s-pinned-all",
                             back ? "d2h" : "h2d")
                     ->method,
                 "the sum over %d GPUs that copy at once, each from its own NUMA node",
                 links.count);
    return GPU(probing->gpu, select, error);
}
