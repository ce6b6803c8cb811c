#include "timeline/regions/sequence.h"

#include <stdlib.h>
#include <string.h>

/* The launches of a kernel that are looked at, and the longest order of shapes that is found. */
enum { SAMPLE = 512, LONGEST_ORDER = 64 };

struct sample {
    uint32_t *sites;
    size_t count, seen, launches;
};

static int by_name(const void *a, const void *b, void *sites) {
    const char *left = ((const struct site *)sites)[*(const uint32_t *)a].name;
    const char *right = ((const struct site *)sites)[*(const uint32_t *)b].name;
    return left == right ? 0 : strcmp(left, right);
}

static double repeats_after(const struct sample *sample, size_t distance) {
    size_t same = 0;
    for (size_t i = distance; i < sample->count; i++)
        same += sample->sites[i] == sample->sites[i - distance];
    return (double)same / (double)(sample->count - distance);
}

static bool has_fixed_order(const struct sample *sample) {
    for (size_t length = 1; length <= LONGEST_ORDER && 3 * length <= sample->count; length++)
        if (repeats_after(sample, length) >= 0.9)
            return length > 1;
    return false;
}

/* From the middle of each kernel's launches, where set-up is over. */
static struct sample *sample_shapes(const struct events *events, const struct kinds *kinds) {
    struct sample *samples = memory_new(kinds->count * sizeof *samples);
    EACH(work, events->work.at, events->work.count)
        if (work->stage == STAGE_KERNEL)
            samples[kinds->of_site[work->site]].launches++;
    EACH(work, events->work.at, events->work.count) {
        struct sample *sample =
            work->stage == STAGE_KERNEL ? &samples[kinds->of_site[work->site]] : NULL;
        if (sample && 2 * sample->seen++ + SAMPLE >= sample->launches && sample->count < SAMPLE)
            *APPEND(sample->sites, sample->count) = work->site;
    }
    return samples;
}

/* Ranges that are more than a few are numbered steps, and would leave nothing that recurs. */
static void divide_by_ranges(const struct events *events, struct kinds *kinds) {
    enum { MOST_RANGES = 16 };
    struct map ranges = {0};
    struct map divided = {0};
    enum kernel_role *roles = NULL;
    size_t count = 0;
    EACH(place, events->places, events->place_count)
        if (place->ranges[0])
            map_at(&ranges, (uintptr_t)place->ranges, 0);
    if (ranges.count > 1 && ranges.count <= MOST_RANGES) {
        kinds->of_work = memory_new(events->work.count * sizeof *kinds->of_work);
        while (count < FIRST_KERNEL_KIND)
            *APPEND(roles, count) = KERNEL_OTHER;
    }
    for (size_t i = 0; kinds->of_work && i < events->work.count; i++) {
        const struct event *work = &events->work.at[i];
        if (work->stage != STAGE_KERNEL)
            continue;
        const char *within = events_place(events, work->place)->ranges;
        uint32_t *kind =
            map_at(&divided, kinds->of_site[work->site], within[0] ? (uintptr_t)within : 0);
        if (*kind == 0) {
            *kind = (uint32_t)count;
            *APPEND(roles, count) = kinds->roles[kinds->of_site[work->site]];
        }
        kinds->of_work[i] = *kind;
    }
    if (roles) {
        free(kinds->roles);
        kinds->roles = roles;
        kinds->count = count;
    }
    map_free(&ranges);
    map_free(&divided);
}

struct kinds kinds_of(const struct events *events) {
    const size_t sites = events->site_count;
    struct kinds kinds = {memory_new(sites * sizeof *kinds.of_site), NULL,
                          memory_new((FIRST_KERNEL_KIND + 2 * sites) * sizeof *kinds.roles),
                          FIRST_KERNEL_KIND};
    uint32_t *order = memory_new(sites * sizeof *order);
    for (uint32_t i = 0; i < sites; i++)
        order[i] = i;
    qsort_r(order, sites, sizeof *order, by_name, events->sites);
    for (size_t i = 0; i < sites; i++) {
        if (i == 0 || by_name(&order[i - 1], &order[i], events->sites) != 0)
            kinds.roles[kinds.count++] = kernel_role_of(events->sites[order[i]].name);
        kinds.of_site[order[i]] = (uint32_t)kinds.count - 1;
    }
    const size_t names = kinds.count;
    struct sample *samples = sample_shapes(events, &kinds);
    for (size_t name = FIRST_KERNEL_KIND; name < names; name++) {
        const size_t splitting = has_fixed_order(&samples[name]) ? samples[name].count : 0;
        for (size_t i = 0; i < splitting; i++)
            if (kinds.of_site[samples[name].sites[i]] == name) {
                kinds.roles[kinds.count] = kinds.roles[name];
                kinds.of_site[samples[name].sites[i]] = (uint32_t)kinds.count++;
            }
        free(samples[name].sites);
    }
    free(samples);
    free(order);
    divide_by_ranges(events, &kinds);
    return kinds;
}

void kinds_free(struct kinds *kinds) {
    free(kinds->of_site);
    free(kinds->of_work);
    free(kinds->roles);
}
