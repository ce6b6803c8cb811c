/* PyTorch's operators, by the formula for their work. */
#pragma once

#include <stdbool.h>

enum formula {
    NO_FORMULA,
    ELEMENTWISE,
    REDUCES,
    PASSES, /* A whole algorithm with a few FLOPs for each element, which a compiler leaves whole.
             */
    /* These touch only the indexed part of their first input, and of their result. */
    GATHERS,      /* As much as it gives. */
    SCATTERS,     /* As many elements as it is given. */
    PICKS,        /* One element for each index. */
    LOOKS_UP,     /* One row for each index. */
    FILLS_SLICES, /* One slice along an axis for each index. */
    /* The rest multiply. */
    MATMUL,
    GROUPED_MATMUL, /* Offsets on the GPU divide a factor that has two axes. */
    LISTED_MATMUL,  /* Each factor is a list of matrices. */
    PACKED_RIGHT,   /* Its right factor is quantised or compressed, and has another shape. */
    PACKED_LEFT,    /* Its left factor is, and `first` is the right one. */
    SAMPLED_MATMUL, /* It computes only the elements that its sparse input has. */
    CONVOLUTION,
    TRANSPOSED,
    CONVOLUTION_BACKWARD,
    ATTENTION,
    RECURRENT,
};

#define INPUT(position) (1U << (position))

struct operator_row {
    const char *name;
    enum formula formula;
    int first;  /* The position of a matmul's first factor, of a table, or of the queries. */
    int flag;   /* That of the argument that makes a convolution transposed; 0 for none. */
    int length; /* The axis of attention's sequence, from the last, which is 1. */
    unsigned unread, updated;
    bool is_backward;
    bool skips_half;      /* It has 2:4 sparsity. */
    bool aligns_last_key; /* Its causal mask lets the last query see the last key. */
};

/* One that is not known has NO_FORMULA. `name` is as in aten::mm. */
const struct operator_row *operator_row_of(const char *name);

/* The names of an operator's `count` inputs, for a source that lacks them; NULL if none is needed.
 * One that no formula asks for is "-". */
const char *operator_input_names(const char *name, int count);
