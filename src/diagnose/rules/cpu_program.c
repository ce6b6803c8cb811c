/* Rules about the whole of a program that ran on the CPU. */
#include "diagnose/rules.h"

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
        "one `#pragma omp parallel`, or run short loops on one thread with an `if` clause.");
    finding->confidence = LIKELY;
    finding->saves_s = program->fork_join_s;
    return true;
}

/* Its saving is only that of the loads and stores which an optimiser is sure to remove. */
bool rule_unoptimised(const struct breakdown *breakdown, UNUSED const struct result *result,
                      struct finding *finding) {
    const struct cpu_program *program = &breakdown->observation->cpu_program;
    const struct function *first = NULL;
    double time_s = 0;
    finding->saves_s = 0;
    EACH(function, program->functions, program->function_count)
        if (function->unoptimised > 0) {
            first = first ? first : function;
            time_s += function->time_s - function->fault_s;
            finding->saves_s += (function->time_s - function->fault_s) * function->unoptimised;
        }
    if (!first || time_s < NOTABLE * program->wall_s)
        return false;
    EVIDENCE("%s of the time is in code that was built without optimisation, such as %s, which "
             "keeps its variables in memory (counted). Optimised code is often several times "
             "faster, so any gain from a GPU is overstated here.",
             show_percent(time_s / program->wall_s).text, first->name);
    FIX("Build with -O2 or -O3, which can be used with -g, and profile it again. With CMake, set "
        "CMAKE_BUILD_TYPE to RelWithDebInfo.");
    finding->confidence = LIKELY;
    finding->where = first->where;
    return true;
}

bool rule_page_faults(const struct breakdown *breakdown, UNUSED const struct result *result,
                      struct finding *finding) {
    const struct cpu_program *program = &breakdown->observation->cpu_program;
    const struct function *most = program->functions;
    double time_s = program->release_s;
    double samples = 0;
    EACH(function, program->functions, program->function_count) {
        most = function->fault_s > most->fault_s ? function : most;
        time_s += function->fault_s;
        samples +=
            function->time_s > 0 ? function->samples * function->fault_s / function->time_s : 0;
    }
    if (samples < FEW_SAMPLES || time_s < NOTABLE * program->wall_s)
        return false;
    const double times = program->mapped_bytes / program->held_bytes;
    EVIDENCE("The system takes %s, or %s of the time (measured), to give the program pages of "
             "memory, most of it in %s. ",
             show_time(time_s).text, show_percent(time_s / program->wall_s).text, most->name);
    finding->confidence = LIKELY;
    finding->where = most->is_runtime ? most->caller : most->where;
    finding->once = times < 2;
    if (finding->once) {
        STRING_ADD(finding->evidence,
                   "It pays for its %s only once, so that would matter less in a longer run.",
                   show_bytes(program->held_bytes).text);
        FIX("Profile a run of the usual length. Huge pages are quicker to get: try "
            "GLIBC_TUNABLES=glibc.malloc.hugetlb=1.");
        return true;
    }
    STRING_ADD(finding->evidence,
               "It is given %s in all, and holds at most %s, so it frees large arrays and "
               "allocates them again.",
               show_bytes(program->mapped_bytes).text, show_bytes(program->held_bytes).text);
    FIX("Allocate them once, outside the loop, and reuse them; in NumPy, use `out=` and `+=`. With "
        "no change to the code, `MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1` in the environment "
        "makes malloc keep what is freed.");
    finding->saves_s = time_s * (1 - 1 / times);
    return true;
}
