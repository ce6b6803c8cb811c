/* Work whose record CUPTI lost, or gave no times. */
#pragma once

#include "timeline/events.h"

struct lost_work {
    struct map untimed; /* The correlations of records that have no times. */
    double dropped;     /* If any records were, each launch with no work is taken to be lost. */
};

/* Marks the time in which the last process's lost work may have run as not recorded, so that it is
 * not taken for idle time. Its events are in order of correlation. Gives the records lost. */
double lost_work_mark(struct lost_work *lost, struct events *events);
