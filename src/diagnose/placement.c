#include "diagnose/placement.h"

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/losses.h"
#include "predict/roofline.h"

#include <math.h>
#include <stdlib.h>

/* A time that beats its roof by less than this is within what the roof was measured to. */
static const double PAST_ROOF = 1.1;

/* Of the kernels' time. One with less is in the table of kernels alone. */
static const double LEAST_POINT_SHARE = 0.01;

static const struct ceiling *memory_of(const struct launch_group *group, const struct device *gpu,
                                       double step_bytes) {
    const struct ceiling *dram = device_ceiling(gpu, "dram");
    const struct operation *operation = group->operation;
    const bool is_recent =
        operation && !operation_multiplies(operation) && operation->recent_bytes > 0;
    const struct ceiling *level =
        roof_memory(gpu, is_recent ? group->bytes / group->launches
                                   : fmax(step_bytes, group->bytes / group->launches));
    return level->source == SOURCE_TYPICAL ? dram : level;
}

/* Without tensor cores for its type, a matmul runs on the CUDA cores. One in FP32 whose kernel does
 * not say which units it uses has the higher roof. */
static const struct ceiling *compute_of(const struct launch_group *group,
                                        const struct device *gpu) {
    if (!group->unit)
        return NULL;
    const bool may_use_tf32 = !group->unit_is_seen && text_is(group->unit, "fp32") &&
                              group->operation && operation_multiplies(group->operation) &&
                              group->operation->kind != OPERATION_ATTENTION;
    const struct ceiling *own =
        device_ceiling(gpu, "%s", may_use_tf32 ? "tensor-tf32" : group->unit);
    if (own)
        return own;
    return text_ends(group->unit, "fp64") ? device_ceiling(gpu, "fp64")
           : may_use_tf32 || gpu->source == SOURCE_DATASHEET || text_is(group->unit, "tensor-tf32")
               ? device_ceiling(gpu, "fp32")
               : NULL;
}

/* The share of its bytes that it writes; 0 if reads and writes are not known apart. */
static double written_share(const struct launch_group *group) {
    if (group->operation)
        return group->role == ROLE_MAIN
                   ? group->operation->written_bytes / fmax(1, group->operation->bytes)
                   : 0;
    const double written = metric_of(group, COUNT_WRITTEN_BYTES);
    return written > 0 ? known_or(written / (written + metric_of(group, COUNT_READ_BYTES)), 0) : 0;
}

static bool is_dram(const struct ceiling *level) {
    return text_is(level->id, "dram");
}

/* By the test that a lone kernel gets, which allows for caches and for a higher clock. */
static double least_s_if_impossible(const struct launch_group *group, const struct device *gpu) {
    struct region alone = {0};
    const struct kernel *kernel = region_add_point(
        &alone, group->name, 1, group->time_s / group->launches,
        group->compute ? group->compute->id : NULL,
        group->compute ? group->flops / group->launches : 0, group->bytes / group->launches);
    const struct floor floor = floor_of_kernels(gpu, &kernel->job);
    free(alone.kernels);
    return group->time_s < group->launches * floor.impossible_s ? group->launches * floor.time_s
                                                                : 0;
}

void place_group(struct launch_group *group, const struct device *gpu, double step_bytes) {
    if (!(group->bytes > 0 && group->time_s > 0))
        return;
    group->memory = memory_of(group, gpu, step_bytes);
    group->compute = compute_of(group, gpu);
    const struct work mix = {.read_bytes = 1 - written_share(group),
                             .written_bytes = written_share(group)};
    const double memory_s =
        group->bytes / (is_dram(group->memory) ? roof_dram(gpu, &mix) : group->memory)->value;
    const double compute_s = group->compute ? group->flops / group->compute->value : 0;
    group->roof = compute_s > memory_s ? group->compute : group->memory;
    group->least_s = least_s_if_impossible(group, gpu);
    group->work_s = fmax(compute_s, memory_s);
    group->roof_s =
        group->least_s > 0 || group->work_s > PAST_ROOF * group->time_s ? 0 : group->work_s;
}

double group_good_s(const struct launch_group *group) {
    return fmin(group->time_s, group->work_s / GOOD_SHARE + group->launches * KERNEL_RAMP_S);
}

static void add_bounds(const struct launch_group *group, struct region_total *total) {
    struct bounds *bounds = &total->bounds;
    *(group->roof_s < BOUND_SHARE * group->time_s ? &bounds->neither_s
      : group->roof == group->compute             ? &bounds->compute_s
                                                  : &bounds->memory_s) += group->time_s;
    bounds->at_roof_s += fmin(group->time_s, group->roof_s);
    if (group->compute && group->operation && operation_multiplies(group->operation))
        bounds->flop_utilisation += group->flops / group->compute->value / total->time_s;
}

/* `longest` has each kernel's longest launch group that is placed. */
static void place_region(struct region *region, const struct device *gpu, struct profile *profile,
                         const struct launch_group **longest) {
    EACH(group, region->groups, region->group_count)
        region->step_bytes +=
            group->bytes /
            (region->index >= 0 ? profile->regions[region->index].steps : group->launches);
    EACH(group, region->groups, region->group_count) {
        struct kernel_total *kernel = &profile->kernels[group->total];
        place_group(group, gpu, region->step_bytes);
        if (!group->roof)
            continue;
        kernel->share += fmax(group->work_s, group->least_s) / kernel->placed_s;
        if (!longest[group->total] || group->time_s > longest[group->total]->time_s) {
            longest[group->total] = group;
            kernel->roof = string_of("%s", group->roof->id);
        }
        if (region->index >= 0 && group->roof_s > 0)
            add_bounds(group, &profile->regions[region->index]);
    }
}

/* The points of cuBLAS's matmuls are there already, one for each shape. */
static void add_point(const struct kernel_total *total, const struct launch_group *group,
                      const struct profile *profile, struct region *points, struct map *logged) {
    if (*map_at(logged, (uintptr_t)group->name, 0) ||
        total->placed_s < LEAST_POINT_SHARE * profile->kernel_s)
        return;
    const double launches = fmax(1, round(total->launches * total->placed_s / total->time_s));
    struct kernel *kernel =
        region_add_point(points, total->name, launches, total->placed_s / launches,
                         group->compute ? group->unit : NULL,
                         group->compute ? total->flops / launches : 0, total->bytes / launches);
    if (group->compute && !text_starts(group->compute->id, group->unit))
        kernel->job.work.unit = string_of("%s", group->compute->id);
    kernel->where = total->where;
    kernel->metrics = group->metrics;
    kernel->time_share = total->placed_s / profile->kernel_s;
    kernel->job.work.from_dram = is_dram(group->memory);
    kernel->job.work.written_bytes = written_share(group) * kernel->job.work.read_bytes;
    kernel->job.work.read_bytes -= kernel->job.work.written_bytes;
    kernel->job.work.source = WORK_FORMULA;
    if (group->operation && !operation_multiplies(group->operation) && !group->unit_is_seen)
        kernel->note = "An operator that is not a product is given one FLOP for each element, and "
                       "the bytes of its inputs and outputs.";
}

static int by_time_share(const void *a, const void *b) {
    const struct kernel *left = a;
    const struct kernel *right = b;
    return (left->time_share < right->time_share) - (left->time_share > right->time_share);
}

static void add_points(const struct profile *profile, const struct launch_group **longest,
                       struct region *points) {
    enum { LOGGED, STREAMS };
    struct map names = {0};
    for (int i = 0; i < profile->kernel_count; i++)
        if (longest[i])
            *map_at(&names, (uintptr_t)longest[i]->name, STREAMS) |= is_dram(longest[i]->memory);
    EACH(product, points->kernels, points->kernel_count) {
        product->job.work.from_dram = *map_at(&names, (uintptr_t)product->site_name, STREAMS) != 0;
        *map_at(&names, (uintptr_t)product->site_name, LOGGED) = 1;
    }
    for (int i = 0; i < profile->kernel_count; i++)
        if (longest[i])
            add_point(&profile->kernels[i], longest[i], profile, points, &names);
    if (points->kernels)
        qsort(points->kernels, (size_t)points->kernel_count, sizeof *points->kernels,
              by_time_share);
    map_free(&names);
}

void place_program(struct observation *observation, const struct device *gpu) {
    struct profile *profile = &observation->profile;
    const struct launch_group **longest =
        memory_new((size_t)profile->kernel_count * sizeof(struct launch_group *));
    EACH(region, observation->regions, observation->region_count)
        place_region(region, gpu, profile, longest);
    EACH(region, observation->regions, observation->region_count)
        if (region->detail == DETAIL_KERNELS)
            add_points(profile, longest, region);
    free(longest);
}
