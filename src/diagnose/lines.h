/* Which lines of the program a cost comes from. */
#pragma once

#include "core/run.h"

#define BIT(number) (1U << (number))

/* Some of a region's attributions: a bit for each cause, and for each activity that samples may
 * have. */
struct selection {
    unsigned causes, activities;
};

struct line_share {
    struct where where;
    double time_s, count;
    double share; /* Of all that is selected. */
};

/* The two lines with the most of it. Where there are fewer, the rest are all zero. */
struct top_lines {
    struct line_share first, second;
};
struct top_lines lines_of(const struct region *region, struct selection selection);

/* The share of the host's samples that have one of these activities; 0 if there are too few. */
double activities_share(const struct region *region, unsigned activities);
