/* Turns the sightings of a run into the times of its functions. */
#pragma once

#include "source/cpu_program/functions.h"
#include "source/cpu_program/sampler.h"

/* Sets the program's times and threads, and those of the functions that were seen. */
void times_take(const struct timed_run *run, struct functions *functions,
                struct cpu_program *program);

/* What the program's threads did besides waiting for each other. */
double times_working_s(const struct functions *functions, const struct cpu_program *program);

/* Whether, past its set-up, each of its main functions runs all along. */
bool times_are_steady(const struct functions *functions, const struct timed_run *run,
                      const struct cpu_program *program);
