/* Matmuls, whose work is known from cuBLAS's log. */
#pragma once

#include "timeline/events.h"

/* One launch. */
struct gemm {
    uint32_t correlation, site, place;
    size_t launch; /* In the events' work. */
    double m, n, k, batch, flops, bytes, time_s;
    double odd_side; /* As in an operation. */
    const char *type, *roof;
};

/* False for a line that is not understood. */
bool gemm_parse(const char *line, struct gemm *gemm);

/* Finds the launches of one process's matmuls in its work, which is in order of correlation. */
void gemms_time(struct gemm *gemms, size_t count, const struct events *events, size_t first_work);

bool gemm_is_timed(const struct gemm *gemm, const struct events *events);
struct operation gemm_operation(const struct gemm *gemm);

/* Gives the run a matmul for each shape, once it has its kernels. */
void gemms_observe(struct gemm *gemms, size_t count, const struct events *events, struct run *run);
