#include "source/cpu_program/summary.h"

#include "base/memory.h"
#include "base/text.h"
#include "source/native/sources.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A function with shorter calls than this is a part of its caller's loop. */
enum { LOOP_INSTRUCTIONS = 5000 };

/* Valgrind simulates one cache, in which the threads take turns. */
static const double CACHE_BYTES_A_THREAD = 4 * MIB;
enum { MOST_CACHED_THREADS = 16 };

/* The last three are where OpenBLAS spins. */
static bool only_waits(const struct entry *entry) {
    return object_is_openmp(entry->object) || text_is(entry->function.name, "sched_yield") ||
           text_is(entry->function.name, "__sched_yield") ||
           text_is(entry->function.name, "blas_thread_server") ||
           text_is(entry->function.name, "exec_blas") ||
           text_is(entry->function.name, "inner_thread");
}

static int take_sighting(struct functions *functions, const struct sighting *sighting,
                         struct map *hits, double round) {
    struct object *object = objects_find(&functions->objects, sighting->path);
    const uint64_t address = object_address(object, sighting->offset);
    const int index = functions_at(functions, object, address);
    struct entry *entry = &functions->entries[index];
    const double count = ++*map_at(hits, (uintptr_t)object, address);
    if (count > entry->busiest_count) {
        entry->busiest_count = count;
        entry->busiest = address;
    }
    entry->rounds += entry->last_round != round;
    entry->in_round = entry->last_round == round ? entry->in_round + 1 : 1;
    entry->first_round = entry->first_round > 0 ? entry->first_round : round;
    entry->last_round = round;
    entry->function.is_runtime |= only_waits(entry);
    entry->function.samples++;
    entry->function.threads =
        entry->in_round > entry->function.threads ? entry->in_round : entry->function.threads;
    return index;
}

/* A round's time is shared among the threads that work, and goes to those that wait only if none
 * does. */
void summary_take_times(const struct timed_run *run, struct functions *functions,
                        struct cpu_program *program) {
    struct map hits = {0};
    double seen_s = 0;
    int *indices = memory_new((run->sighting_count + 1) * sizeof *indices);
    program->wall_s = 1e-9 * (double)(run->ending.end_ns - run->ending.start_ns);
    program->cpu_s = run->ending.cpu_s;
    program->peak_bytes = run->ending.peak_bytes;
    program->threads = 1;
    EACH(round, run->rounds, run->round_count)
        seen_s += round->time_s;
    size_t first = 0;
    EACH(round, run->rounds, run->round_count) {
        const double time_s = round->time_s * program->wall_s / seen_s;
        const size_t end = first + (size_t)round->count;
        int working = 0;
        for (size_t i = first; i < end; i++) {
            indices[i] = take_sighting(functions, &run->sightings[i], &hits,
                                       (double)(round - run->rounds + 1));
            working += !only_waits(&functions->entries[indices[i]]);
        }
        for (size_t i = first; i < end; i++)
            if (working == 0 || !only_waits(&functions->entries[indices[i]]))
                functions->entries[indices[i]].function.time_s +=
                    time_s / (working ? working : round->count);
        program->waiting_s += round->count == 0 && run->sighting_count > 0 ? time_s : 0;
        program->threads = working > program->threads ? working : program->threads;
        first = end;
    }
    program->cache_bytes =
        CACHE_BYTES_A_THREAD * exp2(ceil(log2(fmin(program->threads, MOST_CACHED_THREADS))));
    free(indices);
    map_free(&hits);
}

double summary_working_s(const struct functions *functions, const struct cpu_program *program) {
    double all = 1;
    double working = 1;
    EACH(entry, functions->entries, functions->count) {
        all += entry->function.samples;
        working += only_waits(entry) ? 0 : entry->function.samples;
    }
    return program->cpu_s * working / all;
}

bool summary_is_steady(const struct functions *functions, const struct timed_run *run,
                       const struct cpu_program *program) {
    EACH(entry, functions->entries, functions->count)
        if (entry->function.time_s > 0.1 * program->wall_s &&
            entry->last_round > 0.2 * (double)run->round_count &&
            entry->last_round - entry->first_round < 0.6 * (double)run->round_count)
            return false;
    return true;
}

static double calls_of(const struct entry *entry) {
    return fmax(1, round(fmax(entry->regions, entry->function.calls)));
}

/* Within a library, the loop is the function that the program has called. */
static double launches_of(const struct functions *functions, const struct entry *entry) {
    enum { DEEPEST = 32 };
    for (int depth = 0; depth < DEEPEST && entry->caller && entry->regions == 0; depth++) {
        const struct entry *caller = &functions->entries[entry->caller - 1];
        const bool is_inner = entry->function.library && caller->object == entry->object &&
                              strstr(entry->function.library, "blas");
        if (!is_inner && (entry->inclusive >= LOOP_INSTRUCTIONS * calls_of(entry) ||
                          caller->function.is_runtime))
            break;
        entry = caller;
    }
    return calls_of(entry);
}

/* A dirty line is evicted by whatever runs next, which is given no more than it could have written.
 */
static void finish_work(const struct functions *functions, struct entry *entry,
                        double sampled_share, double all_instructions) {
    struct function *function = &entry->function;
    struct work *work = &function->work;
    int widest = 0;
    for (int i = 1; i < WIDTHS; i++)
        widest = entry->width_flops[i] > entry->width_flops[widest] ? i : widest;
    function->vector_bits = widest ? 64 << widest : 0;
    function->launches = launches_of(functions, entry);
    function->calls = calls_of(entry);
    const char *timed = entry->rounds > 0 ? object_symbol(entry->object, entry->busiest) : NULL;
    function->was_other_code =
        function->library && !function->is_parallel && timed != entry->counted_symbol;
    work->written_bytes = fmin(entry->evicted_bytes, function->stored_bytes + function->l1_bytes -
                                                         function->l1_read_bytes);
    work->dtype = work->flops[PRECISION_FP32] > work->flops[PRECISION_FP64] ? DTYPE_F32 : DTYPE_F64;
    work->matrix_product =
        function->library && strstr(function->name, "gemm") && work_flops(work) > work_bytes(work);
    if (sampled_share < 1) {
        work->source = WORK_SAMPLED;
        work->sampled_share = sampled_share;
        /* Windows that hold few of its calls say little of its part in the rest. */
        const double doubt = (1 - entry->seen_instructions / function->instructions) *
                             (1 - function->instructions / all_instructions) /
                             fmax(1, function->calls * sampled_share / 4);
        work->error =
            fmax(fmax(0.001, doubt), 2 * sqrt(entry->window_squares) / function->instructions);
    }
}

static int by_time(const void *left, const void *right) {
    const struct function *a = left;
    const struct function *b = right;
    return a->time_s != b->time_s ? (a->time_s < b->time_s) - (a->time_s > b->time_s)
                                  : strcmp(a->name, b->name);
}

static bool is_scarce(const struct entry *entry) {
    return entry->function.samples < FEW_SAMPLES && entry->function.instructions > 0;
}

/* Among the functions with few samples, their instructions weigh as much as a few samples more. */
static void spread_scarce_time(struct functions *functions, const struct cpu_program *program) {
    double instructions = 0;
    double samples = 0;
    double time_s = program->wall_s - program->waiting_s;
    EACH(entry, functions->entries, functions->count) {
        instructions += is_scarce(entry) ? entry->function.instructions : 0;
        samples += is_scarce(entry) ? entry->function.samples : 0;
        time_s -= is_scarce(entry) ? 0 : entry->function.time_s;
    }
    const double trust = samples / (samples + FEW_SAMPLES / 2.0);
    EACH(entry, functions->entries, program->coverage == COUNTED_WHOLE ? functions->count : 0)
        if (is_scarce(entry)) {
            struct function *function = &entry->function;
            function->time_s = trust * function->time_s + (1 - trust) *
                                                              fmax(time_s, 1e-3 * program->wall_s) *
                                                              function->instructions / instructions;
            function->source = SOURCE_EXTRAPOLATED;
        }
}

/* Threads also spin in OpenMP while the first one sleeps or reads, which takes far longer. */
static void find_fork_join(const struct functions *functions, struct cpu_program *program) {
    static const double LONGEST_FORK_JOIN_S = 500e-6;
    double time_s = 0;
    EACH(entry, functions->entries, program->coverage == COUNTED_WHOLE ? functions->count : 0) {
        program->parallel_regions += entry->function.is_parallel ? entry->regions : 0;
        time_s += object_is_openmp(entry->object) ? entry->function.time_s : 0;
    }
    program->fork_join_s = time_s < LONGEST_FORK_JOIN_S * program->parallel_regions ? time_s : 0;
}

void summary_finish(struct functions *functions, double sampled_share,
                    struct cpu_program *program) {
    static const double LEAST_NAMED_SHARE = 1e-4;
    struct sources sources = {0};
    double all_instructions = 0;
    EACH(entry, functions->entries, functions->count) {
        entry->function.source = SOURCE_MEASURED;
        all_instructions += entry->function.instructions;
    }
    spread_scarce_time(functions, program);
    find_fork_join(functions, program);
    EACH(entry, functions->entries, functions->count) {
        struct function *function = &entry->function;
        function->coverage = function->instructions > 0 ? program->coverage : COUNTED_NONE;
        function->busy_threads = entry->rounds > 0 ? function->samples / entry->rounds : 1;
        function->threads += function->threads == 0;
        if (function->coverage != COUNTED_NONE)
            finish_work(functions, entry, sampled_share, all_instructions);
        if (!function->is_runtime && function->time_s > LEAST_NAMED_SHARE * program->wall_s) {
            function->where = object_where(entry->object, entry->busiest);
            function->where.function = function->name;
            function->where.source =
                sources_line(&sources, function->where.file, function->where.line);
        }
    }
    EACH(entry, functions->entries, functions->count)
        *APPEND(program->functions, program->function_count) = entry->function;
    if (program->functions)
        qsort(program->functions, (size_t)program->function_count, sizeof *program->functions,
              by_time);
    sources_free(&sources);
}
