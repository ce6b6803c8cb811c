/* A program in its model's terms, for every kind of report. All texts are from string_of(). */
#pragma once

#include "core/result.h"

enum module_column {
    MODULE_NAME,
    MODULE_FORWARD,
    MODULE_BACKWARD,
    MODULE_RECOMPUTED,
    MODULE_SHARE,
    MODULE_FLOPS,
    MODULE_BYTES,
    MODULE_AT_ROOF,
    MODULE_OF_ROOF,
    MODULE_MEMORY,
    MODULE_COLUMNS
};

struct module_row {
    int depth;
    const char *cells[MODULE_COLUMNS];
};

/* Each module is above its children, which have only the rest of their paths. A column with nothing
 * in it has no heading. Release the rows with free(). */
struct module_table {
    const char *title, *legend;
    const char *headings[MODULE_COLUMNS];
    struct module_row *rows;
    int row_count;
};

/* The modules with the most time, in at most this many rows. It has none if the region has no
 * modules. */
struct module_table module_table_of(const struct run *profile, const struct region *region,
                                    int most);

/* The loops from the one that matters most, or else the whole run; NULL past the last. */
const struct region *module_region_by_rank(const struct result *result, int rank);

/* Each of these is in sentences, and is "" if there is nothing to say. */
const char *show_passes(const struct region *region);
const char *show_step_memory(const struct region *region);

/* What lies below the user's line, from the outermost. Each text may be "". */
struct where_below {
    const char *module;  /* "in layers.*.mlp (LlamaMLP)" */
    const char *library; /* "at modeling_llama.py:154 in forward" */
    const char *source;  /* The text of that line. */
    const char *fused;   /* "compiled from add, mul (source nodes: x, scaled)" */
};
struct where_below show_where_below(const struct where *where);
