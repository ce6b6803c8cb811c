/* A traced program's time and memory by module. */
#include "report/terminal/terminal.h"

#include "base/text.h"
#include "wording/modules.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS_SHOWN = 10, ROWS_IF_VERBOSE = 40, INDENT = 2, GAP = 2, NARROWEST_NAMES = 30 };

/* Columns go in this order until the names have room. The page has them all. */
static const enum module_column dispensable[] = {MODULE_BYTES, MODULE_FLOPS};

static void choose_widths(struct module_table *table, int *widths) {
    int room = terminal_columns() - INDENT;
    for (int column = 0; column < MODULE_COLUMNS; column++) {
        widths[column] = table->headings[column] ? text_length(table->headings[column]) : 0;
        EACH(row, table->rows, table->row_count)
            widths[column] = (int)fmax(widths[column], text_length(row->cells[column]) +
                                                           (column ? 0 : INDENT * row->depth));
        room -= column && widths[column] ? widths[column] + GAP : 0;
    }
    for (int i = 0; i < COUNT_OF(dispensable) && !terminal_is_verbose &&
                    room < fmin(widths[MODULE_NAME], NARROWEST_NAMES) - 2 * GAP;
         i++) {
        room += widths[dispensable[i]] + GAP;
        widths[dispensable[i]] = 0;
    }
    if (!terminal_is_verbose)
        widths[MODULE_NAME] = (int)fmin(widths[MODULE_NAME], fmax(room, NARROWEST_NAMES - 2 * GAP));
}

/* A name that does not fit has a line of its own. */
static void print_row(const char *const *cells, int depth, const int *widths) {
    int pad = widths[MODULE_NAME] - INDENT * depth - text_length(cells[MODULE_NAME]);
    printf("%*s%s", INDENT * (depth + 1), "", cells[MODULE_NAME]);
    if (pad < 0 && putchar('\n'))
        pad = INDENT + widths[MODULE_NAME];
    for (int column = MODULE_NAME + 1; column < MODULE_COLUMNS; column++) {
        pad += widths[column] ? widths[column] + GAP : 0;
        if (widths[column] && cells[column][0]) {
            printf("%*s", pad, cells[column]);
            pad = 0;
        }
    }
    putchar('\n');
}

void print_modules(const struct result *result) {
    const struct region *region = NULL;
    for (int rank = 0; (region = module_region_by_rank(result, rank)); rank++) {
        if (rank > 0 && !terminal_is_verbose)
            return;
        struct module_table table = module_table_of(
            &result->profile, region, terminal_is_verbose ? ROWS_IF_VERBOSE : ROWS_SHOWN);
        int widths[MODULE_COLUMNS];
        if (table.rows) {
            choose_widths(&table, widths);
            printf("\n%s\n", table.title);
            print_wrapped(INDENT, INDENT, "%s", show_passes(region));
            print_row(table.headings, 0, widths);
            EACH(row, table.rows, table.row_count)
                print_row(row->cells, row->depth, widths);
            print_wrapped(INDENT, INDENT, "%s", table.legend);
        }
        if (show_step_memory(region)[0] && putchar('\n'))
            print_wrapped(0, INDENT, "%s", show_step_memory(region));
        free(table.rows);
    }
}

void print_where_below(int indent, const struct where *where) {
    const struct where_below below = show_where_below(where);
    if (below.module[0] || below.library[0])
        printf("%*s%s%s%s\n", indent, "", below.module,
               below.module[0] && below.library[0] ? ", " : "", below.library);
    if (below.source[0])
        printf("%*s%s\n", indent + 2 * INDENT, "", below.source);
    if (below.fused[0])
        print_wrapped(indent, indent + INDENT, "%s", below.fused);
}
