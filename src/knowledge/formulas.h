/* What the files that count an operator's work share. */
#pragma once

#include "knowledge/operation.h"
#include "knowledge/operators.h"

struct call {
    const char *name; /* With no namespace. */
    const struct operator_row *row;
    const struct arguments *inputs, *outputs;
};

/* By its row alone. */
struct operation operation_of_call(const struct call *call);

/* These have the operation's bytes already, and set its kind and its FLOPs. */
void count_matmul(const struct call *call, struct operation *operation);
void count_convolution(const struct call *call, struct operation *operation);
void count_recurrent(const struct call *call, struct operation *operation);
void count_attention(const struct call *call, struct operation *operation);

struct operation_words operation_words_of(const struct call *call, const struct operation *counted);

/* `arrays` are as record.h says. */
struct operation operation_of_cupy(const char *kernel, const struct arguments *arrays);
