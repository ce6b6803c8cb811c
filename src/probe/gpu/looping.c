#include "probe/gpu/probes.h"

#include <math.h>

/* The GPU's clock ticks in microseconds on some chips, so shorter runs give no frequency. */
enum { SHORTEST_CLOCKED_NS = 100000 };

bool looping_run(struct looping *looping, bool asleep, double *seconds, double *clock_hz,
                 struct error *error) {
    struct kernel_clock clock = {0, 0};
    if (!timer_start_after_pause(looping->gpu, error) ||
        !gpu_launch(looping->gpu, &looping->launch, 1, error) ||
        !timer_mark(looping->gpu, 1, error) || (asleep && !GPU(looping->gpu, wait_asleep, error)) ||
        !timer_between(looping->gpu, 0, 1, seconds, error) ||
        !gpu_get(looping->gpu, &clock, looping->clock, sizeof clock, error))
        return false;
    *clock_hz = clock.nanoseconds >= SHORTEST_CLOCKED_NS
                    ? 1e9 * (double)clock.cycles / (double)clock.nanoseconds
                    : (double)NAN;
    return true;
}

static bool run_rounds(void *context, long count, double *seconds, struct error *error) {
    struct looping *looping = context;
    double clock_hz = NAN;
    looping->rounds = (int)count;
    if (!looping_run(looping, false, seconds, &clock_hz, error))
        return false;
    looping->recent[looping->runs++ % MAX_SAMPLES] =
        (struct clocked){*seconds / (double)count, clock_hz};
    return true;
}

bool looping_allocate_clock(struct looping *looping, struct error *error) {
    return gpu_allocate(looping->gpu, sizeof(struct kernel_clock), &looping->clock, error) &&
           gpu_set(looping->gpu, looping->clock, 0, sizeof(struct kernel_clock), error);
}

void looping_set_limit(const struct looping *looping, double per_clock, struct ceiling *ceiling) {
    ceiling->clock_hz = looping->clock_hz;
    ceiling->limit = per_clock * looping->gpu->multiprocessors * looping->clock_hz;
}

bool looping_measure(struct looping *looping, const struct sampling *sampling, double amount,
                     struct summary *rate, struct error *error) {
    struct summary seconds;
    if (!timer_wake(looping->gpu, error) ||
        !sample_batches(sampling, run_rounds, looping, &seconds, error))
        return false;
    for (int i = 0; i < MAX_SAMPLES; i++)
        if (looping->recent[i].round_s == seconds.min)
            looping->clock_hz = looping->recent[i].clock_hz;
    looping->amount = amount;
    *rate = summary_rate(seconds, amount);
    return true;
}

struct sampling headline_sampling(const struct probing *probing) {
    return sampling_scaled(&probing->settings->sampling, probing->settings->quick ? 2 : 4);
}
