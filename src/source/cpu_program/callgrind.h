/* Reads what Callgrind dumps: the executions and the cache misses of each instruction. */
#pragma once

#include "base/error.h"
#include "source/cpu_program/functions.h"

/* Adds `weight` times the dump to the functions. An opening dump is from before the first gap. */
bool callgrind_read(const char *path, double weight, bool is_opening, struct functions *functions,
                    struct error *error);
