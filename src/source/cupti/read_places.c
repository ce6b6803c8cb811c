/* A part's places, and what the host was doing at each sample. */
#include "source/cupti/reading.h"

#include "base/files.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *plain(char *text) {
    text_make_plain(text);
    return string_of("%s", text);
}

static const char *plain_ranges(char *ranges) {
    const char *all = string_of("%s", "");
    for (char *range = NULL; (range = strsep(&ranges, "\t")) && ranges;)
        all = string_of("%s%s\t", all, plain(range));
    return all;
}

static const char *innermost(const char *ranges) {
    const size_t length = ranges[0] ? strlen(ranges) - 1 : 0;
    const char *tab = memrchr(ranges, '\t', length);
    const char *start = tab ? tab + 1 : ranges;
    return string_of("%.*s", (int)(ranges + length - start), start);
}

uint32_t places_find(struct part_places *places, uint64_t number) {
    return number ? *map_at(&places->numbers, number, 0) / ACTIVITIES : 0;
}

/* A node of a backward pass has no line, unless the user wrote it, and no ranges. */
void places_add(struct part_places *places, const struct record *record, char *text,
                struct reading *reading) {
    char *fields[PLACE_FIELDS];
    char none[] = "";
    for (int i = 0; i < PLACE_FIELDS; i++)
        fields[i] = text ? strsep(&text, "\n") : none;
    const struct place forward =
        *events_place(reading->events, places_find(places, (uint64_t)record->end_ns));
    struct place place = {
        {plain(fields[PLACE_FILE]), plain(fields[PLACE_FUNCTION]),
         .source = plain(fields[PLACE_SOURCE]),
         .line = record->start_ns > 0 && record->start_ns < INT_MAX ? (int)record->start_ns : 0},
        plain_ranges(fields[PLACE_RANGES]),
        record->end_ns != 0,
        record->detail == ACTIVITY_COMPILING};
    if (!where_is_known(&place.where) && where_is_known(&forward.where))
        place.where = forward.where;
    if (forward.ranges[0])
        place.ranges = forward.ranges;
    place.where.operator_name = plain(fields[PLACE_OPERATOR]);
    place.where.range = innermost(place.ranges);
    reading->run->interpreted |= text_ends(place.where.file, ".py");
    if (reading->events->place_count < MOST_PLACES)
        *map_at(&places->numbers, record->correlation, 0) =
            events_add_place(reading->events, place) * ACTIVITIES +
            (record->detail < ACTIVITIES ? record->detail : ACTIVITY_OWN);
}

/* Python's threads are only ever in OpenMP's library for an operator. */
void places_add_library(struct part_places *places, const struct record *record, const char *path) {
    enum { MOST_LIBRARIES = 256 };
    const char *name = path_name(path);
    const enum activity activity =
        text_starts(name, "libgomp") || text_starts(name, "libomp") || text_starts(name, "libiomp")
            ? ACTIVITY_OPERATOR
            : library_activity(path);
    if (activity != ACTIVITY_OWN && places->library_count < MOST_LIBRARIES)
        *APPEND(places->libraries, places->library_count) =
            (struct library_range){(uint64_t)record->start_ns, (uint64_t)record->end_ns, activity};
}

/* Only some samples have a program counter. The rest are taken to be like the last at their place.
 */
enum activity places_activity(struct part_places *places, const struct record *sample) {
    const enum activity known = *map_at(&places->numbers, sample->correlation, 0) % ACTIVITIES;
    uint32_t *native = map_at(&places->natives, sample->correlation, 0);
    if (sample->value)
        *native = ACTIVITY_OWN;
    EACH(library, places->libraries, places->library_count)
        if (sample->value >= library->start && sample->value < library->end)
            *native = library->activity;
    if (known != ACTIVITY_OWN && (known != ACTIVITY_BACKWARD || sample->detail))
        return known;
    return sample->detail ? ACTIVITY_ASLEEP : (enum activity)native[0];
}

void places_free(struct part_places *places) {
    map_free(&places->numbers);
    map_free(&places->natives);
    map_free(&places->calls);
    free(places->libraries);
    free(places->operators);
}
