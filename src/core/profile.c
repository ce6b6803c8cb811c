#include "core/profile.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"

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

double stages_total_s(const struct stages *stages) {
    double total_s = 0;
    for (int stage = 0; stage < STAGES; stage++)
        total_s += stages->s[stage];
    return total_s;
}

void profile_free(struct profile *profile) {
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

const char *show_resources(const struct profile *profile) {
    const char *text = "";
    if (profile->peak_memory_bytes > 0)
        text = string_of("The program allocated at most %s on a GPU (measured).",
                         show_bytes(profile->peak_memory_bytes).text);
    if (profile->energy_j > 0 && profile->energy_s > 0)
        STRING_ADD(
            text,
            "%sIts GPUs used %s in %s, or %s, with anything else that ran on them (measured).",
            text[0] ? " " : "", show_si(profile->energy_j, "J").text,
            show_time(profile->energy_s).text,
            show_si(profile->energy_j / profile->energy_s, "W").text);
    return text;
}

const char *show_bounds(const struct region_total *region) {
    const struct bounds *bounds = &region->bounds;
    const double kernel_s = region->stages.s[STAGE_KERNEL];
    const double placed_s = bounds->compute_s + bounds->memory_s + bounds->neither_s;
    const double whole_s = fmax(kernel_s, placed_s);
    if (!(placed_s > whole_s / 10))
        return "";
    const struct {
        double time_s;
        const char *words;
    } parts[] = {{bounds->compute_s, "is compute-bound"},
                 {bounds->memory_s, "is memory-bound"},
                 {bounds->neither_s, "is far below both roofs"}};
    const char *text = string_of("In %s", region->name);
    int shown = 0;
    EACH(part, parts + 0, COUNT_OF(parts))
        if (part->time_s > whole_s / 1000)
            STRING_ADD(text, shown++ ? "; %s %s" : ", %s of the kernels' time %s",
                       show_percent(part->time_s / whole_s).text, part->words);
    if (placed_s < 0.99 * whole_s)
        STRING_ADD(text, "; %s is not placed", show_percent(1 - placed_s / whole_s).text);
    const double gain_s = (placed_s - bounds->at_roof_s) * kernel_s / whole_s;
    STRING_ADD(text, ". With every placed kernel at its roof, a step would take %s (predicted).",
               show_time(fmax(0, region->time_s - gain_s) / region->steps).text);
    if (bounds->flop_utilisation > 0)
        STRING_ADD(text, " Model FLOP utilisation is %s (measured).",
                   show_percent(bounds->flop_utilisation).text);
    return text;
}

const char *show_steps(const struct region_total *region) {
    return string_of("%s step%s of %s", show_count(region->steps).text,
                     region->steps == 1 ? "" : "s", show_time(region->step_s).text);
}
