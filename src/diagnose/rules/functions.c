/* Rules about the code of a function that ran on the CPU: its loads, its vectors and its roof. */
#include "diagnose/rules.h"

/* From this share of its roof, a function has little to gain on the threads that it has. */
static const double NEAR_ROOF = 0.6;

static const struct function *function_in(const struct breakdown *breakdown) {
    return breakdown->appraisal->function;
}

static bool is_near_roof(const struct appraisal *appraisal) {
    return appraisal->roof && appraisal->roof_s >= NEAR_ROOF * appraisal->function->time_s;
}

/* How many times the bytes that it asks for are fetched, if that is twice or more. */
static double waste_of(const struct function *function) {
    const double waste = function->l1_bytes / function->work.requested_bytes;
    return waste >= 2 ? waste : 1;
}

/* A core overlaps the misses of loads that are independent, which brings even scattered ones under
 * 30 ns each. One that waits for DRAM by itself takes about 100 ns. */
bool rule_latency_bound(const struct breakdown *breakdown, const struct result *result,
                        struct finding *finding) {
    static const double LONE_MISS_S = 60e-9, OVERLAPPED_MISS_S = 30e-9;
    enum { FEW_INSTRUCTIONS = 60 };
    const struct function *function = function_in(breakdown);
    const double misses = function->work.read_bytes / LINE_BYTES;
    const double own_s = function->time_s - function->fault_s - function->lock_s;
    const double each_s = own_s * function->busy_threads / misses;
    if (!breakdown->appraisal->roof || function->indirect_bytes < function->work.read_bytes / 2 ||
        function->instructions > FEW_INSTRUCTIONS * misses || each_s < LONE_MISS_S ||
        result->finding_count > 0)
        return false;
    EVIDENCE(
        "%s takes %s (measured) for each load that misses the caches (simulated), and does little "
        "else. So its loads wait for each other, as when it follows pointers or indices.",
        function->name, show_time(each_s).text);
    FIX("Store the items in an array, in the order in which they are visited, or follow several "
        "chains at once. A GPU helps only if there are thousands of independent chains.");
    return finding_in_function(breakdown, own_s * (1 - OVERLAPPED_MISS_S / each_s), finding);
}

bool rule_wasted_lines(const struct breakdown *breakdown, const struct result *result,
                       struct finding *finding) {
    const struct function *function = function_in(breakdown);
    const double waste = waste_of(function);
    if (waste == 1 || function->l1_bytes / LINE_BYTES < 0.01 * function->instructions ||
        function->library || result_finding(result, "latency-bound"))
        return false;
    EVIDENCE("%s uses %s of each 64-byte cache line that it fetches (simulated), since its "
             "accesses are strided or scattered.",
             function->name, show_bytes(LINE_BYTES / waste).text);
    FIX("Swap or tile its loops, so that the innermost one walks along memory. If it goes by an "
        "array of indices, order the items so that those which are used together lie together.");
    return finding_in_function(breakdown, (function->time_s - function->fault_s) * (1 - 1 / waste),
                               finding);
}

/* The rules before it have found time that vectors would not save. */
bool rule_scalar_function(const struct breakdown *breakdown, const struct result *result,
                          struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    const struct function *function = appraisal->function;
    const double flops = work_flops(&function->work);
    const double own_s = function->time_s - function->fault_s;
    if (function->vector_bits > 0 || function->library || flops < 0.1 * function->instructions ||
        waste_of(function) > 1 || result->finding_count > 0 || function->unoptimised > 0 ||
        !appraisal->roof || appraisal->roof_s >= NEAR_ROOF * own_s)
        return false;
    const char *id = precision_ids[work_precision(&function->work)];
    const double gain = device_value(breakdown->cpu, "%s-1core", id) /
                        device_value(breakdown->cpu, "%s-scalar-1core", id);
    const double least_s = fmax(appraisal->roof_s, own_s / gain);
    EVIDENCE("%s does its arithmetic one number at a time (counted). With this CPU's vectors it "
             "could be up to %s times faster (predicted).",
             function->name, show_number(function->time_s / (function->fault_s + least_s)).text);
    FIX("Build with -O3 -march=native; -fopt-info-vec-missed then says what stops GCC. A sum needs "
        "`#pragma omp simd reduction`, and a loop whose turns depend on each other cannot gain.");
    const bool matters = finding_in_function(breakdown, own_s - least_s, finding);
    /* A function that many threads call may still have a loop whose turns are in order, and one
     * that is near the memory's roof may be waiting for that. */
    const bool may_wait = appraisal->streams && appraisal->roof_s >= NEAR_ROOF / 2 * own_s;
    finding->confidence =
        appraisal->is_parallel && function->is_parallel && !may_wait ? LIKELY : POSSIBLE;
    return matters;
}

bool rule_function_at_roof(const struct breakdown *breakdown, UNUSED const struct result *result,
                           struct finding *finding) {
    const struct appraisal *appraisal = breakdown->appraisal;
    if (!is_near_roof(appraisal) || waste_of(appraisal->function) > 1 ||
        appraisal->roof->source == SOURCE_TYPICAL)
        return false;
    finding_in_function(breakdown, NAN, finding);
    if (appraisal_passes_roof(appraisal) ||
        appraisal->roof_s * (1 - appraisal->work.error) < NEAR_ROOF * appraisal->function->time_s)
        finding->confidence = POSSIBLE;
    EVIDENCE("%s is at %s.", appraisal->function->name,
             show_share_of_roof(appraisal, roof_label(appraisal->roof->id).text));
    FIX(appraisal->streams ? "Tuning its code will gain little. Move fewer bytes: join it with the "
                             "loops around it, or use floats."
                           : "Tuning its code will gain little.");
    return true;
}
