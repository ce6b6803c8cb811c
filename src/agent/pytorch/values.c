/* The tensors that operators take and give. Only PyTorch's stable C functions look into one, and
 * only into a plain one, since they print a complaint about any other. */
#include "agent/pytorch/pytorch.h"

#include "agent/python/python.h"

#include <string.h>

enum { TAG_TENSOR = 1, TAG_INT = 5 };
enum { MOST_AXES = 8, MOST_READ_AXES = 64 };

/* c10::IValue */
struct ivalue {
    uint64_t payload;
    uint32_t tag;
};

/* In a tensor and in a list, after the table of virtual functions. */
enum { REFERENCES_WORD = 1, STORAGE_WORD = 2, LIST_WORD = 2 };

/* The tensors of about the last four operators. */
enum { REMEMBERED = 12 };

static struct shim {
    int (*device)(const void *tensor, int32_t *device);
    int (*type)(const void *tensor, int32_t *type);
    int (*rank)(const void *tensor, int64_t *rank);
    int (*sizes)(const void *tensor, int64_t **sizes);
    int (*strides)(const void *tensor, int64_t **strides);
    bool (*is_tensors)(const struct ivalue *value);
    bool (*is_optional_tensors)(const struct ivalue *value);
    const uintptr_t *plain_table, *coordinates_table, *compressed_table;
    void *since_2_3;
} shim;

static _Thread_local struct {
    uint64_t storages[REMEMBERED];
    unsigned next, chain_start;
} recent;

#define SYMBOL(member, name) PYTORCH_SYMBOL(shim, member, name)

bool values_attach(void *library) {
    static const struct symbol symbols[] = {
        SYMBOL(device, "aoti_torch_get_device_type"),
        SYMBOL(type, "aoti_torch_get_dtype"),
        SYMBOL(rank, "aoti_torch_get_dim"),
        SYMBOL(sizes, "aoti_torch_get_sizes"),
        SYMBOL(strides, "aoti_torch_get_strides"),
        SYMBOL(is_tensors, "_ZNK3c106IValue12isTensorListEv"),
        SYMBOL(is_optional_tensors, "_ZNK3c106IValue20isOptionalTensorListEv"),
        SYMBOL(plain_table, "_ZTVN3c1010TensorImplE"),
        SYMBOL(coordinates_table, "_ZTVN2at16SparseTensorImplE"),
        SYMBOL(compressed_table, "_ZTVN2at19SparseCsrTensorImplE"),
        SYMBOL(since_2_3, "aoti_torch_get_numel"),
        {NULL, 0}};
    struct error error;
    return library_bind(library, symbols, &shim, &error);
}

/* An object points past the first two words of its class's table. */
static bool is_plain(uint64_t table) {
    return table == (uintptr_t)(shim.plain_table + 2);
}

/* How many plain tensors a sparse one is made of, with its values last; 0 for any other. */
static int sparse_parts(uint64_t table) {
    return table == (uintptr_t)(shim.coordinates_table + 2)  ? 2
           : table == (uintptr_t)(shim.compressed_table + 2) ? 3
                                                             : 0;
}

/* The tag of a truth value differs between releases, but nothing else has so small a payload. */
static struct value value_of(const struct ivalue *from) {
    if (from->tag == TAG_TENSOR) {
        const uint64_t table = word_of(from->payload, 0);
        return (struct value){.kind = is_plain(table)       ? VALUE_TENSOR
                                      : sparse_parts(table) ? VALUE_SPARSE
                                                            : VALUE_OTHER,
                              .payload = from->payload};
    }
    const bool is_number = from->tag == TAG_INT || (from->tag > TAG_INT && from->payload <= 1);
    return (struct value){is_number ? VALUE_NUMBER : VALUE_OTHER, 0, from->payload};
}

static bool is_list_of_tensors(const struct ivalue *value) {
    return value->tag > TAG_INT && value->payload > 1 &&
           (shim.is_tensors(value) || shim.is_optional_tensors(value));
}

static void copy(uintptr_t from, uintptr_t end, struct values *to, size_t room) {
    for (struct ivalue item;
         from < end && to->count < room && peek(PEEK_HELD, &item, from, sizeof item);
         from += sizeof item) {
        struct value *value = &to->at[to->count++];
        *value = value_of(&item);
        if (!is_list_of_tensors(&item))
            continue;
        const uintptr_t last = word_of(item.payload, LIST_WORD + 1);
        value->kind = VALUE_TENSORS;
        for (uintptr_t at = word_of(item.payload, LIST_WORD);
             at < last && to->count < room && peek(PEEK_HELD, &item, at, sizeof item);
             at += sizeof item) {
            to->at[to->count++] = value_of(&item);
            value->items++;
        }
    }
}

void values_copy_inputs(const void *function, struct values *to, size_t room) {
    const uintptr_t first = word_of((uintptr_t)function, pytorch.inputs_word);
    const size_t count = word_of((uintptr_t)function, pytorch.inputs_word + 1);
    copy(first, first + count * sizeof(struct ivalue), to, room);
}

/* A vector has its start, its end and the end of its room, in that order. */
void values_copy_outputs(const void *function, struct values *to, size_t room) {
    const uintptr_t first = word_of((uintptr_t)function, pytorch.outputs_word);
    const uintptr_t end = word_of((uintptr_t)function, pytorch.outputs_word + 1);
    if (end <= word_of((uintptr_t)function, pytorch.outputs_word + 2))
        copy(first, end, to, room);
}

/* Whether a word that may be anything is the address of a plain tensor. */
static bool leads_to_tensor(uint64_t word) {
    enum { LEAST_ADDRESS = 1 << 16 };
    return word > LEAST_ADDRESS && is_plain(peek_word(PEEK_FOREIGN, word));
}

/* A tensor's Python object has its implementation in one of two words, by the release. */
bool values_of_triton(struct values *to, size_t room) {
    enum { FIRST_WORD = 2, LAST_WORD = 3 };
    struct triton_launch launch;
    if (!python_triton_launch(&launch))
        return false;
    for (size_t i = 0; i < launch.count && to->count < room; i++)
        for (size_t word = FIRST_WORD; word <= LAST_WORD; word++) {
            const uint64_t address = word_of(launch.objects[i], word);
            if (leads_to_tensor(address)) {
                to->at[to->count++] = (struct value){.kind = VALUE_TENSOR, .payload = address};
                break;
            }
        }
    const bool has_tensors = to->count > 0;
    for (size_t i = launch.extent_count; i-- > 0 && to->count < room;)
        to->at[to->count++] =
            (struct value){.kind = VALUE_NUMBER, .payload = (uint64_t)launch.extents[i]};
    return has_tensors;
}

struct tensor {
    int32_t type;
    int64_t rank, sizes[MOST_READ_AXES], strides[MOST_READ_AXES];
};

/* An operator may let go of an input before it launches. A freed tensor has lost its class, or has
 * no references left. */
static bool is_alive(const struct value *value) {
    if (value->kind != VALUE_TENSOR)
        return false;
    peek_doubt(value->payload, (STORAGE_WORD + 1) * sizeof(uint64_t));
    return is_plain(word_of(value->payload, 0)) && word_of(value->payload, REFERENCES_WORD) != 0;
}

static bool read_tensor(const struct value *value, int32_t wanted, struct tensor *tensor) {
    const void *handle = &value->payload;
    int32_t device = 0;
    int64_t *sizes = NULL;
    int64_t *strides = NULL;
    return is_alive(value) && shim.device(handle, &device) == 0 && device == wanted &&
           shim.type(handle, &tensor->type) == 0 && shim.rank(handle, &tensor->rank) == 0 &&
           tensor->rank >= 0 && tensor->rank <= MOST_READ_AXES && shim.sizes(handle, &sizes) == 0 &&
           shim.strides(handle, &strides) == 0 &&
           peek(PEEK_HELD, tensor->sizes, (uintptr_t)sizes, (size_t)tensor->rank * sizeof *sizes) &&
           peek(PEEK_HELD, tensor->strides, (uintptr_t)strides,
                (size_t)tensor->rank * sizeof *sizes);
}

static int64_t elements_of(const struct tensor *tensor) {
    int64_t elements = 1;
    for (int64_t axis = 0; axis < tensor->rank; axis++)
        elements *= tensor->sizes[axis];
    return elements;
}

static bool is_contiguous(const struct tensor *tensor) {
    int64_t stride = 1;
    for (int64_t axis = tensor->rank - 1; axis >= 0; stride *= tensor->sizes[axis--])
        if (tensor->sizes[axis] > 1 && tensor->strides[axis] != stride)
            return false;
    return true;
}

#define ADD(...) text_append(text, VALUES_TEXT_SIZE, __VA_ARGS__)

static void add_axes(char *text, const char brackets[2], const int64_t *numbers, int64_t count) {
    ADD("%c", brackets[0]);
    for (int64_t i = 0; i < count; i++)
        ADD("%s%lld", i ? "," : "", (long long)numbers[i]);
    ADD("%c", brackets[1]);
}

static const char *mark_of(const struct value *value) {
    const uint64_t storage = word_of(value->payload, STORAGE_WORD);
    for (unsigned age = 1; age <= REMEMBERED && age <= recent.next; age++)
        if (recent.storages[(recent.next - age) % REMEMBERED] == storage)
            return age <= recent.next - recent.chain_start ? "^" : "~";
    return "";
}

/* The position of the same tensor among the first `count` values; -1 if it is not there. */
static int position_in(const struct value *values, size_t count, const struct value *tensor) {
    int position = 0;
    for (size_t i = 0; i < count; i += 1 + values[i].items, position++)
        if (values[i].kind == VALUE_TENSOR && values[i].payload == tensor->payload)
            return position;
    return -1;
}

static void add_tensor(char *text, const struct tensor *tensor) {
    ADD("t%d", tensor->type);
    if (tensor->rank > MOST_AXES) {
        add_axes(text, "[]", &(int64_t){elements_of(tensor)}, 1);
        return;
    }
    add_axes(text, "[]", tensor->sizes, tensor->rank);
    if (!is_contiguous(tensor))
        add_axes(text, "{}", tensor->strides, tensor->rank);
}

static bool has_same_shape(const struct tensor *a, const struct tensor *b) {
    return a->rank == b->rank &&
           memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes) == 0;
}

static void add_list(char *text, const struct value *list, struct description how) {
    struct tensor first;
    struct tensor later;
    int64_t count = 0;
    int64_t elements = 0;
    bool stacks = how.with_numbers;
    for (const struct value *item = list + 1; item <= list + list->items; item++) {
        struct tensor *tensor = count == 0 ? &first : &later;
        if (read_tensor(item, how.device, tensor)) {
            count++;
            elements += elements_of(tensor);
            stacks = stacks && tensor->rank == 2 && has_same_shape(tensor, &first);
        }
    }
    if (count == 0) {
        ADD("-");
        return;
    }
    ADD("t%d", first.type);
    if (stacks)
        add_axes(text, "[]", (int64_t[]){count, first.sizes[0], first.sizes[1]}, 3);
    else
        add_axes(text, "[]", &elements, 1);
}

/* Its parts are its first fields that are tensors. They follow those of a plain tensor, whose size
 * differs between releases. */
static void add_sparse(char *text, const struct value *sparse, int32_t device) {
    enum { FIRST_WORD = 16, LAST_WORD = 40, TYPE_INT32 = 3 };
    struct tensor part;
    int64_t index_bytes = 0;
    peek_doubt(sparse->payload, LAST_WORD * sizeof(uint64_t));
    int left = word_of(sparse->payload, REFERENCES_WORD) != 0
                   ? sparse_parts(word_of(sparse->payload, 0))
                   : 0;
    for (size_t word = FIRST_WORD; left > 0 && word < LAST_WORD; word++) {
        const struct value field = {.kind = VALUE_TENSOR,
                                    .payload = word_of(sparse->payload, word)};
        if (!leads_to_tensor(field.payload))
            continue;
        if (!read_tensor(&field, device, &part))
            break;
        if (--left == 0) {
            ADD("t%d[%lld]+%lld", part.type, (long long)elements_of(&part), (long long)index_bytes);
            return;
        }
        index_bytes += elements_of(&part) * (part.type == TYPE_INT32 ? 4 : 8);
    }
    ADD("-");
}

void values_describe(struct values values, struct description how, char text[VALUES_TEXT_SIZE]) {
    const struct values *inputs = how.inputs;
    struct tensor tensor;
    for (size_t i = 0; i < values.count; i += 1 + values.at[i].items) {
        const struct value *value = &values.at[i];
        ADD("%s", text[0] ? " " : "");
        if (read_tensor(value, how.device, &tensor)) {
            const int same = inputs ? position_in(inputs->at, inputs->count, value)
                                    : position_in(values.at, i, value);
            add_tensor(text, &tensor);
            ADD("%s", inputs ? "" : mark_of(value));
            if (same >= 0)
                ADD("=%d", same);
        } else if (value->kind == VALUE_TENSORS) {
            add_list(text, value, how);
        } else if (value->kind == VALUE_SPARSE) {
            add_sparse(text, value, how.device);
        } else if (how.with_numbers && value->kind == VALUE_NUMBER) {
            ADD("%lld", (long long)value->payload);
        } else {
            ADD("-");
        }
    }
}

void values_remember(struct values values, bool by_product) {
    for (size_t i = 0; i < values.count; i += 1 + values.at[i].items)
        if (values.at[i].kind == VALUE_TENSOR)
            recent.storages[recent.next++ % REMEMBERED] =
                word_of(values.at[i].payload, STORAGE_WORD);
    recent.chain_start = by_product ? recent.next : recent.chain_start;
}
