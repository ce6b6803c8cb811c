/* Which lines a region's costs come from. */
#include "timeline/parts.h"

#include <stdlib.h>

/* A line with less of the host's time in its region is not listed. */
static const double LEAST_HOST_SHARE = 0.02;

/* A line has the stack of the module and the library's line that have the most of its time. */
static void offer_stack(struct attributor *attributor, const struct region *region,
                        struct attribution *total, const struct where *where, double seconds) {
    if (!where->module_class && !where->library.file)
        return;
    const uint64_t key[] = {
        (uint64_t)region->index,        (uint64_t)(total - region->attributions),
        (uintptr_t)where->module,       (uintptr_t)where->module_class,
        (uintptr_t)where->library.file, (uint64_t)where->library.line};
    uint32_t *number = map_at_bytes(&attributor->stacks, key, sizeof key);
    if (*number == 0 || !attributor->stacks_s) {
        *APPEND(attributor->stacks_s, attributor->stack_count) = 0;
        *number = (uint32_t)attributor->stack_count;
    }
    const double stack_s = attributor->stacks_s[*number - 1] += seconds;
    if (stack_s > total->stack_s) {
        total->stack_s = stack_s;
        total->where = *where;
    }
}

static struct attribution *add_to_line(struct attributor *attributor, struct region *region,
                                       struct attribution part, uint32_t number) {
    const struct place *place = events_place(attributor->events, number);
    /* A loader's parts are told apart by their stacks. So is a model from the line that calls it.
     */
    const bool loads =
        part.activity == ACTIVITY_LOADING || part.activity == ACTIVITY_AWAITING_LOADER;
    const uint32_t site =
        2 * (loads ? place->origin : place->line) + (place->where.model_class != NULL);
    uint32_t *index = map_at(&attributor->attributions, (uint64_t)(region->index + 1) << 32 | site,
                             (uint64_t)part.cause * ACTIVITIES + part.activity);
    if (*index == 0) {
        *APPEND(region->attributions, region->attribution_count) = (struct attribution){
            .cause = part.cause, .activity = part.activity, .where = place->where};
        *index = (uint32_t)region->attribution_count;
    }
    struct attribution *total = &region->attributions[*index - 1];
    total->time_s += part.time_s;
    offer_stack(attributor, region, total, &place->where, part.time_s);
    return total;
}

void attribute(struct attributor *attributor, struct region *region, int cause, uint32_t place,
               double seconds) {
    if (place == 0 || !(seconds > 0))
        return;
    struct attribution *total = add_to_line(
        attributor, region, (struct attribution){.cause = cause, .time_s = seconds}, place);
    total->count += attributor->weights.count;
}

static bool is_waiting(const struct event *sample) {
    return sample->stage == ACTIVITY_ASLEEP || sample->stage == ACTIVITY_AWAITING_LOADER ||
           sample->stage == ACTIVITY_BACKWARD;
}

/* Of the threads that are sampled at one instant, one that runs is what the others wait for.
 * Failing that, the first to have used the GPU is taken, which is the main thread as a rule. */
void attributor_hold_samples(struct attributor *attributor, int64_t from_ns, int64_t until_ns) {
    const struct event_list *samples = &attributor->events->samples;
    for (size_t *next = &attributor->next_sample;
         *next < samples->count && samples->at[*next].start_ns < until_ns; ++*next) {
        const struct event *sample = &samples->at[*next];
        uint32_t *last = attributor->pending_count > 0
                             ? &attributor->pending[attributor->pending_count - 1]
                             : NULL;
        const struct event *rival = last ? &samples->at[*last] : NULL;
        if (sample->start_ns < from_ns)
            continue;
        if (!rival || rival->start_ns != sample->start_ns)
            *APPEND(attributor->pending, attributor->pending_count) = (uint32_t)*next;
        else if (is_waiting(rival) != is_waiting(sample) ? is_waiting(rival)
                                                         : sample->lane < rival->lane)
            *last = (uint32_t)*next;
    }
}

void attributor_close_gap(struct attributor *attributor, struct region *region) {
    if (attributor->pending_count == 0)
        return;
    const struct event *samples = attributor->events->samples.at;
    const int64_t gap_ns = samples[attributor->pending[attributor->pending_count - 1]].start_ns -
                           samples[attributor->pending[0]].start_ns;
    for (size_t i = 0; region && attributor->weights.count > 0 && i < attributor->pending_count;
         i++) {
        const struct event *sample = &samples[attributor->pending[i]];
        const struct attribution part = {
            .cause = FOR_SAMPLES,
            .activity = sample->stage == ACTIVITY_DISPATCHING && gap_ns >= LONGEST_DISPATCH_NS
                            ? ACTIVITY_OWN
                            : sample->stage,
            .time_s = attributor->weights.idle * 1e-9 * (double)sample->duration_ns};
        struct attribution *total = add_to_line(attributor, region, part, sample->place);
        uint32_t *last = map_at(&attributor->last_launches, (uint64_t)region->index,
                                (uint64_t)(total - region->attributions));
        total->count += *last != attributor->launches + 1 ? attributor->weights.count : 0;
        *last = attributor->launches + 1;
    }
    free(attributor->pending);
    attributor->pending = NULL;
    attributor->pending_count = 0;
}

void attributor_free(struct attributor *attributor) {
    map_free(&attributor->attributions);
    map_free(&attributor->stacks);
    free(attributor->stacks_s);
    map_free(&attributor->last_launches);
    free(attributor->pending);
}

static int by_cause_then_line(const void *a, const void *b) {
    const struct attribution *left = a;
    const struct attribution *right = b;
    return left->cause != right->cause ? left->cause - right->cause
                                       : where_compare(&left->where, &right->where);
}

/* Samples give shares, and the gaps give the time that those are of. */
static void add_host_lines(struct region *region, struct run *run) {
    double sampled_s = 0;
    double line_s = 0;
    qsort(region->attributions, (size_t)region->attribution_count, sizeof *region->attributions,
          by_cause_then_line);
    EACH(total, region->attributions, region->attribution_count)
        sampled_s += total->cause == FOR_SAMPLES ? total->time_s : 0;
    EACH(total, region->attributions, region->attribution_count) {
        line_s += total->cause == FOR_SAMPLES ? total->time_s : 0;
        if (total + 1 < region->attributions + region->attribution_count &&
            by_cause_then_line(total, total + 1) == 0)
            continue;
        if (line_s > LEAST_HOST_SHARE * sampled_s && where_is_known(&total->where))
            *APPEND(run->host_lines, run->host_line_count) =
                (struct host_line){where_of_line(total->where), region->index,
                                   region->gaps[GAP_HOST].time_s * line_s / sampled_s};
        line_s = 0;
    }
}

void attributions_total_host_lines(struct run *run) {
    EACH_REGION(region, run)
        if (region->attributions)
            add_host_lines(region, run);
    SORT_FALLING(run->host_lines, run->host_line_count, time_s);
}
