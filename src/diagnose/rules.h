/* Each finding is a function in rules/, and a row of the table in rules.c. docs/findings.md says
 * when each is raised. */
#pragma once

#include "diagnose/breakdown.h"

#define EVIDENCE(...) (finding->evidence = string_of(__VA_ARGS__))
#define FIX(...) (finding->fix = string_of(__VA_ARGS__))

/* True if the finding applies. It comes as certain, with no saving, and with the advice for its id.
 * `result` has its winner, its standing and its fixes. */
typedef bool rule(const struct breakdown *breakdown, const struct result *result,
                  struct finding *finding);

rule rule_work_on_cpu, rule_jit_compilation, rule_communication_bound, rule_program_failed,
    rule_wrong_result, rule_not_parallel, rule_failed_launch, rule_no_gpu_work, rule_gpu_too_fast,
    rule_kernels_too_fast, rule_cpu_too_fast, rule_weak_baseline, rule_copies_not_counted,
    rule_does_not_fit, rule_too_small, rule_startup, rule_small_copies, rule_transfer_bound,
    rule_pageable_memory, rule_slow_link, rule_page_migration, rule_launch_bound, rule_sync_in_loop,
    rule_alloc_in_loop, rule_host_bound, rule_too_few_threads, rule_fp64_limited, rule_too_short,
    rule_far_below_roof, rule_unfused, rule_throttled, rule_past_roof, rule_at_roof,
    rule_cache_resident, rule_double_precision, rule_not_vectorised, rule_register_spills,
    rule_register_limited, rule_near_dram_peak, rule_near_no_peak, rule_debug_build,
    rule_spills_inside, rule_uncoalesced, rule_bank_conflicts, rule_atomic_contention,
    rule_divergence, rule_no_reuse, rule_double_code, rule_tensor_cores_unused,
    rule_misaligned_shapes, rule_layout_conversion, rule_double_operators, rule_unfused_operators,
    rule_kernels_at_roof, rule_kernels_far_below, rule_program_crashed, rule_wasted_lines,
    rule_scalar_function, rule_one_thread, rule_imbalance, rule_fork_join, rule_locked_updates,
    rule_function_at_roof, rule_unoptimised, rule_page_faults, rule_lock_contention,
    rule_false_sharing, rule_latency_bound, rule_library_calls, rule_interpreter_bound;

/* Adds the findings of every rule whose facts the breakdown has. */
void rules_apply(const struct breakdown *breakdown, struct result *result);

/* Puts the findings in their order. */
void findings_rank(struct result *result);

/* Lowers the finding's confidence to what a figure from `source` can bear. */
void finding_rests_on(struct finding *finding, enum source source);

/* Whether a cause with this share of the time is to be reported. In a loop one under `notable` is
 * too, as minor, since replay may find more in it. */
bool finding_stands_out(const struct breakdown *breakdown, struct finding *finding, double share,
                        double notable);

/* False unless the unexplained time fits `suspect`. */
bool finding_suspects(struct finding *finding, const struct breakdown *breakdown,
                      enum suspect suspect);

/* Puts the finding at the breakdown's function, as likely. False if it saves too little of that. */
bool finding_in_function(const struct breakdown *breakdown, double saves_s,
                         struct finding *finding);

/* What the result's fix of that id saves or, if it has none, `otherwise_s`. */
double saving_of(const struct result *result, const char *fix, double otherwise_s);

/* "120 ms (80% of the loop)" */
const char *show_part(const struct breakdown *breakdown, double seconds);

/* The same in a loop, and otherwise "120 ms of 2 s", with all that the GPU's part leaves out. */
const char *show_of_whole(const struct breakdown *breakdown, double seconds);

/* Whether the fixed cost of using the GPU is most of a job, and alone loses to the CPU. */
bool job_is_too_small(const struct breakdown *breakdown);

const char *advice_for(const char *finding, const char *framework);

/* A unit that is less busy than this is not what limits a kernel. */
#define NEAR_A_PEAK 0.5
