/* How long and how carefully to measure. configs/probes.conf has the values and their reasons. */
#pragma once

#include "base/sampling.h"

struct settings {
    bool quick;
    bool full; /* The longer sweeps too. */
    struct sampling sampling;
    double dram_cache_multiple;
    double largest_copy_bytes;
    double workload_s;
    double time_limit_s;
};

/* Where there is time for it, sampling takes this much longer than the settings say. */
#define UNHURRIED 2.5

/* Probes and workloads keep their data within this share of the memory that is available. The
 * margin to one half is for the compilers and the driver. */
#define MEMORY_SHARE 0.4
