#include "diagnose/lines.h"

#include <math.h>
#include <stdlib.h>

/* Samples are a millisecond apart. They speak for the host's time if there is this much of them,
 * and if they cover this share of it. */
static const double LEAST_SAMPLED_S = 4e-3;
static const double LEAST_COVERAGE = 0.25;

/* A module and a library's line with less of their line's time are one of many, and are not named.
 */
static const double LEAST_STACK_SHARE = 0.25;

static bool is_selected(const struct attribution *attribution, struct selection selection) {
    return attribution->cause == FOR_SAMPLES ? selection.activities & BIT(attribution->activity)
                                             : selection.causes & BIT(attribution->cause);
}

static int by_line(const void *a, const void *b) {
    return where_compare(&((const struct attribution *)a)->where,
                         &((const struct attribution *)b)->where);
}

static void offer(struct top_lines *top, const struct line_share *line) {
    if (!where_is_known(&line->where) || line->time_s <= top->second.time_s)
        return;
    top->second = line->time_s > top->first.time_s ? top->first : *line;
    top->first = line->time_s > top->first.time_s ? *line : top->first;
}

struct top_lines lines_of(const struct region *region, struct selection selection) {
    struct attribution *attributions =
        memory_new((size_t)region->attribution_count * sizeof *attributions);
    struct top_lines top = {0};
    size_t count = 0;
    double total_s = 0;
    EACH(attribution, region->attributions, region->attribution_count)
        if (is_selected(attribution, selection)) {
            attributions[count++] = *attribution;
            total_s += attribution->time_s;
        }
    qsort(attributions, count, sizeof *attributions, by_line);
    for (size_t first = 0, next = 0; first < count; first = next) {
        struct line_share line = {attributions[first].where};
        double stack_s = 0;
        double most_s = 0;
        for (; next < count && by_line(&attributions[first], &attributions[next]) == 0; next++) {
            line.where = attributions[next].time_s > most_s ? attributions[next].where : line.where;
            most_s = fmax(most_s, attributions[next].time_s);
            line.time_s += attributions[next].time_s;
            line.count += attributions[next].count;
            line.where =
                attributions[next].stack_s > stack_s ? attributions[next].where : line.where;
            stack_s = fmax(stack_s, attributions[next].stack_s);
        }
        if (stack_s > 0 && stack_s < LEAST_STACK_SHARE * line.time_s)
            line.where = where_of_line(line.where);
        line.share = line.time_s / total_s;
        offer(&top, &line);
    }
    free(attributions);
    return top;
}

double activities_share(const struct region *region, unsigned activities) {
    double sampled_s = 0;
    double selected_s = 0;
    EACH(attribution, region->attributions, region->attribution_count)
        if (attribution->cause == FOR_SAMPLES) {
            sampled_s += attribution->time_s;
            selected_s += activities & BIT(attribution->activity) ? attribution->time_s : 0;
        }
    return sampled_s >= LEAST_SAMPLED_S &&
                   sampled_s >= LEAST_COVERAGE * region->gaps[GAP_HOST].time_s
               ? selected_s / sampled_s
               : 0;
}
