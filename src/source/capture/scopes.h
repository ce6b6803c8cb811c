#pragma once

#include "source/capture/capture.h"

/* Gives each call of the process the place and the operation of the scopes around it. It also adds
 * the process's steps, and samples of what its threads were inside. */
void scopes_apply(struct capture *capture, struct process *process);

/* Finds operations, which are many times the same. Start it as all zero but for `capture`. */
struct operating {
    struct capture *capture;
    struct map known;
    struct result_shape {
        uint64_t shape;
        bool of_product;
    } * results, latest;
    size_t result_count, first_operation;
};

/* The number of the operation that `inner` carries out, from 1; or 0. `outer` is the scope that has
 * its arguments, which may be the same. */
uint32_t operating_find(struct operating *operating, const struct scope *inner,
                        const struct scope *outer);
void operating_free(struct operating *operating);
