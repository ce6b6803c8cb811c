/* The table of rules, and the order of their findings. */
#include "diagnose/rules.h"

#include "diagnose/lines.h"

#define FOR_COPIES (BIT(FOR_PAGEABLE) | BIT(FOR_PINNED))

/* Findings that save the same, or nothing, keep this order. */
static const struct row {
    const char *id;
    rule *applies;
    unsigned needs;
    bool leads;             /* It changes what the others mean, so it comes before them. */
    struct selection lines; /* What its line has the most of, unless the rule names one. */
    const char *fix_id;     /* Unless the rule names one. */
} rules[] = {
    {"program-failed", rule_program_crashed, FACT_PROGRAM},
    {"wrong-result", rule_wrong_result, 0},
    {"not-parallel", rule_not_parallel, FACT_JOB, true},
    {"failed-launch", rule_failed_launch, FACT_FAULTS},
    {"program-failed", rule_program_failed, FACT_FAULTS},
    {"no-gpu-work", rule_no_gpu_work, FACT_FAULTS},
    {"timing-too-fast", rule_gpu_too_fast, 0},
    {"timing-too-fast", rule_kernels_too_fast, FACT_USES | FACT_COSTS},
    {"timing-too-fast", rule_cpu_too_fast, FACT_JOB},
    {"weak-baseline", rule_weak_baseline, FACT_BASELINE},
    {"copies-not-counted", rule_copies_not_counted, FACT_JOB},
    {"does-not-fit", rule_does_not_fit, FACT_JOB | FACT_KERNEL, true},
    {"too-small", rule_too_small, FACT_JOB | FACT_KERNEL},
    {"too-small", rule_too_short, FACT_KERNEL},
    {"small-copies", rule_small_copies, FACT_COSTS, .lines = {BIT(GAP_SMALL_COPY)},
     .fix_id = "batch"},
    {"transfer-bound", rule_transfer_bound, FACT_COSTS, .lines = {FOR_COPIES},
     .fix_id = "resident"},
    {"pageable-memory", rule_pageable_memory, FACT_COSTS, .lines = {BIT(FOR_PAGEABLE)},
     .fix_id = "pin"},
    {"launch-bound", rule_launch_bound, FACT_COSTS, .lines = {BIT(GAP_LAUNCH)}, .fix_id = "graphs"},
    {"sync-in-loop", rule_sync_in_loop, FACT_COSTS, .lines = {BIT(GAP_WAIT)}, .fix_id = "no-waits"},
    {"alloc-in-loop", rule_alloc_in_loop, FACT_COSTS, .lines = {BIT(GAP_ALLOCATION)},
     .fix_id = "reuse-buffers"},
    {"host-bound", rule_host_bound, FACT_COSTS, .fix_id = "hide-host-work"},
    {"work-on-cpu", rule_work_on_cpu, FACT_COSTS, .fix_id = "move-to-gpu"},
    {"jit-compilation", rule_jit_compilation, FACT_COSTS,
     .lines = {BIT(FOR_STARTUP), BIT(ACTIVITY_COMPILING)}, .fix_id = "compile-once"},
    {"communication-bound", rule_communication_bound, FACT_COSTS,
     .lines = {BIT(FOR_COLLECTIVE), BIT(ACTIVITY_COMMUNICATING)}, .fix_id = "hide-exchanges"},
    {"too-few-threads", rule_too_few_threads, FACT_COSTS, .fix_id = "more-threads"},
    {"fp64-limited", rule_fp64_limited, FACT_JOB | FACT_KERNEL, .fix_id = "fp32"},
    {"double-precision", rule_double_precision, FACT_JOB | FACT_KERNEL, .fix_id = "fp32"},
    {"not-vectorised", rule_not_vectorised, FACT_JOB},
    {"register-spills", rule_register_spills, FACT_KERNEL},
    {"register-limited", rule_register_limited, FACT_KERNEL},
    {"debug-build", rule_debug_build, FACT_INSIDES, .fix_id = "release-build"},
    {"tensor-cores-unused", rule_tensor_cores_unused, FACT_USES, .fix_id = "tf32"},
    {"misaligned-shapes", rule_misaligned_shapes, FACT_USES, .fix_id = "pad-shapes"},
    {"layout-conversion", rule_layout_conversion, FACT_USES},
    {"double-precision", rule_double_operators, FACT_USES, .fix_id = "fp32"},
    {"double-precision", rule_double_code, FACT_INSIDES, .fix_id = "fp32"},
    {"uncoalesced", rule_uncoalesced, FACT_INSIDES, .fix_id = "coalesce"},
    {"bank-conflicts", rule_bank_conflicts, FACT_INSIDES, .fix_id = "pad-shared"},
    {"atomic-contention", rule_atomic_contention, FACT_INSIDES, .fix_id = "reduce-first"},
    {"divergence", rule_divergence, FACT_INSIDES, .fix_id = "sort-branches"},
    {"no-reuse", rule_no_reuse, FACT_INSIDES, .fix_id = "tile"},
    {"register-spills", rule_spills_inside, FACT_INSIDES, .fix_id = "fewer-registers"},
    {"unfused", rule_unfused_operators, FACT_USES | FACT_COSTS, .fix_id = "fuse"},
    {"far-below-roof", rule_far_below_roof, FACT_KERNEL},
    {"unfused", rule_unfused, FACT_KERNEL},
    {"slow-link", rule_slow_link, FACT_COSTS, .lines = {FOR_COPIES}},
    {"page-migration", rule_page_migration, FACT_COSTS, .lines = {BIT(GAP_MIGRATION)},
     .fix_id = "no-paging"},
    {"startup", rule_startup, FACT_COSTS,
     .lines = {BIT(FOR_STARTUP), BIT(ACTIVITY_COMPILING) | BIT(ACTIVITY_IMPORTING)},
     .fix_id = "warm-up"},
    {"throttled", rule_throttled, FACT_KERNEL},
    {"cache-resident", rule_cache_resident, FACT_KERNEL},
    {"timing-too-fast", rule_past_roof, FACT_KERNEL},
    {"at-roof", rule_at_roof, FACT_KERNEL},
    {"at-roof", rule_near_dram_peak, FACT_PEAKS},
    {"far-below-roof", rule_near_no_peak, FACT_PEAKS},
    {"far-below-roof", rule_kernels_far_below, FACT_USES | FACT_PLAN},
    {"at-roof", rule_kernels_at_roof, FACT_USES | FACT_PLAN},
    {"debug-build", rule_unoptimised, FACT_PROGRAM, true},
    {"page-faults", rule_page_faults, FACT_PROGRAM},
    {"library-calls", rule_library_calls, FACT_PROGRAM},
    {"interpreter-bound", rule_interpreter_bound, FACT_PROGRAM},
    {"lock-contention", rule_lock_contention, FACT_FUNCTION | FACT_COUNTS},
    {"atomic-contention", rule_locked_updates, FACT_FUNCTION | FACT_COUNTS},
    {"false-sharing", rule_false_sharing, FACT_FUNCTION},
    {"latency-bound", rule_latency_bound, FACT_FUNCTION | FACT_COUNTS},
    {"wasted-cache-lines", rule_wasted_lines, FACT_FUNCTION | FACT_COUNTS},
    {"not-vectorised", rule_scalar_function, FACT_FUNCTION | FACT_COUNTS},
    {"one-thread", rule_one_thread, FACT_FUNCTION},
    {"imbalance", rule_imbalance, FACT_FUNCTION},
    {"fork-join", rule_fork_join, FACT_PROGRAM},
    {"at-roof", rule_function_at_roof, FACT_FUNCTION | FACT_COUNTS},
};

static void doubt(struct finding *finding, enum confidence most) {
    finding->confidence = finding->confidence > most ? finding->confidence : most;
}

void finding_rests_on(struct finding *finding, enum source source) {
    if (source == SOURCE_TYPICAL || source == SOURCE_PREDICTED || source == SOURCE_EXTRAPOLATED)
        doubt(finding, LIKELY);
}

static void weigh_facts(const struct breakdown *breakdown, unsigned needs,
                        struct finding *finding) {
    if (needs & FACT_COSTS)
        finding_rests_on(finding, breakdown->costs.source);
    /* Another profiler slows the host by an amount that is not known. */
    if (needs & (FACT_COSTS | FACT_PLAN) && breakdown->observation->profiler)
        doubt(finding, LIKELY);
    if ((breakdown->hardware->gpu_is_guess || breakdown->observation->has_doubtful_times) &&
        !(needs & (FACT_FAULTS | FACT_BASELINE | FACT_PEAKS)))
        doubt(finding, POSSIBLE);
}

static void place(const struct breakdown *breakdown, struct selection lines,
                  struct finding *finding) {
    if (where_is_known(&finding->where))
        return;
    const struct top_lines top = lines_of(breakdown->region, lines);
    if (breakdown->kernel || where_is_known(&top.first.where))
        finding->where = breakdown->kernel ? breakdown->kernel->where : top.first.where;
    if (top.second.time_s > 0 && top.first.share < 1 - NOTABLE)
        STRING_ADD(finding->evidence, " Of that, %s.", show_top_lines(&top));
}

void rules_apply(const struct breakdown *breakdown, struct result *result) {
    for (const struct row *row = rules; row < rules + COUNT_OF(rules); row++) {
        /* Advice for a GPU is idle where the work cannot go there. */
        if (breakdown->job.work.dependence && !row->leads && row->applies != rule_wrong_result)
            continue;
        struct finding finding = {row->id,
                                  CERTAIN,
                                  .once = breakdown->region->once,
                                  .region = breakdown->region->index,
                                  .saves_s = NAN,
                                  .fix_id = row->fix_id,
                                  .rank_s = NAN};
        if ((breakdown->facts & row->needs) != row->needs ||
            (breakdown->facts & ~row->needs & FACT_PLAN) ||
            !row->applies(breakdown, result, &finding))
            continue;
        weigh_facts(breakdown, row->needs, &finding);
        place(breakdown, row->lines, &finding);
        finding.leads = finding.voids || row->leads;
        if (!finding.fix)
            finding.fix = advice_for(row->id, breakdown->observation->profile.framework);
        *APPEND(result->findings, result->finding_count) = finding;
        /* Once the GPU has not done the job, its time says nothing. */
        if (row->applies == rule_wrong_result || row->needs & FACT_FAULTS)
            return;
    }
}

static double rank_of_finding(const struct finding *finding) {
    return known_or(finding->rank_s, known_or(finding->saves_s, 0));
}

static bool outranks(const struct finding *a, const struct finding *b) {
    if (a->leads || b->leads)
        return !b->leads;
    return a->once != b->once ? b->once : rank_of_finding(a) > rank_of_finding(b);
}

void findings_rank(struct result *result) {
    for (int next = 1; next < result->finding_count; next++) {
        const struct finding finding = result->findings[next];
        int place = next;
        for (; place > 0 && outranks(&finding, &result->findings[place - 1]); place--)
            result->findings[place] = result->findings[place - 1];
        result->findings[place] = finding;
    }
}

bool finding_stands_out(const struct breakdown *breakdown, struct finding *finding, double share,
                        double notable) {
    static const double LEAST_MINOR_SHARE = 0.03;
    finding->is_minor = share < notable;
    return share >= notable || (breakdown->region->index >= 0 && share >= LEAST_MINOR_SHARE);
}

bool finding_suspects(struct finding *finding, const struct breakdown *breakdown,
                      enum suspect suspect) {
    const bool prime = breakdown->prime_suspect == (int)suspect;
    const bool looped = suspect <= SUSPECT_ONE_THREAD;
    finding->confidence =
        prime && looped &&
                (breakdown->region->warm || !breakdown->suspicions[SUSPECT_STARTUP] ||
                 breakdown->costs.unexplained_s >
                     10 * device_value(breakdown->gpu, "context-start"))
            ? LIKELY
            : POSSIBLE;
    /* Rivals are named, but the saving is credited once. */
    finding->saves_s = prime ? breakdown->costs.unexplained_s : (double)NAN;
    finding->evidence = breakdown->suspicions[suspect];
    return finding->evidence;
}

bool finding_in_function(const struct breakdown *breakdown, double saves_s,
                         struct finding *finding) {
    const struct function *function = breakdown->appraisal->function;
    finding->confidence = LIKELY;
    finding->saves_s = saves_s;
    finding->where = function->where;
    return saves_s >= NOTABLE_IN_FUNCTION * function->time_s;
}

double saving_of(const struct result *result, const char *fix, double otherwise_s) {
    return result_fix(result, fix) ? result_fix(result, fix)->saves_s : otherwise_s;
}

const char *show_part(const struct breakdown *breakdown, double seconds) {
    return string_of("%s (%s of %s)", show_time(seconds).text,
                     show_percent(share_of(breakdown, seconds)).text, breakdown->costs.name);
}

const char *show_of_whole(const struct breakdown *breakdown, double seconds) {
    return breakdown->region->index >= 0 ? show_part(breakdown, seconds)
                                         : string_of("%s of %s", show_time(seconds).text,
                                                     show_time(breakdown->costs.whole_s).text);
}
