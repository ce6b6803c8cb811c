/* Runs two operators that only make views, on tensors of the CPU's, and checks what is read of
 * them. The few bytes that they allocate are never freed. */
#include "agent/pytorch/pytorch.h"

#include <string.h>

enum { MOST_VALUES = 16, FLOAT = 6, DOUBLE = 7 };

/* Room for a result that is a C++ object. It is too large for registers, so C passes its address
 * just as C++ does, on any CPU. */
struct object {
    uint64_t words[3];
};

struct makers {
    int (*empty)(int64_t rank, const int64_t *sizes, const int64_t *strides, int32_t type,
                 int32_t device, int32_t index, uint64_t **tensor);
    struct object (*transpose)(const uint64_t *tensor, int64_t first, int64_t second);
    struct object (*broadcast)(const uint64_t *tensors, size_t count);
};

static struct {
    int depth;
    struct value inputs[MOST_VALUES];
    size_t input_count;
    char text[VALUES_TEXT_SIZE];
} heard;

static void *start(void **context, const void *function) {
    struct values inputs = {heard.inputs};
    char text[VALUES_TEXT_SIZE] = "";
    *context = NULL;
    if (heard.depth++ > 0)
        return context;
    values_copy_inputs(function, &inputs, MOST_VALUES);
    heard.input_count = inputs.count;
    values_describe(inputs, (struct description){.with_numbers = true, .device = DEVICE_CPU}, text);
    TEXT_ADD(heard.text, "%s(%s)", pytorch.name(function), text);
    return context;
}

static void end(const void *function, UNUSED void *context) {
    struct value room[MOST_VALUES];
    struct values outputs = {room};
    const struct values inputs = {heard.inputs, heard.input_count};
    char text[VALUES_TEXT_SIZE] = "";
    if (--heard.depth > 0)
        return;
    values_copy_outputs(function, &outputs, MOST_VALUES);
    values_describe(outputs, (struct description){.inputs = &inputs, .device = DEVICE_CPU}, text);
    values_remember(outputs, false);
    TEXT_ADD(heard.text, " %s; ", text);
}

#define SYMBOL(member, name) PYTORCH_SYMBOL(makers, member, name)

/* A view shares its storage, so the second transpose of a tensor is marked as recent. */
bool values_are_read_rightly(void *library) {
    static const char EXPECTED[] = "aten::transpose(t6[2,3] 0 1) t6[3,2]{1,3}; "
                                   "aten::transpose(t6[2,3]^ -1 0) t6[3,2]{1,3}; "
                                   "aten::transpose(t7[2,3] 1 1) t7[2,3]; "
                                   "aten::broadcast_tensors(t6[2,2,3]) t6[12]; ";
    static const struct symbol symbols[] = {
        SYMBOL(empty, "aoti_torch_empty_strided"),
        SYMBOL(transpose, "_ZN2at4_ops13transpose_int4callERKNS_6TensorEll"),
        SYMBOL(broadcast, "_ZN2at4_ops17broadcast_tensors4callEN3c108ArrayRefINS_6TensorEEE"),
        {NULL, 0}};
    static const int64_t sizes[] = {2, 3};
    static const int64_t strides[] = {3, 1};
    struct makers make;
    struct error error;
    uint64_t *narrow = NULL;
    uint64_t *wide = NULL;
    if (!library_bind(library, symbols, &make, &error) ||
        make.empty(2, sizes, strides, FLOAT, DEVICE_CPU, -1, &narrow) != 0 ||
        make.empty(2, sizes, strides, DOUBLE, DEVICE_CPU, -1, &wide) != 0)
        return false;
    const uint64_t observer = pytorch.observe_this_thread(
        (struct observer){start, end, 1, {[SCOPE_OPERATOR] = true}, .needs = {true, true}});
    make.transpose(narrow, 0, 1);
    make.transpose(narrow, -1, 0);
    make.transpose(wide, 1, 1);
    make.broadcast((const uint64_t[]){*narrow, *wide}, 2);
    pytorch.stop_observing(observer);
    return text_is(heard.text, EXPECTED);
}
