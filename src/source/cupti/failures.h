/* CUDA's error codes, as they come back from a program's calls. */
#pragma once

#include "core/run.h"
#include "record/record.h"

/* Counts the call if it is a launch, or reports a failure of one. */
void failures_count(struct faults *faults, const struct record *call, const struct where *where);
