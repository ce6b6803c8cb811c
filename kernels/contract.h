/* What the probe kernels and their host code must agree on. */
#pragma once

enum {
    PROBE_BLOCK = 256, /* Threads per block. */

    /* flops.cu: a round is unrolled, so the loop's own instructions are 0.3% of those issued. */
    FLOPS_CHAINS = 8,
    FLOPS_ROUND_STEPS = 128,

    FLOPS_INTEGER_ADDEND = 1013904223,
    FLOPS_WIDEST = 8, /* In OpenCL, a chain is a vector of any power of two up to this. */

    /* mma.cu and wgmma.cu. A is TENSOR_ROWS rows, and B's columns follow it as more rows. A row is
     * TENSOR_SLICES slices, and a slice is the depth of one instruction. */
    TENSOR_BLOCK = 128,
    TENSOR_ROWS = 64,
    TENSOR_SLICES = 4,
    SLICE_WORDS = 8,
    TENSOR_ROUND_REPEATS = 8,
    MMA_COLUMNS = 32,
    MMA_SLICES = 2,
    WGMMA_COLUMNS = 128,

    /* memory.cu */
    CHECKSUM_SLOTS = 1024, /* Warps add to different lines, or the atomics would be the limit. */
    CHECKSUM_SLOT_WORDS = 32,
    VECTOR_BYTES = 16,
    TILE_VECTORS = 4, /* Per thread. Sizes are multiples of a block's tile. */
    TILE_BYTES = PROBE_BLOCK * TILE_VECTORS * VECTOR_BYTES,
    TRIAD_SCALE = 3,
    SHARED_ROUND_LOADS = 32,
    CACHED_BLOCK = PROBE_BLOCK * TILE_VECTORS,
    CACHED_ROUND_PASSES = 8,
    STRIDED_WORDS = 16, /* Per thread. */
    CHASE_LINE_BYTES = 128,
    CHASE_MULTIPLIER = 1664525, /* With an odd increment, a full period modulo any power of two. */
    CHASE_INCREMENT = 1013904223,

    /* maths.cu */
    MATHS_ROUND_CALLS = 4,
};

/* x = x * x + FLOPS_ADDEND is bounded and chaotic, so the data stays random. */
#define FLOPS_ADDEND (-1.875)

/* maths.cu and maths.cl make a kernel of each, in both precisions. */
// clang-format off
#define MATHS_FUNCTIONS(X) \
    X(div, x / y) \
    X(sqrt, sqrt(x)) \
    X(exp, exp(x)) \
    X(log, log(x)) \
    X(log1p, log1p(x)) \
    X(pow, pow(x, y)) \
    X(sin, sin(x)) \
    X(cos, cos(x)) \
    X(tanh, tanh(x))
// clang-format on

/* Each call's argument is the last one's plus this. */
#define MATHS_STEP (1.0 / (1 << 18))

/* One thread's view of how long a kernel ran, which gives the clock frequency. */
struct kernel_clock {
    unsigned long cycles, nanoseconds;
};
