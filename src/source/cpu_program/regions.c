#include "source/cpu_program/regions.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>

/* In GCC's and LLVM's OpenMP, every thread calls one of these where a shared loop ends. */
static const char *const barriers[] = {"GOMP_barrier", "GOMP_loop_end", "GOMP_sections_end",
                                       "__kmpc_barrier", NULL};

void regions_note_call(struct entry *caller, const struct entry *callee, double calls) {
    if (object_is_openmp(callee->object) && text_index(barriers, callee->function.name) >= 0)
        caller->barrier_calls += calls;
}

const struct entry *regions_loop_around(const struct functions *functions,
                                        const struct entry *entry) {
    for (int depth = 0; depth < DEEPEST_CALLER && entry->caller; depth++) {
        const struct entry *caller = &functions->entries[entry->caller - 1];
        if (entry->is_called_in_region || (caller->barrier_calls > 0 && !caller->has_regions))
            return caller;
        entry = caller;
    }
    return NULL;
}

/* Threads are seen one after another, so two may never be met in a short loop at once. Within a
 * parallel region, a function had all that were ever seen in it or, with few samples, the team. A
 * thread that is in another function of the region is busy too. */
static void settle_threads(const struct functions *functions, struct entry *entry,
                           struct cpu_program *program) {
    static const double TELLING_SHARE = 0.05;
    struct kernel *function = &entry->function;
    function->cpu->busy_threads = entry->rounds > 0 ? function->cpu->samples / entry->rounds : 1;
    function->cpu->threads += function->cpu->threads == 0;
    if (!function->cpu->is_parallel && !regions_loop_around(functions, entry))
        return;
    const double threads = function->cpu->samples < FEW_SAMPLES
                               ? program->started_threads
                               : fmin(entry->seen_threads, entry->running_threads);
    function->cpu->threads = (int)fmax(function->cpu->threads, threads);
    function->cpu->is_in_region = function->cpu->threads > 1 || program->started_threads == 1;
    const double busy =
        function->cpu->samples < FEW_SAMPLES ? threads : entry->working_threads / entry->rounds;
    function->cpu->busy_threads =
        fmax(function->cpu->busy_threads, fmin(function->cpu->threads, busy));
    if (function->time_s >= TELLING_SHARE * program->wall_s &&
        function->cpu->threads > program->threads)
        program->threads = function->cpu->threads;
}

/* Threads also spin in OpenMP while the first one sleeps or reads, which takes far longer. */
static void find_fork_join(const struct functions *functions, struct cpu_program *program) {
    static const double LONGEST_JOIN_S = 500e-6;
    double time_s = 0;
    EACH(entry, functions->entries, program->coverage == COUNTED_WHOLE ? functions->count : 0) {
        program->parallel_regions += entry->function.cpu->is_parallel ? entry->regions : 0;
        program->barriers += entry->function.cpu->barriers;
        time_s += object_is_openmp(entry->object) ? entry->function.time_s : 0;
    }
    program->fork_join_s =
        time_s < LONGEST_JOIN_S * (program->parallel_regions + program->barriers) ? time_s : 0;
}

void regions_finish(struct functions *functions, struct cpu_program *program) {
    const double team = fmax(1, program->started_threads);
    EACH(entry, functions->entries, functions->count) {
        entry->function.cpu->barriers = entry->barrier_calls / team;
        entry->function.cpu->is_parallel = entry->has_regions || entry->barrier_calls > 0;
        /* A function that shares a loop of its caller's region is called by every thread. */
        if (entry->function.cpu->is_parallel && !entry->has_regions) {
            entry->function.cpu->calls /= team;
            entry->opening.calls /= team;
        }
    }
    EACH(entry, functions->entries, functions->count)
        settle_threads(functions, entry, program);
    find_fork_join(functions, program);
}
