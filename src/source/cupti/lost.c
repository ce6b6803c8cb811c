#include "source/cupti/lost.h"

static bool starts_work(const struct event *call) {
    return call->stage == STAGE_LAUNCH || call->stage == STAGE_ON_GPU;
}

/* Going back from the end, `until_ns` is when lost work must have ended: at the start of the next
 * work that is known, or at the end of the next wait. Work that the program did not wait for before
 * its end has no times either, and is not lost. */
double lost_work_mark(struct lost_work *lost, struct events *events) {
    const struct process *process = &events->processes[events->process_count - 1];
    const struct event *work = events->work.at;
    size_t next = events->work.count;
    int64_t until_ns = 0;
    double count = 0;
    if (lost->dropped == 0 && lost->untimed.count == 0)
        return 0;
    for (size_t i = events->calls.count; i > process->first_call; i--) {
        struct event *call = &events->calls.at[i - 1];
        int64_t own_start_ns = 0;
        for (; next > process->first_work && work[next - 1].correlation >= call->correlation;
             next--)
            if (work[next - 1].correlation == call->correlation)
                own_start_ns = work[next - 1].start_ns;
            else
                until_ns = work[next - 1].start_ns;
        const bool is_lost =
            *map_at(&lost->untimed, call->correlation, 0) || (lost->dropped > 0 && !own_start_ns);
        if (starts_work(call) && is_lost && until_ns > 0) {
            count++;
            call->stage = STAGE_UNRECORDED;
            if (until_ns > event_end_ns(call))
                call->duration_ns = (float)(until_ns - call->start_ns);
        }
        until_ns = own_start_ns                ? own_start_ns
                   : call->stage == STAGE_SYNC ? event_end_ns(call)
                                               : until_ns;
    }
    return count > lost->dropped ? count : lost->dropped;
}
