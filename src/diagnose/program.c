/* The verdict on a whole program: which of its regions' findings matter, and where its time went.
 */
#include "wording/program.h"
#include "diagnose/findings.h"
#include "diagnose/plan.h"
#include "diagnose/verdict.h"

/* A one-time cost under this is no cause of anything that a person would ask about. */
static const double LEAST_ONCE_S = 1e-3;

/* A finding of one region must save this share of the time in all of them. */
static const double LEAST_LOOP_SHARE = 0.05;

/* People trace a short run of a long job. The real one is taken to be this many times as long, or
 * to have this many steps if that is more. */
enum { REAL_RUN_FACTOR = 100, REAL_RUN_STEPS = 10000 };

static double looped_s(const struct profile *profile) {
    double time_s = 0;
    EACH(region, profile->regions, profile->region_count)
        time_s += region->time_s;
    return time_s;
}

static double real_run_factor(const struct profile *profile) {
    return fmax(REAL_RUN_FACTOR, REAL_RUN_STEPS / profile->steps);
}

/* It is paid once, but no program has to pay it. */
static bool is_needless(const struct finding *finding) {
    return text_is(finding->id, "jit-compilation");
}

static bool is_worth_naming(const struct breakdown *breakdown, const struct result *result,
                            const struct finding *finding) {
    const struct profile *profile = &breakdown->observation->profile;
    if (!known(finding->saves_s))
        return true;
    if (finding->region >= 0)
        return profile->region_count == 1 || fmax(finding->saves_s, finding->most_saved_s / 2) >=
                                                 LEAST_LOOP_SHARE * looped_s(profile);
    return finding->saves_s >= LEAST_ONCE_S && result_finding(result, finding->id) == finding &&
           (profile->region_count == 0 || is_needless(finding) ||
            finding->saves_s >= DOMINANT * breakdown->costs.whole_s);
}

/* What tracing added is the difference that replay shows without it. */
static void predict_overhead(struct breakdown start, struct profile *profile) {
    profile->overhead_s = profile_stage_s(profile, STAGE_TRACING);
    EACH(region, start.observation->regions, start.observation->region_count) {
        struct breakdown breakdown = start;
        breakdown.region = region;
        if (region->detail != DETAIL_TIMELINE)
            continue;
        breakdown_of_timeline(&breakdown);
        struct transform transform = untraced_transform(&breakdown);
        const double untraced_s = replayed_s(&breakdown, &transform);
        transform.tracing_s = 0;
        const double overhead_s = fmax(0, replayed_s(&breakdown, &transform) - untraced_s);
        transform_free(&transform);
        profile->overhead_s += overhead_s;
        if (region->index < 0)
            continue;
        struct region_total *total = &profile->regions[region->index];
        total->overhead_s = overhead_s;
        total->untraced_step_s = total->step_s - overhead_s / total->steps;
        total->replay_error = fabs(1 / breakdown.replay_correction - 1);
    }
}

static void find_in(struct breakdown breakdown, const struct region *region,
                    struct profile *profile, struct result *result) {
    struct region_total *total = region->index >= 0 ? &profile->regions[region->index] : NULL;
    const int first = result->finding_count;
    breakdown.region = region;
    breakdown_of_timeline(&breakdown);
    if (region->index < 0 && result->winner != WINNER_NONE)
        breakdown.facts |= FACT_BASELINE;
    findings_detect(&breakdown, result);
    plan_region(&breakdown, result, first, total);
    breakdown.facts |= FACT_PLAN;
    findings_detect(&breakdown, result);
    if (total && !region->once && breakdown.hardware->other_gpu.name[0])
        elsewhere_predict(&breakdown, &breakdown.hardware->other_gpu, total);
    const int found = result->finding_count;
    result->finding_count = first;
    for (int i = first; i < found; i++) {
        result->findings[result->finding_count++] = result->findings[i];
        result->finding_count -=
            !is_worth_naming(&breakdown, result, &result->findings[result->finding_count - 1]);
    }
}

/* A cost that is paid once must not pass for the cause of a slow loop. It leads if it would still
 * dominate a real run, follows the loop's own findings, or is left to a note if there are none. */
static void weigh_one_time_costs(const struct profile *profile, struct result *result) {
    const double real_s = real_run_factor(profile) * looped_s(profile);
    const char *real_run =
        string_of("%s steps", show_count(round(real_run_factor(profile) * profile->steps)).text);
    int recurring = 0;
    bool has_leader = false;
    double most_s = 0;
    EACH(finding, result->findings, result->finding_count) {
        const bool dominates = finding->once && finding->saves_s > real_s;
        has_leader |= dominates;
        finding->leads |= dominates;
        recurring += finding->leads ||
                     (!finding->once && finding->region >= 0 && !text_is(finding->id, "at-roof"));
        const struct fact *cost = facts_find(&finding->facts, "time_s");
        most_s = fmax(most_s, finding->once && cost ? cost->number : 0);
    }
    if (has_leader)
        result_note(result, "The one-time cost leads, since it would still be most of a run of %s.",
                    real_run);
    else if (most_s > 0)
        result_note(result,
                    "Assumed: a real run is much longer than this one, say %s, so what is paid "
                    "once does not lead. If this is the whole job, those costs are its largest "
                    "part: one of them is %s.",
                    real_run, show_time(most_s).text);
    int kept = 0;
    EACH(finding, result->findings, result->finding_count)
        if (recurring > 0 || !finding->once || is_needless(finding))
            result->findings[kept++] = *finding;
    result->finding_count = kept;
}

static bool gpu_did_the_job(const struct observation *observation) {
    const struct faults *faults = &observation->faults;
    return faults->failed_launches + faults->failed_kernels == 0 &&
           (faults->launches > 0 || observation->profile.kernel_count > 0 || faults->untraced);
}

static void compare(const struct observation *observation, struct result *result) {
    const double cpu_s = result->cpu.time_s = observation->cpu.time_s;
    if (observation->faults.ending || !gpu_did_the_job(observation)) {
        result->verdict =
            "no verdict against the CPU, since the GPU did not do the job. In this run, ";
        return;
    }
    result->speedup = cpu_s / result->gpu.time_s;
    result->winner = winner_of(cpu_s, result->gpu.time_s, false);
    /* Each ran once, and the first may have warmed the disk cache for the second. */
    result->confidence =
        winner_of(cpu_s, result->gpu.time_s, true) == WINNER_TIE ? POSSIBLE : LIKELY;
    result->verdict = string_of(
        "%s (CPU %s on %s cores, GPU %s less tracing; whole commands, measured once). With the "
        "GPU, ",
        show_outcome(result->winner, result->speedup).text, show_time(cpu_s).text,
        show_number(observation->profile.cpu_cores).text, show_time(result->gpu.time_s).text);
}

static void say_where_time_went(const struct observation *observation, struct result *result) {
    const struct profile *profile = &observation->profile;
    if (profile->kernel_count == 0) {
        STRING_ADD(result->verdict, "%s in %s.",
                   observation->faults.untraced ? "nothing could be traced"
                   : profile->partial           ? "no kernel was recorded"
                                                : "no kernel ran",
                   show_time(profile->wall_s).text);
        return;
    }
    STRING_ADD(result->verdict, "%s", show_program_answer(result));
    if (profile->region_count > 0 && observation->faults.unfinished)
        STRING_ADD(result->verdict, " It was traced for %s.", show_time(profile->wall_s).text);
}

/* The time of kernels that are not near a roof, and that no second run has looked inside. */
static double unexplained_s(const struct region *region) {
    double time_s = 0;
    EACH(group, region->groups, region->group_count)
        if (group->work_s < DOMINANT * group->time_s &&
            !(group->metrics && group->metrics->collector != COLLECTOR_BINARY) &&
            !(group->operation && operation_multiplies(group->operation)))
            time_s += group->time_s;
    return time_s;
}

static void note_unexplained(const struct observation *observation, struct result *result) {
    const struct profile *profile = &observation->profile;
    double time_s = 0;
    EACH(region, observation->regions, observation->region_count)
        time_s += (region->index >= 0) == (profile->region_count > 0) ? unexplained_s(region) : 0;
    const double whole_s = profile->region_count > 0 ? looped_s(profile) : profile->wall_s;
    if (time_s > NOTABLE * (result->finding_count > 0 ? 2 * whole_s : profile->kernel_s))
        result_note(result,
                    "Kernels that take %s are not known to be near a roof. This looks inside "
                    "them: roofline trace --inside -- %s",
                    show_time(time_s).text, observation->profiler ? "PROGRAM" : result->name);
}

static void note_overhead(const struct device *gpu, const struct profile *profile,
                          struct result *result) {
    const struct ceiling *cost = device_ceiling(gpu, "tracing");
    result_note(
        result,
        "Tracing added %s (%s of the whole run; predicted, at %s or more for each launch that held "
        "the "
        "GPU back). Predictions leave that out.%s",
        show_time(profile->overhead_s).text,
        show_percent(profile->overhead_s / profile->wall_s).text,
        show_time(device_value(gpu, "tracing")).text,
        cost && cost->unstable
            ? " The cost for a launch was noisy when it was measured, so the allowance is rough."
            : "");
}

static void note_limits(const struct breakdown *start, struct result *result) {
    const struct faults *faults = &start->observation->faults;
    const struct profile *profile = &start->observation->profile;
    if (faults->ending)
        result_note(result, "The program %s.", faults->ending);
    if (profile->window && profile->kernel_count == 0 && !faults->untraced)
        result_note(
            result,
            "The program may use the GPU at another time. Change --skip or --for to see it.");
    if (faults->untraced)
        result_note(result, "A process was not traced: %s.", faults->untraced);
    if (profile->kernel_count == 0)
        return;
    if (profile->region_count == 0 && profile->window)
        result_note(result,
                    "No loop was found. A longer window may hold enough steps to show one.");
    else if (profile->region_count == 0)
        result_note(result, "No loop was found, so this run is taken to be the whole job, with all "
                            "that it pays once.");
    note_unexplained(start->observation, result);
    if (start->observation->profiler)
        result_note(result,
                    "%s slows the host, most of all with stacks and shapes, so the GPU would wait "
                    "less without it.",
                    start->observation->profiler);
    else
        note_overhead(start->gpu, profile, result);
}

void verdict_on_program(struct breakdown start, struct profile *profile, struct result *result) {
    const struct observation *observation = start.observation;
    result->kind = RESULT_TRACE;
    predict_overhead(start, profile);
    result->gpu.name = observation->gpu_name;
    result->gpu.hardware = start.gpu->source;
    result->gpu.time_s = profile->wall_s - profile->overhead_s;
    if (known(observation->cpu.time_s))
        compare(observation, result);
    /* What is outside the regions comes last, and adds no finding that one of them has. */
    for (int outside = !gpu_did_the_job(observation); outside <= 1; outside++)
        EACH(region, observation->regions, observation->region_count)
            if (region->detail == DETAIL_TIMELINE && (region->index < 0) == outside)
                find_in(start, region, profile, result);
    findings_rank(result);
    if (profile->region_count > 0)
        weigh_one_time_costs(profile, result);
    findings_finish(observation, result);
    result->profile = *profile;
    say_where_time_went(observation, result);
    note_limits(&start, result);
}
