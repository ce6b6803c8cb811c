/* The host's side of an interval that is being added to a schedule. */
#pragma once

#include "timeline/schedule/builder.h"

struct issued_work {
    const struct event *work;
    size_t call;    /* The index of its call or, if it has none, of the next one. */
    bool is_orphan; /* It has none. */
};

struct issuing_call {
    const struct event *call;
    const struct issued_work *work; /* What it started, in order of time. */
    size_t count;
    int32_t group;                 /* Of its kernel, if it launches just one. */
    const struct ordering *target; /* What it waits for, if that was recorded. */
};

/* A thread's latest call. */
struct thread {
    struct instant start, end;
    enum delay delay;
    uint16_t stream; /* That it gave work to. */
    bool has_called, has_copied;
};

struct host {
    struct builder *builder;
    struct recent_lanes recent_threads;
    struct instant origin, last_end;
    struct instant *queued; /* The end of each call's work. */
    size_t queued_count;
    bool has_read_back; /* In its latest call. */
    int64_t waking_ns;  /* What the latest hidden wait took to end. */
};

void host_add_call(struct host *host, const struct issuing_call *issuing);
