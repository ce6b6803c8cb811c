/* Divides each operation's work among its kernels, by their time. */
#include "timeline/parts.h"

#include "base/text.h"
#include "knowledge/kernel_name.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A product's kernel that is shorter than this share of its longest only prepares or finishes. */
static const double LEAST_MAIN_SHARE = 0.2;

/* Of a product: two factors and a result. */
enum { TENSORS = 3 };

struct operator_sums {
    double calls, longest_s;
    double time_s[ROLE_CONVERTER + 1], conversions;
};

static bool has_any(const char *name, const char *const *words) {
    while (*words && !strcasestr(name, *words))
        words++;
    return *words;
}

/* cuDNN's names for the kernels that change a tensor's format. */
static bool converts(const struct use *use) {
    static const char *const words[] = {"nchwToNhwc",   "nhwcToNchw",      "ncdhwToNdhwc",
                                        "ndhwcToNcdhw", "tensorTransform", NULL};
    return has_any(use->name, words) &&
           (!use->operation || use->operation->kind == OPERATION_CONVOLUTION);
}

/* The type of a product in FP32 does not say whether TF32 was allowed. */
static void choose_unit(struct use *use) {
    static const char *const tensor[] = {"tf32", "tensorop", "s1688", "nvjet", NULL};
    static const char *const plain[] = {"sgemm", "simt", "ffma", "scudnn", NULL};
    if (use->unit_is_seen)
        return;
    use->unit = use->operation->unit;
    if (!use->unit || !text_is(use->unit, "fp32") || !operation_is_product(use->operation))
        return;
    use->unit = has_any(use->name, tensor) ? "tensor-tf32" : use->unit;
    use->unit_is_seen = has_any(use->name, tensor) || has_any(use->name, plain);
}

static void take_share(struct use *use, const struct operator_sums *sums) {
    const struct operation *operation = use->operation;
    const double calls = sums->calls * use->time_s / sums->time_s[use->role];
    if (use->role == ROLE_MAIN) {
        use->flops = calls * operation->flops * operation->done_share;
        use->bytes = calls * operation->bytes;
        choose_unit(use);
    } else if (use->role == ROLE_CONVERTER) {
        use->bytes =
            calls * 2 * operation->bytes * fmin(1, sums->conversions / sums->calls / TENSORS);
    } else {
        /* What it moves is not known, but is about one of the tensors. */
        use->bytes = calls * operation->bytes / TENSORS;
    }
}

/* Counts are of one launch, which says little of another that takes a different time. Operators
 * are seen at many, so theirs stand where both are known. */
static void take_insight(struct use *use) {
    const struct insight *insight = use->insight;
    if (!insight || insight->lens == LENS_BINARY)
        return;
    if (use->bytes == 0)
        use->bytes = use->launches * insight_bytes(insight);
    if (insight->lens == LENS_COUNTERS &&
        !(use->operation && operation_is_product(use->operation))) {
        use->flops = use->launches * insight->counts[COUNT_FLOPS];
        use->unit = insight->unit;
        use->unit_is_seen = true;
    }
}

static struct operator_sums *sums_of(const struct observation *observation,
                                     struct operator_sums *all_sums, const struct use *use) {
    return use->operation && use->time_s > 0 ? &all_sums[use->operation - observation->operations]
                                             : NULL;
}

static void add_product(const struct use *use, struct profile *profile) {
    double *const totals[OPERATION_KINDS] = {[OPERATION_MATMUL] = &profile->matmul_flops,
                                             [OPERATION_CONVOLUTION] = &profile->convolution_flops,
                                             [OPERATION_ATTENTION] = &profile->attention_flops};
    if (use->operation && totals[use->operation->kind])
        *totals[use->operation->kind] += use->calls * use->operation->flops;
}

static void weigh_region(struct observation *observation, struct region *region,
                         struct operator_sums *all_sums) {
    struct profile *profile = &observation->profile;
    struct operator_sums *sums = NULL;
    EACH(use, region->uses, region->use_count) {
        use->role = converts(use) ? ROLE_CONVERTER : ROLE_MAIN;
        if ((sums = sums_of(observation, all_sums, use))) {
            sums->calls += use->calls;
            sums->longest_s =
                fmax(sums->longest_s, use->role == ROLE_MAIN ? use->time_s / use->launches : 0);
        }
    }
    EACH(use, region->uses, region->use_count)
        if ((sums = sums_of(observation, all_sums, use))) {
            if (use->role == ROLE_MAIN && operation_is_product(use->operation) &&
                use->time_s / use->launches < LEAST_MAIN_SHARE * sums->longest_s)
                use->role = ROLE_HELPER;
            sums->time_s[use->role] += use->time_s;
            sums->conversions += use->role == ROLE_CONVERTER ? use->launches : 0;
        }
    EACH(use, region->uses, region->use_count) {
        struct kernel_total *total = &profile->kernels[use->total];
        if ((sums = sums_of(observation, all_sums, use)) && sums->calls > 0)
            take_share(use, sums);
        take_insight(use);
        add_product(use, profile);
        total->flops += use->flops;
        total->bytes += use->bytes;
        total->placed_s += use->bytes > 0 ? use->time_s : 0;
        profile->placed_share += use->bytes > 0 ? use->time_s / profile->kernel_s : 0;
    }
    EACH(use, region->uses, region->use_count)
        if ((sums = sums_of(observation, all_sums, use)))
            *sums = (struct operator_sums){0};
}

void uses_weigh(struct observation *observation) {
    struct operator_sums *all_sums = memory_new(observation->operation_count * sizeof *all_sums);
    EACH(region, observation->regions, observation->region_count)
        if (observation->profile.kernel_s > 0)
            weigh_region(observation, region, all_sums);
    free(all_sums);
}
