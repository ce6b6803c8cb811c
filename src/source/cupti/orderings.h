/* Turns a process's CUDA events and waits into orderings between its streams. */
#pragma once

#include "record/record.h"
#include "timeline/events.h"

/* Start it as all zero. Until it is finished, streams have the process's own numbers. */
struct part_orderings {
    struct ordering *at;
    size_t count;
    struct map indices; /* From a CUDA event to its latest recording, from 1. */
    struct ordering *recordings;
    size_t recording_count;
};

void orderings_add(struct part_orderings *orderings, const struct record *record, int64_t at_ns);

/* Adds those whose streams did any work to the events. `lanes` has each stream's, from 1. */
void orderings_finish(const struct part_orderings *orderings, const uint32_t *lanes,
                      struct events *events);
void orderings_free(struct part_orderings *orderings);
