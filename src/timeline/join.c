/* Ties calls to the work that they started, and puts both in order. */
#include "timeline/parts.h"

#include "base/text.h"
#include "timeline/bisect.h"

#include <math.h>
#include <stdlib.h>

/* A kernel's first launch that takes longer than this is loading its code. */
static const float LOADING_NS = 100e3F;

/* A fault is still being served if more pages move within this time. */
enum { FAULT_BRIDGE_NS = 200000 };

static int by_start(const void *a, const void *b) {
    const struct event *left = a;
    const struct event *right = b;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

static int by_correlation(const void *a, const void *b) {
    const struct event *left = a;
    const struct event *right = b;
    return left->correlation == right->correlation  ? by_start(a, b)
           : left->correlation > right->correlation ? 1
                                                    : -1;
}

static int by_call(const void *a, const void *b) {
    const struct ordering *left = a;
    const struct ordering *right = b;
    return (left->at_ns > right->at_ns) - (left->at_ns < right->at_ns);
}

static int by_lull(const void *a, const void *b) {
    const struct lull *left = a;
    const struct lull *right = b;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

/* Most lists are in order already. */
static void sort(struct event_list *list, size_t first, int (*order)(const void *, const void *)) {
    for (size_t i = first + 1; i < list->count; i++)
        if (order(&list->at[i - 1], &list->at[i]) > 0) {
            qsort(list->at + first, list->count - first, sizeof *list->at, order);
            return;
        }
}

/* A runtime may start up or load code within a launch, in calls that share its correlation. Only
 * the launch itself has the operator. */
static void tie(struct event *call, struct event *work, bool has_own_place) {
    if (!work->place || (!has_own_place && call->stage == STAGE_LAUNCH && call->place))
        work->place = call->place;
    if (work->flags & IS_FIRST && call->stage == STAGE_LAUNCH && call->duration_ns > LOADING_NS)
        call->stage = STAGE_STARTUP;
    if (work->stage != STAGE_KERNEL && call->stage == STAGE_ON_GPU) {
        call->stage = work->flags & IS_READ_BACK    ? STAGE_SYNC
                      : work->stage == STAGE_ON_GPU ? STAGE_LAUNCH
                                                    : work->stage;
        call->flags = work->flags;
    }
}

void events_sort_by_correlation(struct events *events) {
    const struct process *process = &events->processes[events->process_count - 1];
    sort(&events->calls, process->first_call, by_correlation);
    sort(&events->work, process->first_work, by_correlation);
}

static void mark_replays(struct event *work, const struct event *end) {
    for (struct event *first = work; first < end; first = work) {
        int kernels = 0;
        for (; work < end && work->correlation == first->correlation; work++)
            kernels += work->stage == STAGE_KERNEL;
        for (struct event *member = first; first->correlation && kernels > 1 && member < work;
             member++)
            member->flags |= member == first ? STARTS_REPLAY : IN_REPLAY;
    }
}

/* Calls that are made within one call of a runtime share a correlation. */
void events_join(struct events *events) {
    struct event_list *calls = &events->calls;
    const size_t first_work = events->processes[events->process_count - 1].first_work;
    events_sort_by_correlation(events);
    if (events->work.count > first_work)
        mark_replays(events->work.at + first_work, events->work.at + events->work.count);
    size_t at = events->processes[events->process_count - 1].first_call;
    bool after_kernel = false;
    for (size_t i = first_work; i < events->work.count; i++) {
        struct event *work = &events->work.at[i];
        if (after_kernel && work->flags & IS_SMALL &&
            (work->stage == STAGE_OUT_PAGEABLE || work->stage == STAGE_OUT_PINNED))
            work->flags |= IS_READ_BACK;
        after_kernel = work->stage == STAGE_KERNEL || (after_kernel && work->stage == STAGE_ON_GPU);
        for (; at < calls->count && calls->at[at].correlation < work->correlation; at++)
            work->flags |= calls->at[at].stage == STAGE_SYNC ? FOLLOWS_WAIT : 0;
        const bool has_own_place = work->place != 0;
        float issued_ns = 0;
        for (size_t k = at; work->correlation && k < calls->count && k < at + 8 &&
                            calls->at[k].correlation == work->correlation;
             k++) {
            tie(&calls->at[k], work, has_own_place);
            issued_ns = (float)(event_end_ns(&calls->at[k]) - work->start_ns);
        }
        work->issued_ns = issued_ns;
    }
}

size_t events_from(const struct event_list *list, int64_t ns) {
    return count_before(TIMES_OF(list->at, list->count, start_ns), ns);
}

bool events_lull_between(const struct events *events, int64_t from_ns, int64_t until_ns) {
    const struct sorted_times starts = TIMES_OF(events->lulls.at, events->lulls.count, start_ns);
    return count_through(starts, until_ns) > count_through(starts, from_ns);
}

void events_sort_by_time(struct events *events) {
    if (events->lulls.at)
        qsort(events->lulls.at, events->lulls.count, sizeof *events->lulls.at, by_lull);
    sort(&events->calls, 0, by_start);
    sort(&events->work, 0, by_start);
    sort(&events->samples, 0, by_start);
    sort(&events->marks, 0, by_start);
    if (events->orderings)
        qsort(events->orderings, events->ordering_count, sizeof *events->orderings, by_call);
    struct event *fault = NULL;
    for (size_t i = 0; i < events->work.count; i++) {
        struct event *work = &events->work.at[i];
        if (work->stage != STAGE_MIGRATION)
            continue;
        if (fault && work->start_ns < event_end_ns(fault) + FAULT_BRIDGE_NS)
            fault->duration_ns =
                fmaxf(fault->duration_ns, (float)(event_end_ns(work) - fault->start_ns));
        if (work->flags & IS_FAULT)
            fault = work;
    }
}
