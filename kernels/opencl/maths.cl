/* Rates of OpenCL's ordinary maths functions, as in maths.cu. */
#if RL_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define MATHS_KERNEL(name, T, expression)                                                          \
    __kernel void name(__global const T *seeds, __global T *sums, int rounds) {                    \
        T x = seeds[get_global_id(0) % PROBE_BLOCK];                                               \
        T y = seeds[PROBE_BLOCK + get_global_id(0) % PROBE_BLOCK];                                 \
        T sum = 0;                                                                                 \
        for (int left = rounds; left > 0; left--)                                                  \
            _Pragma("unroll") for (int i = 0; i < MATHS_ROUND_CALLS; i++) {                        \
                sum += expression;                                                                 \
                x += (T)MATHS_STEP;                                                                \
                y += (T)MATHS_STEP;                                                                \
            }                                                                                      \
        sums[get_global_id(0)] = sum;                                                              \
    }

#if RL_FP64
#define MATHS_KERNELS(name, expression)                                                            \
    MATHS_KERNEL(name##_fp64, double, expression)                                                  \
    MATHS_KERNEL(name##_fp32, float, expression)
#else
#define MATHS_KERNELS(name, expression) MATHS_KERNEL(name##_fp32, float, expression)
#endif

MATHS_FUNCTIONS(MATHS_KERNELS)
