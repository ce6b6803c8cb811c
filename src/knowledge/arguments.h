/* What an operator takes and gives. */
#pragma once

#include <stdbool.h>

enum { MOST_AXES = 8, MOST_ARGUMENTS = 64 };

/* No GPU holds a tensor with more elements, and matmuls of a few such stay finite. */
#define MOST_TENSOR_ELEMENTS 1e13

/* Of two types, arithmetic gives the later. */
enum element_type {
    ELEMENT_OTHER,
    ELEMENT_I8,
    ELEMENT_FP4_PAIR,
    ELEMENT_FP8,
    ELEMENT_FP16,
    ELEMENT_BF16,
    ELEMENT_FP32,
    ELEMENT_FP64,
    ELEMENT_COMPLEX_FP16,
    ELEMENT_COMPLEX_FP32,
    ELEMENT_COMPLEX_FP64,
    ELEMENT_TYPES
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
    double index_bytes; /* Of a sparse tensor, whose one axis counts its stored values. */
    bool is_number;     /* It tells 0 from None. */
    bool is_hidden;     /* It has tensors whose size the source does not give. */
};

struct arguments {
    struct argument at[MOST_ARGUMENTS]; /* All zero past the count. */
    int count;
    const char *names; /* With a space between them; NULL if the source has none. */
};

double argument_elements(const struct argument *tensor);

/* Those that it has in memory. An element that a view repeats counts once. */
double argument_bytes(const struct argument *tensor);

/* The size of an axis, counting from the last, which is 1. One that it lacks has the size 1. */
double argument_side(const struct argument *tensor, int from_last);

/* Gives a tensor the strides of one that is stored in order. */
void argument_make_contiguous(struct argument *tensor);

/* All zero if none has this name. */
const struct argument *argument_named(const struct arguments *arguments, const char *name);

/* The largest amount that any of them has. */
double arguments_most(const struct arguments *arguments, double (*amount)(const struct argument *));
