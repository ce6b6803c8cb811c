/* Checks that the run that was counted did the work of the run that was timed. */
#pragma once

#include "source/cpu_program/functions.h"
#include "source/cpu_program/valgrind.h"

struct two_runs {
    const struct ending *timed;
    const struct valgrind *valgrind;
    const struct counting_run *counted;
    const struct functions *functions;
    bool interrupted;       /* Set if a check was. */
    bool started_otherwise; /* Set if they did, so that only their times could be compared. */
};

/* How they differ, as a clause with the remedy; or NULL. Where there is a sign that they may, this
 * runs the program again. */
const char *runs_differ(struct two_runs *runs);
