#include "source/cpu_program/agreement.h"

#include "base/memory.h"
#include "base/progress.h"
#include "base/strings.h"
#include "base/units.h"
#include "source/cpu_program/windows.h"

#include <math.h>

/* Most code takes under a nanosecond for an instruction, and Valgrind five or more. Only a load
 * that waits for DRAM takes a hundred. */
static const double SUSPECT_INSTRUCTION_S = 1.5e-9, SLOWEST_INSTRUCTION_S = 100e-9;
static const double LEAST_SUSPECT_SHARE = 0.05;
/* The CPU times of two runs of the same work differ by less than the first of these, on a shared
 * host too. A run that is known to have started otherwise has to meet the second. */
static const double SAME_WORK_FACTOR = 1.5, CLOSE_FACTOR = 1.15, TIMER_SLACK_S = 0.01;

static const char WATCHES_CLOCK[] =
    "the program does less work when it is slowed, as one that runs "
    "for a fixed time does. Give it a fixed number of iterations";

static double wall_s(const struct ending *ending) {
    return 1e-9 * (double)(ending->end_ns - ending->start_ns);
}

static bool is_well_timed(const struct kernel *function) {
    return function->cpu->samples >= FEW_SAMPLES &&
           (!function->cpu->is_runtime || function->cpu->is_interpreter);
}

static bool did_far_less(const struct functions *functions) {
    double instructions = 0;
    double time_s = 0;
    EACH(entry, functions->entries, functions->count)
        if (is_well_timed(&entry->function)) {
            instructions += entry->function.cpu->instructions;
            time_s += entry->function.time_s;
        }
    return time_s > SLOWEST_INSTRUCTION_S * instructions;
}

/* Of all instructions, those of the functions that have few for their time; NAN if none has. */
static double suspect_share(const struct two_runs *runs) {
    double all = 1;
    double suspect = NAN;
    EACH(entry, runs->functions->entries, runs->functions->count) {
        const struct kernel *function = &entry->function;
        const double own_s = function->time_s - function->cpu->fault_s;
        all += function->cpu->instructions;
        if (is_well_timed(function) && own_s > LEAST_SUSPECT_SHARE * wall_s(runs->timed) &&
            own_s > SUSPECT_INSTRUCTION_S * function->cpu->instructions)
            suspect = known_or(suspect, 0) + function->cpu->instructions;
    }
    return suspect / all;
}

/* A long run is mostly not counted, so a third run would be no faster. It is still far slower than
 * the program, unless a clock ends both. */
static bool ended_by_clock(const struct two_runs *runs) {
    static const double LONG_S = 10, SAME_SHARE = 0.1, BUSY_SHARE = 0.5;
    const double first_s = wall_s(runs->timed);
    return first_s > LONG_S && runs->counted->cpu_s > BUSY_SHARE * first_s &&
           fabs(runs->counted->ending.wall_s / first_s - 1) < SAME_SHARE;
}

static double check_limit_s(const struct two_runs *runs) {
    static const double START_S = 2;
    return fmax(runs->counted->limit_s - runs->counted->ending.wall_s,
                2 * SAME_WORK_FACTOR * wall_s(runs->timed) + START_S);
}

/* Valgrind is ten times as fast when it counts only basic blocks. Those do not depend on the
 * host's load, so any real rise in them comes from the program's own look at a clock. */
static const char *check_other_speed(struct two_runs *runs, double share) {
    static const double LEAST_RISE = 0.02;
    struct counting_run faster = *runs->counted;
    struct error error;
    faster.limit_s = share > 0 ? check_limit_s(runs) : faster.limit_s;
    notice("running it once more, faster, to see whether its work depends on its speed");
    const double blocks = valgrind_count_blocks(runs->valgrind, &faster, &error)
                              ? windows_blocks(faster.rerun->folder, BLOCKS_FILE)
                              : 0;
    runs->interrupted = faster.ending.interrupted;
    return blocks > (1 + fmax(LEAST_RISE, share)) * windows_blocks(faster.rerun->folder, LOG_FILE)
               ? WATCHES_CLOCK
               : NULL;
}

/* A timer around the whole program looks twice. The check, which runs it about ten times slower,
 * has to fit well within the limit. */
static bool may_watch_clock(const struct two_runs *runs) {
    static const double FEWEST_LOOKS = 3, SLOWER_FACTOR = 30;
    return runs->functions->clock_looks >= FEWEST_LOOKS &&
           SLOWER_FACTOR * runs->counted->cpu_s < runs->counted->limit_s;
}

static const char *remedy_for(const struct kept_ending *later) {
    const char *remedy = rerun_remedy(later);
    return remedy ? remedy
                  : "If it only filled a cache, or the host was busy, profile it again. If it goes "
                    "on from its own results, have it start afresh each time";
}

/* A run at full speed starts from the same files as the counted one, and can be set against the
 * first. Noise only adds time, so one that is too slow gets more chances. */
static const char *check_same_start(struct two_runs *runs) {
    const struct rerun *rerun = runs->counted->rerun;
    const struct rerun_request request = {.limit_s = check_limit_s(runs)};
    const double first_s = runs->timed->cpu_s - runs->timed->system_s;
    const double factor = rerun->isolation == ISOLATION_DENIED ? SAME_WORK_FACTOR : CLOSE_FACTOR;
    struct kept_ending later = {.user_s = INFINITY};
    struct error error;
    notice("running it once more, at full speed, to see whether a later run does the same work");
    for (int left = 3; left > 0 && later.user_s > factor * first_s + TIMER_SLACK_S; left--) {
        if (!rerun_run(rerun, &request, &later, &error))
            return string_of("%s", error.text);
        runs->interrupted = later.interrupted;
        if (later.stop || later.status != 0)
            return "a later run of the program does not end as the first did";
    }
    runs->started_otherwise = rerun->isolation != ISOLATION_DENIED;
    if (fmax(later.user_s, first_s) <= factor * fmin(later.user_s, first_s) + TIMER_SLACK_S)
        return NULL;
    return string_of("a later run of the program computes for %s, and the first did for %s. %s",
                     show_time(later.user_s).text, show_time(first_s).text, remedy_for(&later));
}

const char *runs_differ(struct two_runs *runs) {
    const struct rerun *rerun = runs->counted->rerun;
    if (runs->counted->ending.read_new_data)
        return "the second run read a file that the first had changed, so it may have done other "
               "work. If that is a cache, profile it again. If it is a checkpoint or a result, "
               "move it away first, or have the program start afresh";
    const double share = suspect_share(runs);
    const char *difference =
        rerun_may_differ(rerun, &runs->counted->ending) ? check_same_start(runs) : NULL;
    if (!difference && ended_by_clock(runs))
        difference = WATCHES_CLOCK;
    if (!difference && known(share))
        difference = rerun->isolation != ISOLATION_NONE
                         ? check_other_speed(runs, share)
                         : "the second run did little for the time that the first took, and "
                           "checking why needs isolation";
    else if (!difference && rerun->isolation != ISOLATION_NONE && may_watch_clock(runs))
        difference = check_other_speed(runs, 0);
    if (runs->interrupted)
        return "checking the counts was interrupted";
    return difference || !did_far_less(runs->functions)
               ? difference
               : "the second run did far less than the first";
}
