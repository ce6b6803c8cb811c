/* What is known of the inside of one launch of a kernel. */
#pragma once

#include "core/where.h"

#include <stdint.h>

/* Recordings hold these numbers. */
enum collector { COLLECTOR_BINARY = 0, COLLECTOR_COUNTERS = 1, COLLECTOR_PATCHING = 2, COLLECTORS };

enum count {
    COUNT_READ_BYTES, /* At DRAM or, by patching, of the distinct sectors. */
    COUNT_WRITTEN_BYTES,
    COUNT_FLOPS, /* On its main unit. */
    COUNT_FP64_FLOPS,
    COUNT_CONVERSIONS,
    COUNT_SECTORS, /* Of global memory, and the fewest that would hold the same bytes. */
    COUNT_IDEAL_SECTORS,
    COUNT_WAVEFRONTS, /* Of shared memory, likewise. */
    COUNT_IDEAL_WAVEFRONTS,
    COUNT_LOADS, /* By whole warps, from global memory. */
    COUNT_ATOMICS,
    COUNT_HOTTEST_ATOMICS, /* At one slice of the L2 cache. */
    COUNT_ATOMIC_TARGETS,
    COUNT_WARP_INSTRUCTIONS,
    COUNT_THREAD_INSTRUCTIONS,
    COUNT_DIVERGENT_BRANCHES,
    COUNT_SPILLS,    /* Accesses by whole warps to local memory. */
    COUNT_WIDENINGS, /* Places in its code that turn a float into a double. */
    COUNT_DEBUG,     /* 1 if it was built with -G. */
    COUNTS
};
extern const char *const count_ids[COUNTS + 1];

/* A count that is not known is 0. */
struct kernel_metrics {
    const char *name;             /* From string_of(), as a recording has it. */
    double blocks, block_threads; /* 0 for any shape. */
    enum collector collector;
    const char *unit; /* The id of the ceiling of its FLOPs, or NULL. */
    double counts[COUNTS];
    struct where lines[COUNTS]; /* That has the most of each, or the most in excess. */
    bool is_counted;            /* On the CPU, from a workload's body. It then has no collector. */
};

static inline double metrics_bytes(const struct kernel_metrics *metrics) {
    return metrics->counts[COUNT_READ_BYTES] + metrics->counts[COUNT_WRITTEN_BYTES];
}

static inline uint64_t launch_shape_key(double blocks, double block_threads) {
    return (uint64_t)blocks << 12 ^ (uint64_t)block_threads;
}
