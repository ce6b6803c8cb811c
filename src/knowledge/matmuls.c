/* The FLOPs of matmuls, and of the convolutions and RNNs that are made of them. */
#include "knowledge/formulas.h"

#include <math.h>

enum { ALIGNMENT_BYTES = 16 };

static double odd_side_of(const struct argument *matrix) {
    if (matrix->rank < 2 || fmin(argument_side(matrix, 1), argument_side(matrix, 2)) <= 1)
        return 0;
    const double row = fmax(matrix->strides[matrix->rank - 1], matrix->strides[matrix->rank - 2]);
    return fmod(row * matrix->element_bytes, ALIGNMENT_BYTES) != 0 ? row : 0;
}

static double columns_of(const struct argument *right) {
    return right->element_bytes == 0 ? 0 : right->rank > 1 ? argument_side(right, 1) : 1;
}

static bool is_sparse(const struct argument *tensor) {
    return tensor->index_bytes > 0;
}

/* How many of two sparse factors' values meet depends on their indices. */
static double multiply_adds_of(const struct argument *left, const struct argument *right) {
    if (!is_sparse(right))
        return argument_elements(left) * columns_of(right);
    return is_sparse(left) ? 0
                           : argument_elements(right) * argument_elements(left) /
                                 fmax(1, argument_side(left, 1));
}

/* Whatever lies past the last offset is skipped, and so is the matrix of a group with no rows. */
static double count_groups(const struct argument *left, const struct argument *right,
                           struct operation *operation) {
    if (left->rank == 2 || right->rank == 2)
        operation->flops_certainty = operation->bytes_certainty = COUNT_IS_AT_MOST;
    if (left->rank == 2 && right->rank == 3 && left->sizes[0] < right->sizes[0]) {
        const double unread_bytes = argument_bytes(right) * (1 - left->sizes[0] / right->sizes[0]);
        operation->bytes = fmax(operation->recent_bytes, operation->bytes - unread_bytes);
    }
    return multiply_adds_of(left, right) /
           (left->rank == 3 && right->rank == 2 ? fmax(1, left->sizes[0]) : 1);
}

static double count_multiply_adds(const struct call *call, struct operation *operation) {
    const struct argument *first = &call->inputs->at[call->row->first];
    const struct argument *result = &call->outputs->at[0];
    switch (call->row->formula) {
    case GROUPED_MATMUL:
        return count_groups(first, first + 1, operation);
    case LISTED_MATMUL:
        return first[0].rank == 3 && first[1].rank == 3 ? multiply_adds_of(first, first + 1) : 0;
    case PACKED_RIGHT:
        return argument_elements(first) * columns_of(result);
    case PACKED_LEFT:
        return first->rank == 2 ? argument_elements(result) * first->sizes[0] : 0;
    case SAMPLED_MATMUL:
        return is_sparse(first - 1) ? argument_elements(first - 1) * argument_side(first, 1) : 0;
    default:
        operation->odd_side =
            fmax(odd_side_of(result), fmax(odd_side_of(first), odd_side_of(first + 1)));
        return multiply_adds_of(first, first + 1);
    }
}

/* With a sparse tensor it runs on the CUDA cores, and no advice about GEMMs applies. */
void count_matmul(const struct call *call, struct operation *operation) {
    operation->kind = OPERATION_MATMUL;
    operation->flops = 2 * count_multiply_adds(call, operation);
    operation->done_share = call->row->skips_half ? 0.5 : 1;
    for (int i = 0; i < call->inputs->count; i++)
        if (is_sparse(&call->inputs->at[i])) {
            operation->kind = OPERATION_OTHER;
            operation->odd_side = 0;
        }
}

/* Every weight meets each pixel of each image once. An image with no batch has its channels first.
 */
static double convolution_flops(const struct argument *weights, const struct argument *images) {
    const double channels = images->sizes[images->rank < weights->rank ? 0 : 1];
    return images->rank > 2
               ? 2 * argument_elements(weights) * argument_elements(images) / fmax(1, channels)
               : 0;
}

void count_convolution(const struct call *call, struct operation *operation) {
    const struct operator_row *row = call->row;
    const struct argument *images = &call->inputs->at[row->first];
    const struct argument *results = call->outputs->at;
    const bool transposed =
        row->formula == TRANSPOSED || (row->flag && call->inputs->at[row->flag].number != 0);
    operation->kind = OPERATION_CONVOLUTION;
    if (row->formula == CONVOLUTION_BACKWARD)
        operation->flops = ((results[0].rank > 0) + (results[1].rank > 0)) *
                           convolution_flops(images + 1, transposed ? images : images - 1);
    else
        operation->flops = convolution_flops(images + 1, transposed ? images : results);
}

/* Every weight meets each token once. The backward pass does that for the gradients of the inputs,
 * and again for those of the weights, if it gives them. */
void count_recurrent(const struct call *call, struct operation *operation) {
    enum { MODE_LSTM = 2, MODE_GRU = 3, WEIGHTS_GRADIENT = 3 };
    const struct arguments *inputs = call->inputs;
    const double mode = argument_named(inputs, "mode")->number;
    const double hidden = fmax(0, argument_named(inputs, "hidden_size")->number);
    const double projected = fmax(0, argument_named(inputs, "proj_size")->number);
    const double layers = fmax(1, argument_named(inputs, "num_layers")->number);
    const double directions = argument_named(inputs, "bidirectional")->number != 0 ? 2 : 1;
    const double gates = mode == MODE_LSTM ? 4 : mode == MODE_GRU ? 3 : 1;
    const double state = projected > 0 ? projected : hidden;
    const double features = argument_side(inputs->at, 1);
    const double taken = features + (layers - 1) * directions * state + layers * state;
    const double weights = directions * hidden * (gates * taken + layers * projected);
    const int passes =
        1 + (call->row->is_backward && call->outputs->at[WEIGHTS_GRADIENT].element_bytes > 0);
    operation->kind = OPERATION_RECURRENT;
    operation->flops = 2 * passes * weights * argument_elements(inputs->at) / fmax(1, features);
}
