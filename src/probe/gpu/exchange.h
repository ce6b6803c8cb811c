/* Checked copies between the host and the GPU, which the probes of the link time. */
#pragma once

#include "base/memory.h"
#include "probe/gpu/probes.h"

/* A host buffer and a device buffer of the same size, and one direction between them. */
struct lane {
    struct gpu *gpu;
    enum gpu_stream stream;
    bool from_gpu, pinned;
    struct pages pageable;
    void *host;
    gpu_address device, host_address;
    size_t capacity, bytes;
    bool mapped; /* The host copies to or from the GPU's own buffer. */
};

/* The side that is copied from gets random data, and the other side zeros. */
bool lane_open(struct lane *lane, const struct probing *probing, int row, double wanted_bytes,
               struct error *error);
bool lane_queue(const struct lane *lane, struct error *error);

/* One step of a timed loop: a copy on each lane, a launch between them if there is one, a wait. */
struct exchange {
    struct lane lanes[2];
    int lane_count;
    const struct launch *launch;
};

bool exchange_open_both_ways(struct exchange *exchange, const struct probing *probing, int pinned,
                             double bytes, struct error *error);

/* These time `count` steps of the exchange in `context`. The first waits after each. The second
 * waits once, so that the link never carries one direction alone because the other has finished. */
bool exchange_batch(void *context, long count, double *seconds, struct error *error);
bool exchange_queued(void *context, long count, double *seconds, struct error *error);

/* Checks and closes the lanes. `ok` is how things have gone so far. */
bool exchange_finish(struct exchange *exchange, bool ok, struct error *error);
