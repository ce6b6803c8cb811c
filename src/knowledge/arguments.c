#include "knowledge/arguments.h"

#include <math.h>
#include <string.h>

double argument_elements(const struct argument *tensor) {
    double elements = tensor->element_bytes > 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        elements *= tensor->sizes[axis];
    return elements;
}

/* A view with gaps has fewer elements than it spans, and one that overlaps itself has more. */
double argument_bytes(const struct argument *tensor) {
    double elements = 1;
    double span = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        elements *= tensor->strides[axis] == 0 ? fmin(1, tensor->sizes[axis]) : tensor->sizes[axis];
        span += fmax(0, tensor->sizes[axis] - 1) * tensor->strides[axis];
    }
    return tensor->element_bytes * fmin(elements, span) + tensor->index_bytes;
}

double argument_side(const struct argument *tensor, int from_last) {
    return from_last <= tensor->rank ? tensor->sizes[tensor->rank - from_last] : 1;
}

void argument_make_contiguous(struct argument *tensor) {
    double stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; stride *= tensor->sizes[axis--])
        tensor->strides[axis] = stride;
}

const struct argument *argument_named(const struct arguments *arguments, const char *name) {
    static const struct argument none;
    const char *word = arguments->names ? arguments->names : "";
    for (int i = 0; *word && i < arguments->count; i++) {
        const size_t length = strcspn(word, " ");
        if (length == strlen(name) && strncmp(word, name, length) == 0)
            return &arguments->at[i];
        word += length + (word[length] == ' ');
    }
    return &none;
}

double arguments_most(const struct arguments *arguments,
                      double (*amount)(const struct argument *)) {
    double most = 0;
    for (int i = 0; i < arguments->count; i++)
        most = fmax(most, amount(&arguments->at[i]));
    return most;
}
