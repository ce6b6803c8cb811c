/* Gives the time between a run's bursts to the loops that it belongs to. */
#include "timeline/pieces.h"

#include "record/marks.h"
#include "timeline/bisect.h"

#include <math.h>
#include <stdlib.h>

/* Of an edge's work or of a loop's steps. The rest is a log's, or that of another branch. */
static const double MOST = 0.8;

/* An edge is up to two steps. A longer one with a kernel's first launch in it is other code. */
static const double LONGEST_EDGE_STEPS = 3;

struct cutter {
    const struct events *events;
    const struct run *run;
    struct pieces pieces;
    struct map launches; /* By call site and loop. */
    int loop;            /* That the run was last seen in, or -1. */
    int updating_loop;   /* The last that was seen to step an optimizer, or -1. */
};

static uint64_t call_site_of(const struct events *events, uint32_t place) {
    return (uint64_t)events_place(events, place)->origin << 1 |
           events_place(events, place)->is_backward;
}

/* The loop that launches there in most steps, or else in any; -1 for none. Loops may share lines.
 * The run is then taken to stay in the one that it is in, or else to be in the longest. */
static int loop_at(struct cutter *cutter, uint32_t place) {
    const uint64_t site = call_site_of(cutter->events, place);
    const struct region *best = NULL;
    double best_share = 0;
    EACH(loop, cutter->run->regions, cutter->run->region_count) {
        const double share =
            fmin(MOST, *map_at(&cutter->launches, site, (uint64_t)loop->index) / loop->steps);
        if (share == MOST && loop->index == cutter->loop)
            return loop->index;
        if (share > best_share || (best && share == best_share && loop->time_s > best->time_s)) {
            best = loop;
            best_share = share;
        }
    }
    return best ? best->index : -1;
}

static bool has_lulls(const struct events *events, int process) {
    EACH(lull, events->lulls.at, events->lulls.count)
        if (lull->process == process)
            return true;
    return false;
}

static void survey(struct cutter *cutter, const struct intervals *intervals) {
    const struct events *events = cutter->events;
    EACH(interval, intervals->at, intervals->count)
        for (size_t i = events_from(&events->work, interval->start_ns);
             i < events->work.count && events->work.at[i].start_ns < interval->end_ns; i++)
            ++*map_at(&cutter->launches, call_site_of(events, events->work.at[i].place),
                      (uint64_t)interval->region);
    EACH(mark, events->marks.at, events->marks.count)
        if (mark->stage == MARK_OPTIMIZER && has_lulls(events, (int)mark->site))
            *APPEND(cutter->pieces.update_times_ns, cutter->pieces.update_count) = mark->start_ns;
}

/* How far the host had come when it issued the first work that starts from `ns` on. */
static struct amount progress_at(const struct pieces *pieces, int64_t ns) {
    const struct event_list *work = &pieces->events->work;
    const size_t next = events_from(work, ns);
    const int64_t issued_ns = next < work->count ? event_issued_ns(&work->at[next]) : INT64_MAX;
    const struct sorted_times updates = {.items = pieces->update_times_ns,
                                         .count = pieces->update_count,
                                         .item_bytes = sizeof(int64_t)};
    return (struct amount){.calls = (double)events_from(&pieces->events->calls, issued_ns),
                           .updates = (double)count_before(updates, issued_ns)};
}

static double length_s(struct interval interval) {
    return 1e-9 * (double)(interval.end_ns - interval.start_ns);
}

static int64_t clamped_ns(int64_t ns, struct interval within) {
    return ns < within.start_ns ? within.start_ns : ns > within.end_ns ? within.end_ns : ns;
}

static struct amount recorded_in(const struct pieces *pieces, struct interval interval) {
    const struct event_list *work = &pieces->events->work;
    const struct amount from = progress_at(pieces, interval.start_ns);
    const struct amount until = progress_at(pieces, interval.end_ns);
    struct amount amount = {.time_s = length_s(interval),
                            .calls = fmax(0, until.calls - from.calls),
                            .updates = fmax(0, until.updates - from.updates)};
    struct interval left = interval;
    for (size_t i = events_from(work, interval.start_ns);
         i < work->count && work->at[i].start_ns < interval.end_ns; i++) {
        const int64_t end_ns = clamped_ns(event_end_ns(&work->at[i]), left);
        amount.busy_s += 1e-9 * (double)(end_ns - clamped_ns(work->at[i].start_ns, left));
        left.start_ns = end_ns;
    }
    return amount;
}

static void add_piece(struct cutter *cutter, struct piece piece) {
    piece.amount.time_s = length_s(piece.interval);
    if (piece.amount.time_s > 0 || piece.amount.calls > 0 || piece.amount.updates > 0)
        *APPEND(cutter->pieces.at, cutter->pieces.count) = piece;
}

static void add_pause(struct cutter *cutter, int64_t start_ns, int64_t end_ns,
                      enum piece_kind kind) {
    const struct interval pause = {.start_ns = start_ns, .end_ns = end_ns, .region = cutter->loop};
    add_piece(cutter, (struct piece){.interval = pause, .kind = kind, .is_pause = true});
}

static void add_between_pauses(struct cutter *cutter, int64_t start_ns, int64_t end_ns,
                               enum piece_kind kind) {
    const struct interval part = {.start_ns = start_ns, .end_ns = end_ns, .region = cutter->loop};
    const struct amount amount = recorded_in(&cutter->pieces, part);
    add_piece(cutter, (struct piece){.interval = part, .kind = kind, .amount = amount});
    if (kind == RECORDED && amount.updates > 1)
        cutter->updating_loop = cutter->loop;
}

static int64_t pause_ns_at(const struct lulls *lulls, int64_t ns) {
    const size_t before = count_before(TIMES_OF(lulls->at, lulls->count, start_ns), ns);
    return lulls->count > 0 ? lulls->at[before - (before > 0)].pause_ns : INT64_MAX;
}

static void add_recorded(struct cutter *cutter, struct interval interval, enum piece_kind kind) {
    const struct event_list *work = &cutter->events->work;
    const int64_t pause_ns = pause_ns_at(&cutter->events->lulls, interval.start_ns);
    int64_t from_ns = interval.start_ns;
    int64_t busy_until_ns = interval.start_ns;
    cutter->loop = interval.region;
    for (size_t i = events_from(work, interval.start_ns); busy_until_ns < interval.end_ns; i++) {
        const bool is_inside = i < work->count && work->at[i].start_ns < interval.end_ns;
        const int64_t start_ns = is_inside ? work->at[i].start_ns : interval.end_ns;
        const int64_t end_ns = is_inside ? event_end_ns(&work->at[i]) : interval.end_ns;
        if (start_ns - busy_until_ns >= pause_ns) {
            add_between_pauses(cutter, from_ns, busy_until_ns, kind);
            add_pause(cutter, busy_until_ns, from_ns = start_ns, kind);
        }
        busy_until_ns = end_ns > busy_until_ns ? end_ns : busy_until_ns;
    }
    add_between_pauses(cutter, from_ns, interval.end_ns, kind);
}

/* It is left out of the loops if much of its work is no loop's. */
static void add_edge(struct cutter *cutter, int64_t start_ns, int64_t end_ns) {
    const struct event_list *work = &cutter->events->work;
    const size_t first = events_from(work, start_ns);
    const size_t end = events_from(work, end_ns);
    struct interval edge = {.start_ns = start_ns, .end_ns = end_ns, .region = cutter->loop};
    double of_loops = 0;
    bool is_new = false;
    if (end_ns <= start_ns)
        return;
    for (size_t i = first; i < end; i++) {
        const int loop = loop_at(cutter, work->at[i].place);
        is_new |= (work->at[i].flags & IS_FIRST) != 0;
        of_loops += loop >= 0;
        cutter->loop = edge.region = loop >= 0 ? loop : edge.region;
    }
    if (edge.region < 0 || of_loops < MOST * (double)(end - first) ||
        (is_new && length_s(edge) > LONGEST_EDGE_STEPS * cutter->run->regions[edge.region].step_s))
        cutter->loop = -1;
    else
        add_recorded(cutter, edge, EDGE);
}

/* A beat's time goes to the loop that it ends in, which is right on average where loops alternate.
 * Its updates are the training loop's wherever it ends. */
static void add_beat(struct cutter *cutter, const struct beat *beat, struct interval part) {
    const struct interval instant = {
        .start_ns = part.start_ns, .end_ns = part.start_ns, .region = cutter->updating_loop};
    const int loop = beat->place ? loop_at(cutter, beat->place) : -1;
    part.region = cutter->loop = loop >= 0 ? loop : cutter->loop;
    struct piece piece = {.interval = part,
                          .kind = TIMED,
                          .amount = {.calls = beat->calls, .updates = beat->updates}};
    if (instant.region >= 0 && (part.region < 0 || !cutter->run->regions[part.region].trains) &&
        instant.region != part.region) {
        add_piece(cutter, (struct piece){
                              .interval = instant, .kind = TIMED, .amount.updates = beat->updates});
        piece.amount.updates = 0;
    }
    add_piece(cutter, piece);
}

/* Beats have the host's times, which may be ahead of the GPU's. */
static void add_lull(struct cutter *cutter, const struct lull *lull, struct interval left) {
    const struct beat *beats = cutter->events->beats + lull->first_beat;
    EACH(beat, beats, lull->beat_count) {
        struct interval part = left;
        part.start_ns = beat == beats ? left.start_ns : clamped_ns(beat->start_ns, left);
        if (beat + 1 < beats + lull->beat_count)
            part.end_ns = clamped_ns(beat->end_ns, part);
        add_pause(cutter, left.start_ns, part.start_ns, TIMED);
        add_beat(cutter, beat, part);
        left.start_ns = part.end_ns;
    }
}

/* A run may end so soon after a lull that the burst has no whole step. */
static void add_last_edge(struct cutter *cutter, int64_t start_ns) {
    const struct event_list *work = &cutter->events->work;
    int64_t end_ns = start_ns;
    for (size_t i = events_from(work, start_ns);
         i < work->count && loop_at(cutter, work->at[i].place) >= 0; i++)
        end_ns = event_end_ns(&work->at[i]);
    add_edge(cutter, start_ns, end_ns);
}

static void cut(struct cutter *cutter, const struct intervals *intervals) {
    const struct lulls *lulls = &cutter->events->lulls;
    int64_t now_ns = 0;
    bool follows_lull = false;
    for (size_t interval = 0, lull = 0; interval < intervals->count || lull < lulls->count;) {
        const bool is_lull =
            interval == intervals->count ||
            (lull < lulls->count && lulls->at[lull].start_ns < intervals->at[interval].start_ns);
        struct interval next = is_lull ? (struct interval){.start_ns = lulls->at[lull].start_ns,
                                                           .end_ns = lulls->at[lull].end_ns}
                                       : intervals->at[interval++];
        next.start_ns = next.start_ns > now_ns ? next.start_ns : now_ns;
        next.end_ns = next.end_ns > now_ns ? next.end_ns : now_ns;
        if (now_ns > 0 && (is_lull || follows_lull))
            add_edge(cutter, now_ns, next.start_ns);
        if (is_lull)
            add_lull(cutter, &lulls->at[lull++], next);
        else
            add_recorded(cutter, next, RECORDED);
        now_ns = next.end_ns;
        follows_lull = is_lull;
    }
    if (follows_lull)
        add_last_edge(cutter, now_ns);
}

struct pieces pieces_of(const struct events *events, const struct intervals *intervals,
                        const struct run *run) {
    struct cutter cutter = {
        .events = events, .run = run, .pieces.events = events, .loop = -1, .updating_loop = -1};
    if (events->lulls.count > 0)
        survey(&cutter, intervals);
    cut(&cutter, intervals);
    map_free(&cutter.launches);
    return cutter.pieces;
}

void pieces_free(struct pieces *pieces) {
    free(pieces->at);
    free(pieces->update_times_ns);
}

/* What was recorded needs no piece outside a loop. What was only timed keeps one, as a gap. */
void pieces_start_loop_at(struct pieces *pieces, int loop, int64_t ns, bool keeps_recorded) {
    size_t kept = 0;
    EACH(each, pieces->at, pieces->count) {
        struct piece piece = *each;
        const bool is_early = piece.interval.region == loop && piece.interval.start_ns < ns &&
                              !(keeps_recorded && piece.kind == RECORDED && !piece.is_pause);
        if (is_early && piece.kind == TIMED) {
            piece.interval.region = -1;
        } else if (is_early && piece.interval.end_ns > ns) {
            piece.interval.start_ns = ns;
            piece.amount = recorded_in(pieces, piece.interval);
        } else if (is_early) {
            continue;
        }
        pieces->at[kept++] = piece;
    }
    pieces->count = kept;
}

struct loop_sums pieces_sum(const struct pieces *pieces, int loop) {
    struct loop_sums sums = {0};
    EACH(piece, pieces->at, pieces->count) {
        if (piece->interval.region != loop)
            continue;
        sums.pauses += piece->is_pause;
        if (piece->is_pause)
            sums.paused_s += piece->amount.time_s;
        else
            amount_add(&sums.of[piece->kind], &piece->amount);
    }
    return sums;
}

/* An optimizer's steps are the surest measure, since a step's calls may vary. The calls give the
 * part of a step at either end. */
double steps_in(const struct amount *amount, const struct amount *recorded, double recorded_steps) {
    const double steps = recorded->calls > 0 ? recorded_steps * amount->calls / recorded->calls
                                             : recorded_steps * amount->time_s / recorded->time_s;
    if (recorded->updates < MOST * recorded_steps)
        return steps;
    const double updated = amount->updates / round(recorded->updates / recorded_steps);
    return fabs(steps - updated) < 1 ? steps : updated;
}

void amount_add(struct amount *sum, const struct amount *amount) {
    sum->time_s += amount->time_s;
    sum->busy_s += amount->busy_s;
    sum->calls += amount->calls;
    sum->updates += amount->updates;
}
