/* Child processes with time limits, and Ctrl-C.
 *
 * Neither CUDA nor OpenMP survives a fork, so the main process uses neither: all measuring is done
 * in children. That also turns a crash into a message, and gives each child a cold driver. */
#pragma once

#include "base/error.h"

/* From here on, SIGINT, SIGTERM, SIGHUP and SIGPIPE end the running child and make it fail. If the
 * process has not ended a second after one of the first three, it tidies up and dies of it. */
void interrupt_watch(void);

/* The signal that has arrived, or 0. */
int interrupt_signal(void);

/* False, with an error, once a signal has arrived. */
bool interrupt_check(struct error *error);

typedef bool child_function(void *context, struct error *error);

/* What a child has told its parent, even if it then failed. */
struct reply {
    char *document; /* The last that it sent, to be released with free(); or NULL. */
    char step[256]; /* What it was doing last. */
};

/* Calls `function` in a forked child. Only its error and `reply`, which may be NULL, come back.
 * Nothing that it started outlives the call. */
bool child_call(child_function *function, void *context, double limit_s, struct reply *reply,
                struct error *error);

/* The same for several at once. `stage` and the time that they should take are for the progress
 * bar. */
struct child_task {
    child_function *function;
    void *context;
    bool ok;
    struct reply reply;
    struct error error;
};
void child_call_all(struct child_task *tasks, int count, double limit_s, const char *stage,
                    double expected_s);

/* These are for such a child. The first sends a text through the pipe to its parent. The second
 * names what it does next, and replaces the time limit with one that starts now. */
void child_send(const char *document);
void child_start_step(const char *step, double limit_s);

/* Makes this step's limit one of CPU time, so that a busy machine does not stop it early. */
void child_limit_cpu_time(void);

/* Runs a program from PATH in `folder`, without a shell. If it fails, the error holds the start of
 * what it printed. */
bool child_run(const char *const *argv, const char *folder, double limit_s, struct error *error);

bool program_exists(const char *name);
