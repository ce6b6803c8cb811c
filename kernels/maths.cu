/* Rates of CUDA's ordinary, accurate maths functions. Each thread sums a run of calls. */
#include "contract.h"

template <typename T, typename Function>
__device__ void sum_calls(const T *seeds, T *sums, int rounds, Function function) {
    T x = seeds[threadIdx.x];
    T y = seeds[PROBE_BLOCK + threadIdx.x];
    T sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < MATHS_ROUND_CALLS; i++) {
            sum += function(x, y);
            x += (T)MATHS_STEP;
            y += (T)MATHS_STEP;
        }
    }
    sums[blockIdx.x * PROBE_BLOCK + threadIdx.x] = sum;
}

#define MATHS_KERNEL(name, T, expression)                                                          \
    extern "C" __global__ void name(const T *seeds, T *sums, int rounds) {                         \
        sum_calls(seeds, sums, rounds, [](T x, T y) { return expression; });                       \
    }
#define MATHS_KERNELS(name, expression)                                                            \
    MATHS_KERNEL(name##_fp64, double, expression)                                                  \
    MATHS_KERNEL(name##_fp32, float, expression)

MATHS_FUNCTIONS(MATHS_KERNELS)
