/* Rules about a function of a program that ran on the CPU. */
#include "diagnose/rules.h"

/* From this share of its roof, a function has little to gain on the threads that it has. */
static const double NEAR_ROOF = 0.6;

static const struct function *function_in(const struct breakdown *breakdown) {
    return breakdown->appraisal->function;
}

static bool is_near_roof(const struct appraisal *appraisal) {
    return appraisal->roof && appraisal->roof_s >= NEAR_ROOF * appraisal->function->time_s;
}

static bool find(const struct breakdown *breakdown, double saves_s, struct finding *finding) {
    finding->confidence = LIKELY;
    finding->saves_s = saves_s;
    finding->where = function_in(breakdown)->where;
    return saves_s >= 0.1 * function_in(breakdown)->time_s;
}

bool rule_program_crashed(const struct breakdown *breakdown, UNUSED const struct result *result,
                          struct finding *finding) {
    const char *ending = breakdown->observation->faults.ending;
    finding->voids = true;
    EVIDENCE("The program %s, so these times may not be those of its job.", ending ? ending : "");
    FIX("See its own output for the cause, and profile it again once it finishes.");
    return ending;
}

bool rule_fork_join(const struct breakdown *breakdown, UNUSED const struct result *result,
                    struct finding *finding) {
    const struct cpu_program *program = &breakdown->observation->cpu_program;
    if (!(program->fork_join_s >= NOTABLE * program->wall_s && program->fork_join_s > 0))
        return false;
    EVIDENCE("Starting and joining the threads of about %s parallel regions takes %s, or %s of the "
             "time (measured).",
             show_number(program->parallel_regions).text, show_time(program->fork_join_s).text,
             show_percent(program->fork_join_s / program->wall_s).text);
    FIX("Give each region more work: make the outer loop the parallel one, put several loops in "
        "one `#pragma omp parallel`, "
        "or run short loops on one thread with an `if` clause.");
    finding->confidence = LIKELY;
    finding->saves_s = program->fork_join_s;
    return true;
}

/* How many times the bytes that it asks for are fetched, if that is twice or more. */
static double waste_of(const struct function *function) {
    const double waste = function->l1_bytes / function->work.requested_bytes;
    return waste >= 2 ? waste : 1;
}

bool rule_wasted_lines(const struct breakdown *breakdown, UNUSED const struct result *result,
                       struct finding *finding) {
    const struct function *function = function_in(breakdown);
    const double waste = waste_of(function);
    if (waste == 1 || function->l1_bytes / LINE_BYTES < 0.01 * function->instructions ||
        function->library)
        return false;
    EVIDENCE("%s uses %s of each 64-byte cache line that it fetches (simulated), since its "
             "accesses are strided or scattered.",
             function->name, show_bytes(LINE_BYTES / waste).text);
    FIX("Swap or tile its loops, so that the innermost one walks along memory.");
    return find(breakdown, function->time_s * (1 - 1 / waste), finding);
}

static bool is_full_of_atomics(const struct function *function) {
    return function->atomics >= 0.02 * function->instructions;
}

bool rule_scalar_function(const struct breakdown *breakdown, UNUSED const struct result *result,
                          struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    const double flops = work_flops(&function->work);
    if (function->vector_bits > 0 || function->library || flops < 0.1 * function->instructions ||
        waste_of(function) > 1 || is_full_of_atomics(function) || !appraisal->roof ||
        is_near_roof(appraisal))
        return false;
    const char *id = precision_ids[work_precision(&function->work)];
    const double gain = device_value(breakdown->cpu, "%s-1core", id) /
                        device_value(breakdown->cpu, "%s-scalar-1core", id);
    const double least_s = fmax(appraisal->roof_s, function->time_s / gain);
    EVIDENCE("%s does its arithmetic one number at a time (counted). With this CPU's vectors it "
             "could be up to %s times faster (predicted).",
             function->name, show_number(function->time_s / least_s).text);
    FIX("Build with -O3 -march=native; -fopt-info-vec-missed then says what stops GCC. A sum needs "
        "`#pragma omp simd reduction`, and a loop whose turns depend on each other cannot gain.");
    const bool matters = find(breakdown, function->time_s - least_s, finding);
    finding->confidence = appraisal->is_parallel ? LIKELY : POSSIBLE;
    return matters;
}

bool rule_one_thread(const struct breakdown *breakdown, UNUSED const struct result *result,
                     struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    const int threads = breakdown->cpu->threads;
    if (function->threads > 1 || threads == 1 ||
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
    const bool matters =
        find(breakdown, function->time_s - fmax(streaming_s, function->time_s / threads), finding);
    finding->confidence = appraisal->is_parallel ? LIKELY : POSSIBLE;
    finding->saves_s = appraisal->is_parallel ? finding->saves_s : (double)NAN;
    return matters;
}

bool rule_imbalance(const struct breakdown *breakdown, UNUSED const struct result *result,
                    struct finding *finding) {
    enum { ENOUGH_ROUNDS = 40 };
    /* Threads are seen one after another, so a short call may end in the middle of a round. */
    static const double SHORTEST_CALL_S = 5e-3;
    const struct function *function = function_in(breakdown);
    const double busy = function->busy_threads / function->threads;
    if (busy > 0.75 || function->samples < ENOUGH_ROUNDS * function->busy_threads ||
        !function->is_parallel || function->time_s < SHORTEST_CALL_S * function->calls)
        return false;
    EVIDENCE("While %s runs, %s of its %d threads are busy on average (measured).", function->name,
             show_number(function->busy_threads).text, function->threads);
    FIX("Deal its turns out as they are needed, as with `schedule(dynamic)`. If they are all "
        "alike, see whether another process has taken a core.");
    return find(breakdown, function->time_s * (1 - busy), finding);
}

bool rule_locked_updates(const struct breakdown *breakdown, UNUSED const struct result *result,
                         struct finding *finding) {
    /* The least that one takes, with no other thread near its line. */
    static const double ATOMIC_S = 4e-9;
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    if (!appraisal->roof || !is_full_of_atomics(function))
        return false;
    EVIDENCE("%s makes %s atomic updates (counted), and takes %s of a thread's time for each.",
             function->name, show_count(round(function->atomics)).text,
             show_time(function->time_s * function->busy_threads / function->atomics).text);
    FIX("Give each thread its own copy of what it updates, and add those up at the end.");
    return find(breakdown,
                fmax(function->atomics * ATOMIC_S / function->busy_threads,
                     0.9 * (function->time_s - appraisal->roof_s)),
                finding);
}

bool rule_function_at_roof(const struct breakdown *breakdown, UNUSED const struct result *result,
                           struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    if (!is_near_roof(appraisal) || waste_of(appraisal->function) > 1 ||
        appraisal->roof->source == SOURCE_TYPICAL)
        return false;
    find(breakdown, NAN, finding);
    EVIDENCE("%s is at %s of the %s roof for %d thread%s.", appraisal->function->name,
             show_percent(appraisal->roof_s / appraisal->function->time_s).text,
             roof_label(appraisal->roof->id).text, appraisal->threads,
             appraisal->threads > 1 ? "s" : "");
    FIX(appraisal->streams ? "Tuning its code will gain little. Move fewer bytes: join it with the "
                             "loops around it, or use floats."
                           : "Tuning its code will gain little.");
    return true;
}
