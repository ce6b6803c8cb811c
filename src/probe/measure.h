/* Runs the probes. */
#pragma once

#include "backend/discovery.h"
#include "probe/selection.h"

#include <stdint.h>

struct measure_request {
    const struct settings *settings;
    const struct topology *topology;
    const struct gpu_discovery *discovery;
    int first_gpu, gpu_count;
    const char *only; /* Groups and probes, as `--only` takes them; NULL for all. */
};

/* A hash of the hardware that would be measured. `gpu` is NULL if there is none. */
uint64_t measure_fingerprint(const struct topology *topology, const struct gpu_entry *gpu,
                             int gpu_index);

/* Loads all of `machine`'s devices at once, and gives each its soak. A fault of a device is no
 * failure here. */
bool measure_soak(const struct measure_request *request, double seconds, struct machine *machine,
                  struct error *error);

/* Fills `machine`. A probe that fails is recorded as skipped. A device that cannot be opened, or a
 * selection of which nothing could be measured, is a failure. */
bool measure_machine(const struct measure_request *request, struct machine *machine,
                     struct error *error);
