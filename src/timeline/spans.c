/* Picks the events that a picture shows one by one. */
#include "timeline/parts.h"

#include <math.h>

/* Events of a stage that are closer than the window over the second are drawn as one. */
enum { SHOWN_STEPS = 3, RESOLUTION = 1000 };

/* By the time that it stands for. */
static const struct interval *longest_of(const struct intervals *intervals, const struct run *run) {
    const struct interval *longest = NULL;
    double longest_ns = 0;
    EACH(interval, intervals->at, intervals->count) {
        const double time_ns =
            interval->weights.count * (double)(interval->end_ns - interval->start_ns);
        if (time_ns > longest_ns && interval->region >= 0 &&
            run->regions[interval->region].start_s == run->loop_start_s) {
            longest = interval;
            longest_ns = time_ns;
        }
    }
    return longest;
}

/* From the middle of the longest region or, if there is none, all of the GPU's work. */
void spans_pick(const struct events *events, const struct intervals *intervals, struct run *run) {
    const struct event_list *calls = &events->calls;
    const struct event_list *work = &events->work;
    const struct interval *interval = longest_of(intervals, run);
    const double shown_ns =
        interval ? 1e9 * SHOWN_STEPS * run->regions[interval->region].step_s : 0;
    size_t done =
        interval ? events_from(
                       work,
                       interval->start_ns +
                           (int64_t)fmax(
                               0, ((double)(interval->end_ns - interval->start_ns) - shown_ns) / 2))
                 : 0;
    if (done == work->count)
        return;
    const int64_t from_ns = work->at[done].start_ns;
    const double until_ns =
        interval ? (double)from_ns + shown_ns : (double)event_end_ns(&work->at[work->count - 1]);
    const double grain_s = 1e-9 * (until_ns - (double)from_ns) / RESOLUTION;
    int latest[2][STAGES] = {{0}}; /* From 1. */
    size_t call = events_from(calls, from_ns);
    call -= call > 0 && event_end_ns(&calls->at[call - 1]) > from_ns;
    while (call < calls->count || done < work->count) {
        const bool on_host =
            done == work->count ||
            (call < calls->count && calls->at[call].start_ns < work->at[done].start_ns);
        const struct event *event = on_host ? &calls->at[call++] : &work->at[done++];
        const struct span span = {event->stage, on_host,
                                  1e-9 * fmax((double)from_ns, (double)event->start_ns),
                                  1e-9 * fmin(until_ns, (double)event_end_ns(event))};
        int *before = &latest[on_host][event->stage];
        if ((double)event->start_ns >= until_ns)
            break;
        if (*before > 0 && span.start_s < run->spans[*before - 1].end_s + grain_s) {
            run->spans[*before - 1].end_s = fmax(run->spans[*before - 1].end_s, span.end_s);
        } else {
            *APPEND(run->spans, run->span_count) = span;
            *before = run->span_count;
        }
    }
}
