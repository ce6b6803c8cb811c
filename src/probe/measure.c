#include "probe/measure.h"

#include "base/child.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/strings.h"
#include "base/text.h"
#include "cpu/isa.h"
#include "cpu/topology.h"
#include "format/machine_json.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

uint64_t measure_fingerprint(const struct topology *topology, const struct gpu_entry *gpu,
                             int gpu_index) {
    char key[3 * NAME_SIZE];
    TEXT_SET(key, "%s/%s/%d/%d/%d/%s", topology->name, isa_widest()->id, topology->cores,
             topology->team.threads, gpu ? gpu_index : GPU_NONE, gpu ? gpu->name : "");
    if (gpu && gpu->backend != &cuda_backend)
        TEXT_ADD(key, "/%s", gpu->backend->id);
    uint64_t hash = 0;
    for (const char *c = key; *c; c++)
        hash = random_bits(hash ^ (unsigned char)*c);
    return hash;
}

struct position {
    const struct measure_request *request;
    const struct probe_table *table;
    struct device *device;
    const struct gpu_entry *gpu;
    int probe;             /* Counts on through the table a second time, for the repeats. */
    int part, failed_part; /* Of that probe, from 1. The second is from an earlier process. */
    int first_ceiling;     /* That it has measured. */
};

static void judge_ceilings(const struct probing *probing) {
    const struct position *at = probing->position;
    const struct conditions conditions = at->table->conditions(probing);
    for (int i = at->first_ceiling; i < at->device->ceiling_count; i++) {
        if (at->table->complete)
            at->table->complete(probing, &at->device->ceilings[i]);
        health_judge(at->device, &at->device->ceilings[i], &conditions);
    }
}

/* The step tells the parent what failed, and so where to go on. */
static void start_step(const struct probing *probing, const char *part_name) {
    char step[NAME_SIZE];
    TEXT_SET(step, "%d %d %s", probing->position->probe, probing->position->part, part_name);
    child_start_step(step, probing->settings->time_limit_s);
}

bool probe_part(struct probing *probing, const char *name_format, ...) {
    FORMATTED(name, ID_SIZE, name_format);
    struct position *at = probing->position;
    if (!at)
        return true;
    if (++at->part <= at->failed_part)
        return false;
    judge_ceilings(probing);
    document_send(device_to_json(at->device));
    start_step(probing, name);
    return true;
}

static const struct probe *probe_at(const struct position *at) {
    return &at->table->probes[at->probe % at->table->count];
}

static bool is_worth_repeating(const struct position *at) {
    EACH(skip, at->device->skips + 0, at->device->skip_count)
        if (text_is(skip->id, probe_at(at)->id))
            return false;
    return probe_at(at)->is_repeated && !at->request->settings->quick;
}

static bool run_probe(struct position *at, struct probing *probing, struct error *error) {
    const struct probe *probe = probe_at(at);
    probing->is_repeat = at->probe >= at->table->count;
    if (probing->is_repeat && !is_worth_repeating(at))
        return true;
    probing->id = probe->id;
    probing->named = selection_names(at->request->only, probe);
    if (!selection_has(at->request->only, probe) ||
        (probe->only_in_full && !probing->settings->full && !probing->named))
        return true;
    const bool is_foreign = probe->backend && !text_is(probe->backend, at->gpu->backend->id);
    if (is_foreign && !probing->named)
        return true;
    at->first_ceiling = probing->is_repeat ? 0 : at->device->ceiling_count;
    at->part = 0;
    start_step(probing, "");
    progress_show(at->device->id, probe->id, probing->is_repeat ? at->table->count - 1 : at->probe,
                  at->table->count);
    if (is_foreign)
        record_absent(probing, string_of("it is not measured through %s", at->gpu->backend->label));
    else if (!probe->run(probing, probe->which, error))
        return false;
    judge_ceilings(probing);
    if (at->table->finish)
        at->table->finish(probing);
    document_send(device_to_json(at->device));
    at->failed_part = 0;
    return true;
}

/* Sends the device once it is open, and after each probe that succeeds. */
static bool run_from_position(void *context, struct error *error) {
    struct position *at = context;
    struct probing probing = {at->request->settings,
                              at->device,
                              at->request->topology,
                              at->gpu,
                              .position = at,
                              .gpus = at->request->discovery->gpus.entries + at->request->first_gpu,
                              .gpu_count = at->request->gpu_count,
                              .first_gpu = at->request->first_gpu};
    if (!at->table->open(&probing, error))
        return false;
    document_send(device_to_json(at->device));
    for (; at->probe < 2 * at->table->count; at->probe++)
        if (!run_probe(at, &probing, error))
            return false;
    return true;
}

/* A probe has one entry, with the reason for its first failure and then all the parts that failed.
 */
static void add_skip(struct device *device, const char *id, const char *part,
                     const struct error *cause) {
    if (device->skip_count == 0 || !text_is(device->skips[device->skip_count - 1].id, id)) {
        struct skip *first = &device->skips[device->skip_count++];
        *first = (struct skip){0};
        TEXT_SET(first->id, "%s", id);
        TEXT_SET(first->reason, "%s", cause->text);
        text_make_plain(first->reason);
    }
    struct skip *skip = &device->skips[device->skip_count - 1];
    if (part[0])
        TEXT_ADD(skip->reason, "%s%s", strstr(skip->reason, SKIPPED_PARTS) ? ", " : SKIPPED_PARTS,
                 part);
}

/* After a failure the rest run in a new process, because some GPU errors spoil the context. */
static bool measure_device(const struct measure_request *request, const struct probe_table *table,
                           struct device *device, const struct gpu_entry *gpu,
                           struct error *error) {
    bool ok = true;
    for (struct position at = {request, table, device, gpu}; ok && at.probe < 2 * table->count;) {
        struct reply reply = {0};
        const bool finished =
            child_call(run_from_position, &at, request->settings->time_limit_s, &reply, error);
        json_t *measured = document_receive(&reply);
        if (measured)
            device_restore(measured, device);
        json_decref(measured);
        if (finished)
            break;
        ok = reply.step[0] && !interrupt_signal();
        if (ok) {
            char *rest = reply.step;
            at.probe = (int)strtol(rest, &rest, 10);
            at.failed_part = (int)strtol(rest, &rest, 10);
            add_skip(device, probe_at(&at)->id, rest + 1, error);
            at.probe += at.failed_part == 0;
            while (at.probe >= table->count && at.probe < 2 * table->count &&
                   !is_worth_repeating(&at))
                at.probe++;
        }
    }
    progress_clear();
    return ok;
}

static bool check_anything_measured(const struct machine *machine, struct error *error) {
    for (int i = 0; i < machine->device_count; i++)
        if (machine->devices[i].ceiling_count + machine->devices[i].curve_count > 0)
            return true;
    if (machine->device_count == 0)
        return fail(error, "there is no GPU to measure: %s", machine->no_gpu_reason);
    return fail(error, "nothing could be measured: %s: %s", machine->devices[0].skips[0].id,
                machine->devices[0].skips[0].reason);
}

bool measure_machine(const struct measure_request *request, struct machine *machine,
                     struct error *error) {
    const time_t now = time(NULL);
    struct tm calendar;
    strftime(machine->date, sizeof machine->date, "%Y-%m-%d", gmtime_r(&now, &calendar));
    machine->source = SOURCE_MEASURED;
    machine->quick = request->settings->quick;
    TEXT_SET(machine->no_gpu_reason, "%s", request->discovery->reason);

    struct device *cpu =
        selection_has_any(request->only, &cpu_probes) ? machine_add(machine, "cpu") : NULL;
    /* GPUs go first, so that a busy or full one is reported at once. Only the first is needed, so
     * any other that cannot be opened is skipped. */
    for (int i = 0; i < request->gpu_count && selection_has_any(request->only, &gpu_probes); i++) {
        const struct gpu_entry *entry = &request->discovery->gpus.entries[request->first_gpu + i];
        struct device *gpu = machine_add(
            machine, entry->is_cpu ? OPENCL_CPU_ID : string_of("gpu%d", request->first_gpu + i));
        if (measure_device(request, &gpu_probes, gpu, entry, error))
            continue;
        if (i == 0 || interrupt_signal())
            return false;
        add_skip(gpu, "all", "", error);
    }
    return (!cpu || measure_device(request, &cpu_probes, cpu, NULL, error)) &&
           check_anything_measured(machine, error);
}
