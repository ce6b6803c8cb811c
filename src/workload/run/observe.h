/* From a workload's runs to its verdict, and the steps that lead there. */
#pragma once

#include "predict/hardware.h"
#include "predict/predict.h"
#include "workload/spec/workload.h"

/* What each of a run's loops takes of its time. All zero unless there are several, and they were
 * timed. */
struct loop_shares {
    double of[MAX_LOOPS];
};

struct timed_job {
    struct job job;
    struct loop_shares shares;
};

/* `jobs` has the job of each of the result's runs. */
void workload_judge(const struct workload *workload, const struct hardware *hardware,
                    const struct timed_job *jobs, struct result *result);

/* Where the last of `results` has several kernels, adds a result for each, with its data on the
 * GPU. */
void workload_judge_kernels(const struct workload *workload, const struct hardware *hardware,
                            const struct timed_job *jobs, struct results *results);

/* Fills in all of `run` that is known before it is measured. */
void variant_predict(struct variant_run *tried, const struct variant *variant,
                     const struct job *job, struct prediction prediction);
