/* Names regions after the ranges that the program has put around them. */
#include "timeline/parts.h"

#include "base/text.h"
#include "record/marks.h"

#include <stdlib.h>
#include <string.h>

/* A range names a region if it holds this share of its kernels. */
static const double LEAST_SHARE = 0.9;

/* The edges of bursts, and a host that is ahead of the GPU, add some openings to one in each step.
 */
static const double MOST_IN_STEP = 1.9;

/* The kernels of a region that were launched within exactly these ranges. */
struct launches {
    int region;
    const char *ranges;
    double count;
};

struct survey {
    struct launches *at;
    size_t count;
};

/* A backward pass only inherits its ranges, so it is no sign of where they end. */
static struct survey survey_of(const struct events *events, const struct intervals *intervals) {
    struct survey survey = {0};
    struct map indices = {0};
    size_t next = 0;
    EACH(work, events->work.at, events->work.count) {
        const struct place *place = events_place(events, work->place);
        while (next < intervals->count && intervals->at[next].end_ns <= work->start_ns)
            next++;
        if (next == intervals->count || intervals->at[next].start_ns > work->start_ns ||
            intervals->at[next].region < 0 || work->stage != STAGE_KERNEL || place->is_backward)
            continue;
        const int region = intervals->at[next].region;
        uint32_t *index = map_at(&indices, (uintptr_t)place->ranges, (uint64_t)region);
        if (*index == 0 || !survey.at) {
            *APPEND(survey.at, survey.count) = (struct launches){region, place->ranges};
            *index = (uint32_t)survey.count;
        }
        survey.at[*index - 1].count++;
    }
    map_free(&indices);
    return survey;
}

static double count_within(const struct survey *survey, int region, const char *ranges,
                           size_t length) {
    double count = 0;
    EACH(launches, survey->at, survey->count)
        count += launches->region == region && strncmp(launches->ranges, ranges, length) == 0
                     ? launches->count
                     : 0;
    return count;
}

static bool holds(const struct survey *survey, int region, const char *ranges, size_t length) {
    return count_within(survey, region, ranges, length) >
           LEAST_SHARE * count_within(survey, region, "", 0);
}

static double recorded_steps(const struct region *region) {
    return region->bursts.recorded_steps > 0 ? region->bursts.recorded_steps : region->steps;
}

/* Whether most steps launch something outside the range too, as an optimizer does beside a range
 * around the model. */
static bool is_part_of_step(const struct survey *survey, const struct region *region,
                            const char *ranges, size_t length) {
    return count_within(survey, region->index, "", 0) -
               count_within(survey, region->index, ranges, length) >
           recorded_steps(region) / 2;
}

/* Whether it opens several times in a step, as one around each layer does. */
static bool recurs_in_step(const struct events *events, const struct region *region,
                           const char *name) {
    const int process = events->lanes[events->work.at->lane].process;
    double count = 0;
    EACH(mark, events->marks.at, events->marks.count)
        count += mark->stage == MARK_RANGE && (int)mark->site == process &&
                 events_place(events, mark->place)->where.range == name &&
                 1e-9 * (double)mark->start_ns >= region->start_s &&
                 1e-9 * (double)mark->start_ns < region->end_s;
    return count > MOST_IN_STEP * recorded_steps(region);
}

/* The outermost range that is around this region and no other. */
static void name_region(const struct events *events, const struct survey *survey, int region,
                        struct run *run) {
    const struct launches *most = NULL;
    EACH(launches, survey->at, survey->count)
        if (launches->region == region && launches->ranges[0] &&
            (!most || launches->count > most->count))
            most = launches;
    for (size_t start = 0, end = 0; most && most->ranges[start]; start = end) {
        const char *ranges = most->ranges;
        const size_t length = strcspn(ranges + start, "\t");
        end = start + length + (ranges[start + length] != '\0');
        const char *name = string_of("%.*s", (int)length, ranges + start);
        if (!holds(survey, region, ranges, end) ||
            is_part_of_step(survey, &run->regions[region], ranges, end) ||
            recurs_in_step(events, &run->regions[region], name) ||
            strncasecmp(ranges + start, "forward", strlen("forward")) == 0)
            return;
        int held = 0;
        for (int other = 0; other < run->region_count; other++)
            held += holds(survey, other, ranges, end);
        if (held == 1) {
            run->regions[region].name = name;
            return;
        }
    }
}

void regions_name_by_ranges(const struct events *events, const struct intervals *intervals,
                            struct run *run) {
    const struct survey survey =
        events->place_count > 0 ? survey_of(events, intervals) : (struct survey){0};
    for (int region = 0; region < run->region_count; region++)
        name_region(events, &survey, region, run);
    free(survey.at);
}
