/* A region's events as a graph of dependencies, which can be replayed with other durations.
 *
 * A node is an instant, such as the start of a call or the end of a kernel. It comes as soon as all
 * of its edges allow. Edges are in an order in which each one's `from` is already settled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What an edge's time goes to. */
enum delay {
    DELAY_FIXED,         /* Latencies, and time that nothing is known of. */
    DELAY_DISPATCH,      /* Launch calls, and the short runs of host code between them. */
    DELAY_HOST_CODE,     /* Longer runs, which are the program's own work. */
    DELAY_CPU_OPERATOR,  /* A numerical library computes on the CPU. */
    DELAY_COMPILING,     /* By a framework's compiler. */
    DELAY_STARTUP,       /* Starting CUDA, loading modules, and importing outside a loop. */
    DELAY_EXCHANGE,      /* With other ranks. */
    DELAY_ALLOCATION,    /* Allocating, pinning and freeing. */
    DELAY_WAIT,          /* Synchronizing, and reading a result back. */
    DELAY_SMALL_COPY,    /* With the host code that issues it. */
    DELAY_PAGEABLE_COPY, /* Between the host and the GPU. */
    DELAY_PINNED_COPY,   /* Likewise. */
    DELAY_DEVICE_COPY,   /* A copy or a fill within the GPU. */
    DELAY_PAGING,        /* Managed memory moves. */
    DELAY_KERNEL,
    DELAY_KERNEL_GAP, /* Between kernels that are queued. */
    DELAYS
};

enum { NO_GROUP = -1 };

struct edge {
    uint32_t from, to;
    float lag_ns;
    float recorded; /* What tracing added to the lag, in units of the cost of tracing one launch. */
    int32_t group;  /* The region's launch group that it runs or dispatches, or NO_GROUP. */
    uint8_t delay;
    bool blocks; /* The host waits here, and no longer does if this delay is taken away. */
};

/* One interval of the region. Each is replayed from an idle GPU. These are nodes. */
struct replayed_interval {
    uint32_t first_work, host_end, gpu_end;
    bool is_cyclic;    /* In a longer run, its lead-in would overlap the end of the step before. */
    double lead_in_ns; /* From its start to its first work, as recorded. */
    double extra_ns;   /* Recorded time that its edges do not hold. */
    double weight;     /* Above 1 if it is a sample, and stands for more of the region. */
};

struct schedule {
    struct edge *edges;
    struct replayed_interval *intervals;
    size_t edge_count, interval_count;
    uint32_t node_count;    /* Node 0 is where each interval starts. */
    double total_s[DELAYS]; /* The weighted sum of each delay's lags. */
    double tracing_units;   /* The same of what tracing added. */
    double launching_s;     /* The time in calls that launch one kernel. */
    double waits;           /* How often the host waits for the GPU, likewise. */
};
