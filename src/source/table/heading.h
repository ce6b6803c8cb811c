/* What a column of a table of points holds, from its heading as people write one. */
#pragma once

#include <stdbool.h>

enum quantity {
    QUANTITY_FLOPS,
    QUANTITY_BYTES,
    QUANTITY_TIME,
    QUANTITY_INTENSITY,
    QUANTITY_RATE,
    QUANTITY_BANDWIDTH,
    QUANTITY_L1, /* The bytes through that cache, or the intensity against them. */
    QUANTITY_L2,
    /* The rest have no unit. */
    QUANTITY_LAUNCHES,
    QUANTITY_NAME,
    QUANTITY_DEVICE,
    QUANTITY_PRECISION,
    QUANTITY_SERIES,
    QUANTITIES
};
enum { FIGURES = QUANTITY_LAUNCHES };
extern const char *const quantity_ids[QUANTITIES + 1];

struct heading {
    enum quantity quantity; /* QUANTITIES for one that is not ours. */
    double
        scale; /* To the base unit; 0 if the heading gives no unit, and NAN for an unknown one. */
    int rank;  /* Of two for one quantity, the lower is read: a mean before a minimum. */
    bool is_total;  /* Over all of the row's launches. */
    bool is_ratio;  /* Of a cache: it is an intensity. */
    bool is_plural; /* "GFLOPS", which may be a count or a rate. */
    bool of_cpu;    /* As in "cpu_time". */
};

struct heading heading_read(const char *given);

/* The scale of a unit that stands alone, as in "[ms]"; 0 unless it is a unit of that quantity. */
double unit_scale(const char *text, enum quantity quantity);

/* Whether the heading is that of a column of units, and of which figure: FIGURES if it says none.
 */
bool heading_is_of_units(const char *given, int *quantity);

/* A heading such as "iterations", which may also be a setting of the work itself. */
bool heading_may_count_launches(const char *text);

/* "gbps" is bits by the standards, and bytes in many scripts. */
bool may_be_bits(const char *text);

/* Whether it is a unit of any figure. */
bool is_unit(const char *text);

/* The id of the ceiling for a precision such as "float32" or "matrix_bf16", or NULL. */
const char *precision_read(const char *text);
