#include "diagnose/lines.h"

#include <stdlib.h>

/* Samples are a millisecond apart. They speak for the host's time if there is this much of them,
 * and if they cover this share of it. */
static const double LEAST_SAMPLED_S = 4e-3;
static const double LEAST_COVERAGE = 0.25;

static bool is_selected(const struct charge *charge, struct selection selection) {
    return charge->cause == FOR_SAMPLES ? selection.activities & BIT(charge->activity)
                                        : selection.causes & BIT(charge->cause);
}

static int by_line(const void *a, const void *b) {
    return where_compare(&((const struct charge *)a)->where, &((const struct charge *)b)->where);
}

static void offer(struct top_lines *top, const struct line_share *line) {
    if (!where_is_known(&line->where) || line->time_s <= top->second.time_s)
        return;
    top->second = line->time_s > top->first.time_s ? top->first : *line;
    top->first = line->time_s > top->first.time_s ? *line : top->first;
}

struct top_lines lines_of(const struct region *region, struct selection selection) {
    struct charge *charges = memory_new((size_t)region->charge_count * sizeof *charges);
    struct top_lines top = {0};
    size_t count = 0;
    double total_s = 0;
    EACH(charge, region->charges, region->charge_count)
        if (is_selected(charge, selection)) {
            charges[count++] = *charge;
            total_s += charge->time_s;
        }
    qsort(charges, count, sizeof *charges, by_line);
    for (size_t first = 0, next = 0; first < count; first = next) {
        struct line_share line = {charges[first].where};
        for (; next < count && by_line(&charges[first], &charges[next]) == 0; next++) {
            line.time_s += charges[next].time_s;
            line.count += charges[next].count;
        }
        line.share = line.time_s / total_s;
        offer(&top, &line);
    }
    free(charges);
    return top;
}

double activities_share(const struct region *region, unsigned activities) {
    double sampled_s = 0;
    double selected_s = 0;
    EACH(charge, region->charges, region->charge_count)
        if (charge->cause == FOR_SAMPLES) {
            sampled_s += charge->time_s;
            selected_s += activities & BIT(charge->activity) ? charge->time_s : 0;
        }
    return sampled_s >= LEAST_SAMPLED_S &&
                   sampled_s >= LEAST_COVERAGE * region->gaps[GAP_HOST].time_s
               ? selected_s / sampled_s
               : 0;
}
