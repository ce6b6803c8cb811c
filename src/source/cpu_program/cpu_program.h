/* An unmodified CPU program: its time from one run, and its work from a second under Valgrind. */
#pragma once

#include "core/run.h"
#include "runner/launch.h"

struct program_request {
    char *const *argv;
    enum streams streams;         /* Of the first run. The second's output is dropped. */
    double limit_s;               /* For the second. */
    bool may_write;               /* The user wants the second to have no isolation. */
    const char *install_valgrind; /* The command that would. */
};

/* Fails only if the program could not be run. `ending` is that of its first run, unless the second
 * was interrupted. */
bool cpu_program_observe(const struct program_request *request, struct run *run,
                         struct ending *ending, struct error *error);
