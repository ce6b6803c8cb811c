/* Cuts a built timeline into bursts and lulls, as the tracer would have recorded it. */
#pragma once

#include <stdint.h>

struct rhythm {
    int64_t first_burst_ns; /* From the last call at a new line. */
    int64_t burst_ns, lull_ns, beat_ns, pause_ns;
};

/* Call it after program_start(). */
void program_is_recorded_in_bursts(struct rhythm wanted);
