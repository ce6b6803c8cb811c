/* The table of fixes. `make score` measures its factors against programs that were really fixed. */
#include "diagnose/fixes.h"

#include "diagnose/detectors/models.h"
#include "diagnose/lines.h"
#include "diagnose/placement.h"

static bool keep_resident(struct job *job) {
    const bool copies = job_copied_bytes(job) > 0 && !job->work.routine.copies_only;
    job_make_resident(job);
    job->back_to_back = true;
    return copies;
}

static bool pin(struct job *job) {
    const bool pageable = !job->pinned;
    job->pinned = true;
    return pageable && job_copied_bytes(job) > 0;
}

static bool overlap(struct job *job) {
    const bool applies = !job->overlapped && job->work.splits && job_copied_bytes(job) > 0 &&
                         job_launches(job) == 1 && job->copies_in + job->copies_out < MANY;
    job->pinned = job->overlapped = true;
    return applies;
}

static bool batch(struct job *job) {
    const bool applies = job->copies_in + job->copies_out >= MANY || job->steps >= MANY;
    job->copies_in = fmin(job->copies_in, 1);
    job->copies_out = fmin(job->copies_out, 1);
    job->steps = 1;
    return applies;
}

static bool use_graph(struct job *job) {
    const bool applies = !job->graph && job_launches(job) >= MANY;
    job->graph = true;
    return applies;
}

static bool add_threads(struct job *job) {
    const bool applies = job->block_threads > 0 || job->blocks > 0;
    job->block_threads = job->blocks = 0;
    return applies;
}

static bool allow_tf32(struct job *job) {
    const bool applies =
        job->work.matrix_product && job->work.dtype == DTYPE_F32 && !job->work.narrowed;
    job->work.narrowed = true;
    return applies;
}

static bool warm_up(struct job *job) {
    const bool applies = job->cold || job->compiles;
    job->cold = job->compiles = false;
    return applies;
}

static void scale(struct transform *transform, unsigned delays, double factor) {
    for (int delay = 0; delay < DELAYS; delay++)
        transform->delays[delay] *= delays & BIT(delay) ? factor : 1;
}

/* Takes up to this much from a delay. */
static void take(const struct breakdown *breakdown, struct transform *transform, enum delay delay,
                 double seconds) {
    scale(transform, BIT(delay),
          fmax(0, 1 - seconds / fmax(seconds, breakdown->region->schedule.total_s[delay])));
}

static void copy_at_pinned_rate(const struct breakdown *breakdown, enum outlook outlook,
                                struct transform *transform) {
    static const double of_measured[OUTLOOKS] = {0.95, 1, 1.2};
    const double pageable_s = breakdown->region->schedule.total_s[DELAY_PAGEABLE_COPY];
    if (pageable_s > 0)
        scale(transform, BIT(DELAY_PAGEABLE_COPY),
              fmin(1, of_measured[outlook] * breakdown->costs.pinned_s / pageable_s));
}

static void copy_in_one_piece(const struct breakdown *breakdown, UNUSED enum outlook outlook,
                              struct transform *transform) {
    const struct cost *copies = &breakdown->costs.small_copies;
    const double pieces = fmin(copies->count, breakdown_steps(breakdown));
    const double total_s = breakdown->region->schedule.total_s[DELAY_SMALL_COPY];
    if (total_s > 0)
        scale(transform, BIT(DELAY_SMALL_COPY),
              fmin(1, link_time_s(breakdown->gpu, "h2d", false, copies->bytes, pieces) / total_s));
}

/* Time that is too little for a finding of its own counts as the host's code. */
static void hide_rest_of_host(const struct breakdown *breakdown, enum outlook outlook,
                              struct transform *transform) {
    if (breakdown->costs.operators_s == 0)
        scale(transform, BIT(DELAY_CPU_OPERATOR),
              outlook == AT_BEST ? 0 : transform->delays[DELAY_HOST_CODE]);
}

/* Python's own samples on a line that has this activity are a part of it. */
static void take_rest_of_line(const struct breakdown *breakdown, enum activity activity,
                              struct transform *transform) {
    const struct region *region = breakdown->region;
    const struct line_share taken =
        lines_of(region, (struct selection){.activities = BIT(activity)}).first;
    const struct line_share rest =
        lines_of(region, (struct selection){.activities = breakdown->costs.host_activities}).first;
    if (rest.share > 0 && taken.share > 0 && where_compare(&taken.where, &rest.where) == 0)
        scale(transform, BIT(DELAY_HOST_CODE), 1 - rest.share);
}

static void move_rest_of_line(const struct breakdown *breakdown, enum outlook outlook,
                              struct transform *transform) {
    if (outlook != AT_WORST)
        take_rest_of_line(breakdown, ACTIVITY_OPERATOR, transform);
}

static void skip_first_compiling(const struct breakdown *breakdown, UNUSED enum outlook outlook,
                                 struct transform *transform) {
    scale(transform, BIT(DELAY_COMPILING), breakdown->costs.compiling_s == 0 ? 0 : 1);
}

static void skip_loading_in_loop(const struct breakdown *breakdown, enum outlook outlook,
                                 struct transform *transform) {
    if (outlook != AT_WORST && region_is_loop(breakdown->region))
        take_rest_of_line(breakdown, ACTIVITY_COMPILING, transform);
    scale(transform, BIT(DELAY_STARTUP), region_is_loop(breakdown->region) ? 0 : 1);
}

static void skip_driver_jit(const struct breakdown *breakdown, UNUSED enum outlook outlook,
                            struct transform *transform) {
    take(breakdown, transform, DELAY_STARTUP, breakdown->run->driver_jit.time_s);
}

/* With even shares, the slowest rank would do less of everything, by what the others wait for it.
 */
static void even_out_ranks(const struct breakdown *breakdown, UNUSED enum outlook outlook,
                           struct transform *transform) {
    scale(transform, ~(BIT(DELAY_EXCHANGE) | BIT(DELAY_FIXED)),
          fmax(0, 1 - breakdown->costs.imbalance_s / breakdown->costs.whole_s));
}

/* The launches go with the time. A kernel that takes in the matmuls too, as attention's does, never
 * writes the chain's tensors at all. */
void keep_one_pass(const struct breakdown *breakdown, enum outlook outlook,
                   struct transform *transform) {
    double before_s = 0;
    double after_s = 0;
    double pass_s = fused_pass_s(breakdown);
    EACH(group, breakdown->groups, breakdown->group_count) {
        const double left = transform->groups[group - breakdown->groups].kernel;
        before_s += left < 1 ? group->time_s : 0;
        after_s += left < 1 ? group->time_s * left : 0;
        pass_s =
            left < 1 && group->operation && operation_multiplies(group->operation) ? 0 : pass_s;
    }
    const double kept = after_s < pass_s ? fmin(1, (pass_s - after_s) / (before_s - after_s)) : 0;
    EACH(group, transform->groups, transform->group_count) {
        group->kernel += kept * (1 - group->kernel);
        group->launches = outlook == AT_WORST ? 1 : group->kernel;
    }
}

/* At best, the kernels that are too short to cover their launches are joined as well. */
static void join_tiny_kernels(const struct breakdown *breakdown, enum outlook outlook,
                              struct transform *transform) {
    static const double TINY_KERNEL_S = 3e-6;
    static const double JOINED_SHARE = 0.002;
    EACH(group, breakdown->groups, outlook == AT_BEST ? breakdown->group_count : 0)
        if (group->time_s < TINY_KERNEL_S * group->launches)
            transform->groups[group - breakdown->groups].kernel = JOINED_SHARE;
}

static bool has_pageable_copies(const struct breakdown *breakdown) {
    return breakdown->costs.pageable.bytes > 0;
}

static bool has_many_launches(const struct breakdown *breakdown) {
    const double launches = breakdown->costs.launches.count;
    return launches >= MANY && breakdown->region->replayed < DOMINANT * launches;
}

static bool launches_take(const struct breakdown *breakdown, const char *id) {
    const char *fix = fix_for_launches(breakdown);
    return has_many_launches(breakdown) && fix && text_is(fix, id);
}

static bool takes_graphs(const struct breakdown *breakdown) {
    return launches_take(breakdown, "graphs");
}

static bool takes_compiled_graphs(const struct breakdown *breakdown) {
    return launches_take(breakdown, "compile-graphs");
}

static bool has_many_waits(const struct breakdown *breakdown) {
    return breakdown->region->schedule.waits >= MANY;
}

static bool has_host_code(const struct breakdown *breakdown) {
    return breakdown->region->schedule.total_s[DELAY_HOST_CODE] > 0;
}

#define COPIES (BIT(DELAY_PAGEABLE_COPY) | BIT(DELAY_PINNED_COPY))

#define LARGER_BATCH                                                                               \
    .title = "Make the batch four times as large",                                                 \
    .effects = {{BIT(DELAY_DISPATCH) | BIT(DELAY_WAIT) | BIT(DELAY_SMALL_COPY),                    \
                 {0.2, 0.25, 0.4}}},                                                               \
    .kernels = loss_to_small_batch

#define NO_COMPILING                                                                               \
    .effects = {{BIT(DELAY_COMPILING), {0, 0, 0.1}}}, .adjust = skip_loading_in_loop

const struct fix_row fix_rows[] = {
    {.id = "resident",
     .title = "Keep the data on the GPU",
     .change = keep_resident,
     .variant = "kernel",
     .clears = BIT(SUSPECT_COPIES) | BIT(SUSPECT_LINK),
     .effects = {{COPIES, {0, 0, 0}}},
     .after = "pin"},
    {.id = "pin",
     .title = "Pin the host buffers",
     .change = pin,
     .variant = "pinned",
     .adjust = copy_at_pinned_rate,
     .may_matter = has_pageable_copies},
    {.id = "overlap",
     .title = "Pin, and overlap copies in streams",
     .change = overlap,
     .variant = "overlap"},
    {.id = "batch",
     .title = "Batch the copies and launches",
     .change = batch,
     .clears = BIT(SUSPECT_COPIES) | BIT(SUSPECT_LAUNCHES),
     .adjust = copy_in_one_piece},
    {.id = "no-waits",
     .title = "Take the waits out of the loop",
     .effects = {{BIT(DELAY_WAIT), {0, 0, 0}}},
     .may_matter = has_many_waits},
    {.id = "graphs",
     .title = "Replay the launches as a graph",
     .change = use_graph,
     .effects = {{BIT(DELAY_DISPATCH), {0, 0.02, 0.5}},
                 {BIT(DELAY_KERNEL_GAP), {0, 0.3, 1}},
                 {BIT(DELAY_HOST_CODE), {0, 1, 1}}},
     .adjust = join_tiny_kernels,
     .may_matter = takes_graphs,
     .discount = 0.5},
    {.id = "compile",
     .title = "Compile the model",
     .editing = EXACT_EDIT,
     .kernels = loss_to_eager,
     .adjust = dispatch_compiled,
     .after = "no-checkpointing",
     .discount = 0.25},
    {.id = "compile-graphs",
     .title = "Compile the model into CUDA graphs",
     .editing = EXACT_EDIT,
     .kernels = loss_to_eager,
     .adjust = dispatch_graphed,
     .may_matter = takes_compiled_graphs,
     .replaces = "compile",
     .discount = 0.4},
    {.id = "static-cache",
     .title = "Give generate() a static KV cache",
     .editing = EXACT_EDIT,
     .kernels = loss_to_eager,
     .adjust = dispatch_graphed},
    {.id = "scan",
     .title = "Run many steps in one call",
     .effects = {{BIT(DELAY_DISPATCH) | BIT(DELAY_WAIT), {0, 0.02, 0.2}},
                 {BIT(DELAY_SMALL_COPY) | COPIES, {0, 0, 0}},
                 {BIT(DELAY_HOST_CODE), {0, 0.02, 0.3}}},
     .ends_plan = true},
    {.id = "larger-batch", LARGER_BATCH, .discount = 0.2},
    /* This one changes what is learnt, so it comes only after those that do not. */
    {.id = "larger-training-batch", LARGER_BATCH, .discount = 0.9},
    {.id = "use-cpu",
     .title = "Run it on the CPU",
     .effects = {{BIT(DELAY_KERNEL) | BIT(DELAY_KERNEL_GAP) | BIT(DELAY_DEVICE_COPY), {0, 0, 0}},
                 {BIT(DELAY_WAIT) | BIT(DELAY_SMALL_COPY) | COPIES, {0, 0, 0}}},
     .adjust = dispatch_on_cpu,
     .ends_plan = true},
    {.id = "loader-workers",
     .title = "Load the data in more workers",
     .editing = EXACT_EDIT,
     .adjust = load_in_workers},
    {.id = "keep-workers", .title = "Keep the workers between epochs", .adjust = keep_workers},
    {.id = "slice-batches",
     .title = "Slice the batches on the GPU",
     .effects = {{BIT(DELAY_SMALL_COPY) | COPIES, {0, 0, 1}}},
     .adjust = slice_on_gpu},
    {.id = "no-checkpointing",
     .title = "Turn gradient checkpointing off",
     .editing = EXACT_EDIT,
     .kernels = loss_to_recomputing,
     .adjust = dispatch_without_hooks},
    {.id = "half-adapters",
     .title = "Keep the adapters in BF16",
     .editing = LOSSY_EDIT,
     .kernels = loss_to_adapter_casts,
     .adjust = dispatch_with_kernels,
     .after = "no-checkpointing"},
    {.id = "fused-optimizer",
     .title = "Fuse the optimizer",
     .editing = EXACT_EDIT,
     .kernels = loss_to_separate_updates,
     .adjust = dispatch_fused_updates},
    {.id = "kv-cache", .title = "Keep a KV cache", .kernels = loss_to_no_cache},
    {.id = "sparse-matmul", .title = "Multiply by a sparse matrix", .kernels = loss_to_gathering},
    {.id = "no-temporary", .title = "Leave out the temporary matrix", .kernels = loss_to_temporary},
    {.id = "reuse-buffers",
     .title = "Allocate before the loop",
     .effects = {{BIT(DELAY_ALLOCATION), {0, 0, 0}}}},
    {.id = "hide-host-work",
     .title = "Take the host's own work off the GPU's path",
     .effects = {{BIT(DELAY_HOST_CODE), {0, 0.05, 0.35}}},
     .adjust = hide_rest_of_host,
     .may_matter = has_host_code},
    {.id = "move-to-gpu",
     .title = "Move the CPU's operators to the GPU",
     .effects = {{BIT(DELAY_CPU_OPERATOR), {0, 0.02, 0.1}}, {COPIES, {0, 0, 1}}},
     .adjust = move_rest_of_line},
    {.id = "compile-once", .title = "Compile once, before the loop", NO_COMPILING},
    {.id = "other-attention",
     .title = "Turn cuDNN's attention off",
     .editing = EXACT_EDIT,
     NO_COMPILING},
    {.id = "native-code", .title = "Build machine code for this GPU", .adjust = skip_driver_jit},
    {.id = "hide-exchanges",
     .title = "Hide the exchanges between ranks",
     .effects = {{BIT(DELAY_EXCHANGE), {0, 0, 0.5}}}},
    {.id = "even-shares",
     .title = "Share the work evenly among the ranks",
     .adjust = even_out_ranks,
     .stands_alone = true},
    {.id = "no-paging",
     .title = "Keep managed memory on the GPU",
     /* The driver reports only a part of a fault's time, and the rest passes for host code. */
     .effects = {{BIT(DELAY_PAGING), {0, 0, 0.1}}, {BIT(DELAY_HOST_CODE), {0, 1, 1}}}},
    {.id = "fp32", .title = "Compute in FP32", .change = job_use_fp32, .kernels = loss_to_fp64},
    {.id = "tf32",
     .title = "Allow TF32, which is less precise",
     .editing = LOSSY_EDIT,
     .change = allow_tf32,
     .kernels = loss_to_fp32},
    {.id = "autocast",
     .title = "Compute in BF16, which is less precise",
     .editing = LOSSY_EDIT,
     .kernels = loss_to_full_precision,
     .adjust = dispatch_casts,
     .after = "tf32",
     .replaces = "tf32",
     .discount = 0.2},
    {.id = "more-threads",
     .title = "Give the GPU more threads",
     .change = add_threads,
     .clears = BIT(SUSPECT_ONE_THREAD),
     .kernels = loss_to_few_threads},
    {.id = "warm-up",
     .title = "Time a second call, not the first",
     .change = warm_up,
     .clears = BIT(SUSPECT_STARTUP),
     .effects = {{BIT(DELAY_STARTUP), {0, 0, 0}}},
     .adjust = skip_first_compiling},
    {.id = "pad-shapes", .title = "Pad the matmul's odd dimension", .kernels = loss_to_alignment},
    {.id = "channels-last",
     .title = "Put the channels last",
     .editing = EXACT_EDIT,
     .kernels = loss_to_channels_first},
    {.id = "keep-layout",
     .title = "Leave out the copies that reorder",
     .kernels = loss_to_rearranging},
    {.id = "fuse",
     .title = "Fuse the kernels",
     .effects = {{BIT(DELAY_DEVICE_COPY), {0, 1, 1}}},
     .kernels = loss_to_temporaries,
     .adjust = keep_one_pass},
    {.id = "release-build", .title = "Build without -G", .kernels = loss_to_debugging},
    {.id = "coalesce", .title = "Coalesce the accesses", .kernels = loss_to_scattering},
    {.id = "pad-shared", .title = "Pad the shared array", .kernels = loss_to_banks},
    {.id = "reduce-first", .title = "Reduce before the atomic update", .kernels = loss_to_atomics},
    {.id = "sort-branches",
     .title = "Group the items by their branch",
     .kernels = loss_to_divergence},
    {.id = "tile", .title = "Reuse loaded values in tiles", .kernels = loss_to_rereading},
    {.id = "fewer-registers", .title = "Keep fewer values alive", .kernels = loss_to_spills},
};
const int fix_row_count = COUNT_OF(fix_rows);

const struct fix_row *fix_row_of(const char *id) {
    EACH(row, fix_rows + 0, id ? fix_row_count : 0)
        if (text_is(row->id, id))
            return row;
    return NULL;
}

/* Where a loss has no range of its own, the time that it leaves is known to within this factor. */
static double kernel_time_left_s(const struct kernel *group, struct loss loss,
                                 enum outlook outlook) {
    static const double UNCERTAINTY[OUTLOOKS] = {1 / 1.3, 1, 1.3};
    if (loss.most_s > 0 && outlook != AS_EXPECTED)
        return group->time_s - (outlook == AT_BEST ? loss.most_s : loss.least_s);
    return (group->time_s - loss.time_s) * (loss.time_s > 0 ? UNCERTAINTY[outlook] : 1);
}

struct transform fix_transform(const struct fix_row *fix, const struct breakdown *breakdown,
                               enum outlook outlook) {
    struct transform transform = transform_new(breakdown->region->kernel_count);
    for (int i = 0; i < MOST_EFFECTS; i++)
        scale(&transform, fix->effects[i].delays, fix->effects[i].left[outlook]);
    EACH(group, breakdown->groups, fix->kernels ? breakdown->group_count : 0)
        if (group->time_s > 0)
            transform.groups[group - breakdown->groups].kernel =
                fmin(1, fmax(0, kernel_time_left_s(group, loss_in(breakdown, group, fix->kernels),
                                                   outlook) /
                                    group->time_s));
    if (fix->adjust)
        fix->adjust(breakdown, outlook, &transform);
    return transform;
}
