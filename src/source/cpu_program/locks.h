/* Gives the time that the runtime spends on locks to the functions that take them. */
#pragma once

#include "source/cpu_program/functions.h"

/* Counts the calls at `site` if the callee takes a lock. */
void locks_note_call(struct entry *caller, const struct entry *callee, uint64_t site, double calls);

/* Needs the whole run's counts. Each function gets its part by the locks that it takes. */
void locks_charge_callers(struct functions *functions, struct cpu_program *program);
