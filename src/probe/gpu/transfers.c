/* Copies over the link between host and GPU. */
#include "probe/gpu/words.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "core/chips.h"
#include "probe/gpu/exchange.h"

enum { SMALLEST_COPY_BYTES = 4 };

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

bool probe_gpu_duplex(struct probing *probing, int which, struct error *error) {
    (void)which;
    struct exchange exchange = {0};
    struct summary seconds = {0};
    bool ok = exchange_open_both_ways(&exchange, probing, COPY_PINNED,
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
        bool ok = exchange_open_both_ways(&exchange, probing, pinned, KIB, error);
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
