/* PyTorch's operators, as far as their work differs from moving their inputs and outputs. */
#pragma once

enum formula {
    MOVES,
    MATMUL,
    CONVOLUTION,
    TRANSPOSED,
    CONVOLUTION_BACKWARD,
    ATTENTION,
    GATHERS,  /* It reads no more of its first input than it gives. */
    SCATTERS, /* It touches no more of its first input than it is given. */
    REDUCES,
};

#define INPUT(position) (1U << (position))

struct operator_row {
    const char *name;
    enum formula formula;
    int first;  /* The position of a matmul's first factor, or of attention's queries. */
    int flag;   /* That of the argument that makes it transposed or causal; 0 for none. */
    int length; /* The axis of attention's sequence, from the last, which is 1. */
    unsigned unread, updated;
};

/* One that is not known has the formula MOVES. `name` is as in aten::mm. */
const struct operator_row *operator_row_of(const char *name);
