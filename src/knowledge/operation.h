/* The work of one call of a framework's operator, from its name and its arguments. */
#pragma once

#include <stdbool.h>

enum { MOST_AXES = 8, MOST_ARGUMENTS = 64 };

enum element_type {
    ELEMENT_OTHER,
    ELEMENT_I8,
    ELEMENT_FP8,
    ELEMENT_FP16,
    ELEMENT_BF16,
    ELEMENT_FP32,
    ELEMENT_FP64
};

/* How lately an earlier operator used a tensor. */
enum recency { USED_LONG_AGO, USED_BEFORE_A_PRODUCT, USED_JUST_NOW };

/* A tensor if its elements have bytes. Otherwise it is a number, a list of them in `sizes`, or
 * nothing. */
struct argument {
    enum element_type element;
    int element_bytes, rank;
    double sizes[MOST_AXES], strides[MOST_AXES];
    enum recency recency;
    int same; /* The position of the input that it is again, from 1; or 0. */
    double number;
};

struct arguments {
    struct argument at[MOST_ARGUMENTS]; /* All zero past the count. */
    int count;
};

double argument_elements(const struct argument *tensor);

/* Gives a tensor the strides of one that is stored in order. */
void argument_make_contiguous(struct argument *tensor);

enum operation_kind {
    OPERATION_OTHER,
    OPERATION_FUSIBLE, /* It works element by element, or along one axis. */
    OPERATION_MATMUL,
    OPERATION_CONVOLUTION,
    OPERATION_ATTENTION,
    OPERATION_KINDS
};

struct operation {
    enum operation_kind kind;
    /* A matmul's are those of its dense form. Any other operator has one for each element. */
    double flops;
    double done_share;                  /* Of those, that a causal mask leaves. */
    const char *unit;                   /* The id of their ceiling, or NULL if there is none. */
    double bytes;                       /* That it must read and write. */
    double written_bytes;               /* Of those. */
    double recent_bytes, chained_bytes; /* Read of those: lately used, and with no matmul since. */
    double double_bytes;                /* Those that are in FP64. */
    int promoted_from;   /* The bytes of a narrower element that it computes with in FP64, or 0. */
    double odd_side;     /* A row of a matmul's matrix that is no multiple of 16 bytes, or 0. */
    bool channels_first; /* It has an image in NCHW. */
    bool rearranges;     /* It only copies a tensor into another order. */
};

static inline bool operation_multiplies(const struct operation *operation) {
    return operation->kind >= OPERATION_MATMUL;
}

/* `name` is PyTorch's, as in aten::mm. One that is not known moves its inputs and its outputs. */
struct operation operation_of(const char *name, const struct arguments *inputs,
                              const struct arguments *outputs);

/* Works out the outputs, for a source that has only inputs. Of a convolution whose stride is not
 * given, they are those of `next` if that can be its result. */
void operation_outputs(const char *name, const struct arguments *inputs,
                       const struct argument *next, struct arguments *outputs);
