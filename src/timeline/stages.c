/* One pass over the calls and the work, in order of time. Where things overlap, the instant goes to
 * the first of them in the orders below, so that nothing is counted twice. */
#include "timeline/parts.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

static const uint8_t gpu_order[] = {STAGE_KERNEL,       STAGE_MIGRATION, STAGE_IN_PAGEABLE,
                                    STAGE_OUT_PAGEABLE, STAGE_IN_PINNED, STAGE_OUT_PINNED,
                                    STAGE_ON_GPU,       STAGE_COLLECTIVE};
static const uint8_t host_order[] = {STAGE_TRACING,     STAGE_STARTUP,      STAGE_ALLOCATION,
                                     STAGE_IN_PAGEABLE, STAGE_OUT_PAGEABLE, STAGE_IN_PINNED,
                                     STAGE_OUT_PINNED,  STAGE_ON_GPU,       STAGE_LAUNCH,
                                     STAGE_SYNC,        STAGE_COLLECTIVE};

enum {
    QUEUED_NS =
        100000, /* Work that has been issued starts within this, unless it waits for something. */
    TINY_KERNEL_NS = 3000, /* It is little but its start and its end. */
};
enum { SLICES = 100 };

static const struct interval OUTSIDE = {.region = -1,
                                        .weights = {.count = 1, .busy = 1, .idle = 1}};

/* The event of a stage that lasts the longest of those under way. */
struct holder {
    int64_t until_ns;
    bool small;
    uint32_t place;
};

/* The GPU's idle time since its last work. */
struct idle {
    double host_s, allocation_s, other_s;
    bool after_wait;
};

struct sweeper {
    const struct events *events;
    const struct intervals *intervals;
    struct run *run;
    int64_t now_ns, first_ns, busy_until_ns, fault_until_ns;
    int64_t wait_until_ns;   /* The end of the latest wait, which may not have come yet. */
    int64_t waited_until_ns; /* The end of the last one that is over. */
    struct holder gpu[STAGES], host[STAGES];
    const struct event *next_work;
    struct idle gap;
    bool after_kernel;
    const struct interval *interval; /* That the sweep was last in. */
    size_t next_interval;
    struct attributor attributor;
    uint32_t wait_place, waited_place; /* Of those two waits. */
    uint32_t kernel_place;             /* Of the latest kernel. */
};

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* The interval that holds `ns`, which is never much before the last time that was asked about.
 * `until_ns`, if it is not NULL, is cut to where that interval ends. */
static const struct interval *interval_at(struct sweeper *sweeper, int64_t ns, int64_t *until_ns) {
    const struct intervals *intervals = sweeper->intervals;
    size_t *next = &sweeper->next_interval;
    while (*next > 0 && intervals->at[*next - 1].end_ns > ns)
        --*next;
    while (*next < intervals->count && intervals->at[*next].end_ns <= ns)
        ++*next;
    const struct interval *interval = *next < intervals->count ? &intervals->at[*next] : NULL;
    const bool inside = interval && interval->start_ns <= ns;
    if (until_ns && interval)
        *until_ns = earlier(*until_ns, inside ? interval->end_ns : interval->start_ns);
    return inside ? interval : &OUTSIDE;
}

/* Takes the weights of the interval, and gives its region. */
static struct region *enter(struct sweeper *sweeper, const struct interval *interval) {
    sweeper->attributor.weights = interval->weights;
    return RUN_REGION(sweeper->run, interval->region);
}

static struct region *region_at(struct sweeper *sweeper, int64_t ns) {
    return enter(sweeper, interval_at(sweeper, ns, NULL));
}

/* The stage of this instant. `holder` says how long that holds. */
static int stage_now(const struct sweeper *sweeper, struct holder *holder) {
    const int64_t now_ns = sweeper->now_ns;
    *holder = (struct holder){sweeper->fault_until_ns};
    if (now_ns < holder->until_ns)
        return STAGE_MIGRATION;
    for (int i = 0; now_ns < sweeper->busy_until_ns && i < COUNT_OF(gpu_order); i++)
        if (now_ns < sweeper->gpu[gpu_order[i]].until_ns) {
            *holder = sweeper->gpu[gpu_order[i]];
            return gpu_order[i];
        }
    if (now_ns < sweeper->host[STAGE_UNRECORDED].until_ns) {
        *holder = sweeper->host[STAGE_UNRECORDED];
        return STAGE_UNRECORDED;
    }
    const struct event *next = sweeper->next_work;
    const int64_t queued_ns =
        next ? next->start_ns + later(-QUEUED_NS, (int64_t)next->issued_ns) : INT64_MAX;
    if (next && now_ns >= queued_ns) {
        *holder = (struct holder){next->start_ns, next->flags & IS_SMALL, next->place};
        return stage_crosses_link(next->stage) ? next->stage : STAGE_LAUNCH;
    }
    for (int i = 0; i < COUNT_OF(host_order); i++)
        if (now_ns < sweeper->host[host_order[i]].until_ns) {
            *holder = sweeper->host[host_order[i]];
            holder->until_ns = earlier(holder->until_ns, queued_ns);
            return host_order[i];
        }
    *holder = (struct holder){queued_ns};
    return STAGE_HOST;
}

static int64_t slice_ns(const struct sweeper *sweeper) {
    return (sweeper->events->wall_ns - sweeper->first_ns) / SLICES + 1;
}

/* The slice that holds `ns`. `until_ns` is cut to where that ends. */
static struct stages *slice_at(const struct sweeper *sweeper, int64_t ns, int64_t *until_ns) {
    const int64_t slice =
        later(0, earlier((ns - sweeper->first_ns) / slice_ns(sweeper), SLICES - 1));
    if (slice < SLICES - 1)
        *until_ns = earlier(*until_ns, sweeper->first_ns + (slice + 1) * slice_ns(sweeper));
    return &sweeper->run->slices[slice];
}

/* What a second stands for, at the instant before the sweep's. */
static double weight_now(const struct sweeper *sweeper) {
    const struct weights *weights = &sweeper->attributor.weights;
    return sweeper->now_ns <= sweeper->busy_until_ns ? weights->busy : weights->idle;
}

/* Gives `stage` the time up to `until_ns`, or up to the edge of an interval or of a slice. Returns
 * the seconds. */
static double add_to_stage(struct sweeper *sweeper, int stage, int64_t until_ns) {
    const int64_t now_ns = sweeper->now_ns;
    struct stages *slice = slice_at(sweeper, now_ns, &until_ns);
    const struct interval *interval = interval_at(sweeper, now_ns, &until_ns);
    const double seconds = 1e-9 * (double)(until_ns - now_ns);
    struct region *region = enter(sweeper, interval);
    sweeper->now_ns = until_ns;
    region->stages.s[stage] += seconds * weight_now(sweeper);
    slice->s[stage] += interval->weights.count > 0 ? seconds : 0;
    return seconds;
}

/* What was only timed is taken to be like the rest of its loop. */
static void add_timed(struct sweeper *sweeper, const struct interval *interval) {
    struct region *region = RUN_REGION(sweeper->run, interval->region);
    const struct stages mix =
        region_is_loop(region) ? region->stages : (struct stages){.s[STAGE_UNRECORDED] = 1};
    const double mix_s = stages_total_s(&mix);
    if (!region_is_loop(region))
        region->stages.s[STAGE_UNRECORDED] +=
            1e-9 * (double)(interval->end_ns - interval->start_ns);
    for (int64_t ns = interval->start_ns; ns < interval->end_ns && mix_s > 0;) {
        int64_t until_ns = interval->end_ns;
        struct stages *slice = slice_at(sweeper, ns, &until_ns);
        for (int stage = 0; stage < STAGES; stage++)
            slice->s[stage] += 1e-9 * (double)(until_ns - ns) * mix.s[stage] / mix_s;
        ns = until_ns;
    }
}

static void pass_waits(struct sweeper *sweeper, int64_t now_ns) {
    if (sweeper->wait_until_ns > now_ns)
        return;
    sweeper->waited_until_ns = sweeper->wait_until_ns;
    sweeper->waited_place = sweeper->wait_place;
}

/* What the GPU was waiting for is told by the work that ends the gap. GAPS for nothing that can
 * be saved. */
static enum gap cause_of(const struct idle *gap, const struct event *work) {
    if (gap->allocation_s > gap->host_s + gap->other_s)
        return GAP_ALLOCATION;
    if (gap->host_s >= 1e-9 * LONG_GAP_NS)
        return GAP_HOST;
    if (stage_crosses_link(work->stage) && (work->flags & (IS_SMALL | IS_READ_BACK)) == IS_SMALL)
        return GAP_SMALL_COPY;
    if (gap->after_wait || work->flags & IS_READ_BACK)
        return GAP_WAIT;
    return work->stage == STAGE_KERNEL || work->stage == STAGE_ON_GPU ? GAP_LAUNCH : GAPS;
}

static void close_gap(struct sweeper *sweeper, const struct event *work) {
    struct region *region = region_at(sweeper, work->start_ns - 1);
    const struct weights weights = sweeper->attributor.weights;
    struct idle gap = sweeper->gap;
    /* The host may be in its next wait already, and that one is not what held this work back. */
    pass_waits(sweeper, work->start_ns);
    gap.after_wait |= sweeper->after_kernel && sweeper->waited_until_ns >= sweeper->busy_until_ns;
    const enum gap cause = cause_of(&gap, work);
    const double idle_s = weights.idle * (gap.host_s + gap.other_s);
    region->gaps[GAP_ALLOCATION].time_s += weights.idle * gap.allocation_s;
    region->gaps[GAP_WAIT].count += weights.count * gap.after_wait;
    region->gaps[GAP_HOST].count += weights.count * (cause == GAP_HOST);
    if (cause == GAP_HOST && gap.after_wait)
        region->host_after_wait_s += idle_s;
    if (cause != GAPS) {
        region->gaps[cause].time_s += idle_s;
        const bool by_wait = cause == GAP_WAIT && !(work->flags & IS_READ_BACK);
        attribute(&sweeper->attributor, region, (int)cause,
                  by_wait ? sweeper->waited_place : work->place, idle_s);
    }
    if (cause == GAP_HOST && gap.after_wait)
        attribute(&sweeper->attributor, region, GAP_WAIT, sweeper->waited_place,
                  weights.idle * 1e-9 * LONG_GAP_NS);
    attributor_close_gap(&sweeper->attributor, cause == GAP_HOST ? region : NULL);
    sweeper->gap = (struct idle){0};
}

/* A region does not answer for the idle time before its start. */
static void leave_interval(struct sweeper *sweeper) {
    struct region *region = enter(sweeper, sweeper->interval);
    const struct weights weights = sweeper->interval->weights;
    const struct idle *idle = &sweeper->gap;
    const bool on_host = idle->host_s >= 1e-9 * LONG_GAP_NS;
    region->gaps[GAP_ALLOCATION].time_s += weights.idle * idle->allocation_s;
    region->gaps[GAP_HOST].count += weights.count * on_host;
    region->gaps[GAP_HOST].time_s += on_host ? weights.idle * (idle->host_s + idle->other_s) : 0;
    attributor_close_gap(&sweeper->attributor, on_host ? region : NULL);
    sweeper->gap = (struct idle){.after_wait = idle->after_wait};
}

/* Adds time in `stage` to the region's costs, or to the gap whose cause is not yet known. */
static void add_to_costs(struct sweeper *sweeper, struct region *region, int stage,
                         const struct holder *holder, double seconds) {
    const double weighted_s = seconds * weight_now(sweeper);
    int cause = -1;
    if (stage == STAGE_MIGRATION) {
        region->gaps[cause = GAP_MIGRATION].time_s += weighted_s;
    } else if (stage_crosses_link(stage) && !holder->small) {
        region->copies[stage].time_s += weighted_s;
        cause = stage == STAGE_IN_PINNED || stage == STAGE_OUT_PINNED ? FOR_PINNED : FOR_PAGEABLE;
    } else if (stage == STAGE_ALLOCATION) {
        sweeper->gap.allocation_s += seconds;
        cause = GAP_ALLOCATION;
    } else if (stage == STAGE_COLLECTIVE) {
        region->collectives.exposed_s += weighted_s;
        cause = FOR_COLLECTIVE;
    } else if (stage == STAGE_STARTUP) {
        cause = FOR_STARTUP;
    } else if (stage == STAGE_HOST) {
        sweeper->gap.host_s += seconds;
    } else if (sweeper->now_ns > sweeper->busy_until_ns && stage != STAGE_TRACING &&
               stage != STAGE_UNRECORDED) {
        sweeper->gap.other_s += seconds;
    }
    if (cause >= 0)
        attribute(&sweeper->attributor, region, cause,
                  stage == STAGE_MIGRATION ? sweeper->kernel_place : holder->place, weighted_s);
}

static void advance(struct sweeper *sweeper, int64_t to_ns) {
    while (sweeper->now_ns < to_ns) {
        const int64_t from_ns = sweeper->now_ns;
        struct holder holder;
        const struct interval *interval = interval_at(sweeper, from_ns, NULL);
        if (interval->region != sweeper->interval->region ||
            interval->weights.count != sweeper->interval->weights.count)
            leave_interval(sweeper);
        struct region *region = enter(sweeper, sweeper->interval = interval);
        const int stage = stage_now(sweeper, &holder);
        const int64_t collective_ns = later(sweeper->gpu[STAGE_COLLECTIVE].until_ns,
                                            sweeper->host[STAGE_COLLECTIVE].until_ns);
        add_to_costs(sweeper, region, stage, &holder,
                     add_to_stage(sweeper, stage, earlier(to_ns, holder.until_ns)));
        if (stage == STAGE_HOST)
            attributor_hold_samples(&sweeper->attributor, from_ns, sweeper->now_ns);
        else if (stage != STAGE_COLLECTIVE && from_ns < collective_ns)
            region->collectives.hidden_s +=
                weight_now(sweeper) * 1e-9 *
                (double)(earlier(collective_ns, sweeper->now_ns) - from_ns);
    }
}

static void extend(struct holder *holder, const struct event *event) {
    if (event_end_ns(event) > holder->until_ns)
        *holder = (struct holder){event_end_ns(event), event->flags & IS_SMALL, event->place};
}

static void take_call(struct sweeper *sweeper, const struct event *call) {
    struct region *region = region_at(sweeper, call->start_ns);
    extend(&sweeper->host[call->stage], call);
    region->gaps[GAP_ALLOCATION].count +=
        sweeper->attributor.weights.count * (call->stage == STAGE_ALLOCATION);
    if (call->stage == STAGE_SYNC) {
        pass_waits(sweeper, call->start_ns);
        sweeper->wait_place = call->place;
        sweeper->wait_until_ns = later(sweeper->wait_until_ns, event_end_ns(call));
    }
}

static void weigh_kernel(struct sweeper *sweeper, const struct event *launch,
                         struct region *region) {
    const struct weights weights = sweeper->attributor.weights;
    const double seconds = weights.busy * 1e-9 * (double)launch->duration_ns;
    const bool alone = launch->start_ns >= sweeper->busy_until_ns - TINY_KERNEL_NS &&
                       (!sweeper->next_work ||
                        sweeper->next_work->start_ns >= event_end_ns(launch) - TINY_KERNEL_NS);
    region->gaps[GAP_LAUNCH].count += weights.count;
    region->replayed += launch->flags & (STARTS_REPLAY | IN_REPLAY) ? weights.count : 0;
    sweeper->kernel_place = launch->place;
    sweeper->attributor.launches += !events_place(sweeper->events, launch->place)->compiles;
    if (alone && launch->duration_ns <= TINY_KERNEL_NS) {
        region->gaps[GAP_LAUNCH].time_s += seconds;
        attribute(&sweeper->attributor, region, GAP_LAUNCH, launch->place, seconds);
    }
}

static void weigh_move(struct sweeper *sweeper, const struct event *work, struct region *region) {
    const struct weights weights = sweeper->attributor.weights;
    const double exposed_s =
        weights.busy * 1e-9 *
        (double)later(0, event_end_ns(work) - later(work->start_ns, sweeper->busy_until_ns));
    struct cost *cost = &region->copies[work->stage];
    if (work->flags & IS_READ_BACK) {
        region->gaps[GAP_WAIT].time_s += exposed_s;
        attribute(&sweeper->attributor, region, GAP_WAIT, work->place, exposed_s);
        sweeper->gap.after_wait = true;
        return;
    }
    if (work->stage == STAGE_MIGRATION) {
        cost = &region->gaps[GAP_MIGRATION];
    } else if (stage_crosses_link(work->stage) && work->flags & IS_SMALL) {
        cost = &region->gaps[GAP_SMALL_COPY];
        cost->time_s += exposed_s;
        attribute(&sweeper->attributor, region, GAP_SMALL_COPY, work->place, exposed_s);
    }
    cost->count += weights.count;
    cost->bytes += weights.count * (double)work->bytes;
}

static void take_work(struct sweeper *sweeper, const struct event *work) {
    if (work->start_ns >= sweeper->busy_until_ns)
        close_gap(sweeper, work);
    struct region *region = region_at(sweeper, work->start_ns);
    sweeper->gap.after_wait = false;
    if (work->stage == STAGE_KERNEL)
        weigh_kernel(sweeper, work, region);
    else
        weigh_move(sweeper, work, region);
    sweeper->after_kernel = work->stage == STAGE_KERNEL || work->stage == STAGE_ON_GPU;
    extend(&sweeper->gpu[work->flags & IS_COLLECTIVE ? STAGE_COLLECTIVE : work->stage], work);
    sweeper->busy_until_ns = later(sweeper->busy_until_ns, event_end_ns(work));
    if (work->flags & IS_FAULT)
        sweeper->fault_until_ns = later(sweeper->fault_until_ns, event_end_ns(work));
}

void stages_sweep(const struct events *events, const struct intervals *intervals, struct run *run) {
    const struct event_list *calls = &events->calls;
    const struct event_list *work = &events->work;
    const int64_t first_ns = earlier(calls->count ? calls->at[0].start_ns : events->wall_ns,
                                     work->count ? work->at[0].start_ns : events->wall_ns);
    struct sweeper sweeper = {events,
                              intervals,
                              run,
                              first_ns,
                              first_ns,
                              .next_work = work->at,
                              .interval = &OUTSIDE,
                              .attributor = {events}};
    run->rest.stages.s[STAGE_BEFORE] = 1e-9 * (double)first_ns;
    run->slices = memory_new(SLICES * sizeof *run->slices);
    run->slice_count = first_ns < events->wall_ns ? SLICES : 0;
    int64_t last_ns = first_ns;
    for (size_t call = 0, done = 0; call < calls->count || done < work->count;) {
        const bool on_host =
            done == work->count ||
            (call < calls->count && calls->at[call].start_ns <= work->at[done].start_ns);
        const struct event *event = on_host ? &calls->at[call++] : &work->at[done++];
        advance(&sweeper, event->start_ns);
        sweeper.next_work = done < work->count ? &work->at[done] : NULL;
        (on_host ? take_call : take_work)(&sweeper, event);
        last_ns = later(last_ns, event_end_ns(event));
    }
    if (events->lulls.count > 0)
        last_ns = later(last_ns, events->lulls.at[events->lulls.count - 1].end_ns);
    advance(&sweeper, earlier(last_ns, events->wall_ns));
    while (sweeper.now_ns < events->wall_ns)
        add_to_stage(&sweeper, events->ends_unrecorded ? STAGE_UNRECORDED : STAGE_AFTER,
                     events->wall_ns);
    EACH(interval, intervals->at, intervals->count)
        if (interval->weights.count == 0)
            add_timed(&sweeper, interval);
    attributor_free(&sweeper.attributor);
}
