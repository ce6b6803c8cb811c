#include "workload/run/stopwatch.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <sys/time.h>

const char *const host_timer_ids[HOST_TIMERS] = {[TIMER_CLOCK] = "clock",
                                                 [TIMER_GETTIMEOFDAY] = "gettimeofday",
                                                 [TIMER_MONOTONIC] = "monotonic"};

double stopwatch_now_s(enum host_timer timer) {
    static time_t first_second; /* A double holds the time of day only to a quarter microsecond. */
    if (timer != TIMER_GETTIMEOFDAY)
        return timer == TIMER_CLOCK ? (double)clock() / CLOCKS_PER_SEC : clock_now_s();
    struct timeval now;
    gettimeofday(&now, NULL);
    if (!first_second)
        first_second = now.tv_sec;
    return (double)(now.tv_sec - first_second) + 1e-6 * (double)now.tv_usec;
}

double stopwatch_resolution_s(enum host_timer timer) {
    enum { STEPS = 16 };
    double smallest_s = INFINITY;
    for (int step = 0; step < STEPS; step++) {
        const double before_s = stopwatch_now_s(timer);
        double after_s = before_s;
        while (after_s <= before_s)
            after_s = stopwatch_now_s(timer);
        smallest_s = fmin(smallest_s, after_s - before_s);
    }
    return smallest_s;
}

/* Linux adds a running thread's time to clock() only at a tick, so a run must span several. */
static const double SHORTEST_RUN_S = 0.03;

void stopwatch_read_cpu(const struct trial *trial, struct data *data, struct timers *timers) {
    struct cpu_schedule schedule = trial->schedule;
    schedule.threads = data->threads;
    double start_s[HOST_TIMERS];
    double each_s[HOST_TIMERS];
    long runs = 0;
    data_run(data, &schedule, 1);
    for (enum host_timer timer = 0; timer < HOST_TIMERS; timer++)
        start_s[timer] = stopwatch_now_s(timer);
    for (; runs < 3 || clock_now_s() < start_s[TIMER_MONOTONIC] + SHORTEST_RUN_S; runs++)
        data_run(data, &schedule, 1);
    for (enum host_timer timer = 0; timer < HOST_TIMERS; timer++)
        each_s[timer] = (stopwatch_now_s(timer) - start_s[timer]) / (double)runs;
    for (enum host_timer timer = 0; timer < HOST_TIMERS; timer++) {
        struct reading *reading = &timers->readings[timers->reading_count++];
        *reading =
            (struct reading){"cpu", .time_s = each_s[timer], .true_s = each_s[TIMER_MONOTONIC],
                             .resolution_s = stopwatch_resolution_s(timer)};
        TEXT_SET(reading->timer, "%s", host_timer_ids[timer]);
        if (timer == TIMER_CLOCK)
            TEXT_SET(reading->comment, "adds up the time of all threads, here %d", data->threads);
    }
    data_reset(data);
    data_run(data, &schedule, (long)trial->job.repeats);
}
