/* Times a round trip, with each way of copying. */
#include "workload/run/round_trip.h"

#include "base/clock.h"

#include <math.h>

static bool copy_each_element(const struct round_trip *trip, enum role role, struct error *error) {
    const struct layout *layout = &trip->data->layout;
    for (int i = 0; i < layout->workload->array_count; i++) {
        const size_t size = (size_t)layout->arrays[i].element.bytes;
        const gpu_address there = round_trip_address(trip, i, role);
        char *host = trip->data->arrays[i];
        for (size_t at = 0;
             layout_has_role(layout, i, role | ONLY_COPIED) && at < layout->arrays[i].bytes;
             at += size)
            if (!(role == ROLE_READ ? gpu_put(trip->gpu, there + at, host + at, size, error)
                                    : gpu_get(trip->gpu, host + at, there + at, size, error)))
                return false;
    }
    return true;
}

static bool copy(const struct round_trip *trip, enum role role, struct error *error) {
    return trip->trial->variant->copies == COPIES_PER_ELEMENT
               ? copy_each_element(trip, role, error)
               : round_trip_copy(trip, role | ONLY_COPIED, STREAM_MAIN, 0, 1, error);
}

static bool go_overlapped(const struct round_trip *trip, struct error *error) {
    struct gpu *gpu = trip->gpu;
    if (!round_trip_send_scalars(trip, STREAM_IN, error))
        return false;
    for (long piece = 0; piece < OVERLAP_PIECES; piece++)
        if (!round_trip_copy(trip, ROLE_READ, STREAM_IN, piece, OVERLAP_PIECES, error) ||
            !GPU(gpu, follow, STREAM_IN, STREAM_MAIN, error) ||
            !round_trip_launch(trip, 0, 0, piece, OVERLAP_PIECES, error) ||
            !GPU(gpu, follow, STREAM_MAIN, STREAM_OUT, error) ||
            !round_trip_copy(trip, ROLE_WRITTEN, STREAM_OUT, piece, OVERLAP_PIECES, error))
            return false;
    return round_trip_copy_results(trip, error) && gpu_wait(gpu, error) &&
           GPU(gpu, wait, STREAM_OUT, error);
}

static bool mark(const struct round_trip *trip, bool marked, int index, struct error *error) {
    return !marked || timer_mark(trip->gpu, index, error);
}

/* With no copies there is no wait either, so that kernels run back to back. */
static bool go(struct round_trip *trip, bool marked, struct error *error) {
    const struct variant *variant = trip->trial->variant;
    if (variant->first_call && !round_trip_compile(trip, true, error))
        return false;
    if (variant->copies == COPIES_NONE)
        return round_trip_launch_all(trip, error);
    if (variant->copies == COPIES_OVERLAP)
        return go_overlapped(trip, error);
    return mark(trip, marked, 0, error) && copy(trip, ROLE_READ, error) &&
           round_trip_send_scalars(trip, STREAM_MAIN, error) && mark(trip, marked, 1, error) &&
           round_trip_launch_all(trip, error) && mark(trip, marked, 2, error) &&
           copy(trip, ROLE_WRITTEN, error) && round_trip_copy_results(trip, error) &&
           mark(trip, marked, 3, error) && gpu_wait(trip->gpu, error);
}

/* Each trip of a time loop starts from the same data, as on the CPU. */
static bool restart(struct round_trip *trip, struct error *error) {
    if (!workload_evolves(trip->data->layout.workload))
        return true;
    data_reset(trip->data);
    return round_trip_upload(trip, error);
}

static bool go_many(void *context, long count, double *seconds, struct error *error) {
    struct round_trip *trip = context;
    const long batch = workload_evolves(trip->data->layout.workload) ? 1 : count;
    *seconds = 0;
    for (long done = 0; done < count; done += batch) {
        bool ok = restart(trip, error);
        const double start_s = clock_now_s();
        for (long i = 0; ok && i < batch; i++)
            ok = go(trip, false, error);
        if (!ok || !gpu_wait(trip->gpu, error))
            return false;
        *seconds += clock_now_s() - start_s;
    }
    return true;
}

/* Events take time of their own, so they give the proportions of trips that were timed without. */
static bool measure_phases(struct round_trip *trip, double time_s, struct phases *phases,
                           struct error *error) {
    static const enum phase between[] = {PHASE_COPY_IN, PHASE_KERNEL, PHASE_COPY_OUT};
    enum { MOST_TRIPS = 9, PARTS = 3 };
    const int trips = (int)fmax(1, fmin(MOST_TRIPS, 0.02 / time_s));
    double parts_s[PARTS][MOST_TRIPS];
    for (int i = 0; i < trips; i++) {
        bool ok = restart(trip, error) && go(trip, true, error);
        for (int part = 0; ok && part < PARTS; part++)
            ok = timer_between(trip->gpu, part, part + 1, &parts_s[part][i], error);
        if (!ok)
            return false;
    }
    for (int part = 0; part < PARTS; part++)
        phases->s[between[part]] = summarize(parts_s[part], trips).median;
    *phases = phases_scaled(phases, time_s / fmax(1e-9, phases_total_s(phases)));
    return true;
}

/* The loops are timed one by one, in their order, over the first few steps. */
static bool time_loops(struct round_trip *trip, struct loop_shares *times, struct error *error) {
    enum { MOST_STEPS = 5 };
    const int loops = trip->data->layout.workload->loop_count;
    const int steps = (int)fmin(MOST_STEPS, trip->trial->job.repeats);
    double times_s[MAX_LOOPS][MOST_STEPS];
    bool ok = restart(trip, error);
    for (int step = 0; ok && step < steps; step++)
        for (int loop = 0; ok && loop < loops; loop++)
            ok = timer_start_after_pause(trip->gpu, error) &&
                 round_trip_launch(trip, loop, step, 0, 1, error) &&
                 timer_mark(trip->gpu, 1, error) &&
                 timer_between(trip->gpu, 0, 1, &times_s[loop][step], error);
    for (int loop = 0; ok && loop < loops; loop++)
        times->of[loop] = summarize(times_s[loop], steps).median;
    return ok;
}

static bool queue_launches(void *context, struct error *error) {
    return round_trip_launch_all(context, error);
}

static bool measure(struct round_trip *trip, const struct sampling *sampling,
                    struct summary *seconds, struct phases *phases, struct loop_shares *shares,
                    struct error *error) {
    const struct variant *variant = trip->trial->variant;
    const bool resident = variant->copies == COPIES_NONE;
    const bool plain = (variant->copies == COPIES_PAGEABLE || variant->copies == COPIES_PINNED) &&
                       !variant->first_call;
    struct gpu_graph *graph = NULL;
    if (!round_trip_compile(trip, false, error) || (resident && !round_trip_upload(trip, error)) ||
        (variant->graph && !GPU(trip->gpu, record_graph, queue_launches, trip, &graph, error)))
        return false;
    trip->graph = graph;
    if (!timer_wake(trip->gpu, error) ||
        (resident && trip->data->layout.workload->loop_count > 1 &&
         !time_loops(trip, shares, error)) ||
        !sample_batches(sampling, go_many, trip, seconds, error) ||
        (plain && !measure_phases(trip, seconds->median, phases, error)))
        return false;
    if (data_is_updated(trip->data) && !workload_evolves(trip->data->layout.workload)) {
        data_reset(trip->data);
        if ((resident && !round_trip_upload(trip, error)) || !go(trip, false, error))
            return false;
    }
    return !resident || round_trip_download(trip, error);
}

/* Every GPU since Maxwell has 64 Ki registers in a multiprocessor, and deals them out in eights. */
static bool read_resources(const struct round_trip *trip, struct resources *resources,
                           struct error *error) {
    enum { BLOCK_THREADS = 256, REGISTERS = 64 << 10 };
    *resources = (struct resources){0};
    for (int loop = 0; loop < trip->data->layout.workload->loop_count; loop++) {
        struct kernel_facts facts;
        if (!GPU(trip->gpu, describe_kernel, trip->kernels[loop], &facts, error))
            return false;
        resources->registers =
            facts.registers > resources->registers ? facts.registers : resources->registers;
        resources->local_bytes =
            facts.local_bytes > resources->local_bytes ? facts.local_bytes : resources->local_bytes;
    }
    const double blocks = floor(REGISTERS / (BLOCK_THREADS * 8 * ceil(resources->registers / 8.0)));
    resources->occupancy =
        resources->registers == 0
            ? 0
            : fmin(1, blocks * BLOCK_THREADS / trip->gpu->threads_per_multiprocessor);
    return true;
}

bool offload_measure(const struct session *session, const struct trial *trial, struct data *data,
                     struct summary *seconds, struct variant_run *run, struct loop_shares *shares,
                     struct error *error) {
    struct round_trip trip;
    const bool ok = round_trip_open(&trip, session, trial, data, error) &&
                    measure(&trip, &session->request->settings->sampling, seconds, &run->phases,
                            shares, error) &&
                    (trial->variant->library || read_resources(&trip, &run->resources, error));
    round_trip_close(&trip);
    return ok;
}
