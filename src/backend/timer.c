#include "backend/timer.h"

#include <math.h>

enum { PAUSE_CYCLES = 400000, WAKING_CYCLES = 10000000 };

/* A GeForce idles at 200 to 400 MHz, and no load pulls a healthy one down to this share of its
 * clock. */
static const double IDLE_SHARE = 0.6;

/* Its driver raises the clock in steps, with less than this between them. */
static const double RISE_WAIT_S = 0.3;

bool timer_mark(struct gpu *gpu, int mark, struct error *error) {
    return GPU(gpu, mark, mark, error);
}

bool timer_between(struct gpu *gpu, int from, int to, double *seconds, struct error *error) {
    gpu->backend->check_throttling(gpu);
    return GPU(gpu, time_marks, from, to, seconds, error);
}

static bool queue_nap(struct gpu *gpu, long long cycles, struct error *error) {
    struct launch nap = {.arguments = (void *[]){&cycles}};
    if (!gpu_find_kernel(gpu, "overhead", "nap", 1, &nap, error))
        return false;
    nap.blocks = 1;
    return gpu_launch(gpu, &nap, 1, error);
}

bool timer_start_after_pause(struct gpu *gpu, struct error *error) {
    return queue_nap(gpu, PAUSE_CYCLES, error) && timer_mark(gpu, 0, error);
}

static bool read_clock(struct gpu *gpu, long long cycles, double *clock_hz, struct error *error) {
    double seconds = 0;
    const bool ok = timer_start_after_pause(gpu, error) && queue_nap(gpu, cycles, error) &&
                    timer_mark(gpu, 1, error) && GPU(gpu, time_marks, 0, 1, &seconds, error);
    *clock_hz = (double)cycles / seconds;
    return ok;
}

bool timer_wake(struct gpu *gpu, struct error *error) {
    /* Where a nap's length is not in true cycles, only its trend means anything. */
    const double rated_hz = gpu->conditions.is_unmonitored && !gpu->is_cpu
                                ? (double)INFINITY
                                : gpu->conditions.rated_clock_hz;
    double clock_hz = 0;
    /* OpenCL's marks are kernels, which would be much of a short nap. */
    if (!read_clock(gpu, isinf(rated_hz) ? WAKING_CYCLES : PAUSE_CYCLES, &clock_hz, error))
        return false;
    if (clock_hz >= IDLE_SHARE * (gpu->awake_hz > 0 ? gpu->awake_hz : rated_hz))
        return true;
    gpu->awake_hz = clock_hz;
    for (double busy_s = 0, rose_s = 0; clock_hz < rated_hz && busy_s < rose_s + RISE_WAIT_S;
         busy_s += WAKING_CYCLES / clock_hz) {
        if (!read_clock(gpu, WAKING_CYCLES, &clock_hz, error))
            return false;
        rose_s = clock_hz > 1.05 * gpu->awake_hz ? busy_s : rose_s;
        gpu->awake_hz = fmax(gpu->awake_hz, clock_hz);
    }
    return true;
}

bool timer_launches(struct gpu *gpu, const struct launch *launch, long count, double *seconds,
                    struct error *error) {
    return timer_mark(gpu, 0, error) && gpu_launch(gpu, launch, count, error) &&
           timer_mark(gpu, 1, error) && timer_between(gpu, 0, 1, seconds, error);
}
