/* Comes before the user's code in every build for the CPU. */

/* Standard names only, which leaves y0, y1 and gamma to the user. */
#define _ISOC99_SOURCE

/* glibc declares libmvec's functions only under this macro. Nothing else of fast-math is wanted. */
#ifdef __FAST_MATH__
#include <tgmath.h>
#else
#define __FAST_MATH__ 1
#include <tgmath.h>
#undef __FAST_MATH__
#endif
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#undef I
#undef _Complex_I

/* The tuned flags hide these two from GCC, or it would merge them with cosines into a sincos that
 * it cannot vectorise. It must still know that they have no side effects. */
__attribute__((const)) double(sin)(double);
__attribute__((const)) float(sinf)(float);

/* The library's fmin and fmax do not vectorise. These treat NaN as they do. */
#define RL_PICK(a, b, beats) ({ __typeof__((a) + (b)) rl_a = (a), rl_b = (b); (rl_b beats rl_a) | (rl_a != rl_a) ? rl_b : rl_a; })
#undef fmin
#undef fmax
#define fmin(a, b) RL_PICK(a, b, <)
#define fmax(a, b) RL_PICK(a, b, >)
#define fminf(a, b) fmin((float)(a), (float)(b))
#define fmaxf(a, b) fmax((float)(a), (float)(b))

/* What CUDA has and C lacks. */
#define min(a, b) fmin(a, b)
#define max(a, b) fmax(a, b)
#define rsqrt(x) (1 / sqrt(x))
#define rsqrtf(x) (1 / sqrtf(x))

#define RL_INLINE static inline __attribute__((always_inline))
