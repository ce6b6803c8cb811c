/* The CPU and the GPU that a job is judged on, with every figure that the model needs. */
#pragma once

#include "base/error.h"
#include "core/machine.h"

#include <stddef.h>

struct hardware {
    struct device cpu, gpu;
    struct device
        geforce; /* A common card with slow FP64, for comparison; nameless if there is none. */
    struct device other_gpu; /* One that a recording's steps are predicted for; likewise. */
    bool gpu_is_stand_in;    /* It is not this machine's, so nothing can be run on it. */
    bool gpu_is_guess;       /* It may not be the one that the work ran on. */
};

/* Fills in what a data sheet, an import or a partial measurement lacks with typical values, which
 * are marked SOURCE_TYPICAL. Refuses a device without a DRAM bandwidth and an FP32 or FP64 peak. */
bool hardware_complete(struct device *device, struct error *error);

/* Says which typical values stand in; empty if none that matters does. */
void hardware_describe_typical(const struct device *device, char *text, size_t size);
