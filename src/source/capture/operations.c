/* A profile has operators' inputs, but neither their outputs nor which tensor is which. So outputs
 * are worked out, and an input with the shape of the last output is taken to be that output. */
#include "source/capture/scopes.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void inputs_of(const struct capture *capture, uint32_t number, struct arguments *inputs) {
    const struct argument_list list = capture->lists[number - 1];
    *inputs = (struct arguments){.count = (int)list.count};
    memcpy(inputs->at, capture->arguments + list.first, list.count * sizeof *inputs->at);
}

/* A view changes the axes, and not the count. */
static uint64_t shape_of(const struct argument *tensor) {
    const double elements = argument_elements(tensor);
    return elements > 1 && elements < 1e15
               ? (uint64_t)elements << 5 | (uint64_t)tensor->element_bytes
               : 0;
}

/* Old profiles lack a convolution's stride, but the next operator on images has its result. */
static uint32_t following_inputs(const struct capture *capture, const struct scope *scope) {
    enum { REACH = 200 };
    const struct scope *end = capture->scopes + capture->scope_count;
    for (const struct scope *next = scope + 1; next < end && next < scope + REACH; next++)
        if (next->lane == scope->lane && next->start_ns >= scope->end_ns && next->inputs &&
            capture->arguments[capture->lists[next->inputs - 1].first].rank > 2)
            return next->inputs;
    return 0;
}

static bool lacks_indices(const char *name) {
    return text_is(name, "aten::index") || text_is(name, "aten::_unsafe_index");
}

/* A profile lacks the indices of x[indices]. But that operator makes a view of x in the shape of
 * its result, which has a stride of 0 on each axis of the indices. These are as_strided()'s inputs.
 */
enum { VIEW_SIZES = 1, VIEW_STRIDES, VIEW_INPUTS };

static uint32_t indexing_view(const struct capture *capture, const struct scope *scope) {
    const struct scope *end = capture->scopes + capture->scope_count;
    for (const struct scope *next = scope + 1; next < end && next->start_ns < scope->end_ns;
         next++) {
        if (next->lane != scope->lane || !next->inputs || !text_is(next->name, "aten::as_strided"))
            continue;
        const struct argument_list list = capture->lists[next->inputs - 1];
        const struct argument *view = capture->arguments + list.first;
        for (int axis = 0; list.count >= VIEW_INPUTS && axis < view[VIEW_STRIDES].rank; axis++)
            if (view[VIEW_STRIDES].sizes[axis] == 0)
                return next->inputs;
    }
    return 0;
}

/* `view` is NULL if the profile has none. */
static void index_by_view(const struct argument *view, struct arguments *inputs,
                          struct arguments *outputs) {
    struct argument result = {.element = inputs->at[0].element,
                              .element_bytes = inputs->at[0].element_bytes,
                              .is_hidden = !view};
    struct argument indices = {
        .element_bytes = sizeof(int64_t), .rank = 1, .sizes = {1}, .strides = {1}};
    for (; view && result.rank < view[VIEW_SIZES].rank; result.rank++) {
        const double side = fmax(0, view[VIEW_SIZES].sizes[result.rank]);
        result.sizes[result.rank] = side;
        indices.sizes[0] *= view[VIEW_STRIDES].sizes[result.rank] == 0 ? side : 1;
    }
    argument_make_contiguous(&result);
    result.is_hidden |= argument_elements(&result) > MOST_TENSOR_ELEMENTS;
    inputs->at[1] = indices;
    *outputs = (struct arguments){.at = {result}, .count = 1};
}

/* Before release 1.11, each gradient of a convolution had an operator of its own. */
static const char *modernise(const struct scope *inner, const struct scope *outer,
                             struct arguments *inputs) {
    enum { WANTED_GRADIENTS = 10 };
    if (!text_ends(outer->name, "_convolution_backward"))
        return outer->name;
    const bool of_input = text_ends(inner->name, "_input");
    *inputs =
        (struct arguments){{inputs->at[1], inputs->at[0],
                            inputs->at[2], [WANTED_GRADIENTS] = {.rank = 2, {of_input, !of_input}}},
                           WANTED_GRADIENTS + 1};
    return "aten::convolution_backward";
}

static void add_operation(struct operating *operating, const struct scope *inner,
                          const struct scope *outer, uint32_t next) {
    const struct capture *capture = operating->capture;
    struct run *run = capture->run;
    struct arguments inputs;
    struct arguments outputs;
    inputs_of(capture, outer->inputs, &inputs);
    const char *name = modernise(inner, outer, &inputs);
    for (int i = 0; operating->latest.shape && i < inputs.count; i++)
        if (shape_of(&inputs.at[i]) == operating->latest.shape &&
            !(i == 0 && text_is(name, "aten::copy_"))) {
            inputs.at[i].recency =
                operating->latest.of_product ? USED_BEFORE_A_PRODUCT : USED_JUST_NOW;
            break;
        }
    const struct argument *hint = next ? &capture->arguments[capture->lists[next - 1].first] : NULL;
    if (lacks_indices(name))
        index_by_view(hint, &inputs, &outputs);
    else
        operation_outputs(name, &inputs, hint, &outputs);
    const struct operation operation = operation_of(name, &inputs, &outputs);
    if (operating->result_count == 0)
        operating->first_operation = run->operation_count;
    *APPEND(run->operations, run->operation_count) = operation;
    *APPEND(operating->results, operating->result_count) = (struct result_shape){
        shape_of(text_ends(name, "_") ? inputs.at : outputs.at), operation_multiplies(&operation)};
}

uint32_t operating_find(struct operating *operating, const struct scope *inner,
                        const struct scope *outer) {
    const struct capture *capture = operating->capture;
    if (!outer->inputs || operating->result_count >= MOST_SITES)
        return 0;
    const uint32_t next = strstr(outer->name, "conv")  ? following_inputs(capture, outer)
                          : lacks_indices(outer->name) ? indexing_view(capture, outer)
                                                       : 0;
    const uint64_t key[] = {(uintptr_t)inner->name, operating->latest.shape,
                            operating->latest.of_product, next, outer->inputs};
    uint32_t *index = map_at_bytes(&operating->known, key, sizeof key);
    if (*index == 0 || !operating->results) {
        add_operation(operating, inner, outer, next);
        *index = (uint32_t)operating->result_count;
    }
    operating->latest = operating->results[*index - 1];
    return (uint32_t)operating->first_operation + *index;
}

void operating_free(struct operating *operating) {
    map_free(&operating->known);
    free(operating->results);
}
