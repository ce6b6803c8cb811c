/* A loop's memory over a step, from PyTorch's count of the bytes in its tensors at each launch. */
#include "timeline/parts.h"

#include "timeline/bisect.h"

#include <math.h>
#include <stdlib.h>

struct level {
    double bytes;
    enum step_pass pass;
    const struct kernel *group; /* One with the same stack, or NULL. */
    const struct where *where;
};

/* Those of one loop, in order of time. */
struct levels {
    struct level *at;
    size_t count;
};

static bool is_backward(const struct level *level) {
    return level->pass == PASS_BACKWARD || level->pass == PASS_RECOMPUTED;
}

/* A loss, or the copy of a batch, may be in no module. */
static bool leads_to_backward(const struct level *level) {
    return !is_backward(level) && level->pass != PASS_OPTIMIZER;
}

static bool is_in_loop(const struct intervals *intervals, const struct region *loop, int64_t ns) {
    const size_t before = count_through(TIMES_OF(intervals->at, intervals->count, start_ns), ns);
    return before > 0 && intervals->at[before - 1].region == loop->index &&
           ns < intervals->at[before - 1].end_ns;
}

/* Intervals have the GPU's times, and the host may be in other code already. The prompts of
 * `generate` are outside its loop, but they fill the KV cache and have its largest activations. */
static struct levels levels_of(const struct events *events, const struct intervals *intervals,
                               const struct region *loop) {
    struct levels levels = {0};
    struct map origins = {0};
    unsigned signs = 0;
    EACH(group, loop->kernels, loop->kernel_count) {
        *map_at(&origins, events_place(events, group->traced.place)->origin, 0) =
            (uint32_t)(group - loop->kernels) + 1;
        signs |= group->where.signs;
    }
    EACH(allocated, events->allocations, events->allocation_count) {
        const struct place *place = events_place(events, allocated->place);
        const uint32_t group = *map_at(&origins, place->origin, 0);
        const bool is_own = place->where.signs & signs & SIGN_GENERATE ||
                            (group && is_in_loop(intervals, loop, allocated->at_ns));
        if (is_own && allocated->process == events->lanes[events->work.at->lane].process)
            *APPEND(levels.at, levels.count) =
                (struct level){.bytes = allocated->bytes,
                               .pass = where_pass(&place->where),
                               .group = group ? &loop->kernels[group - 1] : NULL,
                               .where = &place->where};
    }
    map_free(&origins);
    return levels;
}

/* A module allocates before it launches, and frees its temporaries when it returns. */
static void attribute_growth(const struct level *from, const struct level *until, struct run *run) {
    for (const struct level *level = from + 1; level < until; level++) {
        const double added_bytes = level->bytes - level[-1].bytes;
        const struct kernel *group = level[added_bytes < 0 ? -1 : 0].group;
        if (group)
            EACH_MODULE_OF(module, run, group)
        module->added_bytes += added_bytes;
    }
}

/* Gradients are taken to appear evenly over a backward pass, and the rest grows with the batch. */
static void measure_backward(const struct levels *levels, const struct level *trough,
                             struct step_memory *memory, struct run *run) {
    const struct level *end = levels->at + levels->count;
    const struct level *first = trough + 1;
    while (first < end && leads_to_backward(first))
        first++;
    size_t count = 0;
    while (first + count < end && is_backward(first + count))
        count++;
    if (count == 0)
        return;
    attribute_growth(trough, first, run);
    const double left_bytes =
        fmin(first[count - 1].bytes, first[count - (first + count == end)].bytes);
    memory->gradient_bytes = left_bytes - memory->baseline_bytes;
    for (size_t i = 0; i < count; i++)
        memory->batch_bytes =
            fmax(memory->batch_bytes,
                 first[i].bytes - fmax(trough->bytes, memory->baseline_bytes +
                                                          memory->gradient_bytes * (double)(i + 1) /
                                                              (double)count));
}

static void measure(const struct levels *levels, struct step_memory *memory, struct run *run) {
    const struct level *trough = NULL; /* Of the forward pass that is under way. */
    const struct level *start = NULL;  /* Of the one that adds the most. */
    memory->baseline_bytes = levels->at->bytes;
    EACH(level, levels->at, levels->count) {
        memory->baseline_bytes = fmin(memory->baseline_bytes, level->bytes);
        if (level->bytes > memory->peak_bytes) {
            memory->peak_bytes = level->bytes;
            memory->peak_pass = level->pass;
            memory->peak_module = show_module(level->where);
        }
        if (!leads_to_backward(level) || !trough || level->bytes <= trough->bytes) {
            trough = level;
        } else if (level->bytes - trough->bytes > memory->forward_bytes) {
            memory->forward_bytes = level->bytes - trough->bytes;
            start = trough;
        }
    }
    memory->batch_bytes = memory->forward_bytes;
    if (start)
        measure_backward(levels, start, memory, run);
}

void footprints_measure(const struct events *events, const struct intervals *intervals,
                        struct run *run) {
    EACH(loop, run->regions, events->work.count > 0 ? run->region_count : 0) {
        const struct levels levels = levels_of(events, intervals, loop);
        if (levels.at)
            measure(&levels, &loop->memory, run);
        free(levels.at);
    }
}
