/* What OpenMP's parallel regions and barriers say about the functions in and around them. */
#pragma once

#include "source/cpu_program/functions.h"

void regions_note_call(struct entry *caller, const struct entry *callee, double calls);

/* Sets each function's threads and barriers, and the program's cost of forks and joins. */
void regions_finish(struct functions *functions, struct cpu_program *program);

/* The function whose parallel loop calls this one, directly or not; or NULL. */
const struct entry *regions_loop_around(const struct functions *functions,
                                        const struct entry *entry);
