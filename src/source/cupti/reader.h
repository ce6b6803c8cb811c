/* Reads recordings of `roofline trace`. */
#pragma once

#include "base/error.h"
#include "base/input.h"
#include "timeline/events.h"

/* Whether the file starts as a recording does. */
bool recording_recognise(const struct head *head);

/* Whether they are the nodes or the ranks of one parallel job. */
bool recordings_are_one_job(const char *const *paths, int count);

/* Reads them as one job, into events that are all zero and a run that has nothing yet. Its
 * last region has the matmuls. Release both even after a failure. */
bool recordings_read(const char *const *paths, int count, struct events *events, struct run *run,
                     struct error *error);
