/* GPU probes take device memory from gpu_allocate(); it is released after each. */
#pragma once

#include "backend/timer.h"
#include "kernels/contract.h"
#include "probe/probe.h"

/* The rows of the copy probes. */
enum { COPY_FROM_GPU = 1, COPY_PINNED = 2, COPY_MAPPED = 4 };

probe_function probe_gpu_flops, probe_gpu_unfused, probe_gpu_tensor, probe_gpu_gemm, probe_gpu_l1,
    probe_gpu_rereads, probe_gpu_strides, probe_gpu_kernel_copies, probe_gpu_maths,
    probe_gpu_shared, probe_gpu_l2, probe_gpu_dram, probe_gpu_working_sets, probe_gpu_latency,
    probe_gpu_copies, probe_gpu_duplex, probe_gpu_round_trip, probe_gpu_pinning, probe_gpu_start,
    probe_gpu_compile, probe_gpu_launch, probe_gpu_tracing, probe_gpu_graph, probe_gpu_blocks,
    probe_gpu_allocation, probe_gpu_peers, probe_gpu_host_links;

__typeof__(*gpu_probes.open) gpu_open_for_probes;
__typeof__(*gpu_probes.conditions) gpu_conditions_seen;
__typeof__(*gpu_probes.finish) gpu_finish_probe;
__typeof__(*gpu_probes.complete) gpu_take_limit_from_sheet;
__typeof__(*gpu_probes.start_load) gpu_start_load;
__typeof__(*gpu_probes.run_load) gpu_run_load;

/* Moves this thread beside the GPU, since host buffers land on the node that first touches them. */
bool gpu_move_near(const struct probing *probing, const struct gpu *gpu, struct error *error);

/* A kernel with a loop whose length sets the time of a sample. The launch's arguments point at
 * `rounds`, and at `clock` if the kernel reports its clock. */
struct looping {
    struct gpu *gpu;
    struct launch launch;
    int rounds;
    gpu_address clock;
    double clock_hz; /* Observed in the fastest sample. */
    double amount;   /* Of a round. */
    unsigned runs;
    struct clocked {
        double round_s, clock_hz;
    } recent[MAX_SAMPLES];
};

bool looping_allocate_clock(struct looping *looping, struct error *error);

/* Gives `ceiling` the observed clock, and the limit of `per_clock` in each multiprocessor. */
void looping_set_limit(const struct looping *looping, double per_clock, struct ceiling *ceiling);

/* Times one launch. The host may sleep until it ends, which leaves its core to others. */
bool looping_run(struct looping *looping, bool asleep, double *seconds, double *clock_hz,
                 struct error *error);

/* Samples `amount` per round, per second. The last launch's output is left for checking. */
bool looping_measure(struct looping *looping, const struct sampling *sampling, double amount,
                     struct summary *rate, struct error *error);

/* The protocol for a headline ceiling, whose longer samples hide the time that a kernel takes to
 * start. */
struct sampling headline_sampling(const struct probing *probing);
