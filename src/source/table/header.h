/* Which of a table's columns are read, and as what. */
#pragma once

#include "base/table.h"
#include "source/table/heading.h"

struct header {
    int columns[QUANTITIES], width; /* -1 for none. */
    struct heading headings[QUANTITIES];
    bool guessed_count; /* A column such as "GFLOPS" was taken for a count, and may be a rate. */
    /* The columns whose cells give each figure's unit, and last one that may give any; or -1. */
    int unit_columns[FIGURES + 1];
    const char *found; /* What was made of each column, for a message. */
    int score;         /* How much the row looks like a header. */
};

/* The figures that suffice for a point. Each ends with FIGURES. */
enum { RECIPES = 10 };
extern const int recipes[RECIPES][4];

static inline bool header_has(const struct header *header, int quantity) {
    return header->columns[quantity] >= 0;
}

/* Whether it has the columns of this recipe. */
bool header_follows(const struct header *header, const int *recipe);

/* `mapping` is the value of --columns, or NULL. False, with no error, for a row that is no header.
 */
bool header_read(const struct row *row, const char *mapping, struct header *header,
                 struct error *error);

/* Refuses a mapping that is not written as "time=t:ms,name=2". */
bool mapping_check(const char *mapping, struct error *error);
