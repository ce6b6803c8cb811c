#include "core/profile.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

const char *const stage_ids[STAGES + 1] = {[STAGE_BEFORE] = "before",
                                           [STAGE_STARTUP] = "startup",
                                           [STAGE_ALLOCATION] = "allocation",
                                           [STAGE_IN_PAGEABLE] = "in_pageable",
                                           [STAGE_IN_PINNED] = "in_pinned",
                                           [STAGE_OUT_PAGEABLE] = "out_pageable",
                                           [STAGE_OUT_PINNED] = "out_pinned",
                                           [STAGE_ON_GPU] = "on_gpu",
                                           [STAGE_MIGRATION] = "migration",
                                           [STAGE_KERNEL] = "kernel",
                                           [STAGE_COLLECTIVE] = "collective",
                                           [STAGE_LAUNCH] = "launch",
                                           [STAGE_SYNC] = "sync",
                                           [STAGE_HOST] = "host",
                                           [STAGE_AFTER] = "after",
                                           [STAGE_TRACING] = "tracing",
                                           [STAGE_UNRECORDED] = "unrecorded"};

const char *const stage_labels[STAGES] = {[STAGE_BEFORE] = "before the first CUDA call",
                                          [STAGE_STARTUP] = "start-up and module loading",
                                          [STAGE_ALLOCATION] = "allocation",
                                          [STAGE_IN_PAGEABLE] = "copies to the GPU, pageable",
                                          [STAGE_IN_PINNED] = "copies to the GPU, pinned",
                                          [STAGE_OUT_PAGEABLE] = "copies back, pageable",
                                          [STAGE_OUT_PINNED] = "copies back, pinned",
                                          [STAGE_ON_GPU] = "copies and fills on the GPU",
                                          [STAGE_MIGRATION] = "page migration",
                                          [STAGE_KERNEL] = "kernels",
                                          [STAGE_COLLECTIVE] = "collectives, not hidden",
                                          [STAGE_LAUNCH] = "launch overhead",
                                          [STAGE_SYNC] = "synchronization overhead",
                                          [STAGE_HOST] = "host work with the GPU idle",
                                          [STAGE_AFTER] = "after the last CUDA call",
                                          [STAGE_TRACING] = "starting the tracer",
                                          [STAGE_UNRECORDED] = "not recorded"};

const char *const step_source_ids[STEP_SOURCES + 1] = {[STEP_UNSTATED] = "",
                                                       [STEP_FLAG] = "flag",
                                                       [STEP_MARKED] = "marked",
                                                       [STEP_GRAPH] = "graph",
                                                       [STEP_INFERRED] = "inferred"};

const char *const limit_ids[LIMITS + 1] = {[LIMIT_NONE] = "",
                                           [LIMIT_MEMORY] = "memory",
                                           [LIMIT_COMPUTE] = "compute",
                                           [LIMIT_KERNELS] = "kernels",
                                           [LIMIT_HOST] = "host",
                                           [LIMIT_COPIES] = "copies",
                                           [LIMIT_EXCHANGES] = "exchanges"};

const char *const fit_ids[FITS + 1] = {[FIT_UNKNOWN] = "", [FIT_YES] = "yes", [FIT_NO] = "no"};

double stages_total_s(const struct stages *stages) {
    double total_s = 0;
    for (int stage = 0; stage < STAGES; stage++)
        total_s += stages->s[stage];
    return total_s;
}

void profile_free(struct profile *profile) {
    EACH(region, profile->regions, profile->region_count)
        free(region->plan);
    free(profile->regions);
    free(profile->kernels);
    free(profile->slices);
    free(profile->spans);
    free(profile->hooks);
    free(profile->ranks);
    free(profile->devices);
    free(profile->host_lines);
}

const struct rank_total *profile_slowest_rank(const struct profile *profile) {
    EACH(rank, profile->ranks, profile->rank_count)
        if (rank->slowest)
            return rank;
    return NULL;
}

static int by_line(const void *a, const void *b) {
    const struct kernel_total *left = *(const struct kernel_total *const *)a;
    const struct kernel_total *right = *(const struct kernel_total *const *)b;
    const int order = where_compare(&left->where, &right->where);
    return order ? order : (left > right) - (left < right);
}

static int by_time(const void *a, const void *b) {
    const struct line_total *left = a;
    const struct line_total *right = b;
    return (left->time_s < right->time_s) - (left->time_s > right->time_s);
}

void profile_visit_lines(const struct profile *profile,
                         bool (*take)(void *context, const struct line_total *line),
                         void *context) {
    const size_t count = (size_t)profile->kernel_count;
    const struct kernel_total **kernels = memory_new(count * sizeof(struct kernel_total *));
    struct line_total *lines = memory_new(count * sizeof *lines);
    size_t line_count = 0;
    for (size_t i = 0; i < count; i++)
        kernels[i] = &profile->kernels[i];
    qsort(kernels, count, sizeof(struct kernel_total *), by_line);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || where_compare(&kernels[i - 1]->where, &kernels[i]->where) != 0)
            lines[line_count++].kernels = &kernels[i];
        lines[line_count - 1].kernel_count++;
        lines[line_count - 1].launches += kernels[i]->launches;
        lines[line_count - 1].time_s += kernels[i]->time_s;
    }
    qsort(lines, line_count, sizeof *lines, by_time);
    for (size_t i = 0; i < line_count && take(context, &lines[i]);)
        i++;
    free(lines);
    free(kernels);
}

double profile_one_time_s(const struct profile *profile, int stage) {
    double rest_s = profile_stage_s(profile, stage);
    for (int i = 0; i < profile->region_count; i++)
        rest_s -= profile->regions[i].stages.s[stage];
    /* Less than a nanosecond is what rounding leaves. */
    return rest_s < 1e-9 ? 0 : rest_s;
}
