/* Detectors that set a figure aside. */
#include "diagnose/detectors.h"
#include "diagnose/losses.h"

/* Times over the predicted one. CPU code is given much room, since fewer people tune it. */
static const double WEAK_FACTOR = 5;

bool detect_wrong_result(const struct breakdown *breakdown, struct finding *finding) {
    finding->invalidates = true;
    fact_text(finding, "mismatch", breakdown->run->faults.mismatch);
    return breakdown->run->faults.mismatch;
}

static void invalidate_run(struct finding *finding) {
    finding->invalidates = true;
    finding->once = false;
}

bool detect_failed_launch(const struct breakdown *breakdown, struct finding *finding) {
    const struct faults *faults = &breakdown->run->faults;
    if (faults->failed_launches > 0)
        fact(finding, "failed_count", faults->failed_launches);
    fact(finding, "launch_count", faults->launches);
    fact_text(finding, "failure", faults->failure);
    invalidate_run(finding);
    finding->where = faults->where;
    return faults->failed_launches + faults->failed_kernels > 0;
}

static bool never_launched(const struct run *run) {
    return run->faults.launches == 0 && run->kernel_count == 0 && !run->faults.untraced;
}

bool detect_program_failed(const struct breakdown *breakdown, struct finding *finding) {
    const struct run *run = breakdown->run;
    if (!never_launched(run) || !run->faults.ending)
        return false;
    invalidate_run(finding);
    fact_text(finding, "ending", run->faults.ending);
    return true;
}

bool detect_no_gpu_work(const struct breakdown *breakdown, struct finding *finding) {
    const struct faults *faults = &breakdown->run->faults;
    const struct run *run = breakdown->run;
    if (!never_launched(breakdown->run) || faults->unfinished)
        return false;
    invalidate_run(finding);
    finding->confidence = run->partial || run->processes == 0 ? LIKELY : CERTAIN;
    fact_flag(finding, "started_cuda", run->processes > 0);
    return true;
}

static void note_impossible(struct finding *finding, const char *device, double time_s,
                            const struct floor *floor) {
    static const double ROUNDING = 1.001;
    const struct ceiling *ceiling = floor->ceiling;
    finding->invalidates = true;
    finding_rests_on(finding, ceiling->source);
    const bool streams = text_is(ceiling->unit, "B/s");
    const double peak = floor->amount / floor->time_s;
    fact_text(finding, "device", device);
    fact(finding, "given_s", time_s);
    fact(finding, "least_s", floor->time_s);
    fact_text(finding, "roof", roof_label(ceiling->id).text);
    fact_text(finding, "roof_source",
              peak > ROUNDING * ceiling->value ? "its limit" : source_label(ceiling->source));
    fact(finding, streams ? "work_bytes" : "work_flops", floor->amount);
    fact(finding, streams ? "peak_bytes_per_s" : "peak_flops_per_s", peak);
}

bool detect_cpu_too_fast(const struct breakdown *breakdown, struct finding *finding) {
    if (!breakdown->on_cpu.is_impossible)
        return false;
    note_impossible(finding, "CPU", breakdown->on_cpu.given_s, &breakdown->on_cpu.floor);
    fact_flag(finding, "on_cpu", true);
    return true;
}

bool detect_gpu_too_fast(const struct breakdown *breakdown, struct finding *finding) {
    if (!breakdown->on_gpu.is_impossible)
        return false;
    note_impossible(finding, "GPU", breakdown->on_gpu.given_s, &breakdown->on_gpu.floor);
    /* A profiler does not forget to wait. */
    if (breakdown->run->source != SOURCE_TYPED)
        finding->confidence = LIKELY;
    fact_flag(finding, "typed", breakdown->run->source == SOURCE_TYPED);
    fact_flag(finding, "fits_kernel_alone", breakdown->fits_kernels_alone);
    return true;
}

/* It leads only if the other findings rest on little else. */
bool detect_kernels_too_fast(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *longest = NULL;
    double time_s = 0;
    EACH(group, breakdown->groups, breakdown->group_count)
        if (group->least_s > 0) {
            time_s += group->time_s / fmax(1, breakdown->overlap);
            longest = !longest || group->time_s > longest->time_s ? group : longest;
        }
    if (!longest || share_of(breakdown, time_s) < NOTABLE)
        return false;
    finding->invalidates = share_of(breakdown, time_s) >= DOMINANT;
    finding->confidence = LIKELY;
    finding->where = longest->where;
    fact_text(finding, "kernel", group_name(breakdown, longest));
    fact(finding, "launch_s", longest->time_s / longest->launches);
    fact(finding, "least_s", longest->least_s / longest->launches);
    fact_part(breakdown, finding, time_s);
    return true;
}

bool detect_copies_not_counted(const struct breakdown *breakdown, struct finding *finding) {

    const double copies_s = phases_copies_s(&breakdown->phases);
    const bool left_out = breakdown->on_gpu.is_taken && breakdown->region->kernel_only;
    if (!(left_out || breakdown->fits_kernels_alone) ||
        (share_of(breakdown, copies_s) < NOTABLE &&
         winner_of(breakdown->on_cpu.time_s, breakdown->on_gpu.given_s, true) ==
             breakdown->result->winner))
        return false;
    const struct floor link = floor_of_copies(breakdown->gpu, &breakdown->job);
    const double bytes = job_copied_bytes(&breakdown->job);
    finding->invalidates = true;
    finding->confidence = left_out ? CERTAIN : LIKELY;
    fact(finding, "given_s", breakdown->on_gpu.given_s);
    fact(finding, "copied_bytes", bytes);
    fact(finding, "copies_s", copies_s);
    fact(finding, "least_s", link.time_s * bytes / link.amount);
    if (breakdown->on_cpu.is_taken) {
        fact(finding, "claimed_speedup", breakdown->on_cpu.time_s / breakdown->on_gpu.given_s);
        fact(finding, "speedup", breakdown->result->speedup);
    }
    return true;
}

/* With the arithmetic unknown, the GPU's time still caps it: no kernel beats the GPU's peak. */
static double heaviest_cpu_s(const struct breakdown *breakdown) {
    struct job heaviest = breakdown->job;
    const enum precision precision = work_precision(&heaviest.work);
    heaviest.work.flops[precision] = breakdown->on_gpu.given_s / heaviest.repeats *
                                     roof_compute(breakdown->gpu, &heaviest.work, precision)->value;
    return predict_cpu(breakdown->cpu, &heaviest).time_s;
}

/* The body is as fast as the compiler makes it, but another way of doing the work could be faster.
 */
static bool weak_loop(const struct breakdown *breakdown, struct finding *finding) {
    struct job ideal = breakdown->job;
    ideal.scalar = false;
    work_make_ideal(&ideal.work);
    const double ideal_s = predict_cpu(breakdown->cpu, &ideal).time_s;
    finding->confidence = POSSIBLE;
    finding->saves_s = breakdown->on_cpu.time_s - ideal_s;
    fact(finding, "roof_s", ideal_s);
    fact(finding, "cpu_s", breakdown->on_cpu.time_s);
    fact_text(finding, "outcome",
              show_outcome(winner_of(ideal_s, breakdown->on_gpu.time_s, true),
                           ideal_s / breakdown->on_gpu.time_s)
                  .text);
    return breakdown->result->winner == WINNER_GPU &&
           breakdown->on_cpu.time_s > WEAK_FACTOR * ideal_s;
}

/* With the work unknown, only the cores that a command kept busy can tell. */
static bool idle_cores(const struct breakdown *breakdown, struct finding *finding) {
    const double cores = breakdown->run->cpu_cores;
    const int threads = breakdown->run->cpu.threads;
    if (breakdown->result->winner != WINNER_GPU || fmax(1, cores) * FAR_FROM_ROOF >= threads)
        return false;
    finding->confidence = POSSIBLE;
    finding->once = false;
    fact(finding, "busy_cores", cores);
    fact(finding, "core_count", threads);
    return true;
}

bool detect_weak_baseline(const struct breakdown *breakdown, struct finding *finding) {
    if (!(breakdown->knows & KNOWS_JOB))
        return idle_cores(breakdown, finding);
    if (breakdown->run->cpu.tuned)
        return weak_loop(breakdown, finding);
    const bool unknown = breakdown->job.work.arithmetic_unknown;
    const bool capped = unknown && breakdown->on_gpu.is_taken;
    const double fair_s = capped ? heaviest_cpu_s(breakdown) : breakdown->on_cpu.prediction.time_s;
    const double claimed_s =
        breakdown->on_gpu.is_taken ? breakdown->on_gpu.given_s : breakdown->on_gpu.time_s;
    const bool far = breakdown->on_cpu.time_s > WEAK_FACTOR * fair_s;
    const bool far_if_light = unknown && breakdown->on_cpu.time_s >
                                             10 * WEAK_FACTOR * breakdown->on_cpu.prediction.time_s;
    if (!breakdown->on_cpu.is_taken || breakdown->on_cpu.time_s < claimed_s ||
        !(far || far_if_light))
        return false;
    const double tuned_s = far ? fair_s : breakdown->on_cpu.prediction.time_s;
    finding->invalidates = far && (!unknown || capped);
    finding->confidence = breakdown->on_cpu.time_s > 4 * WEAK_FACTOR * fair_s &&
                                  breakdown->job.work.routine.cpu_steps == 0
                              ? CERTAIN
                              : LIKELY;
    if (unknown)
        finding->confidence = finding->invalidates ? LIKELY : POSSIBLE;
    finding->saves_s = breakdown->on_cpu.time_s - tuned_s;
    fact(finding, "tuned_s", tuned_s);
    fact(finding, "core_count", breakdown->cpu->threads);
    fact_flag(finding, "arithmetic_unknown", unknown);
    fact_flag(finding, "assumes_most_arithmetic", capped && far);
    fact_flag(finding, "assumes_light_arithmetic", unknown && !(capped && far));
    fact(finding, "cpu_s", breakdown->on_cpu.time_s);
    fact_text(finding, "outcome",
              show_outcome(winner_of(tuned_s, breakdown->on_gpu.time_s, true),
                           tuned_s / breakdown->on_gpu.time_s)
                  .text);
    return breakdown->result->winner != WINNER_NONE;
}
