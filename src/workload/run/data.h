/* A workload's arrays in memory, and its loops on the CPU. More than one thread needs the pinned
 * team. */
#pragma once

#include "base/memory.h"
#include "workload/codegen/layout.h"

struct data {
    struct layout layout;
    int threads;
    struct pages pages[MAX_ARRAYS + 1];
    void *arrays[MAX_ARRAYS];
    double *results;                 /* The scalars, in a page of their own. */
    struct pages set_up[MAX_ARRAYS]; /* What `setup` has made, in the wide form. */
    double first_scalars[MAX_SCALARS];
};

/* Fills the inputs and poisons the outputs. Freeing a zeroed struct does nothing. */
bool data_make(struct data *data, const struct layout *layout, int threads, struct error *error);
void data_free(struct data *data);

/* Whether a run changes its own input, so that two runs give another result than one. */
bool data_is_updated(const struct data *data);

/* Puts back whatever a run can have changed. */
void data_reset(struct data *data);

double reduction_start(enum reduction_kind kind);

/* How the CPU is to run the loops. */
struct cpu_schedule {
    kernel_function *kernels[MAX_LOOPS];
    double expected_s[MAX_LOOPS]; /* Roughly, for one run of each. */
    uint32_t in_order;            /* A bit for each that must have one thread. */
    int threads;
    long pieces;               /* The parallel loops that each is divided into. */
    double taken_s[MAX_LOOPS]; /* Runs add to these, where there are several loops. */
};

void data_run_loop(struct data *data, const struct cpu_schedule *schedule, int loop, long step);

/* Runs `steps` steps, each with all of the loops and then the swaps. */
void data_run(struct data *data, struct cpu_schedule *schedule, long steps);
