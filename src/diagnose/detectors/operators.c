/* Detectors for a program's operators: their types, their shapes and their order. */
#include "diagnose/detectors.h"
#include "diagnose/fixes.h"
#include "diagnose/placement.h"

/* The share of the tensor cores' peak that libraries reach on matmuls of ordinary sizes in TF32,
 * and on the large ones whose odd side matters. */
static const double TF32_SHARE = 0.55;
static const double PADDED_SHARE = 0.75;

static bool is_product(const struct use *use) {
    return use->operation && operation_is_product(use->operation) && use->role == ROLE_MAIN &&
           use->compute;
}

/* What a library's product would take at this rate. */
static double product_s(const struct use *use, double rate) {
    struct use faster = *use;
    faster.work_s = fmax(use->flops / rate * GOOD_SHARE, use->bytes / use->memory->value);
    return use_good_s(&faster);
}

struct loss loss_to_fp32(const struct breakdown *breakdown, const struct use *use) {
    const struct ceiling *tf32 = device_ceiling(breakdown->gpu, "tensor-tf32");
    if (!tf32 || !is_product(use) || !use->unit_is_seen || !text_is(use->compute->id, "fp32") ||
        TF32_SHARE * tf32->value < use->compute->value)
        return (struct loss){0};
    /* What holds a product far below the roof that it has would stay. */
    return (struct loss){fmin(use->time_s, 2 * use->flops / use->compute->value) -
                         product_s(use, TF32_SHARE * tf32->value)};
}

bool detect_tensor_cores_unused(const struct breakdown *breakdown, struct finding *finding) {
    const struct losses losses = losses_of(breakdown, loss_to_fp32);
    if (!losses_matter(breakdown, &losses, WORTH_A_FIX, finding))
        return false;
    const struct ceiling *tf32 = device_ceiling(breakdown->gpu, "tensor-tf32");
    fact(finding, "seen_flops_per_s", losses.worst->flops / losses.worst->time_s);
    fact(finding, "tf32_flops_per_s", tf32->value);
    fact_text(finding, "roof_source", source_label(tf32->source));
    fact_part(breakdown, finding, losses.uses_s);
    return true;
}

struct loss loss_to_alignment(UNUSED const struct breakdown *breakdown, const struct use *use) {
    if (!is_product(use) || use->operation->odd_side == 0 ||
        !text_starts(use->compute->id, "tensor-") || text_is(use->compute->id, "tensor-fp64") ||
        use->roof_s > 0.4 * use->time_s)
        return (struct loss){0};
    return (struct loss){use->time_s - product_s(use, PADDED_SHARE * use->compute->value)};
}

bool detect_misaligned_shapes(const struct breakdown *breakdown, struct finding *finding) {
    enum { ROUND_SIDE = 64 };
    const struct losses losses = losses_of(breakdown, loss_to_alignment);
    if (!losses_matter(breakdown, &losses, WORTH_A_FIX, finding))
        return false;
    const double side = losses.worst->operation->odd_side;
    fact(finding, "side_count", side);
    fact(finding, "padded_count", ceil(side / ROUND_SIDE) * ROUND_SIDE);
    fact(finding, "roof_share", losses.worst->work_s / losses.worst->time_s);
    fact_part(breakdown, finding, losses.uses_s);
    return true;
}

static struct loss loss_to_converters(UNUSED const struct breakdown *breakdown,
                                      const struct use *use) {
    return (struct loss){use->role == ROLE_CONVERTER ? use->time_s : 0};
}

/* Normalising and pooling are slower in NCHW too, by an amount that only a run can tell. */
struct loss loss_to_channels_first(UNUSED const struct breakdown *breakdown,
                                   const struct use *use) {
    const struct operation *operation = use->operation;
    if (use->role == ROLE_CONVERTER)
        return (struct loss){use->time_s};
    const double most_s =
        operation && operation->channels_first && !operation_is_product(operation) && use->roof
            ? use->time_s - use_good_s(use)
            : 0;
    return (struct loss){0.6 * most_s, 0, most_s};
}

struct loss loss_to_rearranging(UNUSED const struct breakdown *breakdown, const struct use *use) {
    const double most_s = use->operation && use->operation->rearranges ? use->time_s : 0;
    return (struct loss){most_s, most_s / 2, most_s};
}

bool detect_layout_conversion(const struct breakdown *breakdown, struct finding *finding) {
    const struct losses converters = losses_of(breakdown, loss_to_converters);
    const bool converts = share_of(breakdown, converters.sum.time_s) >= WORTH_A_FIX / 2;
    const struct losses losses =
        losses_of(breakdown, converts ? loss_to_channels_first : loss_to_rearranging);
    if (!losses_matter(breakdown, &losses, converts ? WORTH_A_FIX : NOTABLE, finding))
        return false;
    finding->fix_id = converts ? "channels-last" : "keep-layout";
    if (!converts) {
        fact(finding, "copy_count", losses.launches);
        fact_part(breakdown, finding, losses.uses_s);
        return true;
    }
    finding->where = converters.worst->where;
    fact(finding, "launch_count", converters.launches);
    fact_part(breakdown, finding, converters.uses_s);
    return true;
}

static struct loss loss_to_promoting(UNUSED const struct breakdown *breakdown,
                                     const struct use *use) {
    return (struct loss){use->operation && use->operation->promoted_from ? use->time_s : 0};
}

/* Narrower kernels are often further from their roof, and the conversions go altogether. */
struct loss loss_to_doubles(UNUSED const struct breakdown *breakdown, const struct use *use) {
    const struct operation *operation = use->operation;
    const double double_s = operation && operation->bytes > 0
                                ? use->time_s * operation->double_bytes / operation->bytes
                                : 0;
    return (struct loss){0.6 * double_s, 0.3 * double_s, 0.9 * double_s};
}

/* A program that is double throughout means to be. */
bool detect_double_operators(const struct breakdown *breakdown, struct finding *finding) {
    const struct losses promoting = losses_of(breakdown, loss_to_promoting);
    const struct losses doubles = losses_of(breakdown, loss_to_doubles);
    if (!promoting.worst || promoting.uses_s < doubles.uses_s / 50 ||
        !losses_matter(breakdown, &doubles, WORTH_A_FIX, finding))
        return false;
    finding->where = promoting.worst->where;
    fact(finding, "narrow_bits", 8 * promoting.worst->operation->promoted_from);
    fact_part(breakdown, finding, doubles.uses_s);
    return true;
}

/* The bytes of a launch that the kernel before it has just written, judged by their amounts alone.
 */
static double handed_bytes(const struct breakdown *breakdown, const struct use *use) {
    const struct use *before = use->follows >= 0 ? &breakdown->uses[use->follows] : NULL;
    if (!before || before->name == use->name || before->operation ||
        !breakdown->observation->interpreted)
        return 0;
    const double written = use_count_of(before, COUNT_WRITTEN_BYTES);
    const double read = use_count_of(use, COUNT_READ_BYTES);
    return written > 0 && read >= 0.8 * written && read <= 3.3 * written && use->bytes > 0
               ? fmin(read, written)
               : 0;
}

/* A loop of one operator finds its input lately used, but has nothing to join. Operators in FP64
 * are left to the finding about that. */
static bool may_fuse(const struct breakdown *breakdown, int index) {
    const struct use *use = index >= 0 ? &breakdown->uses[index] : NULL;
    return use && use->operation && use->operation->double_bytes < use->operation->bytes / 10 &&
           !(use->follows >= 0 && breakdown->uses[use->follows].name == use->name &&
             breakdown->uses[use->follows].total == use->total && breakdown->use_count <= 2);
}

static double chained_bytes(const struct breakdown *breakdown, int index) {
    return may_fuse(breakdown, index) && breakdown->uses[index].operation->kind == OPERATION_FUSIBLE
               ? breakdown->uses[index].operation->chained_bytes
               : 0;
}

/* An operator in a chain no longer reads what was just used, nor writes what the next one reads. A
 * fused kernel may also take in a matmul that waits for memory, as attention's does. */
static struct loss loss_to_chaining(const struct breakdown *breakdown, const struct use *use) {
    const struct operation *operation = use->operation;
    const int index = (int)(use - breakdown->uses);
    if (!may_fuse(breakdown, index))
        return (struct loss){0};
    if (operation->kind == OPERATION_MATMUL && use->compute && use->roof == use->memory &&
        (operation->recent_bytes > 0 || chained_bytes(breakdown, use->precedes) > 0))
        return (struct loss){.most_s = use->time_s - use->flops / use->compute->value};
    const double spared_bytes =
        chained_bytes(breakdown, index) +
        fmin(operation->written_bytes, chained_bytes(breakdown, use->precedes));
    const double spared_s = use->time_s * fmin(1, spared_bytes / operation->bytes);
    return operation->kind == OPERATION_FUSIBLE && spared_s > 0
               ? (struct loss){spared_s, 0.7 * spared_s, use->time_s}
               : (struct loss){0};
}

/* A temporary is written once and read once, and both go when the two kernels are one. */
struct loss loss_to_temporaries(const struct breakdown *breakdown, const struct use *use) {
    static const double SPARED = 0.95;
    if (use->operation)
        return loss_to_chaining(breakdown, use);
    const struct use *next = use->precedes >= 0 ? &breakdown->uses[use->precedes] : NULL;
    const double handed = handed_bytes(breakdown, use) +
                          (next && !next->operation ? handed_bytes(breakdown, next) : 0);
    return (struct loss){handed > 0 && use->insight
                             ? SPARED * use->time_s * fmin(1, handed / insight_bytes(use->insight))
                             : 0};
}

double fused_pass_s(const struct breakdown *breakdown) {
    double pass_s = 0;
    EACH(use, breakdown->uses, breakdown->use_count)
        if (use->operation && use->roof && loss_in(breakdown, use, loss_to_temporaries).time_s > 0)
            pass_s = fmax(pass_s,
                          use_good_s(use) / use->launches *
                              fmin(1, 2 * use->operation->written_bytes / use->operation->bytes));
    return pass_s * breakdown_steps(breakdown);
}

bool detect_unfused_operators(const struct breakdown *breakdown, struct finding *finding) {
    static const double LEAST_SHARE = 0.25;
    struct losses losses = losses_of(breakdown, loss_to_temporaries);
    losses.sum.time_s = fmin(losses.sum.time_s, losses.uses_s - fused_pass_s(breakdown));
    const struct use *worst = losses.worst;
    if (!losses_matter(breakdown, &losses, LEAST_SHARE, finding))
        return false;
    fact(finding, "launch_count", losses.launches);
    fact_text(finding, "kernel", use_name(breakdown, worst));
    fact(finding, "launch_bytes", worst->bytes / worst->launches);
    fact_part(breakdown, finding, losses.uses_s);
    return true;
}

/* Of a use that is far below its roof, the time that no finding of its region accounts for. */
static double unexplained_s(const struct breakdown *breakdown, const struct use *use) {
    if (!(use->roof_s > 0) || use->roof_s >= BOUND_SHARE * use->time_s)
        return 0;
    EACH(other, breakdown->result->findings, breakdown->result->finding_count) {
        const struct fix_row *fix =
            other->region == breakdown->region->index ? fix_row_of(other->fix_id) : NULL;
        if (fix && fix->kernels &&
            loss_in(breakdown, use, fix->kernels).time_s > NOTABLE * use->time_s)
            return 0;
    }
    return (use->time_s - use_good_s(use)) / fmax(1, breakdown->overlap);
}

bool detect_kernels_far_below(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *worst = NULL;
    double most_s = 0;
    double lost_s = 0;
    double slow_s = 0;
    EACH(use, breakdown->uses, breakdown->use_count) {
        const double own_s = unexplained_s(breakdown, use);
        lost_s += own_s;
        slow_s += own_s > 0 ? use->time_s / fmax(1, breakdown->overlap) : 0;
        worst = own_s > most_s ? use : worst;
        most_s = fmax(most_s, own_s);
    }
    EACH(other, breakdown->result->findings, breakdown->result->finding_count)
        if (other->region == finding->region && other->saves_s > lost_s)
            return false;
    if (!worst || share_of(breakdown, slow_s) < DOMINANT || share_of(breakdown, lost_s) < NOTABLE)
        return false;
    finding->confidence = LIKELY;
    finding->where = worst->where;
    finding->rank_s = lost_s;
    fact_text(finding, "kernel", use_name(breakdown, worst));
    fact(finding, "roof_share", worst->roof_s / worst->time_s);
    fact_text(finding, "roof", roof_label(worst->roof->id).text);
    fact_flag(finding, "was_looked_inside",
              worst->insight && worst->insight->lens == LENS_COUNTERS);
    fact_part(breakdown, finding, slow_s);
    return true;
}

bool detect_kernels_at_roof(const struct breakdown *breakdown, struct finding *finding) {
    static const double NEAR_ROOF = 0.8;
    const struct use *longest = NULL;
    double roof_s = 0;

    EACH(use, breakdown->uses, breakdown->use_count)
        if (use->roof_s > 0 && use->roof->source != SOURCE_TYPICAL) {
            roof_s += use->roof_s / fmax(1, breakdown->overlap);
            longest = !longest || use->time_s > longest->time_s ? use : longest;
        }
    if (!longest || breakdown->observation->has_doubtful_times ||
        !(share_of(breakdown, roof_s) >= NEAR_ROOF))
        return false;
    finding->where = longest->where;
    finding->confidence = LIKELY;
    fact_text(finding, "kernel", use_name(breakdown, longest));
    fact(finding, "roof_share", longest->roof_s / longest->time_s);
    fact_text(finding, "roof", roof_label(longest->roof->id).text);
    fact_part(breakdown, finding, roof_s);
    return true;
}
