/* The figures and names that a finding rests on. Its sentences are made from them. */
#pragma once

#include <stdbool.h>

enum { MOST_FACTS = 20 };

/* A key ends in its unit: _s, _bytes, _flops, _bytes_per_s, _flops_per_s, count or share. */
struct fact {
    const char *key;
    enum { FACT_IS_NUMBER, FACT_IS_TEXT, FACT_IS_FLAG } kind;
    union {
        double number;
        const char *text; /* It lasts as long as one from string_of(). */
    };
};

struct facts {
    struct fact at[MOST_FACTS];
    int count;
};

/* Each replaces a fact with the same key. A text that is NULL or a flag that is false adds none. */
void facts_set(struct facts *facts, const char *key, double number);
void facts_set_text(struct facts *facts, const char *key, const char *text);
void facts_set_flag(struct facts *facts, const char *key, bool holds);

/* NULL if there is none. */
const struct fact *facts_find(const struct facts *facts, const char *key);
