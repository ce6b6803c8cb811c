/* Whole stacks of Python, as a tree of frames. Each frame is recorded once, and is a place. */
#pragma once

#include "agent/python/python.h"

struct stack {
    uint32_t frame;      /* The innermost; 0 if there is none. */
    unsigned activities; /* A bit for that of each frame. */
    bool fetches;        /* A DataLoader is preparing a batch. */
    bool is_broken;
};

/* The calling thread's. In a backward pass it has only the frames below backward(). */
struct stack stack_here(bool in_backward);

/* That of another thread, by its state. */
struct stack stack_of_thread(const void *state);
