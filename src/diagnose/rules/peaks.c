/* Rules about a kernel whose FLOPs are not known, from how busy its profiler found the GPU's units.
 */
#include "diagnose/rules.h"

/* A shorter launch is mostly its start and its end. */
static const double SHORT_LAUNCH_S = 20e-6;

/* A busy multiprocessor may only be loading and branching, so DRAM alone shows a roof. */
bool rule_near_dram_peak(const struct breakdown *breakdown, const struct result *result,
                         struct finding *finding) {
    static const double AT_PEAK = 0.8;
    const double share = breakdown->kernel->peaks.dram;
    finding->confidence = LIKELY;
    EVIDENCE("DRAM is at %s of its peak (imported).", show_percent(share).text);
    return share >= AT_PEAK && result->finding_count == 0;
}

bool rule_near_no_peak(const struct breakdown *breakdown, const struct result *result,
                       struct finding *finding) {
    const struct kernel *kernel = breakdown->kernel;
    const struct peaks *peaks = &kernel->peaks;
    const double most = fmax(peaks->compute, fmax(peaks->memory, peaks->dram));
    finding->confidence = LIKELY;
    EVIDENCE("Its busiest unit is at %s of its peak (imported).", show_percent(most).text);
    if (kernel->time_s / kernel->launches < SHORT_LAUNCH_S) {
        finding->id = "too-small";
        FIX("It is too short to reach a roof. Give each launch more work.");
    } else if (peaks->occupancy > 0 && peaks->occupancy < NEAR_A_PEAK / 2) {
        FIX("It is near no roof, and only %s of the GPU's threads are resident to hide its waits. "
            "Give it more blocks, or fewer registers and less shared memory.",
            show_percent(peaks->occupancy).text);
    }
    return peaks->compute > 0 && peaks->memory > 0 && most < NEAR_A_PEAK &&
           result->finding_count == 0;
}
