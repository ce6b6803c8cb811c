/* Where a traced program's time went. docs/trace.md says how each instant gets its stage. */
#pragma once

#include "core/machine.h"
#include "core/where.h"

enum stage {
    STAGE_BEFORE,
    STAGE_STARTUP,
    STAGE_ALLOCATION,
    STAGE_IN_PAGEABLE, /* The copies are in the order of enum copy_kind. */
    STAGE_IN_PINNED,
    STAGE_OUT_PAGEABLE,
    STAGE_OUT_PINNED,
    STAGE_ON_GPU,
    STAGE_MIGRATION,
    STAGE_KERNEL,
    STAGE_COLLECTIVE,
    STAGE_LAUNCH,
    STAGE_SYNC,
    STAGE_HOST,
    STAGE_AFTER,
    STAGE_TRACING,
    STAGE_UNRECORDED,
    STAGES
};
extern const char *const stage_ids[STAGES + 1];
extern const char *const stage_labels[STAGES];

static inline bool stage_crosses_link(int stage) {
    return stage >= STAGE_IN_PAGEABLE && stage <= STAGE_OUT_PINNED;
}

struct stages {
    double s[STAGES];
};
double stages_total_s(const struct stages *stages);

/* All launches of one kernel from one line. */
struct kernel_total {
    const char *name, *full_name;
    struct where where;
    double launches, time_s;
    double blocks, block_threads; /* Of the shape that took the most time; 0 if it is not known. */
    int shapes;
    int region;                    /* That has most of its time; -1 for none. */
    double step_s;                 /* Its time in a mean step of that region. */
    double flops, bytes, placed_s; /* Of the launches whose work is known. */
    const char *roof;              /* The id of the ceiling over most of those. */
    double share;                  /* Of their roofs. */
};

/* The time in which a collective is under way. Kernels or copies run during the hidden part. */
struct collectives {
    double hidden_s, exposed_s;
};

/* One of several processes that work side by side. The times are those of its regions or, if it has
 * none, of its whole run. */
struct rank_total {
    int rank; /* As its launcher numbered it, or else in the order of the recording. */
    bool slowest;
    double steps, step_s; /* Of its longest region. */
    double time_s;
    struct stages stages;
    struct collectives collectives;
};

/* What one process did on one GPU. */
struct device_total {
    int rank, device;
    const char *name;
    double launches, kernel_s;
    double peak_memory_bytes; /* That the process had allocated. */
};

/* What the host ran at one line while the GPU had nothing to do. */
struct host_line {
    struct where where;
    int region; /* -1 for none. */
    double time_s;
};

/* One of the tracer's hooks into Python or PyTorch. */
struct hook_total {
    const char *id;
    bool attached;      /* In every process that tried it. */
    const char *detail; /* What it attached to, or why it did not. */
};

struct span {
    enum stage stage;
    bool on_host;
    double start_s, end_s; /* From the program's start. */
};

/* Kernels' time by what limits them. The rest of it is not placed. */
struct bounds {
    double compute_s, memory_s, neither_s;
    double at_roof_s;        /* What all three would take if each kernel were at its roof. */
    double flop_utilisation; /* The matmuls' time at their peak, over all of the time. */
};

/* The evidence that a region's step was chosen by. */
enum step_source { STEP_UNSTATED, STEP_FLAG, STEP_MARKED, STEP_GRAPH, STEP_INFERRED, STEP_SOURCES };
extern const char *const step_source_ids[STEP_SOURCES + 1];

struct planned_fix {
    const char *fix_id, *title;
    double step_s; /* With this fix and those before it. */
};

/* What a step would gain the most from having faster. */
enum limit {
    LIMIT_NONE,
    LIMIT_MEMORY,
    LIMIT_COMPUTE,
    LIMIT_KERNELS, /* Those that are near no known roof. */
    LIMIT_HOST,
    LIMIT_COPIES,
    LIMIT_EXCHANGES,
    LIMITS
};
extern const char *const limit_ids[LIMITS + 1];

enum fit { FIT_UNKNOWN, FIT_YES, FIT_NO, FITS };
extern const char *const fit_ids[FITS + 1];

/* A region's step on another GPU. It has no name if none was asked about. */
struct elsewhere {
    const char *name;
    bool is_from_data_sheet;
    double step_s, least_s, most_s;
    enum limit limit;
    enum fit fit;
    double memory_bytes;
};

/* A part of a program that repeats one kind of step. It may recur, with others between. */
struct region_total {
    const char *name;
    double steps, warm_up_steps; /* The second are slow ones at its start, which are not in it. */
    double step_s, time_s;
    double start_s, end_s; /* Of its first and last step, from the program's start. */
    int occurrences;
    struct stages stages;
    struct collectives collectives;
    double overhead_s; /* The part of the profile's that is in it. */
    struct bounds bounds;
    bool trains; /* It has a backward pass or an optimizer. This is not saved. */
    enum step_source step_source;
    double untraced_step_s;
    double replay_error; /* Of a replay that changes nothing, as a share of the recorded time. */
    struct planned_fix *plan;
    int plan_count;
    struct elsewhere elsewhere;
};

/* With ranks, its stages and regions are the slowest one's, and its kernels are those of all. */
struct profile {
    double wall_s;
    double overhead_s; /* What tracing is predicted to have added to that. */
    double cpu_cores;  /* That the command of --cpu used. */
    char framework[16];
    bool partial;
    bool window; /* It is of a part of the run, which was asked for. */
    int processes, streams;
    double events;
    double steps, loop_start_s; /* Of the longest region; there are no steps if there is none. */
    struct stages once, loop;   /* Outside that region, and in it. They add up to the wall time. */
    double kernel_launches, kernel_s;
    double matmul_flops, convolution_flops, attention_flops;
    double placed_share;      /* Of the kernels' time. */
    double peak_memory_bytes; /* The most of any process on any GPU. */
    double energy_j,
        energy_s; /* Of the GPUs that were used, and the time that it was taken over. */
    int region_count, kernel_count, slice_count, span_count;
    int rank_count, device_count, host_line_count, hook_count;
    struct hook_total *hooks;
    struct rank_total *ranks;
    struct device_total *devices;
    struct host_line *host_lines; /* The longest first. */
    struct region_total *regions; /* In the order that they start. */
    struct kernel_total *kernels; /* The longest first. */
    struct stages *slices;        /* Equal parts of the time from the first CUDA call on. */
    struct span *spans;           /* A few steps of the longest region, event by event. */
};

void profile_free(struct profile *profile);

/* NULL unless it has ranks. */
const struct rank_total *profile_slowest_rank(const struct profile *profile);

/* The kernels of one line, the longest first. */
struct line_total {
    const struct kernel_total **kernels;
    int kernel_count;
    double launches, time_s;
};

/* Gives each line to `take`, the longest first, until that is false. */
void profile_visit_lines(const struct profile *profile,
                         bool (*take)(void *context, const struct line_total *line), void *context);

/* The time of `stage` that is in no region. */
double profile_one_time_s(const struct profile *profile, int stage);

static inline double profile_stage_s(const struct profile *profile, int stage) {
    return profile->once.s[stage] + profile->loop.s[stage];
}
