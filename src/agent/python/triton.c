/* The arguments of a Triton kernel. Triton's launchers and Inductor's pass them on as `*args` and
 * `**kwargs`, whose slots in a frame follow those of the named parameters, however many a release
 * has. */
#include "agent/python/interpreter.h"

#include "base/text.h"

/* CO_VARARGS and CO_VARKEYWORDS */
enum { TAKES_TUPLE = 4, TAKES_DICT = 8 };

/* A launcher has at most four frames inside it, and an autotuner's benchmark a few more. */
enum { DEEPEST = 8 };

static bool is_inductors(const char *file) {
    return text_ends(file, "/triton_heuristics.py");
}

static bool is_launcher(const char *file) {
    return is_inductors(file) || text_ends(file, "/triton/runtime/jit.py") ||
           text_ends(file, "/triton/runtime/autotuner.py") ||
           text_ends(file, "/triton/compiler/compiler.py");
}

static uintptr_t field_of(uintptr_t object, int offset) {
    return object ? peek_word(PEEK_HELD, object + (size_t)offset) : 0;
}

/* 0 unless the variable is of this type. */
static uintptr_t local_of(const struct python_walk *walk, uint32_t slot, uintptr_t type) {
    const uintptr_t local = field_of(walk->frame + slot * sizeof local, python.layout.locals) &
                            ~(uintptr_t)REFERENCE_TAGS;
    return field_of(local, python.layout.type) == type ? local : 0;
}

static void take(uintptr_t object, struct triton_launch *launch) {
    if (field_of(object, python.layout.type) != python.integer_type &&
        launch->count < MOST_TRITON_OBJECTS)
        launch->objects[launch->count++] = object;
}

static uintptr_t item_of(uintptr_t tuple, size_t index) {
    return field_of(tuple + index * sizeof tuple, python.layout.tuple_items);
}

static void take_extents(uintptr_t tuple, size_t length, struct triton_launch *launch) {
    while (length > 0 && launch->extent_count < MOST_TRITON_EXTENTS) {
        const uintptr_t item = item_of(tuple, --length);
        if (field_of(item, python.layout.type) != python.integer_type)
            return;
        launch->extents[launch->extent_count++] = python.integer_of(item, &(int){0});
    }
}

/* Triton 2 puts a list in the place of its tuple, and then the frame that called it serves. */
static bool take_frame(const struct python_walk *walk, struct triton_launch *launch) {
    const struct python_layout *at = &python.layout;
    const uint32_t flags = (uint32_t)field_of(walk->code_object, at->code_flags);
    const uint32_t slot = (uint32_t)field_of(walk->code_object, at->positional_count) +
                          (uint32_t)field_of(walk->code_object, at->keyword_count);
    const uintptr_t tuple = flags & TAKES_TUPLE ? local_of(walk, slot, python.tuple_type) : 0;
    if (!tuple)
        return false;
    const size_t length = field_of(tuple, at->length);
    for (size_t i = 0; i < length; i++)
        take(item_of(tuple, i), launch);
    if (is_inductors(walk->code->file))
        take_extents(tuple, length, launch);
    const uintptr_t dict = flags & TAKES_DICT ? local_of(walk, slot + 1, python.dict_type) : 0;
    intptr_t position = 0;
    for (uintptr_t value = 0; dict && python.next_in_dict(dict, &position, NULL, &value);)
        take(value, launch);
    return true;
}

bool python_triton_launch(struct triton_launch *launch) {
    struct python_walk walk = python_walk_of(python_state(), PEEK_HELD);
    launch->count = launch->extent_count = 0;
    while (walk.depth < DEEPEST && python_next(&walk))
        if (is_launcher(walk.code->file) && take_frame(&walk, launch))
            return true;
    return false;
}
