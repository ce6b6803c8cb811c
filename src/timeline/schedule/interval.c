/* Picks the calls that go with an interval's work, and adds both in the order of their issue. */
#include "timeline/schedule/host.h"

#include <math.h>
#include <stdlib.h>

/* How many calls of other threads may start while one is under way. */
enum { MOST_INTERLEAVED = 64 };

/* Past this many for each piece of work, calls are left out, and their time stays as it was. */
enum { MOST_CALLS_FOR_WORK = 8, LEAST_CALL_LIMIT = 100000 };

static bool is_traced_call(const struct event *call) {
    return call->stage != STAGE_HOST && call->stage != STAGE_UNRECORDED;
}

/* Work keeps the time at which its call ended, to within a float's precision. */
static struct issued_work issue_of(const struct event_list *calls, const struct event *work) {
    const int64_t issued_ns = event_issued_ns(work);
    const int64_t within_ns = 2 + (int64_t)(2e-7F * fabsf(work->issued_ns));
    const size_t next = events_from(calls, issued_ns + within_ns + 1);
    for (size_t i = next; i > 0 && next - i < MOST_INTERLEAVED; i--) {
        const struct event *call = &calls->at[i - 1];
        if (llabs(event_end_ns(call) - issued_ns) <= within_ns && is_traced_call(call) &&
            (call->stage != STAGE_SYNC || call->flags & IS_READ_BACK))
            return (struct issued_work){.work = work, .call = i - 1};
    }
    return (struct issued_work){.work = work, .call = next, .is_orphan = true};
}

static int by_issue(const void *a, const void *b) {
    const struct issued_work *left = a;
    const struct issued_work *right = b;
    if (left->call != right->call)
        return left->call > right->call ? 1 : -1;
    if (left->is_orphan != right->is_orphan)
        return left->is_orphan ? -1 : 1;
    return (left->work > right->work) - (left->work < right->work);
}

struct call_range {
    size_t first, end;
};

/* Calls after the last one that starts the interval's work belong to it until one starts other
 * work. In a loop that never waits, a last wait is what follows the loop. */
static struct call_range calls_of(const struct builder *builder, const struct issued_work *work,
                                  size_t count) {
    const struct event_list *calls = &builder->events->calls;
    struct call_range range = {.first = events_from(calls, builder->start_ns)};
    range.first = count > 0 && work[0].call < range.first ? work[0].call : range.first;
    range.end = count > 0 ? work[count - 1].call + !work[count - 1].is_orphan : range.first;
    const size_t most = range.first + LEAST_CALL_LIMIT + MOST_CALLS_FOR_WORK * count;
    bool takes_waits = !builder->interval.is_cyclic;
    for (size_t i = range.first; i < range.end; i++)
        takes_waits = takes_waits || calls->at[i].stage == STAGE_SYNC;
    for (; range.end < calls->count && range.end < most; range.end++) {
        const struct event *call = &calls->at[range.end];
        const bool starts_work = call->stage == STAGE_LAUNCH || stage_crosses_link(call->stage) ||
                                 call->flags & IS_READ_BACK;
        if (call->start_ns >= builder->end_ns || (starts_work && builder->interval.is_cyclic) ||
            (call->stage == STAGE_SYNC && !takes_waits))
            break;
    }
    range.end = range.end < most ? range.end : most;
    return range;
}

/* A loop's first step starts while the GPU ends the one before. So the host starts that much before
 * the interval, as far as its calls allow. */
static int64_t origin_of(const struct builder *builder, struct call_range range, int64_t tail_ns) {
    const struct event *calls = builder->events->calls.at;
    if (range.first == range.end)
        return builder->start_ns;
    const int64_t first_ns = calls[range.first].start_ns;
    if (!builder->interval.is_cyclic)
        return earlier_ns(first_ns, builder->start_ns);
    int64_t longest_ns = 0;
    for (size_t i = range.first + 1; i < range.end; i++)
        longest_ns = later_ns(longest_ns, calls[i].start_ns - event_end_ns(&calls[i - 1]));
    size_t before = range.first;
    while (before > 0 && !is_traced_call(&calls[before - 1]))
        before--;
    const int64_t free_ns = before > 0 ? event_end_ns(&calls[before - 1]) : INT64_MIN;
    const int64_t earliest_ns = later_ns(later_ns(free_ns, first_ns - longest_ns),
                                         earlier_ns(first_ns, builder->start_ns) - tail_ns);
    return earlier_ns(earlier_ns(first_ns, builder->start_ns), earliest_ns);
}

/* Passes on the orderings up to this call, and gives the one that it is itself. */
static const struct ordering *take_orderings(struct builder *builder, size_t *next, int64_t ns) {
    const struct events *events = builder->events;
    const struct ordering *own = NULL;
    for (; *next < events->ordering_count && events->orderings[*next].at_ns <= ns; ++*next) {
        const struct ordering *ordering = &events->orderings[*next];
        const struct scheduled *work = last_issued(builder, ordering->awaited, ordering->until_ns);
        struct stream *stream = &builder->streams[ordering->waiter];
        if (ordering->host_waits)
            own = ordering->at_ns == ns ? ordering : own;
        else if (work)
            *APPEND(stream->awaited, stream->awaited_count) = work->end;
    }
    return own;
}

/* A thread that only pins memory for a loader is no part of the chain of calls. */
static void add_in_order(struct host *host, struct call_range range, const struct issued_work *work,
                         const struct issued_work *work_end) {
    struct builder *builder = host->builder;
    const struct events *events = builder->events;
    const size_t first =
        count_before(TIMES_OF(events->orderings, events->ordering_count, at_ns), host->origin.ns);
    size_t ordering = first;
    for (size_t i = range.first; i < range.end || work < work_end; i++) {
        for (; work < work_end && ((work->is_orphan && work->call <= i) || i >= range.end); work++)
            builder_add_work(builder, work->work,
                             (struct issue){.call_ns = event_issued_ns(work->work)});
        if (i >= range.end)
            break;
        struct issuing_call issuing = {.call = &events->calls.at[i], .work = work};
        for (; work < work_end && work->call == i; work++)
            issuing.count++;
        issuing.group = issuing.count == 1 ? builder_group(builder, issuing.work->work) : NO_GROUP;
        issuing.target = take_orderings(builder, &ordering, issuing.call->start_ns);
        if (is_traced_call(issuing.call) &&
            (issuing.count > 0 || issuing.call->stage != STAGE_ALLOCATION ||
             events->lanes[issuing.call->lane].launches))
            host_add_call(host, &issuing);
    }
    while (ordering > first)
        builder->streams[events->orderings[--ordering].waiter].awaited_count = 0;
}

static void add_ends(struct host *host) {
    struct builder *builder = host->builder;
    struct replayed_interval *interval = &builder->interval;
    const int64_t gpu_ns = builder->last_end.ns;
    interval->host_end = host->last_end.node;
    interval->gpu_end = builder_node(builder);
    EACH(lane, builder->recent_streams.at + 0, builder->recent_streams.count) {
        const struct scheduled *last = last_issued(builder, *lane, INT64_MAX);
        builder_edge(
            builder,
            (struct edge){.from = last->end.node, .to = interval->gpu_end, .group = NO_GROUP});
    }
    builder_edge(
        builder,
        (struct edge){.from = builder->last_end.node, .to = interval->gpu_end, .group = NO_GROUP});
    const bool ends_on_host = builder->end_ns > gpu_ns && builder->events->calls.count > 0 &&
                              builder->end_ns < builder->events->wall_ns;
    if (ends_on_host)
        interval->host_end = builder_add_gap(builder, host->last_end.node,
                                             (struct host_gap){.start_ns = host->last_end.ns,
                                                               .end_ns = builder->end_ns,
                                                               .lane = host->recent_threads.at[0],
                                                               .if_short = DELAY_DISPATCH,
                                                               .group = NO_GROUP});
    const int64_t host_ns =
        ends_on_host ? later_ns(builder->end_ns, host->last_end.ns) : host->last_end.ns;
    interval->extra_ns += (double)(builder->end_ns - later_ns(gpu_ns, host_ns));
    interval->lead_in_ns = (double)(builder->first_work_ns - builder->start_ns);
}

void builder_add_events(struct builder *builder, size_t first_work, size_t end_work) {
    const struct events *events = builder->events;
    struct issued_work *work = memory_uncleared((end_work - first_work + 1) * sizeof *work);
    size_t count = 0;
    int64_t gpu_end_ns = builder->start_ns;
    for (size_t i = first_work; i < end_work; i++)
        if (events->work.at[i].stage != STAGE_MIGRATION) {
            work[count++] = issue_of(&events->calls, &events->work.at[i]);
            gpu_end_ns = later_ns(gpu_end_ns, event_end_ns(&events->work.at[i]));
        }
    builder->first_work_ns = count > 0 ? work->work->start_ns : builder->start_ns;
    builder->last_end.ns = builder->start_ns;
    qsort(work, count, sizeof *work, by_issue);
    const struct call_range range = calls_of(builder, work, count);
    const bool has_calls = range.first < range.end;
    const int64_t tail_ns =
        has_calls && gpu_end_ns >= builder->end_ns
            ? later_ns(0, gpu_end_ns - event_end_ns(&events->calls.at[range.end - 1]))
            : 0;
    struct host host = {.builder = builder, .origin.ns = origin_of(builder, range, tail_ns)};
    host.last_end = host.origin;
    add_in_order(&host, range, work, work + count);
    add_ends(&host);
    for (size_t i = range.first; i < range.end; i++)
        builder->threads[events->calls.at[i].lane] = (struct thread){0};
    EACH(issued, work, count)
        builder->streams[issued->work->lane].work_count = 0;
    free(host.queued);
    free(work);
}
