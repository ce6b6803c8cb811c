/* Rules about a kernel against its roof. */
#include "diagnose/rules.h"

/* A kernel within this factor of its roof has little to gain. */
static const double NEAR_ROOF = 1.5;

/* No GPU for computing has a ratio of FP32 to FP64 between 3 and 24. */
static const double WEAK_FP64_RATIO = 8;

/* Time that is unexplained may be the kernel's. */
static bool kernel_matters(const struct breakdown *breakdown) {
    return !(breakdown->facts & FACT_JOB) ||
           share_of(breakdown,
                    breakdown->phases.s[PHASE_KERNEL] + breakdown->costs.unexplained_s) >= NOTABLE;
}

/* The rules about its inside come first, and one of them has said more. */
static bool has_cause(const struct breakdown *breakdown, const struct result *result) {
    return breakdown->facts & FACT_USES
               ? result->finding_count > 0
               : result_finding(result, "uncoalesced") || result_finding(result, "divergence") ||
                     result_finding(result, "no-reuse");
}

static bool assumes_products(const struct breakdown *breakdown) {
    return breakdown->job.work.may_be_product &&
           text_starts(breakdown->roof.ceiling->id, "tensor-");
}

/* A share of a roof is no surer than the roof, the work and the time. */
static void weigh_standing(const struct breakdown *breakdown, struct finding *finding) {
    const struct work *work = &breakdown->job.work;
    finding_rests_on(finding, breakdown->roof.ceiling->source);
    finding_rests_on(finding,
                     breakdown->on_gpu.is_taken ? breakdown->region->source : SOURCE_PREDICTED);
    if (work->source == WORK_SAMPLED || work->routine.shortcut > 1 || work->narrowed ||
        assumes_products(breakdown))
        finding_rests_on(finding, SOURCE_EXTRAPOLATED);
}

static double launches_s(const struct breakdown *breakdown) {
    return job_launches(&breakdown->job) * device_value(breakdown->gpu, "launch");
}

static bool is_far_below(const struct breakdown *breakdown) {
    return breakdown->kernel_s >
           FAR_FROM_ROOF *
               (breakdown->roof.modest_s + fmax(breakdown->overhead_s, launches_s(breakdown)));
}

bool rule_too_few_threads(const struct breakdown *breakdown, const struct result *result,
                          struct finding *finding) {
    const struct costs *costs = &breakdown->costs;
    const bool launch_bound = costs->launches.count >= MANY &&
                              costs->launches.time_s > costs->narrow_s &&
                              breakdown->facts & FACT_JOB;
    if (share_of(breakdown, costs->narrow_s) < NOTABLE || launch_bound ||
        job_is_too_small(breakdown))
        return finding_suspects(finding, breakdown, SUSPECT_ONE_THREAD);
    char name[NAME_SIZE];
    text_shorten(name, sizeof name, costs->narrowest.name, 60);
    finding->confidence = LIKELY;
    finding->where = costs->narrowest.where;
    finding->saves_s = saving_of(result, "more-threads", costs->narrow_s);
    EVIDENCE("%s runs alone as %s blocks of %s threads, on a GPU with %d multiprocessors. Such "
             "launches waste %s.",
             name, show_count(costs->narrowest.blocks).text,
             show_count(costs->narrowest.block_threads).text, breakdown->gpu->cores,
             show_part(breakdown, costs->narrow_s));
    return true;
}

bool rule_fp64_limited(const struct breakdown *breakdown, const struct result *result,
                       struct finding *finding) {
    const enum bound bound = breakdown->on_gpu.prediction.bound;
    const struct ceiling *fp64 = device_ceiling(breakdown->gpu, "fp64");
    const double ratio = device_value(breakdown->gpu, "fp32") / fp64->value;
    finding->saves_s = saving_of(result, "fp32", 0);
    if ((bound != BOUND_ARITHMETIC && bound != BOUND_MATHS) || ratio < WEAK_FP64_RATIO ||
        is_far_below(breakdown) || share_of(breakdown, finding->saves_s) < NOTABLE)
        return false;
    weigh_standing(breakdown, finding);
    EVIDENCE(
        "This GPU does FP64 at %s, %s times slower than FP32, and that sets the kernel's time.",
        show_si(fp64->value, "FLOP/s").text, show_number(ratio).text);
    FIX("Use float where the accuracy allows. Write 0.5f and sinf: 0.5 and sin are double.");
    return true;
}

static bool beats_dram(const struct device *device, const struct job *job, double time_s,
                       struct finding *finding) {
    const double bytes = work_bytes(&job->work) / job->steps;
    const double rate = job->repeats * work_bytes(&job->work) / time_s;
    const struct ceiling *level = roof_memory(device, bytes);
    if (job->work.from_dram || rate <= device_value(device, "dram") || text_is(level->id, "dram"))
        return false;
    EVIDENCE("The %s moves %s, above its DRAM roof of %s, because %s fits in its %s cache.",
             device_kind(device), show_si(rate, "B/s").text,
             show_si(device_value(device, "dram"), "B/s").text, show_bytes(bytes).text,
             roof_label(level->id).text);
    FIX("Expect a lower rate with more data, or with data that was not just used.");
    return true;
}

bool rule_cache_resident(const struct breakdown *breakdown, UNUSED const struct result *result,
                         struct finding *finding) {
    return (breakdown->kernel_alone &&
            beats_dram(breakdown->gpu, &breakdown->job, breakdown->kernel_s, finding)) ||
           (breakdown->on_cpu.is_taken &&
            beats_dram(breakdown->cpu, &breakdown->job, breakdown->on_cpu.time_s, finding));
}

/* A roof that is only a typical value cannot show that there is nothing to gain. */
/* Short of what is impossible, a time may still be too good to call the kernel tuned. A data
 * sheet's arithmetic is at a clock that cards pass, and a product may have used a faster unit. */
bool rule_past_roof(const struct breakdown *breakdown, const struct result *result,
                    struct finding *finding) {
    static const double PAST_ROOF = 1.1;
    const struct roof *roof = &breakdown->roof;
    const bool has_higher_roof =
        roof_compute_highest(breakdown->gpu, &breakdown->job.work)->value > roof->ceiling->value;
    if (!breakdown->on_gpu.is_taken || breakdown->region->source == SOURCE_MEASURED ||
        !(roof->time_s > PAST_ROOF * breakdown->kernel_s) ||
        roof->ceiling->source == SOURCE_TYPICAL ||
        (!roof->mix && (roof->ceiling->source == SOURCE_DATASHEET || has_higher_roof)) ||
        result_finding(result, "timing-too-fast"))
        return false;
    finding->confidence = POSSIBLE;
    EVIDENCE("The time puts the kernel at %s of the %s roof. Either a cache or a higher clock "
             "helps it, or the time is too short for the work that was given.",
             show_percent(roof->time_s / breakdown->kernel_s).text,
             roof_label(roof->ceiling->id).text);
    FIX("Check the work's size and the GPU's name, and synchronize before stopping the timer.");
    return true;
}

bool rule_at_roof(const struct breakdown *breakdown, const struct result *result,
                  struct finding *finding) {
    const struct roof *roof = &breakdown->roof;
    if (!breakdown->on_gpu.is_taken || breakdown->kernel_s > NEAR_ROOF * roof->time_s ||
        roof->ceiling->source == SOURCE_TYPICAL || has_cause(breakdown, result) ||
        result_finding(result, "timing-too-fast"))
        return false;
    weigh_standing(breakdown, finding);
    finding->evidence =
        breakdown->kernel_alone
            ? result->standing.text
            : string_of("With all that surrounds it, the kernel is at %s of the %s roof.",
                        show_percent(roof->time_s / breakdown->kernel_s).text,
                        roof_label(roof->ceiling->id).text);
    struct job narrowed = breakdown->job;
    narrowed.work.narrowed = narrowed.work.matrix_product;
    const struct roof higher = roof_of(breakdown->gpu, &narrowed);
    const struct ceiling *highest = roof_compute_highest(breakdown->gpu, &narrowed.work);
    if (NEAR_ROOF * higher.time_s < roof->time_s)
        FIX("Tuning the kernel will gain little, but %s has a roof of %s, or %s, at some cost in "
            "precision.",
            text_is(highest->id, "tensor-tf32") ? "TF32 on the tensor cores" : "summing in FP16",
            show_si(highest->value, highest->unit).text, show_time(higher.time_s).text);
    return true;
}

/* With no CPU to set it against, a kernel that is mostly its own start and end. */
bool rule_too_short(const struct breakdown *breakdown, const struct result *result,
                    struct finding *finding) {
    if (breakdown->facts & FACT_BASELINE || !breakdown->kernel_alone || is_far_below(breakdown) ||
        breakdown->kernel_s <= FAR_FROM_ROOF * breakdown->roof.modest_s)
        return false;
    weigh_standing(breakdown, finding);
    finding->evidence = result->standing.text;
    FIX("It is too short to reach a roof. Give each launch more work.");
    return true;
}

bool rule_far_below_roof(const struct breakdown *breakdown, const struct result *result,
                         struct finding *finding) {
    const double missing_s = breakdown->costs.unexplained_s;
    if (!is_far_below(breakdown) || !kernel_matters(breakdown) || has_cause(breakdown, result))
        return false;
    const struct work *work = &breakdown->job.work;
    const bool assumed = work->arithmetic_unknown || assumes_products(breakdown);
    finding->confidence = assumed || (missing_s > 0 && !breakdown->kernel_alone) ||
                                  breakdown->suspicions[SUSPECT_STARTUP]
                              ? POSSIBLE
                              : LIKELY;
    finding->saves_s = missing_s > 0 ? missing_s
                                     : fmin(breakdown->kernel_s, breakdown->costs.total_s) *
                                           (1 - breakdown->roof.modest_s / breakdown->kernel_s);
    if (breakdown->prime_suspect >= 0)
        finding->saves_s = NAN;
    if (breakdown->kernel_alone)
        EVIDENCE("%s It takes %s times as long.", result->standing.text,
                 show_number(1 / result->standing.share).text);
    else
        EVIDENCE("The roof allows the kernel %s%s, and the time is %s.",
                 show_time(breakdown->roof.time_s).text,
                 work->arithmetic_unknown ? " if the arithmetic is light" : "",
                 show_time(breakdown->kernel_s).text);
    if (missing_s > 0) {
        STRING_ADD(finding->evidence, " These numbers leave %s unexplained.",
                   show_time(missing_s).text);
        FIX("`roofline trace -- PROGRAM` shows where that time goes.");
    } else if (breakdown->observation->profile.kernel_count > 0 && work->unit &&
               text_starts(work->unit, "tensor-")) {
        FIX("A library's product is fastest with large sides that are multiples of 128. Join small "
            "products into one, or batch them.");
    } else if (breakdown->on_gpu.prediction.bound == BOUND_ACCESSES) {
        FIX("Its loads are scattered, or repeated. Have neighbouring items read neighbouring "
            "elements, keep what is reused in shared memory, or call a library.");
    }
    return true;
}

bool rule_unfused(const struct breakdown *breakdown, UNUSED const struct result *result,
                  struct finding *finding) {
    const double bytes = breakdown->job.repeats * breakdown->job.work.routine.temporary_bytes;
    const double moving_s = bytes / device_value(breakdown->gpu, "dram");
    const double beyond_s = breakdown->kernel_s - breakdown->roof.time_s;
    if (!breakdown->kernel_alone || moving_s < breakdown->roof.time_s / 2 || beyond_s < moving_s)
        return false;
    finding->confidence = POSSIBLE;
    EVIDENCE("If it is done in separate steps, its temporaries move %s through DRAM, which takes "
             "%s by itself (predicted).",
             show_bytes(bytes).text, show_time(moving_s).text);
    return true;
}

/* Tensor cores at full rate throttle on every card, which is no fault of one machine. */
bool rule_throttled(const struct breakdown *breakdown, UNUSED const struct result *result,
                    struct finding *finding) {
    const struct ceiling *roof = breakdown->roof.ceiling;
    if (!(roof->cause == CAUSE_THERMAL ||
          (roof->cause == CAUSE_POWER && !text_starts(roof->id, "tensor-"))) ||
        !kernel_matters(breakdown))
        return false;
    finding->confidence = LIKELY;
    EVIDENCE("When the GPU was measured, %s was %s: %s.", roof_label(roof->id).text,
             show_si(roof->value, roof->unit).text, roof->remark);
    FIX("Check the cooling and the power limit: `nvidia-smi -q -d PERFORMANCE,POWER,TEMPERATURE`.");
    return true;
}
