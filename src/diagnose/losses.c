#include "diagnose/losses.h"

#include "base/map.h"
#include "diagnose/rules.h"

#include <stdlib.h>

static struct loss loss_in(const struct breakdown *breakdown, const struct use *use,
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
    static const double NOTABLY_LESS = 0.85;
    const struct loss *sum = &losses->sum;
    if (!losses->worst || !(share_of(breakdown, sum->time_s) >= least_share))
        return false;
    finding->confidence = LIKELY;
    finding->where = losses->worst->where;
    finding->saves_s = sum->time_s;
    if (sum->most_s > sum->least_s) {
        finding->least_saved_s = fmin(sum->least_s, sum->time_s);
        finding->most_saved_s = sum->most_s;
    }
    /* Kernels that become fast enough will wait for the host. */
    const struct region *region = breakdown->region;
    const double room_s = fmax(0, region->time_s - region->issuing_s);
    if (region->issuing_s > 0 &&
        room_s <
            NOTABLY_LESS * (finding->most_saved_s > 0 ? finding->least_saved_s : sum->time_s)) {
        finding->least_saved_s = room_s;
        finding->most_saved_s = fmax(finding->most_saved_s, sum->time_s);
    }
    return true;
}

const char *use_name(const struct breakdown *breakdown, const struct use *use) {
    char name[NAME_SIZE];
    text_shorten(
        name, sizeof name,
        use->total >= 0 ? breakdown->observation->profile.kernels[use->total].name : use->name, 70);
    return string_of("%s", name);
}
