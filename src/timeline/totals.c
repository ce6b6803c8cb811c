/* Each kernel's launches by line, and each device's, over the whole run. */
#include "timeline/parts.h"

#include "knowledge/kernel_name.h"

#include <math.h>
#include <stdlib.h>

/* A kernel's time in one shape, one place or one region. */
struct part {
    uint32_t kernel;
    enum { OF_SHAPE, OF_PLACE, OF_REGION, PART_KINDS } kind;
    uint32_t which;
    double time_s;
};

struct totals {
    const struct events *events;
    struct run *run;
    struct map kernel_indices, part_indices, launch_indices, device_indices;
    struct part *parts;
    /* The launches of one site from one place in one region, of which there are few. */
    struct launches {
        uint32_t site, place;
        int region;
        double count, time_s, alone_s;
        uint32_t follows;  /* Those that the latest of them came after, from 1. */
        uint32_t precedes; /* Likewise. */
        uint32_t kernel;
        int group; /* In its region's. */
    } * launches;
    uint32_t latest;
    size_t part_count, launch_count;
};

/* Whether a launch has the GPU to itself, and is long enough to gain from more threads. */
static bool is_long_and_alone(const struct event *launch, const struct event *next,
                              int64_t busy_until_ns) {
    enum { WIDE_ENOUGH_NS = 20000, OVERLAP_NS = 3000 };
    return launch->duration_ns >= WIDE_ENOUGH_NS &&
           launch->start_ns >= busy_until_ns - OVERLAP_NS &&
           (!next || next->start_ns >= event_end_ns(launch) - OVERLAP_NS);
}

static void count_launch(struct totals *totals, const struct event *launch, int region,
                         double weight, bool is_alone) {
    const double time_s = weight * 1e-9 * (double)launch->duration_ns;
    uint32_t *index = map_at(&totals->launch_indices, (uint64_t)launch->site << 32 | launch->place,
                             (uint64_t)region);
    if (*index == 0 || !totals->launches) {
        *APPEND(totals->launches, totals->launch_count) =
            (struct launches){launch->site, launch->place, region};
        *index = (uint32_t)totals->launch_count;
    }
    totals->launches[*index - 1].count += weight;
    totals->launches[*index - 1].follows = totals->latest;
    if (totals->latest)
        totals->launches[totals->latest - 1].precedes = *index;
    totals->latest = *index;
    totals->launches[*index - 1].alone_s += is_alone ? time_s : 0;
    totals->launches[*index - 1].time_s += time_s;
}

static void add_part(struct totals *totals, struct part part, uint64_t key) {
    uint32_t *index =
        map_at(&totals->part_indices, (uint64_t)part.kernel * PART_KINDS + part.kind, key);
    if (*index == 0) {
        *APPEND(totals->parts, totals->part_count) = part;
        *index = (uint32_t)totals->part_count;
    } else {
        totals->parts[*index - 1].time_s += part.time_s;
    }
}

static void add_launches(struct totals *totals, struct launches *launches) {
    struct run *run = totals->run;
    const struct site *site = &totals->events->sites[launches->site];
    uint32_t *index = map_at(&totals->kernel_indices, (uintptr_t)site->name,
                             events_place(totals->events, launches->place)->line);
    if (*index == 0) {
        *APPEND(run->kernels, run->kernel_count) = kernel_named(site->name, run->source);
        *index = (uint32_t)run->kernel_count;
    }
    const uint32_t kernel = launches->kernel = *index - 1;
    const double time_s = launches->time_s;
    run->kernels[kernel].launches += launches->count;
    run->kernels[kernel].time_s += time_s;
    run->kernel_launches += launches->count;
    run->kernel_s += time_s;
    add_part(totals, (struct part){kernel, OF_SHAPE, launches->site, time_s},
             launch_shape_key(site->blocks, site->block_threads));
    add_part(totals, (struct part){kernel, OF_PLACE, launches->place, time_s}, launches->place);
    if (launches->region >= 0)
        add_part(totals, (struct part){kernel, OF_REGION, (uint32_t)launches->region, time_s},
                 (uint64_t)launches->region);
}

/* A kernel is described by its longest part of each kind. */
static void describe_kernels(const struct totals *totals) {
    const struct run *run = totals->run;
    const struct part **longest =
        memory_new((size_t)run->kernel_count * PART_KINDS * sizeof(struct part *));
    EACH(part, totals->parts, totals->part_count) {
        const struct part **best = &longest[(size_t)part->kernel * PART_KINDS + part->kind];
        struct kernel *kernel = &run->kernels[part->kernel];
        kernel->sum.shapes += part->kind == OF_SHAPE;
        if (*best && (*best)->time_s >= part->time_s)
            continue;
        *best = part;
        if (part->kind == OF_SHAPE) {
            kernel->blocks = totals->events->sites[part->which].blocks;
            kernel->block_threads = totals->events->sites[part->which].block_threads;
        } else if (part->kind == OF_PLACE) {
            kernel->where = events_place(totals->events, part->which)->where;
        } else {
            kernel->sum.region = (int)part->which;
            kernel->sum.step_s = part->time_s / run->regions[part->which].steps;
        }
    }
    free(longest);
}

static int by_time(const void *a, const void *b) {
    const struct kernel *left = *(struct kernel *const *)a;
    const struct kernel *right = *(struct kernel *const *)b;
    return (left->time_s < right->time_s) - (left->time_s > right->time_s);
}

static void sort_kernels(struct totals *totals) {
    struct run *run = totals->run;
    const size_t count = (size_t)run->kernel_count;
    struct kernel **order = memory_new(count * sizeof(struct kernel *));
    struct kernel *sorted = memory_new(count * sizeof *sorted);
    uint32_t *places = memory_new(count * sizeof *places);
    for (size_t i = 0; i < count; i++)
        order[i] = &run->kernels[i];
    qsort(order, count, sizeof(struct kernel *), by_time);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = *order[i];
        places[order[i] - run->kernels] = (uint32_t)i;
    }
    EACH(launches, totals->launches, totals->launch_count)
        launches->kernel = places[launches->kernel];
    free(run->kernels);
    run->kernels = sorted;
    free(places);
    free(order);
}

/* The launch group of the launches with this number, from 1, if they are in the same region; else
 * -1. */
static int group_beside(const struct totals *totals, const struct launches *own, uint32_t number) {
    return number && totals->launches[number - 1].region == own->region
               ? totals->launches[number - 1].group
               : -1;
}

static void add_groups(const struct totals *totals, struct run *run) {
    struct map indices = {0};
    EACH(metrics, run->metrics, run->metrics_count)
        *map_at(&indices, (uintptr_t)metrics->name,
                launch_shape_key(metrics->blocks, metrics->block_threads)) =
            (uint32_t)(metrics - run->metrics) + 1;
    EACH(launches, totals->launches, totals->launch_count) {
        const struct site *site = &totals->events->sites[launches->site];
        const struct place *place = events_place(totals->events, launches->place);
        struct region *region = RUN_REGION(run, launches->region);
        uint32_t metrics = *map_at(&indices, (uintptr_t)site->name,
                                   launch_shape_key(site->blocks, site->block_threads));
        metrics = metrics ? metrics : *map_at(&indices, (uintptr_t)site->name, 0);
        launches->group = region->kernel_count;
        *APPEND(region->kernels, region->kernel_count) = (struct kernel){
            .name = site->name,
            .where = place->where,
            .source = run->source,
            .launches = launches->count,
            .time_s = launches->time_s,

            .blocks = site->blocks,
            .block_threads = site->block_threads,

            .operation = place->operation ? &run->operations[place->operation - 1] : NULL,
            .metrics = metrics ? &run->metrics[metrics - 1] : NULL,
            .unit = site->unit,
            .unit_is_seen = site->unit != NULL,
            .traced = {.total = (int)launches->kernel,
                       .site = launches->site,
                       .place = launches->place,
                       .calls = place->continues ? 0 : launches->count,
                       .alone_s = launches->alone_s,
                       .communicates = site->communicates}};
    }
    EACH(launches, totals->launches, totals->launch_count) {
        struct kernel *group = &RUN_REGION(run, launches->region)->kernels[launches->group];
        group->traced.follows = group_beside(totals, launches, launches->follows);
        group->traced.precedes = group_beside(totals, launches, launches->precedes);
    }
    map_free(&indices);
}

static void name_kernels(struct run *run) {
    const size_t count = (size_t)run->kernel_count;
    struct kernel_names *names = memory_new(count * sizeof *names);
    EACH(kernel, run->kernels, count)
        names[kernel - run->kernels].full = kernel->name;
    kernel_names_tell_apart(names, count);
    EACH(kernel, run->kernels, count) {
        kernel->name = names[kernel - run->kernels].brief;
        kernel->full_name = names[kernel - run->kernels].full;
    }
    free(names);
}

static int by_rank_then_device(const void *a, const void *b) {
    const struct device_total *left = a;
    const struct device_total *right = b;
    return left->rank != right->rank ? left->rank - right->rank : left->device - right->device;
}

static void count_on_device(struct totals *totals, const struct event *launch, double weight) {
    struct run *run = totals->run;
    const struct lane *lane = &totals->events->lanes[launch->lane];
    uint32_t *index =
        map_at(&totals->device_indices, (uint64_t)lane->process, (uint64_t)lane->device);
    if (*index == 0 || !run->devices) {
        *APPEND(run->devices, run->device_count) =
            (struct device_total){lane->process, lane->device};
        *index = (uint32_t)run->device_count;
    }
    run->devices[*index - 1].launches += weight;
    run->devices[*index - 1].kernel_s += weight * 1e-9 * (double)launch->duration_ns;
}

static void keep_used_devices(const struct events *events, struct run *run) {
    int used = 0;
    EACH(device, run->devices, run->device_count) {
        run->peak_memory_bytes = fmax(run->peak_memory_bytes, device->peak_memory_bytes);
        device->rank = rank_of(events, device->rank);
        if (device->launches > 0)
            run->devices[used++] = *device;
    }
    run->device_count = used;
    if (run->devices)
        qsort(run->devices, (size_t)used, sizeof *run->devices, by_rank_then_device);
}

void kernels_total(const struct events *events, const struct events *subject,
                   const struct intervals *intervals, struct run *run) {
    struct totals totals = {events, run};
    size_t next = 0;
    int64_t busy_until_ns = 0;
    for (int i = 0; i < run->device_count; i++)
        *map_at(&totals.device_indices, (uint64_t)run->devices[i].rank,
                (uint64_t)run->devices[i].device) = (uint32_t)i + 1;
    EACH(work, events->work.at, events->work.count) {
        const bool is_subjects =
            work >= subject->work.at && work < subject->work.at + subject->work.count;
        while (is_subjects && next < intervals->count &&
               intervals->at[next].end_ns <= work->start_ns)
            next++;
        const bool inside = is_subjects && next < intervals->count &&
                            intervals->at[next].start_ns <= work->start_ns;
        const double weight =
            inside        ? intervals->at[next].weights.count
            : is_subjects ? 1
                          : 1 + events->processes[events->lanes[work->lane].process].timed_share;
        if (work->stage == STAGE_KERNEL && weight > 0)
            count_launch(
                &totals, work, inside ? intervals->at[next].region : -1, weight,
                is_subjects &&
                    is_long_and_alone(
                        work, work + 1 < subject->work.at + subject->work.count ? work + 1 : NULL,
                        busy_until_ns));
        if (work->stage == STAGE_KERNEL)
            count_on_device(&totals, work, weight);
        if (is_subjects && event_end_ns(work) > busy_until_ns)
            busy_until_ns = event_end_ns(work);
    }
    EACH(launches, totals.launches, totals.launch_count)
        add_launches(&totals, launches);
    describe_kernels(&totals);
    sort_kernels(&totals);
    add_groups(&totals, run);
    groups_weigh(run);
    name_kernels(run);
    keep_used_devices(events, run);
    map_free(&totals.device_indices);
    map_free(&totals.kernel_indices);
    map_free(&totals.part_indices);
    map_free(&totals.launch_indices);
    free(totals.parts);
    free(totals.launches);
}
