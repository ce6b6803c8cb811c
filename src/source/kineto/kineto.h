/* Traces of PyTorch's profiler, which Kineto writes as JSON. */
#pragma once

#include "base/input.h"
#include "timeline/events.h"

bool kineto_recognise(const struct head *head);

/* Its process's rank in a parallel job, or -1. */
int kineto_rank(const struct head *head);

/* Reads them as the ranks of one job, into events that are all zero and a run that has
 * nothing yet. Release both even after a failure. */
bool kineto_read(const char *const *paths, int count, struct events *events, struct run *run,
                 struct error *error);
