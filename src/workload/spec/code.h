/* The little of a user's C that must be read here, because a GPU's compiler does not take it. */
#pragma once

#include "base/error.h"

#include <stdio.h>

bool code_has_word(const char *code, const char *word);

/* Whether it names a complex type, as in `double complex`. */
bool code_has_complex(const char *code);

/* Refuses an `omp atomic` whose statement is no plain update. */
bool code_check_pragmas(const char *code, struct error *error);

/* Refuses a call that no parallel loop can make. */
bool code_check_calls(const char *code, struct error *error);

/* Refuses a ^ that may be meant as a power. */
bool code_check_carets(const char *code, struct error *error);

/* C's maths functions that have a float twin, as sqrt has sqrtf. The list ends with a NULL name. */
extern const struct code_function {
    const char *name;
    int arguments;
} code_functions[];

enum code_form {
    CODE_C,
    CODE_CUDA,   /* Each complex type is RL_COMPLEX(its parts' type). */
    CODE_OPENCL, /* `long long` is `long`, and `rl_c_` comes before those functions and the names
                    that OpenCL keeps. */
    CODE_OPENCL_GLOBALS /* The same, outside any function, where constants have a memory of their
                           own. */
};

/* Writes the code in that form, with each `omp atomic` as a call of atomicAdd. Outside CUDA, its
 * quick functions such as __expf become the usual ones. Lines keep their numbers. */
void code_write(FILE *out, const char *code, enum code_form form);
