/* Joins times and counts into the kernels of a run. */
#pragma once

#include "source/cpu_program/functions.h"

/* Fills in the program's functions. `sampled_share` is of its run; 1 if all of it was counted. */
void summary_finish(struct functions *functions, double sampled_share, struct run *run);
