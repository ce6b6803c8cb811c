/* What a DataLoader costs, and what can be done about it. */
#include "base/files.h"
#include "base/map.h"
#include "diagnose/detectors.h"
#include "diagnose/detectors/models.h"
#include "diagnose/lines.h"
#include "knowledge/factors.h"

#include <stdlib.h>
#include <string.h>

/* Workers are advised up to twice as many as would just keep up, since batches vary. The process
 * that feeds the GPU needs two cores, which it shares on a small machine. */
enum { FEWEST_WORKERS = 4, MOST_WORKERS = 16, SPARE_FACTOR = 2, KEPT_CORES = 2 };

static const unsigned LOADING = BIT(ACTIVITY_LOADING) | BIT(ACTIVITY_AWAITING_LOADER);

struct loading {
    double share, restart_share; /* Of the host's own time. */
    double batch_s;              /* That one process takes for a step's samples. */
    double rest_s;               /* Of a step, apart from loading. */
    int workers, advised_workers;
};

static bool is_loading(const struct attribution *part) {
    return part->cause == FOR_SAMPLES && LOADING & BIT(part->activity);
}

/* A forked worker's stack starts with the call that started it. */
static bool restarts_workers(const struct attribution *part) {
    return is_loading(part) &&
           (part->where.signs & (SIGN_WORKERS_START | SIGN_LOADER_WORKER)) == SIGN_WORKERS_START;
}

static double number_set(const struct breakdown *breakdown, const char *name, double otherwise) {
    const char *value = run_setting(breakdown->run, name);
    return value[0] ? fmin(1e6, fmax(0, strtod(value, NULL))) : otherwise;
}

static double host_s(const struct breakdown *breakdown) {
    const double *total_s = breakdown->region->schedule.total_s;
    return total_s[DELAY_HOST_CODE] + total_s[DELAY_CPU_OPERATOR];
}

/* Workers that are behind are busy all the time. */
static struct loading loading_of(const struct breakdown *breakdown) {
    const struct region *region = breakdown->region;
    const double all = activities_share(region, breakdown->costs.host_activities);
    struct loading loading = {.workers = (int)number_set(breakdown, "loader.workers", 0)};
    double sampled_s[2] = {0}; /* In other loading, and in starting or ending workers. */
    EACH(part, region->attributions, region->attribution_count)
        if (is_loading(part))
            sampled_s[loading.workers > 0 && restarts_workers(part)] += part->time_s;
    if (!(all > 0) || sampled_s[false] + sampled_s[true] == 0)
        return loading;
    const double share = activities_share(region, LOADING) / all;
    loading.restart_share = share * sampled_s[true] / (sampled_s[false] + sampled_s[true]);
    loading.share = share - loading.restart_share;
    const double steps = breakdown_steps(breakdown);
    const double step_s = region->time_s / steps;
    const double exposed_s = share * breakdown->costs.host.time_s / steps;
    loading.rest_s = step_s - exposed_s;
    loading.batch_s =
        loading.workers > 0 ? loading.workers * step_s : loading.share * host_s(breakdown) / steps;
    const double enough = ceil(SPARE_FACTOR * loading.batch_s / loading.rest_s);
    const double cpus = number_set(breakdown, "cpus", MOST_WORKERS);
    const double room = fmin(MOST_WORKERS, fmax(cpus - KEPT_CORES, fmin(cpus, KEPT_CORES)));
    loading.advised_workers = (int)fmin(room, fmax(FEWEST_WORKERS, enough));
    return loading;
}

static void scale_host(struct transform *transform, double factor) {
    transform->delays[DELAY_HOST_CODE] = transform->delays[DELAY_CPU_OPERATOR] = fmax(0, factor);
}

/* Workers share the cores and their caches, so each is slower than one alone. */
void load_in_workers(const struct breakdown *breakdown, enum outlook outlook,
                     struct transform *transform) {
    static const double crowding[OUTLOOKS] = {0.8, 1.2, 2};
    const struct loading loading = loading_of(breakdown);
    const double now_s = loading.share * host_s(breakdown) / breakdown_steps(breakdown);
    const double behind_s =
        crowding[outlook] * loading.batch_s / fmax(1, loading.advised_workers) - loading.rest_s;
    const double left_s = crowding[outlook] * RECEIVING_BATCH_S + fmax(0, behind_s);
    if (now_s > left_s)
        scale_host(transform, 1 - loading.share * (1 - left_s / now_s));
}

void keep_workers(const struct breakdown *breakdown, UNUSED enum outlook outlook,
                  struct transform *transform) {
    scale_host(transform, 1 - loading_of(breakdown).restart_share);
}

void slice_on_gpu(const struct breakdown *breakdown, UNUSED enum outlook outlook,
                  struct transform *transform) {
    scale_host(transform, 1 - loading_of(breakdown).share);
}

/* A transform is a module, or what a data set or a list of transforms calls. */
static const char *part_at(const struct where *where) {
    const char *name = NULL;
    if (where->module_class)
        return where->module_class;
    for (int i = 0; i < where->stack_depth; i++) {
        const struct code_frame *frame = &where->stack[i];
        if (text_is(frame->function, "__getitem__") ||
            (text_is(frame->function, "__call__") && !strstr(frame->file, "/torch/_")))
            name = i + 1 < where->stack_depth
                       ? string_of("%s()", frame[1].function)
                       : string_of("%s() in %s", frame->function, path_name(frame->file));
        else if (!name && strstr(frame->function, "collate"))
            name = "collating the batch";
    }
    return name;
}

static void name_slowest_part(const struct region *region, struct finding *finding) {
    struct map times_us = {0};
    const char *slowest = NULL;
    double most_us = 0;
    double all_us = 0;
    EACH(part, region->attributions, region->attribution_count) {
        const char *name = is_loading(part) ? part_at(&part->where) : NULL;
        uint32_t *own_us = map_at(&times_us, (uintptr_t)name, 0);
        const double part_us = is_loading(part) ? 1e6 * part->time_s / fmax(1, region->time_s) : 0;
        *own_us += name ? (uint32_t)fmin(1e6, part_us) : 0;
        all_us += part_us;
        slowest = *own_us > most_us ? name : slowest;
        most_us = fmax(most_us, *own_us);
    }
    map_free(&times_us);
    if (!slowest || most_us < NOTABLE * all_us)
        return;
    fact_text(finding, "slowest_part", slowest);
    fact(finding, "slowest_share", most_us / all_us);
}

/* A forked worker cannot use the GPU, and each would read all of an iterable data set. */
void describe_loader(const struct breakdown *breakdown, struct finding *finding) {
    const struct run *run = breakdown->run;
    const struct loading loading = loading_of(breakdown);
    const bool uses_gpu = breakdown->usage.signs & SIGN_LOADER;
    const bool is_iterable = text_is(run_setting(run, "loader.is_iterable"), "1");
    if (loading.share + loading.restart_share < DOMINANT / 2 ||
        !run_setting(run, "loader.workers")[0] || !region_is_loop(breakdown->region))
        return;
    name_slowest_part(breakdown->region, finding);
    fact_flag(finding, "loader_uses_gpu", uses_gpu);
    fact_flag(finding, "is_iterable", is_iterable && loading.workers == 0);
    if (text_is(run_setting(run, "loader.dataset"), "TensorDataset")) {
        finding->fix_id = "slice-batches";
    } else if (!uses_gpu && !(is_iterable && loading.workers == 0)) {
        const bool has_room = loading.advised_workers > loading.workers;
        finding->fix_id = has_room ? "loader-workers" : finding->fix_id;
        fact(finding, has_room ? "worker_count" : "busy_worker_count",
             has_room ? loading.advised_workers : loading.workers);
    }
}

bool detect_workers_restart(const struct breakdown *breakdown, struct finding *finding) {
    const double time_s = loading_of(breakdown).restart_share * breakdown->costs.host.time_s;
    if (!region_is_loop(breakdown->region) ||
        !text_is(run_setting(breakdown->run, "loader.keeps_workers"), "0") ||
        !finding_stands_out(breakdown, finding, share_of(breakdown, time_s), WORTH_A_FIX))
        return false;
    EACH(part, breakdown->region->attributions, breakdown->region->attribution_count)
        if (restarts_workers(part))
            finding->where = part->where;
    fact_part(breakdown, finding, time_s);
    return true;
}
