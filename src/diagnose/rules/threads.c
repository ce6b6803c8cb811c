/* Rules about how the threads of a function that ran on the CPU share its work and its data. */
#include "diagnose/rules.h"

bool rule_one_thread(const struct breakdown *breakdown, const struct result *result,
                     struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    const int threads = breakdown->cpu->threads;
    if (function->threads > 1 || threads == 1 || result_finding(result, "lock-contention") ||
        result_finding(result, "latency-bound") ||
        (function->library && !function->work.matrix_product) || appraisal->time_share < NOTABLE)
        return false;
    const double streaming_s =
        appraisal->roof ? work_bytes(&appraisal->work) /
                              roof_memory(breakdown->cpu, appraisal->footprint_bytes)->value
                        : 0;
    EVIDENCE("%s runs on one thread of %d (measured).%s", function->name, threads,
             appraisal->is_parallel ? "" : " Whether its loop could run on more is not known.");
    FIX(appraisal->is_parallel
            ? "It can use more. Check OMP_NUM_THREADS, and the cores that the job is given."
            : "If its turns do not depend on each other, share them out, as with `#pragma omp "
              "parallel for` and -fopenmp.");
    const bool matters = finding_in_function(
        breakdown, function->time_s - fmax(streaming_s, function->time_s / threads), finding);
    finding->confidence = appraisal->is_parallel ? LIKELY : POSSIBLE;
    finding->saves_s = appraisal->is_parallel ? finding->saves_s : (double)NAN;
    return matters;
}

bool rule_imbalance(const struct breakdown *breakdown, const struct result *result,
                    struct finding *finding) {
    enum { ENOUGH_ROUNDS = 40 };
    /* Threads are seen one after another, so a short call may end in the middle of a round. */
    static const double SHORTEST_CALL_S = 5e-3;
    const struct function *function = breakdown->appraisal->function;
    const double busy = function->busy_threads / function->threads;
    if (busy > 0.75 || result_finding(result, "lock-contention") ||
        function->fault_s >= NOTABLE * function->time_s ||
        function->samples < ENOUGH_ROUNDS * function->busy_threads || !function->is_parallel ||
        function->time_s < SHORTEST_CALL_S * fmax(function->calls, function->barriers))
        return false;
    EVIDENCE("While %s runs, %s of its %d threads are busy on average (measured).", function->name,
             show_number(function->busy_threads).text, function->threads);
    FIX("Deal its turns out as they are needed, as with `schedule(dynamic)`. If they are all "
        "alike, see whether another process has taken a core.");
    return finding_in_function(breakdown, function->time_s * (1 - busy), finding);
}

bool rule_locked_updates(const struct breakdown *breakdown, UNUSED const struct result *result,
                         struct finding *finding) {
    /* The least that one takes, with no other thread near its line. */
    static const double ATOMIC_S = 4e-9;
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    if (!appraisal->roof || function->atomics < 0.02 * function->instructions)
        return false;
    EVIDENCE("%s makes %s atomic updates (counted), and takes %s of a thread's time for each.",
             function->name, show_count(round(function->atomics)).text,
             show_time(function->time_s * function->busy_threads / function->atomics).text);
    FIX("Give each thread its own copy of what it updates, and add those up at the end.");
    return finding_in_function(breakdown,
                               fmax(function->atomics * ATOMIC_S / function->busy_threads,
                                    0.9 * (function->time_s - appraisal->roof_s)),
                               finding);
}

bool rule_lock_contention(const struct breakdown *breakdown, UNUSED const struct result *result,
                          struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    EVIDENCE("%s takes a lock or enters a critical section %s times (%s), and %s (measured).",
             function->name, show_count(round(function->locks)).text,
             function->work.error > 0 ? "sampled" : "counted",
             appraisal->locked_s > function->lock_s
                 ? "only one of its threads is at work at a time"
                 : string_of("%s of its time goes to that",
                             show_percent(function->lock_s / function->time_s).text));
    FIX("Give each thread its own copy of what the lock guards, and join those at the end, as "
        "`reduction` does. Keep inside the lock only what must be there.");
    return finding_in_function(breakdown, appraisal->locked_s, finding);
}

/* Threads on one core share a line for nothing, so the function must also be slower than its
 * instructions explain. */
bool rule_false_sharing(const struct breakdown *breakdown, const struct result *result,
                        struct finding *finding) {
    static const double OFTEN = 0.3, INSTRUCTION_S = 0.4e-9;
    const struct function *function = breakdown->appraisal->function;
    if (function->sharing < OFTEN || result->finding_count > 0)
        return false;
    EVIDENCE("When two threads were seen in %s, %s of the time both were writing to %s (measured). "
             "Each write takes that cache line from the other core.",
             function->name, show_percent(function->sharing).text,
             function->shares_address ? "one variable, with no lock"
                                      : "neighbouring places in one cache line");
    FIX(function->shares_address ? "That is a data race, which can also make the result wrong. "
                                   "Make the variable `private`, or a `reduction`."
                                 : "Keep each thread's running value in a local variable and store "
                                   "it once, or put the threads' values 64 bytes apart.");
    const bool counted = function->coverage == COUNTED_WHOLE;
    const bool matters = finding_in_function(
        breakdown,
        counted ? function->time_s - function->instructions * INSTRUCTION_S / function->busy_threads
                : (double)NAN,
        finding);
    finding->confidence = counted ? LIKELY : POSSIBLE;
    return matters || !counted;
}
