#include "source/inside/collectors.h"

#include "base/child.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/system.h"
#include "base/units.h"
#include "knowledge/kernel_name.h"
#include "source/cupti/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TARGETS = 12 };

/* Of the kernels' time. */
static const double LEAST_SHARE = 0.01;

struct choice {
    struct target *targets;
    int count;
};

/* A library's products are known already, and a collective would wait for its peers for ever. */
static bool is_closed(const struct kernel *group) {
    return (group->operation && operation_multiplies(group->operation)) ||
           kernel_role_of(group->name) == KERNEL_COLLECTIVE || !(group->blocks > 0);
}

static struct choice choose(const struct run *first) {
    struct choice choice = {0};
    struct map indices = {0};
    double whole_s = 0;
    EACH_REGION(region, first)
        EACH(group, region->kernels, region->kernel_count) {
            if (!run_is_judged_by(first, region))
                continue;
            whole_s += group->time_s;
            if (is_closed(group))
                continue;
            uint32_t *index = map_at(&indices, (uintptr_t)group->name,
                                     launch_shape_key(group->blocks, group->block_threads));
            if (*index == 0 || !choice.targets) {
                *APPEND(choice.targets, choice.count) =
                    (struct target){group->name, group->blocks, group->block_threads};
                *index = (uint32_t)choice.count;
            }
            choice.targets[*index - 1].time_s += group->time_s;
        }
    map_free(&indices);
    SORT_FALLING(choice.targets, choice.count, time_s);
    while (choice.count > MOST_TARGETS ||
           (choice.count > 0 && choice.targets[choice.count - 1].time_s < LEAST_SHARE * whole_s))
        choice.count--;
    return choice;
}

/* A kernel's first launch may work on data that is not yet like the rest. */
static void find_launch(const struct events *events, struct target *target) {
    int process = -1;
    EACH(work, events->work.at, events->work.count) {
        const struct site *site = work->stage == STAGE_KERNEL ? &events->sites[work->site] : NULL;
        if (!site || site->name != target->name ||
            (process >= 0 && process != events->lanes[work->lane].process))
            continue;
        process = events->lanes[work->lane].process;
        target->launches++;
        if (site->blocks != target->blocks || site->block_threads != target->block_threads)
            continue;
        const double time_s = 1e-9 * (double)work->duration_ns;
        target->least_s = target->ordinal ? fmin(target->least_s, time_s) : time_s;
        target->most_s = fmax(target->most_s, time_s);
        target->ordinal = target->ordinal <= 1 ? target->launches : target->ordinal;
    }
}

/* Cold caches and a cold clock slow a launch, but nothing speeds the same work up by much. */
static bool did_other_work(const struct target *target) {
    static const double FASTER_FACTOR = 2, SLOWER_FACTOR = 5, SLACK_S = 20e-6;
    return (target->again_most_s > 0 &&
            FASTER_FACTOR * target->again_most_s + SLACK_S < target->least_s) ||
           target->again_least_s > SLOWER_FACTOR * target->most_s + SLACK_S;
}

static int count_seen(const struct choice *choice) {
    int seen = 0;
    EACH(target, choice->targets, choice->count)
        seen += target->sighted.metrics.name != NULL;
    return seen;
}

static bool withhold_other_work(const struct choice *choice, struct error *error) {
    EACH(target, choice->targets, choice->count)
        if (target->sighted.metrics.name && did_other_work(target)) {
            notice("--inside: %s took %s in the second run and %s in the first, so it did other "
                   "work, and its counts are left out",
                   kernel_name_brief(target->name), show_time(target->again_most_s).text,
                   show_time(target->least_s).text);
            target->sighted = (struct sighted){0};
        }
    return count_seen(choice) > 0 ||
           fail(error, "they did other work in the second run than in the first, as happens if a "
                       "program goes on from its own results");
}

static bool look(const struct second_run *run, const struct choice *choice, struct error *error) {
    const char *plural = choice->count > 1 ? "s" : "";
    const char *isolation = show_isolation(run->rerun->isolation);
    if (program_exists("ncu") && !system_read("").counters_need_root) {
        notice("running the program again, %s, to read the counters of %d kernel%s", isolation,
               choice->count, plural);
        const bool ran = look_with_counters(run, choice->targets, choice->count, error);
        if (count_seen(choice) > 0)
            return withhold_other_work(choice, error);
        if (run->ending->interrupted || run->ending->stop)
            return fail(error, "%s", rerun_fault(run->rerun, run->ending));
        notice("there are no counters: %s", ran ? "none of the kernels ran" : error->text);
    }
    notice("running the program again, %s, to patch %d kernel%s", isolation, choice->count, plural);
    const bool ran = look_by_patching(run, choice->targets, choice->count, error);
    if (count_seen(choice) > 0)
        return withhold_other_work(choice, error);
    const char *fault = ran ? rerun_fault(run->rerun, run->ending) : NULL;
    return ran && fail(error, "%s",
                       fault ? fault
                       : run->ending->read_changes
                           ? "the second run launched none of them. It found the files that the "
                             "first run had left, and may have had nothing left to do"
                           : "the second run launched none of them in a way that can be patched, "
                             "which a graph's replay cannot");
}

static bool append(const struct second_run *run, const struct choice *choice, struct error *error) {
    FILE *out = fopen(run->recording, "ae");
    if (!out)
        return fail(error, "cannot add to %s: %s", run->recording, strerror(errno));
    struct cubins *cubins = cubins_open(run->rerun->folder, BINARY_PREFIX);
    struct sources sources = {0};
    EACH(target, choice->targets, choice->count)
        if (target->sighted.metrics.name)
            metrics_write(out, target->sighted, cubins, &sources);
    sources_free(&sources);
    cubins_close(cubins);
    return file_close(out, run->recording, error);
}

bool inside_look(const struct second_run *run, struct error *error) {
    struct run first = run_of("");
    struct events events = {0};
    struct choice choice = {0};
    bool ok = recordings_read(&run->recording, 1, &events, &first, error);
    if (ok)
        choice = choose(&first);
    EACH(target, choice.targets, choice.count)
        find_launch(&events, target);
    if (ok && choice.count == 0 && first.kernel_count > 0)
        notice("--inside: the kernels that matter are products or collectives, so there is no "
               "second run");
    events_free(&events);
    run_free(&first);
    ok = ok && (choice.count == 0 || (look(run, &choice, error) && append(run, &choice, error)));
    free(choice.targets);
    return ok;
}
