/* Between its bursts of recording, a run is only timed. This gives that time and its steps to the
 * loops that they belong to, and weighs the recorded steps so that they stand for all of them.
 *
 * Progress is counted in an optimizer's steps where a loop has those, and otherwise in CUDA's
 * calls. A pause is seen wherever it falls, so it stands only for itself. */
#include "timeline/parts.h"

#include "record/marks.h"
#include "timeline/bisect.h"

#include <math.h>
#include <stdlib.h>

/* A burst starts and ends within a step. Such an edge is timed like its lull, if this share of its
 * work is a loop's. */
static const double LEAST_OF_LOOP = 0.8;

/* With less than these timed, the cost of recording is not measured. */
static const double LEAST_TIMED_S = 0.1;
enum { FEWEST_TIMED_STEPS = 3 };

/* Recording changes the GPU's idle time by no more than these factors. Any further difference
 * between timed and recorded steps is spread over all of their time. */
static const double LEAST_IDLE = 0.25;
static const double MOST_IDLE = 1.5;

static const struct weights ITSELF = {.count = 1, .busy = 1, .idle = 1};

struct amount {
    double time_s, calls, updates;
};

struct loop_sums {
    struct amount recorded, timed, edges; /* The third is a part of the second. */
    double busy_s, paused_s, pauses;
};

struct extrapolation {
    const struct events *events;
    struct run *run;
    struct loop_sums *sums;
    struct map loops; /* From a place's origin to the loop that launches there, from 1. */
    int64_t *update_times_ns;
    size_t update_count;
    struct piece {
        struct interval interval;
        enum { RECORDED, TIMED, PAUSED } kind;
    } * pieces;
    size_t piece_count;
    int loop; /* That the run was last seen in, or -1. */
};

static void add(struct amount *sum, struct amount amount) {
    sum->time_s += amount.time_s;
    sum->calls += amount.calls;
    sum->updates += amount.updates;
}

static uint32_t *loop_at(struct extrapolation *all, uint32_t place) {
    return map_at(&all->loops, events_place(all->events, place)->origin, 0);
}

static void survey(struct extrapolation *all, const struct intervals *intervals) {
    const struct events *events = all->events;
    EACH(interval, intervals->at, intervals->count)
        for (size_t i = events_from(&events->work, interval->start_ns);
             i < events->work.count && events->work.at[i].start_ns < interval->end_ns; i++) {
            uint32_t *loop = loop_at(all, events->work.at[i].place);
            if (*loop == 0 ||
                all->run->regions[interval->region].time_s > all->run->regions[*loop - 1].time_s)
                *loop = (uint32_t)interval->region + 1;
        }
    EACH(mark, events->marks.at, events->marks.count)
        if (mark->stage == MARK_OPTIMIZER && (int)mark->site == events->lulls.at->process)
            *APPEND(all->update_times_ns, all->update_count) = mark->start_ns;
}

/* How far the host had come when it issued the first work that starts from `ns` on. */
static struct amount progress_at(const struct extrapolation *all, int64_t ns) {
    const struct event_list *work = &all->events->work;
    const struct event_list *calls = &all->events->calls;
    const size_t next = events_from(work, ns);
    const int64_t issued_ns = next < work->count ? event_issued_ns(&work->at[next]) : INT64_MAX;
    const struct sorted_times updates = {
        .items = all->update_times_ns, .count = all->update_count, .item_bytes = sizeof(int64_t)};
    return (struct amount){.calls = (double)events_from(calls, issued_ns),
                           .updates = (double)count_before(updates, issued_ns)};
}

static struct amount progress_in(const struct extrapolation *all, struct interval interval) {
    const struct amount from = progress_at(all, interval.start_ns);
    const struct amount until = progress_at(all, interval.end_ns);
    return (struct amount){.calls = fmax(0, until.calls - from.calls),
                           .updates = fmax(0, until.updates - from.updates)};
}

/* Gives its seconds. */
static double add_piece(struct extrapolation *all, struct interval interval, int kind) {
    struct piece *last = all->piece_count > 0 ? &all->pieces[all->piece_count - 1] : NULL;
    const double time_s = 1e-9 * (double)(interval.end_ns - interval.start_ns);
    if (time_s <= 0)
        return 0;
    if (kind == TIMED && last && last->kind == TIMED && last->interval.region == interval.region &&
        last->interval.end_ns == interval.start_ns)
        last->interval.end_ns = interval.end_ns;
    else
        *APPEND(all->pieces, all->piece_count) = (struct piece){.interval = interval, .kind = kind};
    if (kind == PAUSED && interval.region >= 0) {
        all->sums[interval.region].paused_s += time_s;
        all->sums[interval.region].pauses++;
    }
    return time_s;
}

static int64_t pause_ns_at(const struct lulls *lulls, int64_t ns) {
    const size_t before = count_before(TIMES_OF(lulls->at, lulls->count, start_ns), ns);
    return lulls->at[before - (before > 0)].pause_ns;
}

/* Adds recorded time, with its pauses apart, and gives the rest of it. */
static struct amount add_recorded(struct extrapolation *all, struct interval interval, int kind) {
    const struct event_list *work = &all->events->work;
    const int64_t pause_ns = pause_ns_at(&all->events->lulls, interval.start_ns);
    struct amount amount = progress_in(all, interval);
    struct interval part = interval;
    int64_t busy_until_ns = interval.start_ns;
    for (size_t i = events_from(work, interval.start_ns); busy_until_ns < interval.end_ns; i++) {
        const bool is_inside = i < work->count && work->at[i].start_ns < interval.end_ns;
        const int64_t start_ns = is_inside ? work->at[i].start_ns : interval.end_ns;
        const int64_t end_ns = is_inside ? event_end_ns(&work->at[i]) : interval.end_ns;
        if (start_ns - busy_until_ns >= pause_ns) {
            part.end_ns = busy_until_ns;
            amount.time_s += add_piece(all, part, kind);
            add_piece(all, (struct interval){busy_until_ns, start_ns, interval.region}, PAUSED);
            part.start_ns = start_ns;
        }
        if (kind == RECORDED && end_ns > busy_until_ns)
            all->sums[interval.region].busy_s +=
                1e-9 * (double)(end_ns - (start_ns > busy_until_ns ? start_ns : busy_until_ns));
        busy_until_ns = end_ns > busy_until_ns ? end_ns : busy_until_ns;
    }
    part.end_ns = interval.end_ns;
    amount.time_s += add_piece(all, part, kind);
    all->loop = interval.region;
    return amount;
}

/* The loop whose work this is, or -1 if there is much other work, or any that runs for the first
 * time. */
static int loop_of_edge(struct extrapolation *all, struct interval edge) {
    const struct event_list *work = &all->events->work;
    const size_t first = events_from(work, edge.start_ns);
    const size_t end = events_from(work, edge.end_ns);
    int loop = all->loop;
    double of_loops = 0;
    for (size_t i = first; i < end; i++) {
        const uint32_t own = *loop_at(all, work->at[i].place);
        if (work->at[i].flags & IS_FIRST)
            return -1;
        of_loops += own > 0;
        loop = own > 0 ? (int)own - 1 : loop;
    }
    return of_loops >= LEAST_OF_LOOP * (double)(end - first) ? loop : -1;
}

static void add_edge(struct extrapolation *all, int64_t start_ns, int64_t end_ns) {
    struct interval edge = {.start_ns = start_ns, .end_ns = end_ns};
    if (end_ns <= start_ns || (all->loop = edge.region = loop_of_edge(all, edge)) < 0)
        return;
    const struct amount amount = add_recorded(all, edge, TIMED);
    add(&all->sums[edge.region].timed, amount);
    add(&all->sums[edge.region].edges, amount);
}

static int64_t clamped_ns(int64_t ns, struct interval within) {
    return ns < within.start_ns ? within.start_ns : ns > within.end_ns ? within.end_ns : ns;
}

/* Beats have the host's times, which may be ahead of the GPU's. One at a place that no loop has is
 * taken to be where the last was. */
static void add_lull(struct extrapolation *all, const struct lull *lull, struct interval whole) {
    const struct beat *beats = all->events->beats + lull->first_beat;
    int64_t now_ns = whole.start_ns;
    EACH(beat, beats, lull->beat_count) {
        const uint32_t loop = beat->place ? *loop_at(all, beat->place) : 0;
        const bool is_last = beat + 1 == beats + lull->beat_count;
        const struct interval part = {
            .start_ns = beat == beats ? now_ns : clamped_ns(beat->start_ns, whole),
            .end_ns = is_last ? whole.end_ns : clamped_ns(beat->end_ns, whole),
            .region = all->loop = loop ? (int)loop - 1 : all->loop};
        add_piece(all, (struct interval){now_ns, part.start_ns, part.region}, PAUSED);
        const struct amount amount = {
            .time_s = add_piece(all, part, TIMED), .calls = beat->calls, .updates = beat->updates};
        if (part.region >= 0)
            add(&all->sums[part.region].timed, amount);
        whole.start_ns = now_ns = part.end_ns;
    }
}

static void cut_into_pieces(struct extrapolation *all, const struct intervals *intervals) {
    const struct lulls *lulls = &all->events->lulls;
    int64_t now_ns = 0;
    bool follows_lull = false;
    for (size_t interval = 0, lull = 0; interval < intervals->count || lull < lulls->count;) {
        const bool is_lull =
            interval == intervals->count ||
            (lull < lulls->count && lulls->at[lull].start_ns < intervals->at[interval].start_ns);
        struct interval next =
            is_lull ? (struct interval){lulls->at[lull].start_ns, lulls->at[lull].end_ns}
                    : intervals->at[interval++];
        next.start_ns = next.start_ns > now_ns ? next.start_ns : now_ns;
        next.end_ns = next.end_ns > now_ns ? next.end_ns : now_ns;
        if (now_ns > 0 && (is_lull || follows_lull))
            add_edge(all, now_ns, next.start_ns);
        if (is_lull)
            add_lull(all, &lulls->at[lull++], next);
        else
            add(&all->sums[next.region].recorded, add_recorded(all, next, RECORDED));
        now_ns = next.end_ns;
        follows_lull = is_lull;
    }
}

static double steps_in(const struct region *loop, const struct amount *recorded,
                       const struct amount *amount) {
    if (recorded->updates >= LEAST_OF_LOOP * loop->steps)
        return loop->steps * amount->updates / recorded->updates;
    return recorded->calls > 0 ? loop->steps * amount->calls / recorded->calls
                               : loop->steps * amount->time_s / recorded->time_s;
}

/* Sets the loop's totals, and gives the weights of its recorded steps. */
static struct weights weigh(struct region *loop, const struct loop_sums *sums) {
    const double recorded_s = sums->recorded.time_s;
    if (!(recorded_s > 0))
        return ITSELF;
    const double step_s = recorded_s / loop->steps;
    const double timed_steps = round(steps_in(loop, &sums->recorded, &sums->timed));
    const double edge_steps = steps_in(loop, &sums->recorded, &sums->edges);
    const double untraced_steps = timed_steps - edge_steps;
    const double untraced_s = sums->timed.time_s - edge_steps * step_s;
    const double count = 1 + timed_steps / loop->steps;
    const double whole_s = recorded_s + sums->timed.time_s;
    const double busy_s = fmin(sums->busy_s, recorded_s);
    const double idle_s = recorded_s - busy_s;
    const double idle =
        fmin(MOST_IDLE * count,
             fmax(LEAST_IDLE * count, idle_s > 0 ? (whole_s - count * busy_s) / idle_s : 0));
    const double fit = whole_s / (count * busy_s + idle * idle_s);
    loop->bursts = (struct bursts){.recorded_steps = loop->steps,
                                   .traced_s = count * recorded_s + sums->paused_s,
                                   .pauses = sums->pauses,
                                   .paused_s = sums->paused_s};
    loop->bursts.is_measured = untraced_steps >= FEWEST_TIMED_STEPS && untraced_s >= LEAST_TIMED_S;
    if (loop->bursts.is_measured)
        loop->overhead_s =
            (loop->steps + edge_steps) * fmax(0, step_s - untraced_s / untraced_steps);
    loop->steps += timed_steps;
    loop->time_s = whole_s + sums->paused_s;
    loop->step_s = loop->time_s / loop->steps;
    return (struct weights){.count = count, .busy = count * fit, .idle = idle * fit};
}

static void make_intervals(struct extrapolation *all, struct intervals *intervals) {
    struct run *run = all->run;
    struct weights *weights = memory_new((size_t)run->region_count * sizeof *weights);
    for (int i = 0; i < run->region_count; i++) {
        weights[i] = weigh(&run->regions[i], &all->sums[i]);
        run->regions[i].occurrences = 0;
    }
    free(intervals->at);
    *intervals = (struct intervals){0};
    EACH(piece, all->pieces, all->piece_count) {
        struct interval interval = piece->interval;
        const struct interval *last = piece > all->pieces ? &piece[-1].interval : NULL;
        interval.weights = piece->kind == RECORDED ? weights[interval.region]
                           : piece->kind == PAUSED ? ITSELF
                                                   : (struct weights){0};
        *APPEND(intervals->at, intervals->count) = interval;
        if (interval.region < 0)
            continue;
        struct region *loop = &run->regions[interval.region];
        loop->occurrences +=
            !last || last->region != interval.region || last->end_ns != interval.start_ns;
        loop->start_s = fmin(loop->start_s, 1e-9 * (double)interval.start_ns);
        loop->end_s = 1e-9 * (double)interval.end_ns;
    }
    free(weights);
}

void intervals_extrapolate(const struct events *events, struct intervals *intervals,
                           struct run *run) {
    EACH(interval, intervals->at, intervals->count)
        interval->weights = ITSELF;
    if (events->lulls.count == 0)
        return;
    struct extrapolation all = {.events = events,
                                .run = run,
                                .sums = memory_new((size_t)run->region_count * sizeof *all.sums),
                                .loop = -1};
    survey(&all, intervals);
    cut_into_pieces(&all, intervals);
    make_intervals(&all, intervals);
    map_free(&all.loops);
    free(all.update_times_ns);
    free(all.pieces);
    free(all.sums);
}
