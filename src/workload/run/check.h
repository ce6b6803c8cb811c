/* Sets a run's results against the reference's. */
#pragma once

#include "workload/run/data.h"

/* Sets the run's error and value and, if it is a mismatch, says how in its note. */
void check_results(const struct data *data, const struct data *reference, double tolerance,
                   struct variant_run *run);
