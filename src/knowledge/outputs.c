/* The shapes of an operator's results, from those of its arguments. */
#include "knowledge/operation.h"

#include "base/memory.h"
#include "base/text.h"
#include "knowledge/operators.h"

#include <math.h>
#include <string.h>

static struct argument like(struct argument tensor) {
    tensor.recency = USED_LONG_AGO;
    for (int axis = 0; axis < tensor.rank; axis++)
        if (tensor.strides[axis] == 0)
            argument_make_contiguous(&tensor);
    return tensor;
}

static struct argument flat(const struct argument *type, double elements) {
    return (struct argument){type->element, type->element_bytes, 1, {elements}, {1}};
}

static bool is_list(const struct argument *argument) {
    return argument->element_bytes == 0 && argument->rank > 0;
}

/* A list of one number stands for every axis. */
static double item(const struct argument *list, int axis, double otherwise) {
    return is_list(list) ? list->sizes[axis < list->rank ? axis : 0] : otherwise;
}

static struct argument product_of(const struct argument *left, const struct argument *right) {
    struct argument result = *left;
    if (result.rank > 0)
        result.sizes[result.rank - 1] = right->rank > 1 ? right->sizes[right->rank - 1] : 1;
    argument_make_contiguous(&result);
    return like(result);
}

/* Offsets divide the inner axis if both factors are matrices, and each group then has a result. */
static struct argument grouped_product_of(const struct arguments *inputs) {
    const struct argument *left = &inputs->at[0];
    const struct argument *right = &inputs->at[1];
    double groups = left->rank == 3 && right->rank == 3 ? left->sizes[0] : 1;
    EACH(offsets, inputs->at, left->rank == 2 && right->rank == 2 ? inputs->count : 0)
        if (offsets->element == ELEMENT_OTHER && offsets->element_bytes == sizeof(int))
            groups = argument_elements(offsets);
    return flat(left, groups * argument_side(left, 2) * argument_side(right, 1));
}

/* The tensor after packed weights has a scale or a mask for each column of the result. */
static struct argument packed_product_of(const struct argument *left) {
    const struct argument *scales = left[2].element_bytes ? &left[2] : &left[3];
    const double columns = scales->sizes[scales->rank == 3 ? 1 : 0];
    return product_of(left, &(struct argument){.rank = 2, .sizes = {1, columns}});
}

/* The arguments are those of aten::convolution. */
static struct argument convolved(const struct arguments *inputs, const struct argument *next) {
    enum { STRIDE = 3, PADDING, DILATION, IS_TRANSPOSED, MORE_PADDING, GROUPS };
    const struct argument *at = inputs->at;
    const bool transposed = at[IS_TRANSPOSED].number != 0;
    struct argument result = like(at[0]);
    if (result.rank < 3 || at[1].rank != result.rank)
        return (struct argument){0};
    result.sizes[1] = transposed ? at[1].sizes[1] * fmax(1, at[GROUPS].number) : at[1].sizes[0];
    if (!is_list(&at[STRIDE]))
        return next && next->rank == result.rank && next->sizes[0] == result.sizes[0] &&
                       next->sizes[1] == result.sizes[1]
                   ? *next
                   : (struct argument){0};
    for (int axis = 2; axis < result.rank; axis++) {
        const double stride = fmax(1, item(&at[STRIDE], axis - 2, 1));
        const double reach = item(&at[DILATION], axis - 2, 1) * (at[1].sizes[axis] - 1) -
                             2 * item(&at[PADDING], axis - 2, 0);
        const double last = result.sizes[axis] - 1;
        result.sizes[axis] =
            fmax(0, transposed ? last * stride + reach + 1 : floor((last - reach) / stride) + 1);
    }
    argument_make_contiguous(&result);
    return result;
}

/* A norm has its order before its axes. */
static const struct argument *axes_of(const char *name, const struct arguments *inputs) {
    return &inputs->at[strstr(name, "norm") ? 2 : 1];
}

static struct argument reduced(const struct argument *tensor, const struct argument *axes) {
    double elements = is_list(axes) ? argument_elements(tensor) : 1;
    for (int i = 0; is_list(axes) && i < axes->rank; i++) {
        const double axis = axes->sizes[i] + (axes->sizes[i] < 0 ? tensor->rank : 0);
        elements /= axis >= 0 && axis < tensor->rank ? fmax(1, tensor->sizes[(int)axis]) : 1;
    }
    return flat(tensor, elements);
}

static struct argument gathered(const char *name, const struct arguments *inputs) {
    const struct argument *from = &inputs->at[0];
    const struct argument *indices = &inputs->at[inputs->at[1].element_bytes ? 1 : 2];
    const bool takes_rows = strstr(name, "embedding") || strstr(name, "index");
    const double axis = indices == &inputs->at[2] ? inputs->at[1].number : 0;
    const double rows = from->sizes[axis >= 0 && axis < from->rank ? (int)axis : 0];
    return flat(from, argument_elements(indices) *
                          (takes_rows ? argument_elements(from) / fmax(1, rows) : 1));
}

/* The shape that all of the tensors stretch to, or else the largest of them. */
static struct argument broadcast(const struct arguments *inputs) {
    struct argument result = {0};
    EACH(input, inputs->at, inputs->count)
        if (argument_elements(input) > argument_elements(&result))
            result = *input;
    EACH(input, inputs->at, inputs->count)
        for (int axis = 0; input->element_bytes && input->rank == result.rank && axis < result.rank;
             axis++)
            if (result.sizes[axis] == 1 && input->sizes[axis] > 1) {
                result.sizes[axis] = input->sizes[axis];
                argument_make_contiguous(&result);
            }
    return like(result);
}

static struct argument element_by_element(const char *name, const struct arguments *inputs) {
    static const char *const arithmetic[] = {"add", "sub", "mul", "div", "where", "pow", NULL};
    static const char *const comparisons[] = {"eq", "ne",    "lt",    "le", "gt",
                                              "ge", "isnan", "isinf", NULL};
    struct argument result = broadcast(inputs);
    EACH(input, inputs->at, text_index(arithmetic, name) >= 0 ? inputs->count : 0)
        if (input->rank > 0 && input->element > result.element) {
            result.element = input->element;
            result.element_bytes = input->element_bytes;
        }
    if (text_index(comparisons, name) >= 0 && result.element_bytes) {
        result.element = ELEMENT_OTHER;
        result.element_bytes = 1;
    }
    return result;
}

/* The second result of the one that keeps its choices is of 64-bit indices. */
static void pool(const char *name, const struct arguments *inputs, struct arguments *outputs) {
    const struct argument *at = inputs->at;
    double elements = argument_elements(at);
    for (int axis = 2; axis < at->rank; axis++)
        elements /= strstr(name, "adaptive")
                        ? fmax(1, at->sizes[axis] / fmax(1, item(&at[1], axis - 2, 1)))
                        : fmax(1, item(&at[2], axis - 2, item(&at[1], axis - 2, 2)));
    outputs->at[0] = flat(at, elements);
    if (strstr(name, "indices"))
        outputs->at[1] = flat(&(struct argument){.element_bytes = sizeof(long long)}, elements);
}

void operation_outputs(const char *name, const struct arguments *inputs,
                       const struct argument *next, struct arguments *outputs) {
    enum { WANTED_GRADIENTS = 10, COLOURS = 3 };
    const struct operator_row *row = operator_row_of(name);
    const struct argument *first = &inputs->at[row->first];
    struct argument *results = outputs->at;
    *outputs = (struct arguments){.count = 3};
    if (!text_starts(name, "aten::") || (text_ends(name, "_") && row->formula != MATMUL))
        return;
    name += strlen("aten::");
    if (row->formula == MATMUL) {
        results[0] = product_of(first, first + 1);
    } else if (row->formula == GROUPED_MATMUL) {
        results[0] = grouped_product_of(inputs);
    } else if (row->formula == PACKED_RIGHT) {
        results[0] = packed_product_of(first);
    } else if (row->formula > MATMUL && row->formula < CONVOLUTION) {
        results[0].is_hidden = true;
    } else if (row->formula == RECURRENT) {
        /* The sequence stands for a result of about its size, and the weights for their gradient.
         */
        results[0] = like(inputs->at[0]);
        results[outputs->count++] = like(inputs->at[3]);
    } else if (row->formula == PICKS) {
        results[0] = flat(first, 1);
    } else if (row->formula == LOOKS_UP && !strstr(name, "backward")) {
        results[0] = flat(first, argument_elements(first + 2) * argument_side(first, 1));
    } else if (row->formula == CONVOLUTION || row->formula == TRANSPOSED) {
        struct arguments bare = {{first[0], first[1]}, 2};
        results[0] = convolved(row->flag ? inputs : &bare, next);
    } else if (row->formula == CONVOLUTION_BACKWARD) {
        /* Nobody wants the gradient of the pictures themselves. */
        const struct argument *wanted = &inputs->at[WANTED_GRADIENTS];
        for (int i = 0; i < 2; i++)
            if (item(wanted, i, i == 1 || first->sizes[1] > COLOURS) != 0)
                results[i] = like(first[i]);
    } else if (row->formula == ATTENTION) {
        for (int i = 0; i < (row->is_backward ? 3 : !row->updated); i++)
            results[i] = like(first[i]);
    } else if (row->formula == REDUCES) {
        results[0] = reduced(first, axes_of(name, inputs));
    } else if (row->formula == GATHERS) {
        results[0] = gathered(name, inputs);
    } else if (strstr(name, "pool") && !strstr(name, "backward")) {
        pool(name, inputs, outputs);
    } else {
        results[0] = element_by_element(name, inputs);
    }
}
