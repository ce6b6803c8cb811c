/* What a person calls an operation, as in "matmul 4096x8192x2048, BF16". */
#include "knowledge/formulas.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

#include <math.h>

static const char *const type_names[ELEMENT_TYPES] = {[ELEMENT_I8] = "INT8",
                                                      [ELEMENT_FP4_PAIR] = "FP4",
                                                      [ELEMENT_FP8] = "FP8",
                                                      [ELEMENT_FP16] = "FP16",
                                                      [ELEMENT_BF16] = "BF16",
                                                      [ELEMENT_FP32] = "FP32",
                                                      [ELEMENT_FP64] = "FP64",
                                                      [ELEMENT_COMPLEX_FP16] = "complex FP16",
                                                      [ELEMENT_COMPLEX_FP32] = "complex FP32",
                                                      [ELEMENT_COMPLEX_FP64] = "complex FP64"};

static const char *shape_of(const struct argument *tensor) {
    char text[NAME_SIZE] = "";
    for (int axis = 0; axis < tensor->rank; axis++)
        TEXT_ADD(text, "%s%.0f", axis > 0 ? "x" : "", tensor->sizes[axis]);
    return string_of("%s", text);
}

const char *matmul_shape(double count, double rows, double columns, double depth) {
    return string_of("%s%.0fx%.0fx%.0f", count > 1 ? string_of("%.0f of ", count) : "", rows,
                     columns, depth);
}

/* A factor may be packed, so the columns are those that give its FLOPs. */
static const char *shape_of_matmul(const struct argument *left, double flops) {
    const double rows = argument_side(left, 2);
    const double depth = argument_side(left, 1);
    return flops > 0 ? matmul_shape(argument_elements(left) / (rows * depth), rows,
                                    flops / 2 / argument_elements(left), depth)
                     : shape_of(left);
}

static const struct argument *largest_input(const struct arguments *inputs) {
    const struct argument *largest = inputs->at;
    EACH(input, inputs->at, inputs->count)
        if (argument_bytes(input) > argument_bytes(largest))
            largest = input;
    return largest;
}

struct operation_words operation_words_of(const struct call *call,
                                          const struct operation *counted) {
    static const char *const kind_names[OPERATION_KINDS] = {[OPERATION_MATMUL] = "matmul",
                                                            [OPERATION_CONVOLUTION] = "convolution",
                                                            [OPERATION_ATTENTION] = "attention",
                                                            [OPERATION_RECURRENT] = "RNN"};
    const enum operation_kind kind = counted->kind;
    const struct argument *tensor =
        kind_names[kind] ? &call->inputs->at[call->row->first] : largest_input(call->inputs);
    struct operation_words words = {
        .name = string_of("%s", kind_names[kind] ? kind_names[kind] : call->name),
        .shape = tensor->element_bytes ? shape_of(tensor) : NULL,
        /* A mask has elements of one byte too. */
        .type = tensor->element == ELEMENT_I8 && !kind_names[kind] ? NULL
                                                                   : type_names[tensor->element]};
    if (kind == OPERATION_MATMUL && tensor->element < ELEMENT_COMPLEX_FP16 &&
        call->row->formula != PACKED_LEFT)
        words.shape = shape_of_matmul(tensor, counted->flops);
    else if (kind == OPERATION_CONVOLUTION)
        words.shape = string_of("%s by %s", shape_of(tensor), shape_of(tensor + 1));
    if ((kind == OPERATION_CONVOLUTION && tensor->rank == tensor[1].rank) ||
        (kind == OPERATION_ATTENTION && tensor->rank == 4))
        words.batch = tensor->sizes[0];
    return words;
}
