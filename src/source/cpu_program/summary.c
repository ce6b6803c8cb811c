#include "source/cpu_program/summary.h"

#include "base/memory.h"
#include "base/text.h"
#include "source/cpu_program/locks.h"
#include "source/cpu_program/regions.h"
#include "source/native/sources.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A function with shorter calls than this is a part of its caller's loop. */
enum { LOOP_INSTRUCTIONS = 5000 };

/* A window that holds only a call or two may be wrong by one, and its weight multiplies that. The
 * length of the first calls says more. The first gap cuts the last of those in half, as often as it
 * starts in this function. */
static double calls_of(const struct entry *entry) {
    enum { FEW_CALLS = 50 };
    const double instructions = entry->function.cpu->instructions;
    const double calls = fmax(entry->regions, entry->function.cpu->calls);
    const struct opening *opening = &entry->opening;
    const double first_calls = fmax(opening->regions, opening->calls);
    if (first_calls >= 2 && calls * entry->seen_instructions < FEW_CALLS * instructions &&
        entry->seen_instructions > opening->instructions && opening->instructions > 0)
        return round(fmax(first_calls,
                          (first_calls - entry->share / 2) * instructions / opening->instructions));
    return fmax(1, round(calls));
}

/* What a parallel loop calls is a part of that loop's kernel, however long its calls are. Within a
 * library, the loop is the function that the program has called. */
static double launches_of(const struct functions *functions, const struct entry *entry) {
    const struct entry *loop =
        entry->function.cpu->is_parallel ? NULL : regions_loop_around(functions, entry);
    if (loop)
        return fmin(calls_of(entry), fmax(calls_of(loop), loop->function.cpu->barriers));
    for (int depth = 0; depth < DEEPEST_CALLER && entry->caller && entry->regions == 0 &&
                        entry->barrier_calls == 0;
         depth++) {
        const struct entry *caller = &functions->entries[entry->caller - 1];
        const bool is_inner = entry->function.cpu->library && caller->object == entry->object &&
                              strstr(entry->function.cpu->library, "blas");
        if (!is_inner && (entry->inclusive >= LOOP_INSTRUCTIONS * calls_of(entry) ||
                          caller->function.cpu->is_runtime))
            break;
        entry = caller;
    }
    return calls_of(entry);
}

/* An optimiser puts integers in the frame only when it has run out of registers, and then it uses
 * the last of those at least as often. Without one, GCC uses them only for a few sizes. */
static double unoptimised_share(const struct entry *entry) {
    static const double MANY_LOCALS = 0.1;
    const double share = entry->integer_locals / entry->function.cpu->instructions;
    return !entry->function.cpu->is_runtime && share > MANY_LOCALS &&
                   entry->late_registers < entry->integer_locals / 2
               ? share
               : 0;
}

/* A dirty line is evicted by whatever runs next, which is given no more than it could have written.
 */
static void finish_work(const struct functions *functions, struct entry *entry,
                        double sampled_share) {
    struct kernel *function = &entry->function;
    struct work *work = &function->cpu->work;
    int widest = 0;
    for (int i = 1; i < WIDTHS; i++)
        widest = entry->width_flops[i] > entry->width_flops[widest] ? i : widest;
    function->cpu->vector_bits = widest ? 64 << widest : 0;
    function->launches = launches_of(functions, entry);
    function->cpu->calls = calls_of(entry);
    const char *timed = entry->rounds > 0 ? object_symbol(entry->object, entry->busiest) : NULL;
    function->cpu->was_other_code =
        function->cpu->library && !function->cpu->is_parallel && timed != entry->counted_symbol;
    work->written_bytes =
        fmin(entry->evicted_bytes,
             function->cpu->stored_bytes + function->cpu->l1_bytes - function->cpu->l1_read_bytes);
    work->updated_bytes =
        fmin(work->read_bytes, fmax(0, work->written_bytes - entry->write_missed_bytes));
    function->cpu->unoptimised = unoptimised_share(entry);
    work->dtype = work->flops[PRECISION_FP32] > work->flops[PRECISION_FP64] ? DTYPE_F32 : DTYPE_F64;
    work->matrix_product = function->cpu->library && strstr(function->name, "gemm") &&
                           work_flops(work) > work_bytes(work);
    if (sampled_share < 1) {
        work->source = WORK_SAMPLED;
        work->sampled_share = sampled_share;
        /* Windows that hold few of its calls say little of its part in the rest. */
        const double doubt = (1 - entry->seen_instructions / function->cpu->instructions) *
                             (1 - entry->share) / fmax(1, function->cpu->calls * sampled_share / 4);
        work->error =
            fmax(fmax(0.001, doubt), 2 * sqrt(entry->window_squares) / function->cpu->instructions);
    }
}

static int by_time(const void *left, const void *right) {
    const struct kernel *a = left;
    const struct kernel *b = right;
    return a->time_s != b->time_s ? (a->time_s < b->time_s) - (a->time_s > b->time_s)
                                  : strcmp(a->name, b->name);
}

static bool is_scarce(const struct entry *entry) {
    return entry->function.cpu->samples < FEW_SAMPLES && entry->function.cpu->instructions > 0;
}

/* Among the functions with few samples, their instructions weigh as much as a few samples more. */
static void spread_scarce_time(struct functions *functions, const struct cpu_program *program) {
    double instructions = 0;
    double samples = 0;
    double time_s = program->wall_s - program->waiting_s;
    EACH(entry, functions->entries, functions->count) {
        instructions += is_scarce(entry) ? entry->function.cpu->instructions : 0;
        samples += is_scarce(entry) ? entry->function.cpu->samples : 0;
        time_s -= is_scarce(entry) ? 0 : entry->function.time_s;
    }
    const double trust = samples / (samples + FEW_SAMPLES / 2.0);
    EACH(entry, functions->entries, program->coverage == COUNTED_WHOLE ? functions->count : 0)
        if (is_scarce(entry)) {
            struct kernel *function = &entry->function;
            function->time_s =
                trust * function->time_s + (1 - trust) * fmax(time_s, 1e-3 * program->wall_s) *
                                               function->cpu->instructions / instructions;
            function->source = SOURCE_EXTRAPOLATED;
        }
}

static struct where where_in(const struct entry *entry, uint64_t address, struct sources *sources) {
    struct where where = object_where(entry->object, address);
    where.function = entry->function.name;
    where.source = sources_line(sources, where.file, where.line);
    return where;
}

static bool is_standard(const struct entry *entry) {
    return entry->function.cpu->is_runtime || object_is_maths(entry->object);
}

static struct call call_of(const struct functions *functions, const struct entry *entry,
                           struct sources *sources) {
    for (int depth = 0; depth < DEEPEST_CALLER && entry->caller && !object_is_openmp(entry->object);
         depth++) {
        const struct entry *caller = &functions->entries[entry->caller - 1];
        if (!is_standard(caller) && !caller->function.cpu->library &&
            !text_is(caller->function.name, "_start"))
            return (struct call){where_in(caller, entry->call_site, sources), entry->function.name};
        if (!is_standard(caller))
            break;
        entry = caller;
    }
    return (struct call){0};
}

void summary_finish(struct functions *functions, double sampled_share, struct run *run) {
    static const double LEAST_NAMED_SHARE = 1e-4;
    struct cpu_program *program = &run->cpu_program;
    struct region *all = &run->rest;
    struct sources sources = {0};
    double all_instructions = 0;
    EACH(entry, functions->entries, functions->count)
        all_instructions += entry->function.cpu->instructions;
    EACH(entry, functions->entries, functions->count)
        entry->share = entry->function.cpu->instructions / fmax(1, all_instructions);
    spread_scarce_time(functions, program);
    if (program->coverage == COUNTED_WHOLE)
        locks_charge_callers(functions, program);
    regions_finish(functions, program);
    EACH(entry, functions->entries, functions->count) {
        struct kernel *function = &entry->function;
        function->cpu->coverage =
            function->cpu->instructions > 0 ? program->coverage : COUNTED_NONE;
        if (function->cpu->coverage != COUNTED_NONE)
            finish_work(functions, entry, sampled_share);
        if (function->time_s <= LEAST_NAMED_SHARE * program->wall_s)
            continue;
        if (is_standard(entry))
            function->cpu->call = call_of(functions, entry, &sources);
        if (!function->cpu->is_runtime)
            function->where = where_in(entry, entry->busiest, &sources);
    }
    EACH(entry, functions->entries, functions->count) {
        struct kernel *function = APPEND(all->kernels, all->kernel_count);
        *function = entry->function;
        function->cpu = COPY_OF(entry->function.cpu, 1);
    }
    if (all->kernels)
        qsort(all->kernels, (size_t)all->kernel_count, sizeof *all->kernels, by_time);
    run->kind = RUN_OF_FUNCTIONS;
    sources_free(&sources);
}
