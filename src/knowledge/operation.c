#include "knowledge/formulas.h"

#include "base/memory.h"
#include "base/text.h"
#include "knowledge/kernel_name.h"

#include <math.h>
#include <string.h>

const char *const certainty_ids[CERTAINTIES + 1] = {[COUNT_IS_EXACT] = "",
                                                    [COUNT_IS_AT_LEAST] = "at-least",
                                                    [COUNT_IS_AT_MOST] = "at-most",
                                                    [COUNT_IS_ESTIMATE] = "estimate",
                                                    [COUNT_IS_UNKNOWN] = "unknown"};

enum certainty certainty_of_sum(enum certainty a, enum certainty b) {
    a = a == COUNT_IS_UNKNOWN ? COUNT_IS_AT_LEAST : a;
    b = b == COUNT_IS_UNKNOWN ? COUNT_IS_AT_LEAST : b;
    return a == COUNT_IS_EXACT || a == b ? b : b == COUNT_IS_EXACT ? a : COUNT_IS_ESTIMATE;
}

static const struct operation UNKNOWN_WORK = {.flops_certainty = COUNT_IS_UNKNOWN,
                                              .bytes_certainty = COUNT_IS_UNKNOWN};

static unsigned bit_of(int position) {
    return position < 32 ? INPUT(position) : 0;
}

static double scattered_elements(const struct call *call) {
    double most = 0;
    for (int i = 1; i < call->inputs->count; i++)
        if (!(call->row->unread & bit_of(i)))
            most = fmax(most, argument_elements(&call->inputs->at[i]));
    return most;
}

static double filled_elements(const struct arguments *inputs) {
    enum { AXIS = 1, INDICES };
    const struct argument *tensor = inputs->at;
    const double axis = inputs->at[AXIS].number + (inputs->at[AXIS].number < 0 ? tensor->rank : 0);
    const double slices = axis >= 0 && axis < tensor->rank ? tensor->sizes[(int)axis] : 1;
    return argument_elements(&inputs->at[INDICES]) * argument_elements(tensor) / fmax(1, slices);
}

/* The most that an operator touches of the tensor that it indexes. */
static double touched_bytes(const struct call *call) {
    const struct argument *indexed = &call->inputs->at[call->row->first];
    switch (call->row->formula) {
    case GATHERS:
        return arguments_most(call->outputs, argument_bytes);
    case SCATTERS:
        return indexed->element_bytes * scattered_elements(call);
    case PICKS:
        return indexed->element_bytes * argument_elements(indexed + 1);
    case LOOKS_UP:
        return indexed->element_bytes * argument_elements(indexed + 1) * argument_side(indexed, 1);
    case FILLS_SLICES:
        return indexed->element_bytes * filled_elements(call->inputs);
    default:
        return INFINITY;
    }
}

static void add_bytes(const struct argument *tensor, double bytes, struct operation *operation) {
    operation->bytes += bytes;
    operation->double_bytes +=
        tensor->element == ELEMENT_FP64 || tensor->element == ELEMENT_COMPLEX_FP64 ? bytes : 0;
    operation->channels_first |= tensor->rank == 4 && tensor->sizes[1] > 1 &&
                                 tensor->strides[1] > 1 && tensor->strides[3] == 1;
}

/* An input past the first that comes back as an output was only given to be written. */
static void count_bytes(const struct call *call, struct operation *operation) {
    const struct operator_row *row = call->row;
    const double touched = touched_bytes(call);
    const bool in_place =
        text_ends(call->name, "_") && arguments_most(call->outputs, argument_bytes) == 0;
    const unsigned updated = row->updated ? row->updated : in_place;
    unsigned unread = row->unread;
    EACH(output, call->outputs->at, call->outputs->count) {
        add_bytes(output, fmin(touched, argument_bytes(output)), operation);
        operation->written_bytes += fmin(touched, argument_bytes(output));
        unread |= output->same > 1 ? bit_of(output->same - 1) : 0;
        operation->bytes_certainty =
            output->is_hidden ? COUNT_IS_UNKNOWN : operation->bytes_certainty;
    }
    for (int i = 0; i < call->inputs->count; i++) {
        const struct argument *input = &call->inputs->at[i];
        const double bytes =
            fmin(i == row->first ? touched : (double)INFINITY, argument_bytes(input));
        const double read = input->same || unread & bit_of(i) ? 0 : bytes;
        add_bytes(input, read + (updated & bit_of(i) ? bytes : 0), operation);
        operation->written_bytes += updated & bit_of(i) ? bytes : 0;
        operation->recent_bytes += input->recency != USED_LONG_AGO ? read : 0;
        operation->chained_bytes += input->recency == USED_JUST_NOW ? read : 0;
        operation->bytes_certainty =
            input->is_hidden ? COUNT_IS_UNKNOWN : operation->bytes_certainty;
    }
}

static int innermost_axis(const struct argument *tensor) {
    int axis = tensor->rank - 1;
    while (axis > 0 && !(tensor->strides[axis] == 1 && tensor->sizes[axis] > 1))
        axis--;
    return axis;
}

/* A copy into FP64 was asked for. A tensor of one element does not set a result's type. */
static void describe_types(const char *name, const struct arguments *inputs,
                           const struct arguments *outputs, struct operation *operation) {
    const struct argument *to = &inputs->at[0];
    const struct argument *from = &inputs->at[1];
    if (text_is(name, "copy_")) {
        operation->rearranges = to->element == from->element && to->rank == from->rank &&
                                argument_bytes(to) == argument_bytes(from) &&
                                innermost_axis(to) != innermost_axis(from);
        return;
    }
    EACH(input, inputs->at, inputs->count)
        if (outputs->at[0].element == ELEMENT_FP64 && input->element >= ELEMENT_FP16 &&
            input->element < ELEMENT_FP64 && argument_elements(input) > 1)
            operation->promoted_from = input->element_bytes;
}

/* A complex multiply-add is four real ones, and an element of FP4 holds two numbers. */
static void count_multiplying(const struct call *call, struct operation *operation) {
    static const struct {
        const char *unit;
        double multiply_adds;
    } types[ELEMENT_TYPES] = {[ELEMENT_OTHER] = {NULL, 1},
                              [ELEMENT_I8] = {"tensor-int8", 1},
                              [ELEMENT_FP4_PAIR] = {"tensor-fp4", 2},
                              [ELEMENT_FP8] = {"tensor-fp8", 1},
                              [ELEMENT_FP16] = {"tensor-fp16", 1},
                              [ELEMENT_BF16] = {"tensor-bf16", 1},
                              [ELEMENT_FP32] = {"fp32", 1},
                              [ELEMENT_FP64] = {"tensor-fp64", 1},
                              [ELEMENT_COMPLEX_FP16] = {"tensor-fp16", 4},
                              [ELEMENT_COMPLEX_FP32] = {"fp32", 4},
                              [ELEMENT_COMPLEX_FP64] = {"tensor-fp64", 4}};
    const enum formula formula = call->row->formula;
    const enum element_type element = call->inputs->at[call->row->first].element;
    (formula == RECURRENT     ? count_recurrent
     : formula == ATTENTION   ? count_attention
     : formula >= CONVOLUTION ? count_convolution
                              : count_matmul)(call, operation);
    operation->flops *= types[element].multiply_adds;
    if (operation_multiplies(operation))
        operation->unit = types[element].unit;
    if (operation->flops == 0)
        operation->flops_certainty = COUNT_IS_UNKNOWN;
}

/* A kernel that is given a tensor need not touch all of it. */
static void count_unknown(const struct arguments *inputs, struct operation *operation) {
    double iterations = 1;
    bool has_loops = false;
    EACH(input, inputs->at, inputs->count) {
        iterations *= input->is_number ? fmax(1, input->number) : 1;
        has_loops |= input->is_number;
    }
    EACH(input, inputs->at, has_loops ? inputs->count : 0)
        if (input->element_bytes && !input->same)
            operation->looped_bytes +=
                fmin(argument_bytes(input), iterations * input->element_bytes);
    operation->elements = arguments_most(inputs, argument_elements);
    operation->flops_certainty = COUNT_IS_UNKNOWN;
    if (operation->bytes_certainty == COUNT_IS_EXACT)
        operation->bytes_certainty = COUNT_IS_AT_MOST;
}

/* In x[rows] = 0, one number fills slices whose size depends on which axes have indices. */
static bool puts_one_number(const struct call *call) {
    enum { VALUES = 2 };
    return strstr(call->name, "index_put") && call->inputs->at[0].rank > 1 &&
           argument_elements(&call->inputs->at[VALUES]) <= 1;
}

struct operation operation_of_call(const struct call *call) {
    const enum formula formula = call->row->formula;
    const double given = arguments_most(call->outputs, argument_elements);
    const double taken = arguments_most(call->inputs, argument_elements);
    struct operation operation = {.done_share = 1};
    count_bytes(call, &operation);
    describe_types(call->name, call->inputs, call->outputs, &operation);
    operation.unit = operation.double_bytes > operation.bytes / 2 ? "fp64" : "fp32";
    if (formula == REDUCES || (formula == ELEMENTWISE && given >= taken))
        operation.kind = OPERATION_FUSIBLE;
    if (formula == NO_FORMULA)
        count_unknown(call->inputs, &operation);
    else if (formula <= PASSES)
        operation.flops = fmax(given, taken);
    else if (formula >= MATMUL)
        count_multiplying(call, &operation);
    else if (puts_one_number(call) && operation.bytes_certainty == COUNT_IS_EXACT)
        operation.bytes_certainty = COUNT_IS_AT_LEAST;
    const struct operation_words words = operation_words_of(call, &operation);
    operation = operation.bytes_certainty == COUNT_IS_UNKNOWN ? UNKNOWN_WORK : operation;
    operation.words = words;
    return operation;
}

struct operation operation_of(const char *name, const struct arguments *inputs,
                              const struct arguments *outputs) {
    if (text_starts(name, "cupy::"))
        return operation_of_cupy(name + strlen("cupy::"), inputs);
    struct arguments named = *inputs;
    named.names = inputs->names ? inputs->names : operator_input_names(name, inputs->count);
    return operation_of_call(
        &(struct call){.name = name + (text_starts(name, "aten::") ? strlen("aten::") : 0),
                       .row = operator_row_of(name),
                       .inputs = &named,
                       .outputs = outputs});
}

/* cuBLAS may launch a helper before a matmul. Inductor's names give the kind of loop, and then the
 * operators that were fused. Its matmuls and attention are templates, "triton_tem_". */
struct operation operation_in_kernel(const struct operation *operation, const char *kernel) {
    static const char *const loops[] = {"triton_poi_", "triton_red_", "triton_per_", "triton_for_",
                                        NULL};
    static const char *const indexing[] = {"embedding", "index",    "gather",
                                           "scatter",   "nll_loss", NULL};
    struct operation refined = *operation;
    if (operation->is_logged && library_kernel_role(kernel) != KERNEL_MATMUL)
        return UNKNOWN_WORK;
    if (operation->elements == 0 || !text_has_any(kernel, loops))
        return refined;
    refined.flops = operation->elements;
    refined.flops_certainty = COUNT_IS_EXACT;
    if (operation->looped_bytes > 0 && text_has_any(kernel, indexing)) {
        refined.flops *= operation->looped_bytes / fmax(1, operation->bytes);
        refined.bytes = operation->looped_bytes;
    }
    return refined;
}
