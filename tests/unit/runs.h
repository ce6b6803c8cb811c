/* Random runs of every kind, with any of the faults that the findings are about. */
#pragma once

#include "tests/unit/support.h"

/* Runs with the same kind and seed differ only by the other two. */
struct recipe {
    enum run_kind kind;
    uint64_t seed;
    double slowdown;  /* A factor on the time of its kernels. */
    const char *name; /* That its kernels' names start with. */
};

/* Release it with run_free(). */
struct run random_run(struct recipe recipe, const struct hardware *hardware);
