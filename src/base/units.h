/* Numbers as people type them and as they read them. */
#pragma once

#include "base/error.h"

#include <math.h>

/* A figure that is not known is NAN in memory and null in JSON. */
static inline bool known(double value) {
    return !isnan(value);
}

static inline double known_or(double value, double otherwise) {
    return known(value) ? value : otherwise;
}

/* Each accepts `1e6`, `1_000_000` and `1,000,000`, a space before the unit and any letter case.
 * They refuse negative and non-finite numbers, and commas that could be decimal ones. */
bool parse_amount(const char *text, double *value, struct error *error); /* 2.5, 10k, 3G */
bool parse_count(const char *text, double *value, struct error *error);  /* a whole amount */
bool parse_bytes(const char *text, double *value, struct error *error);  /* 352MB, 64 MiB */
bool parse_time(const char *text, double *value, struct error *error);   /* needs its unit */

/* Whether it has a unit such as Gb or Mbps, which people write for bits and for bytes. */
bool spells_bits(const char *text);

/* Also as timers print it: 1m30.5s, 1min 30s, 1:30.50 or 1:02:03. */
bool parse_elapsed(const char *text, double *value, struct error *error);

/* Returned by value, so that `show_time(t).text` can be an argument of printf. */
struct shown {
    char text[48];
};

struct shown show_number(double value);               /* 0.125, 28.3, 15,200 */
struct shown show_count(double value);                /* 1,000,000 */
struct shown show_time(double seconds);               /* 1.13 ms */
struct shown show_bytes(double bytes);                /* 352 MB */
struct shown show_binary_bytes(double bytes);         /* 64 KiB */
struct shown show_si(double value, const char *unit); /* 66.1 TFLOP/s; "s" goes to show_time */
struct shown show_percent(double fraction);           /* 99%, 0.3% */
