#include "trial/sample.h"

#include "base/assets.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "format/document.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Blocks at the start that are this much slower than the median are still warm-up. */
static const double WARM_UP_FACTOR = 2;

struct path sample_report_path(const struct rerun *rerun) {
    return path_join(rerun->folder, "steps.json");
}

struct path sample_script_path(const struct rerun *rerun, const char *name) {
    return path_join(path_join(rerun->folder, "python").text, name);
}

bool samples_prepare(const struct rerun *rerun, struct error *error) {
    static const char *const names[] = {"sitecustomize.py", "source.py", "edits.py"};
    bool ok = folder_make(sample_script_path(rerun, "").text, error);
    EACH(name, names + 0, COUNT_OF(names))
        ok = ok && file_write(sample_script_path(rerun, *name).text,
                              asset_find("src/trial/python/%s", *name), error);
    return ok;
}

/* What is compiled is kept from run to run, and no tracker is told of a run. */
static const char **environment_of(const struct rerun *rerun,
                                   const struct sample_request *request) {
    static const char *const untracked[] = {"WANDB_MODE=disabled",  "NEPTUNE_MODE=debug",
                                            "COMET_START_ONLINE=0", "CLEARML_OFFLINE_MODE=1",
                                            "HF_HUB_OFFLINE=1",     "PYTHONHASHSEED=0"};
    const char *path = getenv("PYTHONPATH");
    const char **all = NULL;
    int count = 0;
    EACH(each, untracked + 0, COUNT_OF(untracked))
        *APPEND(all, count) = *each;
    *APPEND(all, count) = string_of("MLFLOW_TRACKING_URI=sqlite:///%s/mlflow.db", rerun->folder);
    *APPEND(all, count) = string_of("TORCHINDUCTOR_CACHE_DIR=%s/compiled", rerun->folder);
    *APPEND(all, count) = string_of("PYTHONPATH=%s%s%s", sample_script_path(rerun, "").text,
                                    path && path[0] ? ":" : "", path ? path : "");
    *APPEND(all, count) = string_of("ROOFLINE_TRIAL_REPORT=%s", sample_report_path(rerun).text);
    *APPEND(all, count) = string_of("ROOFLINE_TRIAL_SEED=%d", request->seed);
    for (const char *const *each = request->environment; each && *each; each++)
        *APPEND(all, count) = *each;
    *APPEND(all, count) = NULL;
    return all;
}

struct block {
    double steps, time_s, step_s;
};

static void read_blocks(const json_t *list, struct sample *sample) {
    struct block *blocks = NULL;
    struct block sums[2] = {0}; /* Of the warm-up, and of the rest. */
    int count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct block block = {.steps = 1};
        json_unpack(json_array_get(list, i), "[FF]", &block.steps, &block.time_s);
        block.step_s = block.time_s / block.steps;
        *APPEND(blocks, count) = block;
    }
    struct block *sorted = COPY_OF(blocks, count);
    SORT_FALLING(sorted, count, step_s);
    EACH(block, blocks, count) {
        const bool is_steady =
            sums[true].steps > 0 || block->step_s <= WARM_UP_FACTOR * sorted[count / 2].step_s;
        sums[is_steady].steps += block->steps;
        sums[is_steady].time_s += block->time_s;
    }
    sample->step_s = sums[true].time_s / sums[true].steps;
    sample->start_s += sums[false].time_s - sums[false].steps * sample->step_s;
    free(sorted);
    free(blocks);
}

static double number_at(const json_t *report, const char *key) {
    return json_number_value(json_object_get(report, key));
}

static bool read_report(const char *path, struct sample *sample) {
    json_t *report = json_load_file(path, 0, NULL);
    const json_t *values = json_object_get(report, "values");
    const char *python = json_string_value(json_object_get(report, "python"));
    read_blocks(json_object_get(report, "blocks"), sample);
    sample->start_s +=
        number_at(report, "warm_s") - number_at(report, "warm_steps") * sample->step_s;
    sample->peak_bytes = number_at(report, "peak_bytes");
    sample->trains = json_is_true(json_object_get(report, "trains"));
    sample->python = python ? string_of("%s", python) : NULL;
    for (size_t i = 0; i < json_array_size(values) && i < MOST_CHECKED_STEPS; i++) {
        const json_t *value = json_array_get(values, i);
        sample->values[sample->value_count++] =
            json_is_number(value) ? json_number_value(value) : (double)NAN;
    }
    json_decref(report);
    return sample->python && sample->step_s > 0;
}

struct watching {
    struct path report;
    const struct sample_request *request;
};

static bool is_unfinished(void *context) {
    const struct watching *watching = context;
    const struct watcher *watcher = watching->request->watcher;
    const bool is_finished = path_is_file(watching->report.text);
    if (watcher)
        watcher->look(watcher->context);
    if (is_finished && watcher && watching->request->before_stopping)
        watching->request->before_stopping(watcher->context);
    return !is_finished;
}

static const char *fault_of(const struct rerun *rerun, const struct kept_ending *ending) {
    if (ending->interrupted)
        return "it was interrupted";
    if (ending->stop == STOP_TIME_LIMIT)
        return string_of("its steps were not timed within %s, which was all that --budget allowed",
                         show_time(ending->wall_s).text);
    if (ending->stop == STOP_DISK_FULL)
        return "its private copies of files were filling the temporary folder";
    if (ending->status == 0)
        return NULL;
    const char *message = rerun_last_error(rerun);
    return string_of("it %s%s%.200s", show_ending(ending->status), message[0] ? ": " : "", message);
}

struct sample sample_take(const struct rerun *rerun, struct sample_request request) {
    const char *const shell[] = {"sh", "-c", request.shell_command, NULL};
    struct watching watching = {.report = sample_report_path(rerun), .request = &request};
    struct rerun own = *rerun;
    struct kept_ending ending = {0};
    struct sample sample = {0};
    struct error error;
    const char **environment = environment_of(rerun, &request);
    own.argv = request.shell_command ? (char *const *)shell : rerun->argv;
    unlink(watching.report.text);
    const bool ran =
        rerun_run(&own,
                  &(struct rerun_request){.environment = environment,
                                          .substitutes = request.substitutes,
                                          .limit_s = request.limit_s,
                                          .watcher = &(struct watcher){is_unfinished, &watching}},
                  &ending, &error);
    free(environment);
    const bool has_failed = !ending.stop && ending.status != 0;
    sample.has_steps = ran && !has_failed && read_report(watching.report.text, &sample);
    if (!sample.has_steps)
        sample =
            (struct sample){.step_s = ending.wall_s,
                            .fault = ran ? fault_of(rerun, &ending) : string_of("%s", error.text)};
    sample.wall_s = ending.wall_s;
    sample.interrupted = ending.interrupted;
    return sample;
}
