#include "predict/replay.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Tracing has not been seen to double the time of any host code. */
static const double MOST_TRACING_SHARE = 0.5;

struct transform transform_new(int group_count) {
    struct transform transform = {.groups =
                                      memory_new((size_t)group_count * sizeof *transform.groups),
                                  .group_count = group_count};
    for (int delay = 0; delay < DELAYS; delay++)
        transform.delays[delay] = 1;
    EACH(group, transform.groups, group_count)
        *group = (struct group_factors){.kernel = 1, .launches = 1};
    return transform;
}

void transform_free(struct transform *transform) {
    free(transform->groups);
}

void transform_join(struct transform *transform, const struct transform *other) {
    for (int delay = 0; delay < DELAYS; delay++)
        transform->delays[delay] *= other->delays[delay];
    for (int i = 0; i < transform->group_count; i++) {
        transform->groups[i].kernel *= other->groups[i].kernel;
        transform->groups[i].launches *= other->groups[i].launches;
    }
    transform->tracing_s = fmax(transform->tracing_s, other->tracing_s);
}

static double lag_ns(const struct edge *edge, const struct transform *transform) {
    const double recorded_ns = edge->lag_ns;
    const double tracing_ns = 1e9 * transform->tracing_s * (double)edge->recorded;
    const double most_ns = recorded_ns > 0 ? MOST_TRACING_SHARE * recorded_ns : 0;
    const double lag = (recorded_ns - (tracing_ns < most_ns ? tracing_ns : most_ns)) *
                       transform->delays[edge->delay];
    if (edge->group == NO_GROUP)
        return lag;
    const struct group_factors *group = &transform->groups[edge->group];
    return lag * (edge->delay == DELAY_KERNEL ? group->kernel : group->launches);
}

/* The caller frees them. */
static double *times_of(const struct schedule *schedule, const struct transform *transform) {
    double *times_ns = memory_new((schedule->node_count + 1) * sizeof *times_ns);
    EACH(edge, schedule->edges, schedule->edge_count) {
        if (edge->blocks && transform->delays[edge->delay] == 0)
            continue;
        const double ready_ns = times_ns[edge->from] + lag_ns(edge, transform);
        if (ready_ns > times_ns[edge->to])
            times_ns[edge->to] = ready_ns;
    }
    return times_ns;
}

/* In a loop, the host prepares the first work while the GPU is still behind with the last. */
static double overlap_ns(const struct replayed_interval *interval, const double *times_ns) {
    const double behind_ns = fmax(0, times_ns[interval->gpu_end] - times_ns[interval->host_end]);
    return interval->is_cyclic ? fmin(times_ns[interval->first_work], behind_ns) : 0;
}

void replay_align(struct schedule *schedule, int group_count) {
    struct transform unchanged = transform_new(group_count);
    double *times_ns = times_of(schedule, &unchanged);
    EACH(interval, schedule->intervals, schedule->interval_count)
        if (interval->is_cyclic)
            interval->extra_ns += interval->lead_in_ns - times_ns[interval->first_work] +
                                  overlap_ns(interval, times_ns);
    free(times_ns);
    transform_free(&unchanged);
}

double replay_s(const struct schedule *schedule, const struct transform *transform) {
    double *times_ns = times_of(schedule, transform);
    double total_ns = 0;
    EACH(interval, schedule->intervals, schedule->interval_count)
        total_ns += interval->weight *
                    fmax(0, fmax(times_ns[interval->host_end], times_ns[interval->gpu_end]) -
                                overlap_ns(interval, times_ns) + interval->extra_ns);
    free(times_ns);
    return 1e-9 * total_ns;
}
