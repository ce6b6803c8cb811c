/* CuPy's elementwise and reduction kernels. Their parameters give each array's shape and its
 * strides in bytes, and then the length of each loop, but no types. */
#include "knowledge/formulas.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static const struct type {
    const char *name;
    int bytes;
    enum element_type element;
} types[] = {{"bool", 1},
             {"int8", 1, ELEMENT_I8},
             {"uint8", 1, ELEMENT_I8},
             {"int16", 2},
             {"uint16", 2},
             {"int32", 4},
             {"uint32", 4},
             {"int64", 8},
             {"uint64", 8},
             {"float16", 2, ELEMENT_FP16},
             {"bfloat16", 2, ELEMENT_BF16},
             {"float32", 4, ELEMENT_FP32},
             {"float64", 8, ELEMENT_FP64},
             {"complex64", 8, ELEMENT_COMPLEX_FP32},
             {"complex128", 16, ELEMENT_COMPLEX_FP64}};

/* A ufunc's name ends with its arguments' types, as in cupy_add__float32_float_float32. A scalar's
 * has no width. Gives the number of arrays that it names. */
static int read_types(const char *kernel, const struct type *named[MOST_ARGUMENTS]) {
    int count = 0;
    for (const char *word = strstr(kernel, "__"); word && count < MOST_ARGUMENTS;
         word = strchr(word, '_')) {
        const size_t length = strcspn(++word, "_");
        EACH(type, types + 0, COUNT_OF(types))
            if (length == strlen(type->name) && text_starts(word, type->name))
                named[count++] = type;
    }
    return count;
}

/* An array's shortest stride is the size of its elements, unless it is a view with gaps. Small gaps
 * cost as much as elements do. 0 if no type is that large. */
static int bytes_by_strides(const struct argument *array) {
    enum { WIDEST_BYTES = 16 };
    double shortest = INFINITY;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->strides[axis] > 0 && array->sizes[axis] > 1)
            shortest = fmin(shortest, array->strides[axis]);
    return isinf(shortest) ? 1 : shortest <= WIDEST_BYTES ? (int)shortest : 0;
}

static struct argument typed(struct argument array, const struct type *type) {
    array.element = type ? type->element : ELEMENT_OTHER;
    array.element_bytes = type ? type->bytes : bytes_by_strides(&array);
    array.is_hidden = array.element_bytes == 0;
    for (int axis = 0; axis < array.rank; axis++)
        array.strides[axis] /= fmax(1, array.element_bytes);
    return array;
}

/* The last array is the result. A user's own kernel may do any arithmetic. One that indexes an
 * array by itself, as `take` does, may read any part of that. */
struct operation operation_of_cupy(const char *kernel, const struct arguments *arrays) {
    const struct type *named[MOST_ARGUMENTS];
    struct arguments inputs = {0};
    struct arguments outputs = {.count = 1};
    int count = 0;
    while (count < arrays->count && arrays->at[count].element_bytes)
        count++;
    const bool is_ufunc = read_types(kernel, named) == count;
    const int loops = arrays->count - count;
    bool indexes = false;
    for (int i = 0; i < count; i++) {
        struct argument *array = i + 1 < count ? &inputs.at[inputs.count++] : outputs.at;
        *array = typed(arrays->at[i], is_ufunc ? named[i] : NULL);
        if (loops == 1 && argument_elements(array) > arrays->at[count].number) {
            indexes = true;
            array->rank = 1;
            array->sizes[0] = arrays->at[count].number;
            array->strides[0] = 1;
        }
    }
    outputs.at[0].same = 0;
    const bool is_cupys = text_starts(kernel, "cupy_") && !indexes;
    const struct operator_row row = {.formula = is_cupys && loops == 2 ? REDUCES
                                                : is_cupys && is_ufunc ? ELEMENTWISE
                                                                       : NO_FORMULA};
    struct operation operation = operation_of_call(
        &(struct call){.name = "", .row = &row, .inputs = &inputs, .outputs = &outputs});
    if (indexes && operation.bytes_certainty != COUNT_IS_UNKNOWN)
        operation.bytes_certainty = COUNT_IS_AT_LEAST;
    return operation;
}
