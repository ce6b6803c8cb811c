/* Python's stacks as a tree of frames, and the call site that each one stands for. */
#pragma once

#include "timeline/events.h"

/* All zero is an empty tree. */
struct stacks {
    struct stack_frame *frames;
    size_t count;
};

/* Adds a frame below `caller`, which is 0 for the outermost, and gives its number. The frame's
 * texts must be from string_of(). `module` is the one that it calls, if any. */
uint32_t stacks_add(struct stacks *stacks, uint32_t caller, struct code_frame frame,
                    struct module_name module);

/* The same for a frame that calls no module, and whose file is to be judged by another `path`. */
uint32_t stacks_add_as(struct stacks *stacks, uint32_t caller, struct code_frame frame,
                       const char *path);

/* The innermost module on a stack, with its path folded. */
struct module_name stacks_module(const struct stacks *stacks, uint32_t innermost);

/* What a stack says, by its innermost frame's number. */
struct call_site {
    struct where where; /* The innermost of the frames that are most the user's. */
    enum ownership owner;
    enum activity activity;
};
struct call_site stacks_call_site(const struct stacks *stacks, uint32_t innermost);

/* The site of a launch in a backward pass, from its own stack and from its forward operator's. */
struct where where_in_backward(const struct call_site *own, const struct where *forward);

/* "layers.*.mlp" for "layers.7.mlp". */
const char *module_path_folded(const char *path);

/* Adds the modules that its frames call to the events. */
void stacks_list_modules(const struct stacks *stacks, struct events *events);

void stacks_free(struct stacks *stacks);
