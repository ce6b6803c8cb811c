/* Comes before the user's code in a build for OpenCL: what C and CUDA have and OpenCL C lacks. It
 * uses extensions of clang's, which every driver compiles with. */
typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define RL_INLINE static inline __attribute__((always_inline))
#define RL_KERNEL __kernel
#define RL_GLOBAL __global
#define RL_CONSTANT __constant

#if RL_FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double rl_double;
#else
/* The bits of a double, to and from a float. What is too small for a float becomes zero. */
typedef ulong rl_double;
RL_INLINE float RL_LOAD(ulong bits) {
    const int power = (int)(bits >> 52 & 0x7FF) - 1023;
    const float size = power == 1024 && bits << 12 ? NAN : ldexp((float)(bits << 11 | 1UL << 63), power - 63);
    return bits >> 63 ? -size : size;
}
RL_INLINE ulong RL_SAVE(float value) {
    const ulong bits = as_uint(value), power = bits >> 23 & 0xFF;
    return bits >> 31 << 63 | (power == 0 ? 0 : (power == 0xFF ? 0x7FF : power + 896) << 52 | (bits & 0x7FFFFF) << 29);
}
#define RL_LOAD RL_LOAD
#define double float
#endif

/* For kernels that were written by hand in CUDA, and for ours. */
#define RL_SIDES(of) ((uint3)(of(0), of(1), of(2)))
#define threadIdx RL_SIDES(get_local_id)
#define blockIdx RL_SIDES(get_group_id)
#define blockDim RL_SIDES(get_local_size)
#define gridDim RL_SIDES(get_num_groups)
#define __shared__ __local
#define __restrict__ restrict
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define __ldg(at) (*(at))

/* OpenCL's functions take arguments of one real type alone, so calls of them are renamed to macros
 * that convert as <tgmath.h> does. */
#define RL_REAL(x) __builtin_choose_expr(__builtin_types_compatible_p(__typeof__((x) + 0), float), 0.0f, (double)0)
#define RL_CALL_1(name, T, x) name((__typeof__(T))(x))
#define RL_CALL_2(name, T, x, y) name((__typeof__(T))(x), (__typeof__(T))(y))
#define RL_CALL_3(name, T, x, y, z) name((__typeof__(T))(x), (__typeof__(T))(y), (__typeof__(T))(z))
#define RL_PICK(a, b, beats) ({ __typeof__((a) + (b)) rl_a = (a), rl_b = (b); (rl_b beats rl_a) | (rl_a != rl_a) ? rl_b : rl_a; })
#undef min
#undef max
#undef abs
#undef fmin
#undef fmax
#define min(a, b) RL_PICK(a, b, <)
#define max(a, b) RL_PICK(a, b, >)
#define fmin(a, b) min(a, b)
#define fmax(a, b) max(a, b)
#define fminf(a, b) min((float)(a), (float)(b))
#define fmaxf(a, b) max((float)(a), (float)(b))
#define abs(x) ({ const int rl_x = (x); rl_x < 0 ? -rl_x : rl_x; })
#define labs(x) ({ const long rl_x = (x); rl_x < 0 ? -rl_x : rl_x; })
#define llabs labs
