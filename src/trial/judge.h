/* Whether a changed program is faster, and whether it still computes the same. */
#pragma once

#include "core/trial.h"
#include "trial/sample.h"

enum { MOST_TIMINGS = 8 };

/* A gain under this factor is not worth a change, whatever the noise. */
#define LEAST_SPEEDUP 1.03

/* The steps of several runs of one version. */
struct timings {
    double step_s[MOST_TIMINGS];
    int count;
};

void timings_add(struct timings *timings, double step_s);
double timings_mean_s(const struct timings *timings);

/* The least and the most that any run of one is faster than any run of the other. */
double least_speedup(const struct timings *before, const struct timings *after);
double most_speedup(const struct timings *before, const struct timings *after);

/* The unchanged program, with how far it is from itself. */
struct reference {
    struct sample sample;
    double rerun_drift, seed_drift;
};

/* The mean difference of their values, over the mean size of the first's. NAN if they share too
 * few, and infinite if only the second has one that is not finite. */
double drift_between(const struct sample *first, const struct sample *second);

/* Fills in the trial's drift. Gives why its results cannot be accepted, as a clause; or NULL. */
const char *judge_results(const struct reference *reference, const struct sample *sample,
                          bool costs_precision, struct trial *trial);
