/* Recording slows each launch, so a long run is recorded in bursts of a few steps. In the lulls
 * between them, the steps are only timed. docs/trace.md has the rules. */
#pragma once

#include "agent/runtime/agent.h"

/* A call of CUDA's, at its start. */
struct heard_call {
    uint32_t correlation; /* CUPTI counts every call, whether or not it is watched. */
    uint32_t place;       /* 0 unless the calling thread's own stack tells it. */
    uintptr_t work;       /* With no place, the kernel or the graph that it launches; or 0. */
    int64_t start_ns;
};

/* True if the call is to be recorded. One that is new ends a lull, and may wait for that. */
bool bursts_take_call(struct heard_call call);

/* A call that is not recorded has ended. */
void bursts_pass_call(int64_t end_ns);

/* An optimizer takes a step. */
void bursts_count_update(void);

bool bursts_are_recording(void);

/* Whether the host's threads are to be sampled: in a burst, or in a pause between two launches that
 * is much longer than a step. */
bool bursts_want_samples(void);

/* It changes whenever calls that are under way may stop being watched. */
unsigned bursts_era(void);

/* A correlation as the recording has it, which leaves out those of the lulls. 0 for one of those.
 */
uint32_t bursts_renumber(uint32_t correlation);

/* The tracer's own thread calls these. The first sleeps until there is something to switch. */
void bursts_nap(int64_t length_ns);
void bursts_follow(void);
void bursts_end(void);
