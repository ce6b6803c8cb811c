/* Puts a program's kernels under their roofs. */
#pragma once

#include "core/observation.h"

/* Good kernels come within about this share of a roof. */
#define GOOD_SHARE 0.88

/* A kernel under this share of its roof is bound by something else, such as latency. */
#define BOUND_SHARE 0.4

/* What a launch takes to fill a GPU and to drain from it. */
#define KERNEL_RAMP_S 2.5e-6

/* Gives the use its roof, at the level of memory that its data comes from. `step_bytes` is all that
 * the program moves before it comes back to the same data. */
void place_group(struct launch_group *group, const struct device *gpu, double step_bytes);

/* The time of a good kernel for the same work. With no work known, it is that of empty launches. */
double group_good_s(const struct launch_group *group);

/* Places every launch group, sums them up in the profile, and adds points for the kernels that
 * matter. */
void place_program(struct observation *observation, const struct device *gpu);
