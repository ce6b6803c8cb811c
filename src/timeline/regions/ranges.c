/* Names regions after the ranges that the program has put around them. */
#include "timeline/parts.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A range names a region if it holds this share of its kernels. */
static const double LEAST_SHARE = 0.9;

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

/* Whether another range recurs beside the one from `start` to `end`, as "optimizer" does beside
 * "forward". Each is then only a part of a step. */
static bool has_sibling(const struct survey *survey, int region, double steps, const char *ranges,
                        size_t start, size_t end) {
    double count = 0;
    EACH(launches, survey->at, survey->count)
        if (launches->region == region && strncmp(launches->ranges, ranges, start) == 0 &&
            launches->ranges[start] && strncmp(launches->ranges, ranges, end) != 0)
            count += launches->count;
    return count > steps / 2;
}

/* The outermost range that is around this region and no other. */
static void name_region(const struct survey *survey, int region, struct run *run) {
    const struct launches *most = NULL;
    EACH(launches, survey->at, survey->count)
        if (launches->region == region && launches->ranges[0] &&
            (!most || launches->count > most->count))
            most = launches;
    for (size_t start = 0, end = 0; most && most->ranges[start]; start = end) {
        const char *ranges = most->ranges;
        const size_t length = strcspn(ranges + start, "\t");
        end = start + length + (ranges[start + length] != '\0');
        if (!holds(survey, region, ranges, end) ||
            has_sibling(survey, region, run->regions[region].steps, ranges, start, end) ||
            strncasecmp(ranges + start, "forward", strlen("forward")) == 0)
            return;
        int held = 0;
        for (int other = 0; other < run->region_count; other++)
            held += holds(survey, other, ranges, end);
        if (held == 1) {
            run->regions[region].name = string_of("%.*s", (int)length, ranges + start);
            return;
        }
    }
}

void regions_name_by_ranges(const struct events *events, const struct intervals *intervals,
                            struct run *run) {
    const struct survey survey =
        events->place_count > 0 ? survey_of(events, intervals) : (struct survey){0};
    for (int region = 0; region < run->region_count; region++)
        name_region(&survey, region, run);
    free(survey.at);
}
