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
    const bool by_barriers = program->barriers > program->parallel_regions;
    EVIDENCE("%s about %s %s takes %s, or %s of the time (measured).",
             by_barriers ? "Waiting at" : "Starting and joining the threads of",
             show_number(fmax(program->barriers, program->parallel_regions)).text,
             by_barriers ? "barriers" : "parallel regions", show_time(program->fork_join_s).text,
             show_percent(program->fork_join_s / program->wall_s).text);
    FIX(by_barriers
            ? "Give each shared loop more work, join loops, or add `nowait` where the next "
              "loop does not need this one's results."
            : "Give each region more work: make the outer loop the parallel one, put several loops "
              "in one `#pragma omp parallel`, or run short loops on one thread with an `if` "
              "clause.");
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
    finding->where = most->is_runtime ? most->call.where : most->where;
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

/* By a part of the callee's name. The first that matches is taken. */
static const char *advice_on_call(const char *callee) {
    static const struct {
        const char *parts[8], *fix;
    } kinds[] = {
        {{"MPI_", "mpi_"},
         "Much of that may be waiting for slower ranks. Even out their work, and send fewer and "
         "larger messages."},
        {{"rand"},
         "The C library's random numbers come one at a time from one state, behind a lock. Give "
         "each thread or item a generator of its own, such as PCG or Philox, which a GPU needs "
         "too."},
        {{"printf", "scanf", "strto", "_gfortran_transfer", "_gfortran_st_", "stream", "puts"},
         "Turning numbers into text and back is slow. Read and write arrays in binary, or do it "
         "less often."},
        {{"alloc", "free", "operator new", "operator delete"},
         "Allocate once, outside the loop, and reuse the memory."},
        {{"memcpy", "memmove"},
         "Swap pointers or pass references, so that the data is not copied."},
        {{"pow"},
         "Write a small whole power as products, and a half as sqrt. For other powers, -O3 "
         "-ffast-math lets GCC call a vector form, at some cost in precision."},
        {{"exp", "log", "sin", "cos", "tan", "erf"},
         "Move the calls whose arguments do not change out of the loop. For the rest, -O3 "
         "-ffast-math lets GCC call vector forms, at some cost in precision."}};
    EACH(kind, kinds + 0, COUNT_OF(kinds))
        if (text_has_any(callee, kind->parts))
            return kind->fix;
    return "Call it less often, or with more work in each call.";
}

/* What the libraries do for a function of the program: for one callee, or with NULL for any. Page
 * faults have their own finding. */
static double calls_s(const struct cpu_program *program, const char *caller, const char *callee) {
    double time_s = 0;
    EACH(function, program->functions, program->function_count)
        if (function->call.callee && text_is(function->call.where.function, caller) &&
            (!callee || text_is(function->call.callee, callee)))
            time_s += function->time_s - function->fault_s;
    return time_s;
}

bool rule_library_calls(const struct breakdown *breakdown, UNUSED const struct result *result,
                        struct finding *finding) {
    const struct cpu_program *program = &breakdown->observation->cpu_program;
    const struct call *call = NULL;
    double longest_s = 0;
    EACH(function, program->functions, program->function_count) {
        const struct call *own = &function->call;
        if (!own->callee || function->samples < FEW_SAMPLES)
            continue;
        const double time_s = calls_s(program, own->where.function, own->callee);
        call = time_s > longest_s ? own : call;
        longest_s = fmax(longest_s, time_s);
    }
    finding->saves_s = call ? calls_s(program, call->where.function, NULL) : 0;
    if (!call || finding->saves_s < NOTABLE * program->wall_s)
        return false;
    EVIDENCE("Standard libraries take %s, or %s of the time (measured), in code that runs mostly "
             "for %s and its calls of %s (counted).",
             show_time(finding->saves_s).text,
             show_percent(finding->saves_s / program->wall_s).text, call->where.function,
             call->callee);
    finding->fix = advice_on_call(call->callee);
    finding->confidence = LIKELY;
    finding->where = call->where;
    return true;
}

bool rule_interpreter_bound(const struct breakdown *breakdown, UNUSED const struct result *result,
                            struct finding *finding) {
    const struct cpu_program *program = &breakdown->observation->cpu_program;
    double samples = 0;
    finding->saves_s = 0;
    EACH(function, program->functions, program->function_count)
        if (function->is_interpreter) {
            samples += function->samples;
            finding->saves_s += function->time_s;
        }
    if (samples < FEW_SAMPLES || finding->saves_s < DOMINANT * program->wall_s)
        return false;
    EVIDENCE("The interpreter takes %s, or %s of the time (measured), with its start-up and "
             "imports. It runs the script a statement at a time, which a GPU cannot do for it.",
             show_time(finding->saves_s).text,
             show_percent(finding->saves_s / program->wall_s).text);
    FIX("Write the busiest loops as operations on whole arrays, or compile them, as NumPy and "
        "Numba do for Python. The language's own profiler, such as `python -m cProfile`, finds "
        "them.");
    finding->confidence = LIKELY;
    return true;
}
