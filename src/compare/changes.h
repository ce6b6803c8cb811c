/* What a change to a program did: two sets of results, side by side. */
#pragma once

#include "core/result.h"

enum fate { FATE_GONE, FATE_NEW, FATE_REMAINS, FATES };
extern const char *const fate_ids[FATES + 1];

struct kernel_change {
    const char *name, *full_name;
    struct where where;
    double before_s, after_s;
};

struct finding_change {
    const char *id;
    enum fate fate;
    struct where where;
    double before_s, after_s; /* The saving that each run promised; NAN for none. */
};

/* A region, a whole run, or one figure of another result. A time is NAN where it is absent. */
struct change {
    const char *name;
    bool per_step; /* All of its times are those of a step, and not of all of them. */
    enum source source;
    double before_s, after_s;
    double before_steps, after_steps;
    struct stages before_stages, after_stages;
    double promised_s; /* The largest saving of the findings that are gone; NAN for none. */
    double saved_s;    /* Less what tracing added to each run. */
    bool gated;        /* The tolerance applies to it. */
    bool regressed;
    int kernel_count, finding_count;
    struct kernel_change *kernels; /* The largest change first. */
    struct finding_change *findings;
};

struct changes {
    const char *before, *after; /* What was run. */
    double tolerance;           /* NAN for none. */
    int regressions;
    int change_count, note_count;
    struct change *changes;
    struct note *notes;
};

/* Fails if the two have nothing in common. Release it even then. */
bool changes_find(const struct results *before, const struct results *after, double tolerance,
                  struct changes *changes, struct error *error);
void changes_free(struct changes *changes);

/* Adds the changes between two traced programs. */
void changes_of_programs(const struct result *before, const struct result *after,
                         struct changes *changes);

/* These are for the two files that find changes. A region of -1 stands for what is in none. */
struct change *changes_add(struct changes *changes, const char *name, double before_s,
                           double after_s);
struct scope {
    const struct result *result;
    int region;   /* -2 for one that is absent. */
    double steps; /* That its times are divided by. */
};
void change_add_findings(struct change *change, struct scope before, struct scope after);
