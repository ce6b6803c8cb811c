/* Tells the traced processes when to record, and takes the GPUs' energy over that time. */
#pragma once

#include "backend/backend.h"
#include "runner/launch.h"
#include "source/cupti/recording.h"

#include <pthread.h>

enum { MOST_METERED_GPUS = 32 };

struct window_keeper {
    double skip_s;
    double length_s; /* From the first launch after the skip; 0 for no limit. */
    bool records_all;
    struct window *window;
    int64_t interrupted_ns;
    bool told_of_waiting;
    bool metering;
    pthread_t meter;
    struct energy_reading first[MOST_METERED_GPUS];
    int first_count;
    struct record energies[MOST_METERED_GPUS];
};

/* Call it just before the program starts, with the first two members set. */
bool window_make(struct window_keeper *keeper, const char *folder, struct error *error);

/* Call it often while the program runs. True once it is time for the report. */
bool window_follow(struct window_keeper *keeper, const struct ending *so_far);

/* Ends tracing, and says what the recording is of. Fails if the window never opened. */
bool window_close(struct window_keeper *keeper, const struct ending *ending, struct traced_run *run,
                  struct error *error);
