/* Joins the dumps of a counting run, each weighted for the gaps beside it. */
#pragma once

#include "base/error.h"
#include "source/cpu_program/functions.h"

struct windows {
    bool is_steady; /* Any window past the set-up can stand for any gap. This is given. */
    double counted_blocks, blocks;
    bool met_avx512, met_unknown; /* Valgrind found an instruction that it cannot run. */
    const char *complaint;        /* Valgrind's own, or NULL. */
};

bool windows_read(const char *folder, struct functions *functions, struct windows *windows,
                  struct error *error);

/* The basic blocks in the logs whose names start with `name`, over all processes. A forked one's
 * include those of its parent up to the fork. */
double windows_blocks(const char *folder, const char *name);
