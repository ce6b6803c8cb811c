#include "source/cpu_program/times.h"

#include "base/memory.h"
#include "base/text.h"
#include "source/cpu_program/sharing.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Valgrind simulates one cache, in which the threads take turns. */
static const double CACHE_BYTES_A_THREAD = 4 * MIB;
enum { MOST_CACHED_THREADS = 16 };

/* The last three are where OpenBLAS spins. */
static bool only_waits(const struct entry *entry) {
    return object_is_openmp(entry->object) || text_is(entry->function.name, "sched_yield") ||
           text_is(entry->function.name, "__sched_yield") ||
           text_is(entry->function.name, "blas_thread_server") ||
           text_is(entry->function.name, "exec_blas") ||
           text_is(entry->function.name, "inner_thread");
}

static bool releases_pages(const struct entry *entry) {
    const char *name = entry->function.name;
    return entry->function.cpu->is_runtime &&
           (text_ends(name, "munmap") || text_ends(name, "brk") || text_ends(name, "madvise"));
}

/* Set-up that shares a function with a parallel loop, as it often does `main`, must not pass for
 * parallel. */
static void part_serial_code(const struct timed_run *run, struct functions *functions) {
    static const double TELLING_SHARE = 0.02, FEWEST_SAMPLES = 3;
    struct map serial = {0};
    EACH(sighting, run->sightings, run->sighting_count) {
        struct object *object = objects_find(&functions->objects, sighting->path);
        const uint64_t address = object_address(object, sighting->offset);
        const int index = functions_at(functions, object, address);
        if (!functions_is_region(functions, object, address) &&
            ++*map_at(&serial, 1, (uint64_t)index) >=
                fmax(FEWEST_SAMPLES, TELLING_SHARE * (double)run->round_count))
            functions->entries[index].keeps_regions_apart = true;
    }
    functions_forget_addresses(functions);
    map_free(&serial);
}

/* How often each address was seen, and each thread in each function. */
struct hits {
    struct map addresses, threads;
};

static int take_sighting(struct functions *functions, const struct sighting *sighting,
                         struct hits *hits, double round) {
    struct object *object = objects_find(&functions->objects, sighting->path);
    const uint64_t address = object_address(object, sighting->offset);
    const int index = functions_at(functions, object, address);
    struct entry *entry = &functions->entries[index];
    const double count = ++*map_at(&hits->addresses, (uintptr_t)object, address);
    entry->seen_threads +=
        ++*map_at(&hits->threads, (uint64_t)sighting->thread, (uint64_t)index) == 1;
    if (count > entry->busiest_count) {
        entry->busiest_count = count;
        entry->busiest = address;
    }
    entry->rounds += entry->last_round != round;
    entry->in_round = entry->last_round == round ? entry->in_round + 1 : 1;
    entry->first_round = entry->first_round > 0 ? entry->first_round : round;
    entry->last_round = round;
    entry->function.cpu->is_runtime |= only_waits(entry);
    entry->function.cpu->samples++;
    entry->function.cpu->threads = entry->in_round > entry->function.cpu->threads
                                       ? entry->in_round
                                       : entry->function.cpu->threads;
    return index;
}

/* The request to stop takes some microseconds to reach a thread, which stops at any fault before
 * that. So too many sightings are of faults, and the kernel's own account of its time bounds them.
 */
static void correct_faults(const struct timed_run *run, struct functions *functions) {
    double faulted = 0;
    double releasing = 0;
    EACH(sighting, run->sightings, run->sighting_count)
        faulted += sighting->faulted;
    EACH(entry, functions->entries, functions->count)
        releasing += releases_pages(entry) ? entry->function.cpu->samples : 0;
    const double in_kernel = (double)run->sighting_count * run->ending.system_s / run->ending.cpu_s;
    EACH(entry, functions->entries, faulted > 0 ? functions->count : 0)
        entry->function.cpu->fault_s *= fmin(1, fmax(0, in_kernel - releasing) / faulted);
}

/* A round's time is shared among the threads that work, and goes to those that wait only if none
 * does. */
void times_take(const struct timed_run *run, struct functions *functions,
                struct cpu_program *program) {
    struct hits hits = {0};
    double seen_s = 0;
    int *indices = memory_new((run->sighting_count + 1) * sizeof *indices);
    program->wall_s = 1e-9 * (double)(run->ending.end_ns - run->ending.start_ns);
    program->cpu_s = run->ending.cpu_s;
    program->rounds = run->sighting_count > 0 ? (double)run->round_count : 0;
    program->peak_bytes = run->ending.peak_bytes;
    program->held_bytes = fmax(run->held_bytes, run->ending.peak_bytes);
    program->mapped_bytes = fmax(run->grown_bytes, run->ending.faults * getpagesize());
    program->threads = 1;
    program->started_threads = run->most_threads;
    EACH(round, run->rounds, run->round_count)
        seen_s += round->time_s;
    part_serial_code(run, functions);
    size_t first = 0;
    EACH(round, run->rounds, run->round_count) {
        const double time_s = round->time_s * program->wall_s / seen_s;
        const size_t end = first + (size_t)round->count;
        int working = 0;
        for (size_t i = first; i < end; i++) {
            indices[i] = take_sighting(functions, &run->sightings[i], &hits,
                                       (double)(round - run->rounds + 1));
            working += !only_waits(&functions->entries[indices[i]]);
        }
        for (size_t i = first; i < end; i++) {
            struct entry *entry = &functions->entries[indices[i]];
            const double own_s = working == 0        ? time_s / round->count
                                 : only_waits(entry) ? 0
                                                     : time_s / working;
            entry->running_threads =
                round->count > entry->running_threads ? round->count : entry->running_threads;
            entry->working_threads += (double)working / entry->in_round;
            entry->function.time_s += own_s;
            entry->function.cpu->fault_s += run->sightings[i].faulted ? own_s : 0;
            program->release_s += releases_pages(entry) ? own_s : 0;
        }
        program->waiting_s += round->count == 0 && run->sighting_count > 0 ? time_s : 0;
        program->threads = working > program->threads ? working : program->threads;
        first = end;
    }
    program->cache_bytes =
        CACHE_BYTES_A_THREAD * exp2(ceil(log2(fmin(program->threads, MOST_CACHED_THREADS))));
    correct_faults(run, functions);
    sharing_find(run, indices, functions);
    free(indices);
    map_free(&hits.addresses);
    map_free(&hits.threads);
}

double times_working_s(const struct functions *functions, const struct cpu_program *program) {
    double all = 1;
    double working = 1;
    EACH(entry, functions->entries, functions->count) {
        all += entry->function.cpu->samples;
        working += only_waits(entry) ? 0 : entry->function.cpu->samples;
    }
    return program->cpu_s * working / all;
}

bool times_are_steady(const struct functions *functions, const struct timed_run *run,
                      const struct cpu_program *program) {
    EACH(entry, functions->entries, functions->count)
        if (entry->function.time_s > 0.1 * program->wall_s &&
            entry->last_round > 0.2 * (double)run->round_count &&
            entry->last_round - entry->first_round < 0.6 * (double)run->round_count)
            return false;
    return true;
}
