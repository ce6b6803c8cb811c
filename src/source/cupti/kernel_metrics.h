/* Insights into kernels, as a recording holds them. */
#pragma once

#include "core/kernel_metrics.h"
#include "record/record.h"
#include "source/cubin/cubin.h"
#include "source/native/sources.h"

#include <stdio.h>

/* An insight while it is being made, when its lines are still offsets in its code. */
struct sighted {
    struct kernel_metrics metrics;
    uint64_t offsets[COUNTS];
    unsigned located; /* A bit for each count that has one. */
};

static inline void sighted_at(struct sighted *sighted, enum count count, uint64_t offset) {
    sighted->offsets[count] = offset;
    sighted->located |= 1U << count;
}

/* Adds the lines and what the code shows, and writes its record, unless nothing is known. */
void metrics_write(FILE *out, struct sighted sighted, struct cubins *cubins,
                   struct sources *sources);

/* What it does not understand of `text` is passed over. */
struct kernel_metrics metrics_parse(const struct record *record, char *text);
