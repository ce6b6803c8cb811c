/* Rules about what the GPU waits for: start-up, launches, waits and allocations. */
#include "diagnose/rules.h"

bool rule_startup(const struct breakdown *breakdown, UNUSED const struct result *result,
                  struct finding *finding) {
    const struct costs *costs = &breakdown->costs;
    if (costs->startup_s < DOMINANT * costs->whole_s) {
        FIX("Call it twice in one process and time the second call, with a wait for the GPU before "
            "the timer stops. If that is no faster, add --warm.");
        return finding_suspects(finding, breakdown, SUSPECT_STARTUP);
    }
    finding->saves_s = costs->startup_s;
    EVIDENCE("Starting the GPU, compiling and loading code take %s, once for each process.",
             show_of_whole(breakdown, costs->startup_s));
    return true;
}

static double fixed_s(const struct breakdown *breakdown) {
    return gpu_fixed_s(breakdown->gpu, &breakdown->job) * job_launches(&breakdown->job);
}

bool job_is_too_small(const struct breakdown *breakdown) {
    const struct timing *cpu = &breakdown->on_cpu;
    return breakdown->facts & FACT_JOB && job_launches(&breakdown->job) < MANY &&
           breakdown->on_gpu.time_s > cpu->time_s &&
           fixed_s(breakdown) >= DOMINANT * breakdown->on_gpu.prediction.time_s &&
           fixed_s(breakdown) > fmin(cpu->time_s, cpu->prediction.time_s);
}

bool rule_too_small(const struct breakdown *breakdown, UNUSED const struct result *result,
                    struct finding *finding) {
    if (!job_is_too_small(breakdown))
        return false;
    const struct timing *cpu = &breakdown->on_cpu;
    const bool tuned = !cpu->is_taken || cpu->time_s > fixed_s(breakdown);
    const double cpu_s = tuned ? cpu->prediction.time_s : cpu->time_s;
    finding->confidence = tuned ? LIKELY : CERTAIN;
    finding_rests_on(finding, device_ceiling(breakdown->gpu, "launch")->source);
    finding->saves_s = breakdown->on_gpu.time_s - cpu_s;
    EVIDENCE("The job is too small for a GPU: with no work at all it would take %s, and the CPU %s "
             "all of it in %s.",
             show_time(fixed_s(breakdown)).text, tuned ? "could do" : "does",
             show_time(cpu_s).text);
    FIX("Stay on the CPU, or give the GPU many such jobs in one call.");
    return true;
}

static bool replays_graphs(const struct observation *observation) {
    double replayed = 0;
    EACH(region, observation->regions, observation->region_count)
        replayed += region->replayed;
    return replayed > 0;
}

bool rule_launch_bound(const struct breakdown *breakdown, const struct result *result,
                       struct finding *finding) {
    const struct cost *launches = &breakdown->costs.launches;
    if (launches->count < MANY ||
        !finding_stands_out(breakdown, finding, share_of(breakdown, launches->time_s), NOTABLE)) {
        const struct routine *routine = &breakdown->job.work.routine;
        if (routine->pieces > 1)
            FIX("Use a batched routine, which takes all of the problems in one call, or stay on "
                "the CPU.");
        return finding_suspects(finding, breakdown, SUSPECT_LAUNCHES);
    }
    finding->saves_s =
        fmax(saving_of(result, "batch", 0), saving_of(result, "graphs", launches->time_s));
    EVIDENCE("%s kernels are too short to cover their launches, at %s %s. That is %s.",
             show_count(launches->count).text, show_time(launches->time_s / launches->count).text,
             breakdown->facts & FACT_JOB ? "a step" : "each",
             show_part(breakdown, launches->time_s));
    if (replays_graphs(breakdown->observation))
        FIX("The program already replays its launches from a capture. Join its small kernels, give "
            "each more work, as with a larger batch, or widen the capture to those still outside "
            "it.");
    return true;
}

bool rule_sync_in_loop(const struct breakdown *breakdown, UNUSED const struct result *result,
                       struct finding *finding) {
    const struct costs *costs = &breakdown->costs;
    if (costs->waits.count < MANY ||
        !finding_stands_out(breakdown, finding, share_of(breakdown, costs->waits.time_s), NOTABLE))
        return false;
    finding->confidence = costs->waits_inferred ? POSSIBLE : LIKELY;
    finding->saves_s = costs->waits.time_s;
    if (costs->waits_inferred)
        EVIDENCE("Each launch costs enough to have a wait after it: one alone takes %s here, and "
                 "%s with a wait.",
                 show_time(device_value(breakdown->gpu, "launch")).text,
                 show_time(device_value(breakdown->gpu, "launch-sync")).text);
    else
        EVIDENCE("The host waits for the GPU %s times, and each time the GPU then waits for the "
                 "host. It is idle after those waits for %s.",
                 show_count(costs->waits.count).text, show_part(breakdown, costs->waits.time_s));
    return true;
}

bool rule_alloc_in_loop(const struct breakdown *breakdown, UNUSED const struct result *result,
                        struct finding *finding) {
    const struct cost *allocations = &breakdown->costs.allocations;
    if (breakdown->region->index < 0 || allocations->count < MANY ||
        !finding_stands_out(breakdown, finding, share_of(breakdown, allocations->time_s), NOTABLE))
        return false;
    finding->saves_s = allocations->time_s;
    EVIDENCE("%s calls that allocate, pin or free memory keep the GPU idle for %s.",
             show_count(allocations->count).text, show_part(breakdown, allocations->time_s));
    return true;
}
