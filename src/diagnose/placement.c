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

static const struct ceiling *memory_of(const struct use *use, const struct device *gpu,
                                       double step_bytes) {
    const struct ceiling *dram = device_ceiling(gpu, "dram");
    const struct operation *operation = use->operation;
    const bool is_recent =
        operation && !operation_is_product(operation) && operation->recent_bytes > 0;
    const struct ceiling *level = roof_memory(
        gpu, is_recent ? use->bytes / use->launches : fmax(step_bytes, use->bytes / use->launches));
    return level->source == SOURCE_TYPICAL ? dram : level;
}

/* Without tensor cores for its type, a matmul runs on the CUDA cores. One in FP32 whose kernel does
 * not say which units it uses has the higher roof. */
static const struct ceiling *compute_of(const struct use *use, const struct device *gpu) {
    if (!use->unit)
        return NULL;
    const bool may_use_tf32 = !use->unit_is_seen && text_is(use->unit, "fp32") && use->operation &&
                              operation_is_product(use->operation) &&
                              use->operation->kind != OPERATION_ATTENTION;
    const struct ceiling *own = device_ceiling(gpu, "%s", may_use_tf32 ? "tensor-tf32" : use->unit);
    if (own)
        return own;
    return text_ends(use->unit, "fp64") ? device_ceiling(gpu, "fp64")
           : may_use_tf32 || gpu->source == SOURCE_DATASHEET || text_is(use->unit, "tensor-tf32")
               ? device_ceiling(gpu, "fp32")
               : NULL;
}

/* The share of its bytes that it writes; 0 if reads and writes are not known apart. */
static double written_share(const struct use *use) {
    if (use->operation)
        return use->role == ROLE_MAIN
                   ? use->operation->written_bytes / fmax(1, use->operation->bytes)
                   : 0;
    const double written = use_count_of(use, COUNT_WRITTEN_BYTES);
    return written > 0 ? known_or(written / (written + use_count_of(use, COUNT_READ_BYTES)), 0) : 0;
}

static bool is_dram(const struct ceiling *level) {
    return text_is(level->id, "dram");
}

/* By the test that a lone kernel gets, which allows for caches and for a higher clock. */
static double least_s_if_impossible(const struct use *use, const struct device *gpu) {
    struct region alone = {0};
    const struct kernel *kernel = region_add_point(
        &alone, use->name, 1, use->time_s / use->launches, use->compute ? use->compute->id : NULL,
        use->compute ? use->flops / use->launches : 0, use->bytes / use->launches);
    const struct floor floor = floor_of_kernels(gpu, &kernel->job);
    free(alone.kernels);
    return use->time_s < use->launches * floor.impossible_s ? use->launches * floor.time_s : 0;
}

void place_use(struct use *use, const struct device *gpu, double step_bytes) {
    if (!(use->bytes > 0 && use->time_s > 0))
        return;
    use->memory = memory_of(use, gpu, step_bytes);
    use->compute = compute_of(use, gpu);
    const struct work mix = {.read_bytes = 1 - written_share(use),
                             .written_bytes = written_share(use)};
    const double memory_s =
        use->bytes / (is_dram(use->memory) ? roof_dram(gpu, &mix) : use->memory)->value;
    const double compute_s = use->compute ? use->flops / use->compute->value : 0;
    use->roof = compute_s > memory_s ? use->compute : use->memory;
    use->least_s = least_s_if_impossible(use, gpu);
    use->work_s = fmax(compute_s, memory_s);
    use->roof_s = use->least_s > 0 || use->work_s > PAST_ROOF * use->time_s ? 0 : use->work_s;
}

double use_good_s(const struct use *use) {
    return fmin(use->time_s, use->work_s / GOOD_SHARE + use->launches * KERNEL_RAMP_S);
}

static void add_bounds(const struct use *use, struct region_total *total) {
    struct bounds *bounds = &total->bounds;
    *(use->roof_s < BOUND_SHARE * use->time_s ? &bounds->neither_s
      : use->roof == use->compute             ? &bounds->compute_s
                                              : &bounds->memory_s) += use->time_s;
    bounds->at_roof_s += fmin(use->time_s, use->roof_s);
    if (use->compute && use->operation && operation_is_product(use->operation))
        bounds->flop_utilisation += use->flops / use->compute->value / total->time_s;
}

/* `longest` has each kernel's longest use that is placed. */
static void place_region(struct region *region, const struct device *gpu, struct profile *profile,
                         const struct use **longest) {
    EACH(use, region->uses, region->use_count)
        region->step_bytes +=
            use->bytes /
            (region->index >= 0 ? profile->regions[region->index].steps : use->launches);
    EACH(use, region->uses, region->use_count) {
        struct kernel_total *kernel = &profile->kernels[use->total];
        place_use(use, gpu, region->step_bytes);
        if (!use->roof)
            continue;
        kernel->share += fmax(use->work_s, use->least_s) / kernel->placed_s;
        if (!longest[use->total] || use->time_s > longest[use->total]->time_s) {
            longest[use->total] = use;
            kernel->roof = string_of("%s", use->roof->id);
        }
        if (region->index >= 0 && use->roof_s > 0)
            add_bounds(use, &profile->regions[region->index]);
    }
}

/* The points of cuBLAS's products are there already, one for each shape. */
static void add_point(const struct kernel_total *total, const struct use *use,
                      const struct profile *profile, struct region *points, struct map *logged) {
    if (*map_at(logged, (uintptr_t)use->name, 0) ||
        total->placed_s < LEAST_POINT_SHARE * profile->kernel_s)
        return;
    const double launches = fmax(1, round(total->launches * total->placed_s / total->time_s));
    struct kernel *kernel = region_add_point(
        points, total->name, launches, total->placed_s / launches, use->compute ? use->unit : NULL,
        use->compute ? total->flops / launches : 0, total->bytes / launches);
    if (use->compute && !text_starts(use->compute->id, use->unit))
        kernel->job.work.unit = string_of("%s", use->compute->id);
    kernel->where = total->where;
    kernel->insight = use->insight;
    kernel->time_share = total->placed_s / profile->kernel_s;
    kernel->job.work.from_dram = is_dram(use->memory);
    kernel->job.work.written_bytes = written_share(use) * kernel->job.work.read_bytes;
    kernel->job.work.read_bytes -= kernel->job.work.written_bytes;
    kernel->job.work.source = WORK_FORMULA;
    if (use->operation && !operation_is_product(use->operation) && !use->unit_is_seen)
        kernel->note = "An operator that is not a product is given one FLOP for each element, and "
                       "the bytes of its inputs and outputs.";
}

static int by_time_share(const void *a, const void *b) {
    const struct kernel *left = a;
    const struct kernel *right = b;
    return (left->time_share < right->time_share) - (left->time_share > right->time_share);
}

static void add_points(const struct profile *profile, const struct use **longest,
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
    const struct use **longest = memory_new((size_t)profile->kernel_count * sizeof(struct use *));
    EACH(region, observation->regions, observation->region_count)
        place_region(region, gpu, profile, longest);
    EACH(region, observation->regions, observation->region_count)
        if (region->detail == DETAIL_KERNELS)
            add_points(profile, longest, region);
    free(longest);
}
