/* Calls observers' starts as PyTorch does on aarch64. scripts/test_arm.sh runs it. */
#include "agent/pytorch/pytorch.h"

#include <stdio.h>
#include <string.h>

struct pytorch pytorch;

/* Like a C++ object, it is returned through an address that the caller passes. */
struct object {
    const void *words[3];
};

static struct observer observers[2];

static void *start_first(void **context, const void *function) {
    memcpy(context, &function, sizeof function);
    return context;
}

static void *start_second(void **context, UNUSED const void *function) {
    *context = observers;
    return context;
}

static uint64_t keep(struct observer observer) {
    static uint64_t count;
    observers[count] = observer;
    return count++;
}

static const void *started(uint64_t handle, const void *function) {
    struct object (*start)(const void *function) = NULL;
    memcpy(&start, &observers[handle].start, sizeof start);
    return start(function).words[0];
}

int main(void) {
    pytorch.observe = pytorch.observe_this_thread = keep;
    const bool right =
        convention_adapt() &&
        started(pytorch.observe((struct observer){.start = start_first}), &pytorch) == &pytorch &&
        started(pytorch.observe_this_thread((struct observer){.start = start_second}), &pytorch) ==
            observers;
    printf("observers: %s\n", right ? "right" : "wrong");
    return !right;
}
