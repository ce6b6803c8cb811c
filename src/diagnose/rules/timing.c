/* Rules that set a figure aside. */
#include "diagnose/losses.h"
#include "diagnose/rules.h"

/* Times over the predicted one. CPU code is given much room, since fewer people tune it. */
static const double WEAK_FACTOR = 5;

bool rule_wrong_result(const struct breakdown *breakdown, UNUSED const struct result *result,
                       struct finding *finding) {
    finding->voids = true;
    finding->evidence = breakdown->observation->faults.mismatch;
    finding->fix =
        "Mend the result before comparing times. If it is only rounding, raise `tolerance`.";
    return finding->evidence;
}

static void void_run(struct finding *finding) {
    finding->voids = true;
    finding->once = false;
}

bool rule_failed_launch(const struct breakdown *breakdown, UNUSED const struct result *result,
                        struct finding *finding) {
    const struct faults *faults = &breakdown->observation->faults;
    if (faults->failed_launches > 0)
        EVIDENCE("%s of %s launches failed, the first time with %s.",
                 show_count(faults->failed_launches).text, show_count(faults->launches).text,
                 faults->failure);
    else if (faults->failed_kernels > 0)
        EVIDENCE("A kernel failed as it ran, the first time with %s.", faults->failure);
    void_run(finding);
    finding->where = faults->where;
    return finding->evidence;
}

static bool never_launched(const struct observation *observation) {
    return observation->faults.launches == 0 && observation->profile.kernel_count == 0 &&
           !observation->faults.untraced;
}

bool rule_program_failed(const struct breakdown *breakdown, UNUSED const struct result *result,
                         struct finding *finding) {
    const struct observation *observation = breakdown->observation;
    if (!never_launched(observation) || !observation->faults.ending)
        return false;
    void_run(finding);
    EVIDENCE("The program %s, and no launch of a kernel was seen before that.",
             observation->faults.ending);
    FIX("See its own output for the cause, and trace it again once it reaches its work on the "
        "GPU.");
    return true;
}

bool rule_no_gpu_work(const struct breakdown *breakdown, UNUSED const struct result *result,
                      struct finding *finding) {
    const struct faults *faults = &breakdown->observation->faults;
    const struct profile *profile = &breakdown->observation->profile;
    if (!never_launched(breakdown->observation) || faults->unfinished)
        return false;
    void_run(finding);
    finding->confidence = profile->partial || profile->processes == 0 ? LIKELY : CERTAIN;
    if (profile->processes > 0) {
        EVIDENCE("CUDA was started, but no kernel was launched.");
    } else {
        EVIDENCE("No process started CUDA. One that runs in a container, under sudo or on another "
                 "node is not seen: put `roofline trace` inside it.");
    }
    return true;
}

static void say_impossible(struct finding *finding, const char *device, double time_s,
                           const struct floor *floor) {
    const struct ceiling *ceiling = floor->ceiling;
    finding->voids = true;
    finding_rests_on(finding, ceiling->source);
    EVIDENCE(
        "The %s's %s is impossible: %s takes at least %s at %s (%s, %s).", device,
        show_time(time_s).text,
        show_si(floor->amount, text_is(ceiling->unit, "B/s") ? "B" : "FLOP").text,
        show_time(floor->time_s).text, show_si(floor->amount / floor->time_s, ceiling->unit).text,
        roof_label(ceiling->id).text,
        floor->amount / floor->time_s > 1.001 * ceiling->value ? "its limit"
                                                               : source_label(ceiling->source));
}

bool rule_cpu_too_fast(const struct breakdown *breakdown, UNUSED const struct result *result,
                       struct finding *finding) {
    if (!breakdown->on_cpu.is_void)
        return false;
    say_impossible(finding, "CPU", breakdown->on_cpu.given_s, &breakdown->on_cpu.floor);
    FIX("The compiler probably removed the loop. Use its result, by printing it, and time it "
        "again.");
    return true;
}

bool rule_gpu_too_fast(const struct breakdown *breakdown, UNUSED const struct result *result,
                       struct finding *finding) {
    if (!breakdown->on_gpu.is_void)
        return false;
    say_impossible(finding, "GPU", breakdown->on_gpu.given_s, &breakdown->on_gpu.floor);
    /* A profiler does not forget to wait. */
    if (breakdown->region->source != SOURCE_TYPED) {
        finding->confidence = LIKELY;
        FIX("Check that this is the GPU that it ran on.");
        return true;
    }
    FIX("%s", breakdown->void_without_copies
                  ? "It could be the kernel alone. If so, add --timed kernel, or --resident if "
                    "nothing is copied."
                  : "Synchronize before stopping the timer, and check every launch for errors. "
                    "`roofline timers` shows the right and wrong ways.");
    return true;
}

/* It leads only if the other findings rest on little else. */
bool rule_kernels_too_fast(const struct breakdown *breakdown, UNUSED const struct result *result,
                           struct finding *finding) {
    const struct use *longest = NULL;
    double time_s = 0;
    EACH(use, breakdown->uses, breakdown->use_count)
        if (use->least_s > 0) {
            time_s += use->time_s / fmax(1, breakdown->overlap);
            longest = !longest || use->time_s > longest->time_s ? use : longest;
        }
    if (!longest || share_of(breakdown, time_s) < NOTABLE)
        return false;
    finding->voids = share_of(breakdown, time_s) >= DOMINANT;
    finding->confidence = LIKELY;
    finding->where = longest->where;
    EVIDENCE("%s takes %s (measured), but the work that was counted for it takes at least %s on "
             "this GPU. So the count is too high, or the time is wrong. Such kernels take %s, and "
             "are not judged.",
             use_name(breakdown, longest), show_time(longest->time_s / longest->launches).text,
             show_time(longest->least_s / longest->launches).text, show_part(breakdown, time_s));
    FIX("Check that this is the GPU that it ran on. If it is, the operator does less than its "
        "shapes suggest, as a sparse, masked or indexed one may.");
    return true;
}

bool rule_copies_not_counted(const struct breakdown *breakdown, const struct result *result,
                             struct finding *finding) {

    const double copies_s = phases_copies_s(&breakdown->phases);
    const bool left_out = breakdown->on_gpu.is_taken && breakdown->region->kernel_only;
    if (!(left_out || breakdown->void_without_copies) ||
        (share_of(breakdown, copies_s) < NOTABLE &&
         winner_of(breakdown->on_cpu.time_s, breakdown->on_gpu.given_s, true) == result->winner))
        return false;
    const struct floor link = floor_of_copies(breakdown->gpu, &breakdown->job);
    const double bytes = job_copied_bytes(&breakdown->job);
    finding->voids = true;
    finding->confidence = left_out ? CERTAIN : LIKELY;
    EVIDENCE("The kernel's %s is plausible, but it leaves out %s of copies: %s predicted, and %s "
             "at the link's limit.",
             show_time(breakdown->on_gpu.given_s).text, show_bytes(bytes).text,
             show_time(copies_s).text, show_time(link.time_s * bytes / link.amount).text);
    if (breakdown->on_cpu.is_taken)
        STRING_ADD(finding->evidence, " The speed-up falls from %sx to %sx.",
                   show_number(breakdown->on_cpu.time_s / breakdown->on_gpu.given_s).text,
                   show_number(result->speedup).text);
    FIX("Count the copies, unless the data really is made and used on the GPU (--resident).");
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
static bool weak_loop(const struct breakdown *breakdown, const struct result *result,
                      struct finding *finding) {
    struct job ideal = breakdown->job;
    ideal.scalar = false;
    work_make_ideal(&ideal.work);
    const double ideal_s = predict_cpu(breakdown->cpu, &ideal).time_s;
    finding->confidence = POSSIBLE;
    finding->saves_s = breakdown->on_cpu.time_s - ideal_s;
    EVIDENCE("The CPU's roofs allow %s for this work, and this loop takes %s. At its roof: %s.",
             show_time(ideal_s).text, show_time(breakdown->on_cpu.time_s).text,
             show_outcome(winner_of(ideal_s, breakdown->on_gpu.time_s, true),
                          ideal_s / breakdown->on_gpu.time_s)
                 .text);
    FIX("Before porting, try a library for the CPU, or loops that read memory in order and reuse "
        "it.");
    return result->winner == WINNER_GPU && breakdown->on_cpu.time_s > WEAK_FACTOR * ideal_s;
}

/* With the work unknown, only the cores that a command kept busy can tell. */
static bool idle_cores(const struct breakdown *breakdown, const struct result *result,
                       struct finding *finding) {
    const double cores = breakdown->observation->profile.cpu_cores;
    const int threads = breakdown->observation->cpu.threads;
    if (result->winner != WINNER_GPU || fmax(1, cores) * FAR_FROM_ROOF >= threads)
        return false;
    finding->confidence = POSSIBLE;
    finding->once = false;
    EVIDENCE("The CPU's command kept %s of %d cores busy, so the speed-up may flatter the GPU.",
             show_number(cores).text, threads);
    FIX("Compare with code that uses every core, if the job allows it.");
    return true;
}

bool rule_weak_baseline(const struct breakdown *breakdown, const struct result *result,
                        struct finding *finding) {
    if (!(breakdown->facts & FACT_JOB))
        return idle_cores(breakdown, result, finding);
    if (breakdown->observation->cpu.tuned)
        return weak_loop(breakdown, result, finding);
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
    finding->voids = far && (!unknown || capped);
    finding->confidence = breakdown->on_cpu.time_s > 4 * WEAK_FACTOR * fair_s &&
                                  breakdown->job.work.routine.cpu_steps == 0
                              ? CERTAIN
                              : LIKELY;
    if (unknown)
        finding->confidence = finding->voids ? LIKELY : POSSIBLE;
    finding->saves_s = breakdown->on_cpu.time_s - tuned_s;
    const char *premise = capped && far ? ", even with all the arithmetic that the GPU had time for"
                                        : ", if the arithmetic is light";
    EVIDENCE("The CPU took %s. Tuned, it should take %s%s, and then: %s.",
             show_time(breakdown->on_cpu.time_s).text, show_time(tuned_s).text,
             unknown ? premise : "",
             show_outcome(winner_of(tuned_s, breakdown->on_gpu.time_s, true),
                          tuned_s / breakdown->on_gpu.time_s)
                 .text);
    FIX("Optimise the CPU code (-O3 -march=native), keep it in the same precision, and use all %d "
        "cores.%s",
        breakdown->cpu->threads, unknown ? " --flops-per-element would settle it." : "");
    return result->winner != WINNER_NONE;
}
