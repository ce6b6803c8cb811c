/* What `roofline try` has measured of a program and of changes to it. */
#pragma once

#include <stdbool.h>

enum { MOST_TRIED_FIXES = 16 };

struct fix_set {
    const char *ids[MOST_TRIED_FIXES];
    int count;
};

/* One change, on top of those that were kept before it. A figure that is not known is NAN. */
struct trial {
    struct fix_set fixes; /* The last is the new one. It is empty for the user's own change. */
    const char *title;
    double predicted_step_s, step_s;
    double drift, allowed_drift; /* Of the checked values, as a share of their size. */
    int checked_steps;
    bool kept;
    const char *reason; /* Why it was not, as a clause. */
};

struct trials {
    const char *command, *against;
    bool times_whole_runs; /* No steps were seen, so each run counts as one. */
    bool trains;
    double before_step_s, after_step_s;
    double speedup, least_speedup, most_speedup; /* The last two are over any pair of runs. */
    int runs_before, runs_after;
    double repaid_steps; /* After which a slower start is made up for; 0 if it is no slower. */
    double before_peak_bytes, after_peak_bytes;
    int checked_steps;
    double drift, allowed_drift;
    bool gains;
    char *patch;        /* NULL unless it gains. */
    const char *ending; /* Why the search stopped, as a sentence. */
    struct trial *all;
    int count;
};
