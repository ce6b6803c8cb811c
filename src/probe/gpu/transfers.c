/* Copies over the link between host and GPU. */
#include "probe/gpu/words.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "core/chips.h"
#include "probe/gpu/payload.h"

#include <string.h>

enum { SMALLEST_COPY_BYTES = 4 };

/* A host buffer and a device buffer of the same size, and one direction between them. */
struct lane {
    struct gpu *gpu;
    enum gpu_stream stream;
    bool from_gpu, pinned;
    struct pages pageable;
    void *host;
    gpu_address device, host_address;
    size_t capacity, bytes;
    bool mapped; /* The host copies to or from the GPU's own buffer. */
};

/* The side that is copied from gets random data, and the other side zeros. */
static bool lane_open(struct lane *lane, const struct probing *probing, int row,
                      double wanted_bytes, struct error *error) {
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

static bool lane_queue(const struct lane *lane, struct error *error) {
    if (lane->mapped)
        return copy_mapped(lane, error);
    return lane->from_gpu ? GPU(lane->gpu, copy_out, lane->stream, lane->host, lane->device,
                                lane->bytes, error)
                          : GPU(lane->gpu, copy_in, lane->stream, lane->device, lane->host,
                                lane->bytes, error);
}

/* One step of a timed loop: a copy on each lane, a launch between them if there is one, a wait. */
struct exchange {
    struct lane lanes[2];
    int lane_count;
    const struct launch *launch;
};

static bool exchange_once(const struct exchange *exchange, struct error *error) {
    const struct lane *first = &exchange->lanes[0];
    const struct lane *last = &exchange->lanes[exchange->lane_count - 1];
    return lane_queue(first, error) &&
           (!exchange->launch || gpu_launch(first->gpu, exchange->launch, 1, error)) &&
           (last == first || lane_queue(last, error)) &&
           (last->stream == first->stream || GPU(last->gpu, wait, last->stream, error)) &&
           gpu_wait(first->gpu, error);
}

static bool exchange_batch(void *context, long count, double *seconds, struct error *error) {
    const double start_s = clock_now_s();
    for (long i = 0; i < count; i++)
        if (!exchange_once(context, error))
            return false;
    *seconds = clock_now_s() - start_s;
    return true;
}

/* Checks and closes the lanes. `ok` is how things have gone so far. */
static bool exchange_finish(struct exchange *exchange, bool ok, struct error *error) {
    bool right = ok;
    for (int i = 0; i < exchange->lane_count; i++) {
        right = right && lane_check(&exchange->lanes[i], error);
        lane_close(&exchange->lanes[i]);
    }
    return ok && right;
}

static double link_limit(struct probing *probing) {
    const struct pcie_link link = probing->gpu->usable_link;
    const double limit = pcie_limit(link.generation, link.lanes);
    if (known(limit))
        TEXT_SET(probing->device->link, "%s", link_name(link).text);
    return limit;
}

static bool measure_sizes(struct probing *probing, struct exchange *exchange, struct error *error) {
    struct lane *lane = &exchange->lanes[0];
    const struct sampling sampling = sampling_scaled(&probing->settings->sampling, 0.25);
    char id[ID_SIZE];
    TEXT_SET(id, "%s", probing->id);
    struct summary best = {0};
    size_t best_bytes = 0;
    /* Tiny copies all take the same time, so those sizes are further apart. */
    for (size_t bytes = SMALLEST_COPY_BYTES; bytes <= lane->capacity;
         bytes *= bytes < 4096 || probing->settings->quick ? 4 : 2) {
        lane->bytes = bytes;
        struct summary seconds = {0};
        if (!sample_batches(&sampling, exchange_batch, exchange, &seconds, error))
            return false;
        const struct summary rate = summary_rate(seconds, (double)bytes);
        record_point(probing, id, (double)bytes, rate.median);
        if (rate.max > best.max) {
            best = rate;
            best_bytes = bytes;
        }
    }
    if (!lane_queue(lane, error))
        return false;
    lane->gpu->backend->check_link(lane->gpu);
    struct ceiling *ceiling =
        record_rate(probing, best, "B/s", "%s%s", id, lane->pinned ? "-engine" : "");
    ceiling->limit = link_limit(probing);
    ceiling->working_set_bytes = (double)best_bytes;
    TEXT_SET(ceiling->method, "a copy and a wait, at the best size, %s",
             show_binary_bytes((double)best_bytes).text);
    record_if_best(probing, ceiling, "%s", id);
    return gpu_wait(lane->gpu, error);
}

bool probe_gpu_copies(struct probing *probing, int which, struct error *error) {
    struct exchange exchange = {.lane_count = 1};
    const bool ok = lane_open(&exchange.lanes[0], probing, which,
                              probing->settings->largest_copy_bytes, error) &&
                    measure_sizes(probing, &exchange, error);
    return exchange_finish(&exchange, ok, error);
}

static bool copy_by_kernel(void *context, long count, double *seconds, struct error *error) {
    struct words *words = context;
    return timer_launches(words->gpu, &words->launch, count, seconds, error);
}

/* The GPU's threads can reach pinned memory, and on some hosts they outrun its copy engines. */
static bool measure_kernel_copy(struct probing *probing, int row, struct error *error) {
    struct exchange exchange = {.lane_count = 1};
    struct lane *lane = &exchange.lanes[0];
    struct words words = {probing->gpu};
    struct summary seconds = {0};
    bool ok = lane_open(lane, probing, row, probing->settings->largest_copy_bytes / 4, error);
    words.a = lane->from_gpu ? lane->host_address : lane->device;
    words.b = lane->from_gpu ? lane->device : lane->host_address;
    ok = ok && words_choose(&words, "stream_copy", lane->bytes, TILE_BYTES, error) &&
         sample_batches(&probing->settings->sampling, copy_by_kernel, &words, &seconds, error);
    if (!exchange_finish(&exchange, ok, error))
        return false;
    const char *direction = lane->from_gpu ? "d2h" : "h2d";
    struct ceiling *ceiling = record_rate(probing, summary_rate(seconds, (double)lane->bytes),
                                          "B/s", "%s-pinned-kernel", direction);
    ceiling->limit = link_limit(probing);
    TEXT_SET(ceiling->method, "a kernel's 16-byte accesses to host memory, over %s",
             show_binary_bytes((double)lane->bytes).text);
    record_if_best(probing, ceiling, "%s-pinned", direction);
    return true;
}

bool probe_gpu_kernel_copies(struct probing *probing, int which, struct error *error) {
    (void)which;
    return (!probe_part(probing, "to the GPU") ||
            measure_kernel_copy(probing, COPY_PINNED, error)) &&
           (!probe_part(probing, "back") ||
            measure_kernel_copy(probing, COPY_PINNED | COPY_FROM_GPU, error));
}

static bool open_both_ways(struct exchange *exchange, const struct probing *probing, int pinned,
                           double bytes, struct error *error) {
    exchange->lane_count = 2;
    return lane_open(&exchange->lanes[0], probing, pinned, bytes, error) &&
           lane_open(&exchange->lanes[1], probing, pinned | COPY_FROM_GPU, bytes, error);
}

/* With a wait after each pair of copies, the link carries one direction alone whenever the other
 * has finished first. */
static bool exchange_queued(void *context, long count, double *seconds, struct error *error) {
    const struct lane *lanes = ((const struct exchange *)context)->lanes;
    const double start_s = clock_now_s();
    bool ok = true;
    for (long i = 0; ok && i < count; i++)
        ok = lane_queue(&lanes[0], error) && lane_queue(&lanes[1], error);
    ok = ok && GPU(lanes[1].gpu, wait, lanes[1].stream, error) && gpu_wait(lanes[0].gpu, error);
    *seconds = clock_now_s() - start_s;
    return ok;
}

bool probe_gpu_duplex(struct probing *probing, int which, struct error *error) {
    (void)which;
    struct exchange exchange = {0};
    struct summary seconds = {0};
    bool ok = open_both_ways(&exchange, probing, COPY_PINNED,
                             probing->settings->largest_copy_bytes / 2, error);
    exchange.lanes[1].stream = STREAM_IN;
    ok = ok &&
         sample_batches(&probing->settings->sampling, exchange_batch, &exchange, &seconds, error);
    struct sampling longer = sampling_scaled(&probing->settings->sampling, 2);
    longer.sample_s *= 4;
    struct summary queued = {0};
    ok = ok && sample_batches(&longer, exchange_queued, &exchange, &queued, error);
    if (!exchange_finish(&exchange, ok, error))
        return false;
    seconds = queued.min < seconds.min ? queued : seconds;
    const double bytes = (double)(exchange.lanes[0].bytes + exchange.lanes[1].bytes);
    struct ceiling *ceiling =
        record_rate(probing, summary_rate(seconds, bytes), "B/s", "duplex-pinned");
    ceiling->limit = 2 * link_limit(probing);
    TEXT_SET(ceiling->method, "the sum of both directions, on two streams");
    return true;
}

bool probe_gpu_round_trip(struct probing *probing, int which, struct error *error) {
    (void)which;
    gpu_address counter = 0;
    struct launch launch = {.arguments = (void *[]){&counter}};
    if (!gpu_allocate(probing->gpu, sizeof(unsigned), &counter, error) ||
        !gpu_set(probing->gpu, counter, 0, sizeof(unsigned), error) ||
        !gpu_find_kernel(probing->gpu, "overhead", "count_launch", 1, &launch, error))
        return false;
    launch.blocks = 1;
    for (int pinned = 0; pinned <= COPY_PINNED; pinned += COPY_PINNED) {
        if (!probe_part(probing, pinned ? "pinned" : "pageable"))
            continue;
        struct exchange exchange = {.launch = &launch};
        struct summary seconds = {0};
        bool ok = open_both_ways(&exchange, probing, pinned, KIB, error);
        exchange.lanes[0].bytes = exchange.lanes[1].bytes = SMALLEST_COPY_BYTES;
        ok = ok && sample_batches(&probing->settings->sampling, exchange_batch, &exchange, &seconds,
                                  error);
        if (!exchange_finish(&exchange, ok, error))
            return false;
        record_cost(probing, seconds, pinned ? "round-trip-pinned" : "round-trip-pageable",
                    "4 bytes in, an empty kernel, 4 bytes out, and a synchronize");
    }
    return true;
}

static bool pin_once(void *context, double *rate, struct error *error) {
    const struct lane *lane = context;
    const double start_s = clock_now_s();
    if (!GPU(lane->gpu, pin, lane->host, lane->bytes, error))
        return false;
    *rate = (double)lane->bytes / (clock_now_s() - start_s);
    const bool ok = lane_queue(lane, error) && gpu_wait(lane->gpu, error);
    GPU(lane->gpu, unpin, lane->host);
    return ok;
}

bool probe_gpu_pinning(struct probing *probing, int which, struct error *error) {
    (void)which;
    struct exchange exchange = {.lane_count = 1};
    struct lane *lane = &exchange.lanes[0];
    struct summary rate = {0};
    const bool ok = lane_open(lane, probing, 0, probing->settings->largest_copy_bytes / 4, error) &&
                    sample_until_stable(&probing->settings->sampling, pin_once, lane, &rate, error);
    if (!exchange_finish(&exchange, ok, error))
        return false;
    TEXT_SET(record_rate(probing, rate, "B/s", "pinning")->method, "registering %s that is in use",
             show_binary_bytes((double)lane->bytes).text);
    return true;
}
