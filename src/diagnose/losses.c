#include "diagnose/losses.h"

#include "base/map.h"
#include "diagnose/detectors.h"
#include "diagnose/placement.h"

#include <stdlib.h>

struct loss loss_in(const struct breakdown *breakdown, const struct use *use,
                    loss_function *loss_of) {
    const struct loss loss =
        use->time_s > 0 && use->least_s == 0 ? loss_of(breakdown, use) : (struct loss){0};
    return loss.time_s > 0 ? loss : (struct loss){.most_s = fmax(0, loss.most_s)};
}

struct losses losses_of(const struct breakdown *breakdown, loss_function *loss_of) {
    const double overlap = fmax(1, breakdown->overlap);
    struct losses losses = {0};
    struct map indices = {0};
    struct line {
        double time_s, worst_s;
        const struct use *worst;
    } *lines = memory_new(((size_t)breakdown->use_count + 1) * sizeof *lines);
    uint32_t count = 0;
    double most_s = 0;
    EACH(use, breakdown->uses, breakdown->use_count) {
        const struct loss loss = loss_in(breakdown, use, loss_of);
        losses.sum.most_s += fmax(loss.most_s, loss.time_s) / overlap;
        if (loss.time_s == 0)
            continue;
        losses.sum.time_s += loss.time_s / overlap;
        losses.sum.least_s += (loss.most_s > 0 ? loss.least_s : loss.time_s) / overlap;
        losses.uses_s += use->time_s / overlap;
        losses.launches += use->launches;
        uint32_t *index = map_at(&indices, (uintptr_t)use->where.file, (uint64_t)use->where.line);
        struct line *line = &lines[ *index = *index ? *index : ++count];
        line->time_s += loss.time_s;
        line->worst = loss.time_s > line->worst_s ? use : line->worst;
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
static double fill_of(const struct device *gpu, const struct use *use, double needed_threads) {
    const double threads = ceil(use->blocks / gpu->cores) * use->block_threads;
    return fmin(1, use->blocks / gpu->cores) *
           fmin(fmin(1, threads / needed_threads), use->block_threads / WARP_THREADS);
}

/* A multiprocessor has 128 lanes, and takes four threads for each to hide the latency of
 * arithmetic, or more for that of memory. Kernels that talk to other GPUs are narrow on purpose. */
struct loss loss_to_few_threads(const struct breakdown *breakdown, const struct use *use) {
    enum { LANES = 128, BUSY_THREADS = 4 * LANES, MOST_THREADS = 16 * LANES };
    static const double NARROW_FILL = 0.25;
    const struct device *gpu = breakdown->gpu;
    if (!(use->blocks > 0) || fill_of(gpu, use, LANES) >= NARROW_FILL || use->communicates)
        return (struct loss){0};
    const double most_s = use->time_s - use_good_s(use);
    return (struct loss){
        .time_s = fmin(most_s, use->alone_s * (1 - fill_of(gpu, use, BUSY_THREADS))),
        .least_s = fmin(most_s, use->alone_s * (1 - fill_of(gpu, use, LANES))),
        .most_s = fmin(most_s, use->alone_s * (1 - fill_of(gpu, use, MOST_THREADS)))};
}

struct loss loss_to_fp64(const struct breakdown *breakdown, const struct use *use) {
    const struct loss in_code = loss_to_conversions(breakdown, use);
    return in_code.time_s > 0 ? in_code : loss_to_doubles(breakdown, use);
}

const char *use_name(const struct breakdown *breakdown, const struct use *use) {
    char name[NAME_SIZE];
    text_shorten(
        name, sizeof name,
        use->total >= 0 ? breakdown->observation->profile.kernels[use->total].name : use->name, 70);
    return string_of("%s", name);
}
