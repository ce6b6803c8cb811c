/* The two ways to look inside a kernel. */
#pragma once

#include "source/cupti/kernel_metrics.h"
#include "source/inside/inside.h"

/* One kernel in one shape. */
struct target {
    const char *name;
    double blocks, block_threads;
    double time_s;
    int ordinal;            /* Of the launch to look at, among all of that name, from 1. */
    int launches;           /* Of that name. */
    double least_s, most_s; /* Its shortest and its longest launch in the first run. */
    /* In the second run, the launch took no less than the first of these and no more than the
     * second. Each is 0 if it is not known. */
    double again_least_s, again_most_s;
    struct sighted sighted; /* Its insight has no name until it has been seen. */
};

/* Each runs the program, and fills in what it saw. It is false if the run went wrong. */
typedef bool lens_function(const struct second_run *run, struct target *targets, int count,
                           struct error *error);
lens_function look_with_counters, look_by_patching;

/* Keeps the place of the largest amount so far. */
static inline void locate_most(struct sighted *sighted, double most[COUNTS], enum count count,
                               double amount, uint64_t offset) {
    if (amount > most[count]) {
        most[count] = amount;
        sighted_at(sighted, count, offset);
    }
}
