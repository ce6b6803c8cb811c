/* One isolated run of a program, for as long as it takes to time its steps. */
#pragma once

#include "base/files.h"
#include "runner/rerun.h"

enum { MOST_CHECKED_STEPS = 32 };

struct sample {
    const char *fault; /* Why it has no time, as a clause; or NULL. */
    bool interrupted;
    bool has_steps; /* If not, `step_s` is the whole run's time. */
    bool trains;
    double wall_s, step_s;
    double start_s; /* What its first steps took beyond steady ones. */
    double peak_bytes;
    double values[MOST_CHECKED_STEPS]; /* Each step's loss, or its mean output. */
    int value_count;
    const char *python;
};

struct sample_request {
    const char *shell_command; /* In place of the program; or NULL. */
    const struct substitute *substitutes;
    const char *const *environment; /* More than any sample has, up to a NULL; or NULL. */
    int seed;
    double limit_s;
    const struct watcher *watcher; /* It is called for the last time once the steps are timed. */
    void (*before_stopping)(void *context);
};

/* Writes what runs inside the program to the rerun's folder. */
bool samples_prepare(const struct rerun *rerun, struct error *error);

struct sample sample_take(const struct rerun *rerun, struct sample_request request);

/* The file in which the latest sample with steps describes the program. */
struct path sample_report_path(const struct rerun *rerun);

/* Where samples_prepare() has put a file of src/trial/python. */
struct path sample_script_path(const struct rerun *rerun, const char *name);
