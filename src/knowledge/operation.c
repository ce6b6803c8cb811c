#include "knowledge/operation.h"

#include "base/memory.h"
#include "base/text.h"
#include "knowledge/operators.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT_BYTES = 16 };

double argument_elements(const struct argument *tensor) {
    double elements = tensor->element_bytes > 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        elements *= tensor->sizes[axis];
    return elements;
}

/* An axis that is broadcast is stored once. */
static double bytes_of(const struct argument *tensor) {
    double bytes = tensor->element_bytes;
    for (int axis = 0; axis < tensor->rank; axis++)
        bytes *= tensor->strides[axis] == 0 ? fmin(1, tensor->sizes[axis]) : tensor->sizes[axis];
    return bytes;
}

static double side(const struct argument *tensor, int from_last) {
    return from_last <= tensor->rank ? tensor->sizes[tensor->rank - from_last] : 1;
}

static double most_of(const struct arguments *tensors, int first,
                      double (*amount)(const struct argument *)) {
    double most = 0;
    for (int i = first; i < tensors->count; i++)
        most = fmax(most, amount(&tensors->at[i]));
    return most;
}

/* Every weight meets each pixel of each image once. */
static double convolution_flops(const struct argument *weights, const struct argument *images) {
    return images->rank > 2 ? 2 * argument_elements(weights) * argument_elements(images) /
                                  fmax(1, images->sizes[1])
                            : 0;
}

/* The backward pass has five matmuls to the forward's two, since it makes the scores again. With
 * sequences packed end to end, their lengths are on the GPU, and so are not known. */
static double attention_flops(const struct operator_row *row, const struct argument *query) {
    const double scores =
        argument_elements(query) / fmax(1, side(query, 1)) * side(query + 1, row->length);
    const double key_side = side(query, 1);
    const double value_side = side(query + 2, 1);
    if (query->rank != 4)
        return 0;
    return 2 * scores * (row->first ? 3 * key_side + 2 * value_side : key_side + value_side);
}

static double odd_side_of(const struct argument *matrix) {
    if (matrix->rank < 2 || fmin(side(matrix, 1), side(matrix, 2)) <= 1)
        return 0;
    const double row = fmax(matrix->strides[matrix->rank - 1], matrix->strides[matrix->rank - 2]);
    return fmod(row * matrix->element_bytes, ALIGNMENT_BYTES) != 0 ? row : 0;
}

static void count_product(const struct operator_row *row, const struct arguments *inputs,
                          const struct arguments *outputs, struct operation *operation) {
    static const char *const units[] = {
        [ELEMENT_I8] = "tensor-int8",   [ELEMENT_FP8] = "tensor-fp8",
        [ELEMENT_FP16] = "tensor-fp16", [ELEMENT_BF16] = "tensor-bf16",
        [ELEMENT_FP32] = "fp32",        [ELEMENT_FP64] = "tensor-fp64"};
    const struct argument *first = &inputs->at[row->first];
    const struct argument *result = &outputs->at[0];
    const bool flagged =
        row->formula == TRANSPOSED || (row->flag && inputs->at[row->flag].number != 0);
    if (row->formula == MATMUL) {
        operation->kind = OPERATION_MATMUL;
        operation->flops =
            2 * argument_elements(first) * (first[1].rank > 1 ? side(first + 1, 1) : 1);
        operation->odd_side =
            fmax(odd_side_of(result), fmax(odd_side_of(first), odd_side_of(first + 1)));
    } else if (row->formula == ATTENTION) {
        operation->kind = OPERATION_ATTENTION;
        operation->flops = attention_flops(row, first);
        operation->done_share = flagged ? 0.5 : 1;
    } else if (row->formula == CONVOLUTION_BACKWARD) {
        operation->kind = OPERATION_CONVOLUTION;
        operation->flops = ((result[0].rank > 0) + (result[1].rank > 0)) *
                           convolution_flops(first + 1, flagged ? first : first - 1);
    } else {
        operation->kind = OPERATION_CONVOLUTION;
        operation->flops = convolution_flops(first + 1, flagged ? first : result);
    }
    operation->unit = units[first->element];
}

static void add_bytes(const struct argument *tensor, double bytes, struct operation *operation) {
    operation->bytes += bytes;
    operation->double_bytes += tensor->element == ELEMENT_FP64 ? bytes : 0;
    operation->channels_first |= tensor->rank == 4 && tensor->sizes[1] > 1 &&
                                 tensor->strides[1] > 1 && tensor->strides[3] == 1;
}

/* An input past the first that comes back as an output was only given to be written. */
static void count_bytes(const struct operator_row *row, const char *name,
                        const struct arguments *inputs, const struct arguments *outputs,
                        struct operation *operation) {
    const double touched = row->formula == GATHERS    ? most_of(outputs, 0, bytes_of)
                           : row->formula == SCATTERS ? most_of(inputs, 1 + !!row->unread, bytes_of)
                                                      : (double)INFINITY;
    const bool in_place = text_ends(name, "_") && most_of(outputs, 0, bytes_of) == 0;
    const unsigned updated = row->updated ? row->updated : in_place;
    unsigned unread = row->unread;
    EACH(output, outputs->at, outputs->count) {
        add_bytes(output, fmin(touched, bytes_of(output)), operation);
        operation->written_bytes += fmin(touched, bytes_of(output));
        unread |= output->same > 1 && output->same <= 32 ? INPUT(output->same - 1) : 0;
    }
    for (int i = 0; i < inputs->count; i++) {
        const struct argument *input = &inputs->at[i];
        const unsigned bit = i < 32 ? INPUT(i) : 0;
        const double bytes = i == 0 ? fmin(touched, bytes_of(input)) : bytes_of(input);
        const double read = input->same || unread & bit ? 0 : bytes;
        add_bytes(input, read + (updated & bit ? bytes : 0), operation);
        operation->written_bytes += updated & bit ? bytes : 0;
        operation->recent_bytes += input->recency != USED_LONG_AGO ? read : 0;
        operation->chained_bytes += input->recency == USED_JUST_NOW ? read : 0;
    }
}

/* These keep a tensor's size, but are whole algorithms, which a compiler would not join. */
static bool is_whole(const char *name) {
    static const char *const words[] = {"norm", "foreach", "fused",  "pool", "sample", "embedding",
                                        "sort", "fft",     "linalg", "cum",  "rnn",    "topk"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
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
                                bytes_of(to) == bytes_of(from) &&
                                innermost_axis(to) != innermost_axis(from);
        return;
    }
    EACH(input, inputs->at, inputs->count)
        if (outputs->at[0].element == ELEMENT_FP64 && input->element >= ELEMENT_FP16 &&
            input->element < ELEMENT_FP64 && argument_elements(input) > 1)
            operation->promoted_from = input->element_bytes;
}

struct operation operation_of(const char *name, const struct arguments *inputs,
                              const struct arguments *outputs) {
    const bool is_own = text_starts(name, "aten::");
    const struct operator_row *row = operator_row_of(name);
    name += is_own ? strlen("aten::") : 0;
    const double given = most_of(outputs, 0, argument_elements);
    const double taken = most_of(inputs, 0, argument_elements);
    struct operation operation = {.done_share = 1};
    count_bytes(row, name, inputs, outputs, &operation);
    describe_types(name, inputs, outputs, &operation);
    if (row->formula >= MATMUL && row->formula <= ATTENTION) {
        count_product(row, inputs, outputs, &operation);
        return operation;
    }
    if (is_own && !is_whole(name) &&
        (row->formula == REDUCES || (row->formula == MOVES && given >= taken)))
        operation.kind = OPERATION_FUSIBLE;
    operation.flops = row->formula == GATHERS || row->formula == SCATTERS ? 0 : fmax(given, taken);
    operation.unit = operation.double_bytes > operation.bytes / 2 ? "fp64" : "fp32";
    return operation;
}
