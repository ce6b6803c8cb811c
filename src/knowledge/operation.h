/* The work of one call of a framework's operator, from its name and its arguments. */
#pragma once

#include "knowledge/arguments.h"

enum operation_kind {
    OPERATION_OTHER,
    OPERATION_FUSIBLE, /* It works element by element, or along one axis. */
    OPERATION_MATMUL,
    OPERATION_CONVOLUTION,
    OPERATION_ATTENTION,
    OPERATION_RECURRENT, /* An RNN, whose matmuls are spread over many short kernels. */
    OPERATION_KINDS
};

/* How a count stands to the truth. An unknown count is stored as 0. */
enum certainty {
    COUNT_IS_EXACT,
    COUNT_IS_AT_LEAST,
    COUNT_IS_AT_MOST,
    COUNT_IS_ESTIMATE, /* It is a sum of bounds of both kinds. */
    COUNT_IS_UNKNOWN,
    CERTAINTIES
};
extern const char *const certainty_ids[CERTAINTIES + 1];

/* That of a sum of two counts. An unknown one adds at least 0. */
enum certainty certainty_of_sum(enum certainty a, enum certainty b);

/* Each text is from string_of(), or NULL if it is not known. */
struct operation_words {
    const char *name, *shape, *type;
    double batch; /* The first axis of a convolution's images or of attention's queries; or 0. */
};

/* "12 of 256x256x64": the result's rows and columns, and the length of each sum. */
const char *matmul_shape(double count, double rows, double columns, double depth);

struct operation {
    struct operation_words words;
    enum operation_kind kind;
    /* A matmul's are those of its dense form. An elementwise operator has one for each element. */
    double flops;
    double done_share;                  /* Of those, that a mask or 2:4 sparsity leaves. */
    const char *unit;                   /* The id of their ceiling, or NULL if there is none. */
    double bytes;                       /* That it must read and write; 0 if that is not known. */
    double written_bytes;               /* Of those. */
    double recent_bytes, chained_bytes; /* Read of those: lately used, and with no matmul since. */
    double double_bytes;                /* Those that are in FP64. */
    int promoted_from;   /* The bytes of a narrower element that it computes with in FP64, or 0. */
    double odd_side;     /* A row of a matmul's matrix that is no multiple of 16 bytes, or 0. */
    bool channels_first; /* It has an image in NCHW. */
    bool rearranges;     /* It only copies a tensor into another order. */
    bool is_logged; /* It is from cuBLAS's log, and goes with the next kernel, whatever that is. */
    enum certainty flops_certainty, bytes_certainty;
    /* Of a Triton kernel, for operation_in_kernel(): */
    double elements;     /* Of its largest tensor. */
    double looped_bytes; /* With one element of each tensor in each iteration of its loops. */
};

static inline bool operation_multiplies(const struct operation *operation) {
    return operation->kind >= OPERATION_MATMUL;
}

/* `name` is as in aten::mm, or cupy:: and a kernel's name, or "triton". One with no formula has
 * unknown FLOPs, and the bytes of its inputs and its outputs. */
struct operation operation_of(const char *name, const struct arguments *inputs,
                              const struct arguments *outputs);

/* Adds what a kernel's name tells, if it is one of Inductor's or of cuBLAS's. */
struct operation operation_in_kernel(const struct operation *operation, const char *kernel);

/* Works out the outputs, for a source that has only inputs. Of a convolution whose stride is not
 * given, they are those of `next` if that can be its result. */
void operation_outputs(const char *name, const struct arguments *inputs,
                       const struct argument *next, struct arguments *outputs);
