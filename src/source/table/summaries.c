#include "source/table/summaries.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <string.h>

/* A spreadsheet rounds what it shows. */
static const double ROUNDING = 0.005;

struct sums {
    double rows, flops, bytes, time_s;
};

static void add_row(struct sums *sums, const struct kernel *row) {
    sums->rows++;
    sums->flops += row->flops;
    sums->bytes += row->bytes;
    sums->time_s += row->time_s;
}

static bool is_near(double value, double wanted) {
    return fabs(value - wanted) <= ROUNDING * wanted;
}

static bool has_word(const char *name, const char *const *words) {
    for (const char *c = name; *c; c += *c != '\0') {
        const char *start = c;
        while (isalnum((unsigned char)*c) || *c == '_')
            c++;
        if (c > start && text_index(words, string_of("%.*s", (int)(c - start), start)) >= 0)
            return true;
    }
    return false;
}

/* "Sum" and "mean" are also kernels' names, and a total may be named in any language, so the
 * figures decide wherever they can. */
static bool summarises(const struct kernel *row, bool is_last, const struct sums *above) {
    static const char *const totals[] = {"total", "totals", "subtotal", "overall",
                                         "sum",   "all",    NULL};
    static const char *const means[] = {"mean", "average", "avg", NULL};
    struct sums own = {0};
    add_row(&own, row);
    if (above->rows >= 1 && has_word(row->name, totals) && is_near(own.time_s, above->time_s))
        return true;
    if (above->rows >= 2 && has_word(row->name, means) &&
        is_near(own.time_s * above->rows, above->time_s))
        return true;
    return above->rows >= 2 && is_last && is_near(own.time_s, above->time_s) &&
           is_near(own.flops, above->flops) && is_near(own.bytes, above->bytes);
}

static bool is_named_total(const char *name) {
    char bare[ID_SIZE];
    TEXT_SET(bare, "%.*s", (int)strcspn(name, ":"), name);
    return text_index((const char *[]){"total", "totals", "grand total", "subtotal", "sub total",
                                       "sub-total", "overall", NULL},
                      bare) >= 0;
}

void summaries_mark(struct region *table) {
    struct sums all = {0};
    struct sums group = {0};
    EACH(row, table->kernels, table->kernel_count) {
        const bool is_last = row + 1 == table->kernels + table->kernel_count;
        row->listed.is_summary = (table->kernel_count > 1 && is_named_total(row->name)) ||
                                 summarises(row, is_last, &all) || summarises(row, is_last, &group);
        if (row->listed.is_summary) {
            group = (struct sums){0};
        } else {
            add_row(&all, row);
            add_row(&group, row);
        }
    }
}
