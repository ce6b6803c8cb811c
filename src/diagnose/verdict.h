/* Each kind of run has its own verdict. All of them get their findings from findings_find(). */
#pragma once

#include "diagnose/diagnose.h"

typedef void verdict_function(const struct run *run, const struct hardware *hardware,
                              struct results *results);
verdict_function verdict_on_list, verdict_on_job, verdict_on_timeline, verdict_on_functions;

/* Adds the result of one of the run's kernels. `hardware` may be NULL. */
struct result *verdict_on_kernel(const struct run *run, const struct kernel *kernel,
                                 const struct hardware *hardware, struct results *results);

void result_take_notes(struct result *result, const struct run *run);
