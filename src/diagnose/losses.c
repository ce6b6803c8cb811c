#include "diagnose/losses.h"

#include "base/map.h"
#include "diagnose/detectors.h"
#include "diagnose/placement.h"

#include <stdlib.h>

struct loss loss_in(const struct breakdown *breakdown, const struct kernel *group,
                    loss_function *loss_of) {
    const struct loss loss =
        group->time_s > 0 && group->least_s == 0 ? loss_of(breakdown, group) : (struct loss){0};
    return loss.time_s > 0 ? loss : (struct loss){.most_s = fmax(0, loss.most_s)};
}

struct losses losses_of(const struct breakdown *breakdown, loss_function *loss_of) {
    const double overlap = fmax(1, breakdown->overlap);
    struct losses losses = {0};
    struct map indices = {0};
    struct line {
        double time_s, worst_s;
        const struct kernel *worst;
    } *lines = memory_new(((size_t)breakdown->group_count + 1) * sizeof *lines);
    uint32_t count = 0;
    double most_s = 0;
    EACH(group, breakdown->groups, breakdown->group_count) {
        const struct loss loss = loss_in(breakdown, group, loss_of);
        losses.sum.most_s += fmax(loss.most_s, loss.time_s) / overlap;
        if (loss.time_s == 0)
            continue;
        losses.sum.time_s += loss.time_s / overlap;
        losses.sum.least_s += (loss.most_s > 0 ? loss.least_s : loss.time_s) / overlap;
        losses.groups_s += group->time_s / overlap;
        losses.launches += group->launches;
        uint32_t *index =
            map_at(&indices, (uintptr_t)group->where.file, (uint64_t)group->where.line);
        struct line *line = &lines[ *index = *index ? *index : ++count];
        line->time_s += loss.time_s;
        line->worst = loss.time_s > line->worst_s ? group : line->worst;
        line->worst_s = fmax(line->worst_s, loss.time_s);
        losses.worst = line->time_s > most_s ? line->worst : losses.worst;
        most_s = fmax(most_s, line->time_s);
    }
    map_free(&indices);
    free(lines);
    return losses;
}

bool losses_matter(const struct breakdown *breakdown, const struct losses *losses,
                   double least_share, struct finding *finding) {
    const struct loss *sum = &losses->sum;
    if (!losses->worst ||
        !finding_stands_out(breakdown, finding, share_of(breakdown, sum->time_s), least_share))
        return false;
    finding->confidence = LIKELY;
    finding->where = losses->worst->where;
    finding->saves_s = sum->time_s;
    if (sum->most_s > sum->least_s) {
        finding->least_saved_s = fmin(sum->least_s, sum->time_s);
        finding->most_saved_s = sum->most_s;
    }
    return true;
}

/* The share of a GPU that a launch fills, if each multiprocessor needs this many threads. */
static double fill_of(const struct device *gpu, const struct kernel *group, double needed_threads) {
    const double threads = ceil(group->blocks / gpu->cores) * group->block_threads;
    return fmin(1, group->blocks / gpu->cores) *
           fmin(fmin(1, threads / needed_threads), group->block_threads / WARP_THREADS);
}

/* A multiprocessor has 128 lanes, and takes four threads for each to hide the latency of
 * arithmetic, or more for that of memory. Kernels that talk to other GPUs are narrow on purpose. */
struct loss loss_to_few_threads(const struct breakdown *breakdown, const struct kernel *group) {
    enum { LANES = 128, BUSY_THREADS = 4 * LANES, MOST_THREADS = 16 * LANES };
    static const double NARROW_FILL = 0.25;
    const struct device *gpu = breakdown->gpu;
    if (!(group->blocks > 0) || fill_of(gpu, group, LANES) >= NARROW_FILL ||
        group->traced.communicates)
        return (struct loss){0};
    const double most_s = group->time_s - good_kernel_s(group);
    return (struct loss){
        .time_s = fmin(most_s, group->traced.alone_s * (1 - fill_of(gpu, group, BUSY_THREADS))),
        .least_s = fmin(most_s, group->traced.alone_s * (1 - fill_of(gpu, group, LANES))),
        .most_s = fmin(most_s, group->traced.alone_s * (1 - fill_of(gpu, group, MOST_THREADS)))};
}

struct loss loss_to_fp64(const struct breakdown *breakdown, const struct kernel *group) {
    const struct loss in_code = loss_to_conversions(breakdown, group);
    return in_code.time_s > 0 ? in_code : loss_to_doubles(breakdown, group);
}

const char *group_name(const struct breakdown *breakdown, const struct kernel *group) {
    char name[NAME_SIZE];
    if (group->label)
        return string_of("\"%s\"", group->label);
    text_shorten(name, sizeof name,
                 group->traced.total >= 0 ? breakdown->run->kernels[group->traced.total].name
                                          : group->name,
                 70);
    return string_of("%s", name);
}
