/* Operators are seen for only a few steps. Any other launch of the same kernel in the same shape
 * from the same stack, or else line, is for one of the same operations. Which one is told by the
 * launch before it, and then by its duration. */
#include "timeline/events.h"

#include <math.h>
#include <stdlib.h>

/* A launch that is further than this from any that was seen has other sizes, and gets none. */
static const double MOST_FACTOR = 2;
static const double JITTER_NS = 5000;

enum { MOST_TRIED = 32 };

/* It sets a key by line apart from one by stack. */
static const uint64_t BY_LINE = MOST_PLACES;

struct example {
    uint32_t place, next; /* The second is another with the same key, from 1. */
    double count, mean_ns;
};

struct memory {
    struct map latest, known; /* To an example, from 1: by its key, and by that and its place. */
    struct example *at;
    size_t count;
};

/* The latest launches weigh most, since the first ones have cold caches and slow clocks. */
static void remember(struct memory *memory, uint64_t kernel, uint32_t before,
                     const struct event *launch) {
    uint32_t *index = map_at(&memory->known, kernel, (uint64_t)before << 32 | launch->place);
    if (*index == 0 || !memory->at) {
        uint32_t *latest = map_at(&memory->latest, kernel, before);
        *APPEND(memory->at, memory->count) = (struct example){launch->place, *latest};
        *index = *latest = (uint32_t)memory->count;
    }
    struct example *example = &memory->at[*index - 1];
    example->count++;
    example->mean_ns += ((double)launch->duration_ns - example->mean_ns) / fmin(example->count, 2);
}

static uint32_t recall(struct memory *memory, uint64_t kernel, uint32_t before,
                       const struct event *launch) {
    uint32_t place = 0;
    double best = MOST_FACTOR;
    uint32_t index = *map_at(&memory->latest, kernel, before);
    for (int tried = 0; index && tried < MOST_TRIED; tried++, index = memory->at[index - 1].next) {
        const struct example *example = &memory->at[index - 1];
        const double ratio =
            (example->mean_ns + JITTER_NS) / ((double)launch->duration_ns + JITTER_NS);
        if (fmax(ratio, 1 / ratio) < best) {
            best = fmax(ratio, 1 / ratio);
            place = example->place;
        }
    }
    return place;
}

/* Only the operation is carried over, since ranges may differ from one launch to the next. */
static uint32_t with_operation(struct events *events, struct map *joined, uint32_t own,
                               uint32_t seen) {
    uint32_t *number = map_at(joined, own, seen);
    if (*number == 0) {
        struct place place = *events_place(events, own);
        const struct place *other = events_place(events, seen);
        place.operation = other->operation;
        place.continues = other->continues;
        if (!has_text(place.where.operator_name))
            place.where.operator_name = other->where.operator_name;
        *number = events->place_count < MOST_PLACES ? events_add_place(events, place) : own;
    }
    return *number;
}

void events_carry_operations(struct events *events) {
    const size_t first = events->processes[events->process_count - 1].first_work;
    struct memory memory = {0};
    struct map joined = {0};
    for (int pass = 0; pass < 2 && (pass == 0 || memory.at); pass++) {
        uint32_t before = 0;
        for (size_t i = first; i < events->work.count; i++) {
            struct event *launch = &events->work.at[i];
            if (launch->stage != STAGE_KERNEL)
                continue;
            const struct place *place = events_place(events, launch->place);
            const uint64_t kernel = (uint64_t)launch->site << 32 | place->origin;
            const uint64_t on_line = (uint64_t)launch->site << 32 | place->line | BY_LINE;
            uint32_t seen = place->operation ? launch->place : 0;
            if (pass == 0 && seen) {
                remember(&memory, kernel, 0, launch);
                remember(&memory, on_line, 0, launch);
                if (before)
                    remember(&memory, kernel, before, launch);
            } else if (pass == 1 && !seen) {
                seen = recall(&memory, kernel, before, launch);
                seen = seen ? seen : recall(&memory, kernel, 0, launch);
                seen = seen ? seen : recall(&memory, on_line, 0, launch);
                if (seen)
                    launch->place = with_operation(events, &joined, launch->place, seen);
            }
            before = seen;
        }
    }
    map_free(&memory.latest);
    map_free(&memory.known);
    map_free(&joined);
    free(memory.at);
}
