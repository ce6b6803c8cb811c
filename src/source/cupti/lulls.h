/* The parts of a process's run that were only timed. */
#pragma once

#include "record/record.h"
#include "timeline/events.h"

/* `event` has the record's times and its place. Each is of the latest process. */
void lulls_add(struct events *events, const struct record *record, struct event event);

/* Moves each lull's ends to the GPU's times, which may be behind the host's. The process's events
 * must be in the order of their correlations. */
void lulls_bound(struct events *events);

/* The launches of threads that CUPTI has reported no kernel of since some lull. */
double lulls_count_unreported(const struct events *events);
