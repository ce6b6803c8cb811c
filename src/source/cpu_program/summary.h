/* Joins times and counts into the functions of an observation. */
#pragma once

#include "source/cpu_program/functions.h"

/* Fills in the program's functions. `sampled_share` is of its run; 1 if all of it was counted. */
void summary_finish(struct functions *functions, double sampled_share, struct cpu_program *program);
