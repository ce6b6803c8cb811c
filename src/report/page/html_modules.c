/* A traced program's time and memory by module. */
#include "report/page/html_parts.h"

#include "report/page/markup.h"
#include "wording/modules.h"

#include <stdlib.h>

enum { ROWS_SHOWN = 30 };

static void put_table(FILE *out, const struct module_table *table) {
    start_table(out, (const char *[]){table->headings[MODULE_NAME], NULL});
    for (int column = MODULE_NAME + 1; column < MODULE_COLUMNS; column++)
        if (table->headings[column])
            put_element(out, "th class=\"number\"", "%s", table->headings[column]);
    EACH(row, table->rows, table->row_count) {
        fputs("<tr><td class=\"name\">", out);
        for (int i = 0; i < row->depth; i++)
            fputs("&#8195;", out);
        put_html(out, row->cells[MODULE_NAME]);
        for (int column = MODULE_NAME + 1; column < MODULE_COLUMNS; column++)
            if (table->headings[column])
                put_element(out, NUMBER, "%s", row->cells[column]);
    }
    end_table(out);
}

void put_modules(FILE *out, const struct result *result) {
    const struct region *region = NULL;
    for (int rank = 0; (region = module_region_by_rank(result, rank)); rank++) {
        const struct module_table table = module_table_of(&result->profile, region, ROWS_SHOWN);
        if (table.rows) {
            put_element(out, "h3", "%s", table.title);
            put_element(out, "p", "%s", show_passes(region));
            put_table(out, &table);
            put_element(out, "p class=\"note\"", "%s", table.legend);
        }
        if (show_step_memory(region)[0])
            put_element(out, "p", "%s", show_step_memory(region));
        free(table.rows);
    }
}

void put_where_below(FILE *out, const struct where *where) {
    const struct where_below below = show_where_below(where);
    if (below.module[0] || below.library[0])
        put_element(out, "div class=\"note\"", "%s%s%s", below.module,
                    below.module[0] && below.library[0] ? ", " : "", below.library);
    if (below.source[0])
        put_element(out, "code", "%s", below.source);
    if (below.fused[0])
        put_element(out, "div class=\"note\"", "%s", below.fused);
}
