#include "source/cupti/lulls.h"

#include <math.h>
#include <stdlib.h>

/* Work that starts this long after its call was queued behind other work. */
enum { QUEUED_NS = 200000 };

/* These keep sums finite in a damaged recording. */
static const double MOST_CALLS = 1e15;
enum { LEAST_PAUSE_NS = 1000000 };

void lulls_add(struct events *events, const struct record *record, struct event event) {
    struct lulls *lulls = &events->lulls;
    const int process = (int)events->process_count - 1;
    struct lull *lull =
        lulls->count > events->processes[process].first_lull ? &lulls->at[lulls->count - 1] : NULL;
    const int64_t end_ns = event.start_ns + record->end_ns - record->start_ns;
    if (lull && event.start_ns < lull->end_ns)
        return;
    if (record->kind == RECORD_LULL) {
        *APPEND(lulls->at, lulls->count) = (struct lull){
            .start_ns = event.start_ns,
            .end_ns = event.start_ns,
            .pause_ns = (int64_t)fmin(1e18, fmax(LEAST_PAUSE_NS, (double)record->value)),
            .correlation = record->correlation,
            .process = process,
            .first_beat = events->beat_count};
    } else if (lull) {
        *APPEND(events->beats, events->beat_count) =
            (struct beat){.start_ns = event.start_ns,
                          .end_ns = end_ns,
                          .calls = fmin(MOST_CALLS, (double)record->value),
                          .updates = record->lane,
                          .place = event.place};
        lull->beat_count++;
        lull->end_ns = end_ns;
    }
}

/* The GPU still has the lull's work if the next work was queued, or if the host waits before that.
 */
static int64_t end_on_gpu_ns(const struct lull *lull, const struct event *call,
                             const struct event *last_call, const struct event *work) {
    int64_t end_ns = lull->end_ns;
    for (; call < last_call && (!work || call->correlation <= work->correlation); call++)
        if (work && call->correlation == work->correlation)
            return work->start_ns > call->start_ns + QUEUED_NS ? work->start_ns : end_ns;
        else if (call->stage == STAGE_SYNC)
            return event_end_ns(call);
    return end_ns;
}

void lulls_bound(struct events *events) {
    struct process *process = &events->processes[events->process_count - 1];
    const struct event_list *calls = &events->calls;
    const struct event_list *work = &events->work;
    size_t call = process->first_call;
    size_t done = process->first_work;
    int64_t busy_until_ns = 0;
    double timed = 0;
    for (size_t i = process->first_lull; i < events->lulls.count; i++) {
        struct lull *lull = &events->lulls.at[i];
        for (; done < work->count && work->at[done].correlation < lull->correlation; done++)
            if (work->at[done].correlation && event_end_ns(&work->at[done]) > busy_until_ns)
                busy_until_ns = event_end_ns(&work->at[done]);
        while (call < calls->count && calls->at[call].correlation < lull->correlation)
            call++;
        const int64_t end_ns = end_on_gpu_ns(lull, calls->at + call, calls->at + calls->count,
                                             done < work->count ? &work->at[done] : NULL);
        lull->start_ns = busy_until_ns > lull->start_ns ? busy_until_ns : lull->start_ns;
        busy_until_ns = lull->end_ns = end_ns > lull->start_ns ? end_ns : lull->start_ns;
        EACH(beat, events->beats + lull->first_beat, lull->beat_count)
            timed += beat->calls;
    }
    if (timed > 0 && calls->count > process->first_call)
        process->timed_share = timed / (double)(calls->count - process->first_call);
}

double lulls_count_unreported(const struct events *events) {
    enum { FEWEST_UNREPORTED = 500 };
    const struct process *process = &events->processes[events->process_count - 1];
    const struct event_list *work = &events->work;
    if (events->lulls.count == process->first_lull)
        return 0;
    uint32_t *in_row = memory_new(events->lane_count * sizeof *in_row);
    double count = 0;
    for (size_t i = process->first_call, done = process->first_work; i < events->calls.count; i++) {
        const struct event *call = &events->calls.at[i];
        while (done < work->count && work->at[done].correlation < call->correlation)
            done++;
        const bool is_reported =
            done < work->count && work->at[done].correlation == call->correlation;
        if (call->stage == STAGE_LAUNCH &&
            call->correlation >= events->lulls.at[process->first_lull].correlation)
            in_row[call->lane] = is_reported ? 0 : in_row[call->lane] + 1;
    }
    EACH(launches, in_row, events->lane_count)
        count += *launches >= FEWEST_UNREPORTED ? *launches : 0;
    free(in_row);
    return count;
}
