#include "workload/run/observe.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/diagnose.h"
#include "predict/roofline.h"
#include "workload/spec/code.h"

#include <regex.h>
#include <stdlib.h>

static const struct variant_run *variant_of(const struct workload *workload,
                                            const struct result *result, int variant) {
    return result_run(result, workload->variants[variant].name);
}

/* A small job is faster on one core. An extrapolated time must not decide a verdict. */
static const struct variant_run *best_cpu_run(const struct workload *workload,
                                              const struct result *result) {
    const struct variant_run *all = variant_of(workload, result, VARIANT_ALL_CORES);
    const struct variant_run *one = variant_of(workload, result, VARIANT_ONE_CORE);
    return one->source == all->source && variant_time_s(one) < variant_time_s(all) ? one : all;
}

/* A verdict takes one job for both devices: the GPU run's, with the CPU run's kind of code. */
static struct job job_for_both(const struct job *on_gpu, const struct job *on_cpu) {
    struct job job = *on_gpu;
    job.scalar = on_cpu->scalar;
    job.item_by_item = on_cpu->item_by_item;
    job.work.parts = on_cpu->work.parts;
    job.cpu_threads = 0;
    return job;
}

static struct run observe(const struct job *job, const struct variant_run *cpu,
                          const struct variant_run *gpu) {
    struct run run = run_of(gpu->variant);
    run_set_job(&run, job, SOURCE_MEASURED);
    run.cpu = (struct baseline){cpu->time_s, .tuned = true};
    run.rest.time_s = gpu->time_s;
    run.rest.phases = gpu->phases;
    return run;
}

static bool is_about_gpu_cost(const struct finding *finding) {
    return finding->saves_s > 0 && !text_is(finding->id, "too-small") &&
           !text_is(finding->id, "weak-baseline");
}

/* Each of the file's own GPU variants is judged as a job in its own right. */
static void judge_variants(const struct hardware *hardware, const struct timed_job *jobs,
                           const struct variant_run *cpu, struct result *result) {
    for (int i = 0; i < result->run_count; i++) {
        struct variant_run *tried = &result->runs[i];
        if (text_is(tried->device, "cpu") || tried->mismatch)
            continue;

        const struct job job = job_for_both(&jobs[i].job, &jobs[cpu - result->runs].job);
        struct run run = observe(&job, cpu, tried);
        struct result aside;
        result_start(&aside, tried->variant);
        diagnose_job(&run, hardware, &aside);
        for (int k = aside.finding_count - 1; k >= 0; k--)
            if (is_about_gpu_cost(&aside.findings[k]))
                TEXT_SET(tried->finding, "%s", aside.findings[k].id);
        result_free(&aside);
        run_free(&run);
    }
}

static void add_step(struct result *result, const char *label, const struct variant_run *cpu,
                     const struct variant_run *gpu) {
    if (!cpu || !gpu)
        return;
    struct step *step = APPEND(result->steps, result->step_count);
    *step = (struct step){.cpu_s = variant_time_s(cpu),
                          .gpu_s = variant_time_s(gpu),
                          .mismatch = cpu->mismatch || gpu->mismatch};
    TEXT_SET(step->label, "%s", label);
    TEXT_SET(step->cpu, "%s", cpu->variant);
    TEXT_SET(step->gpu, "%s", gpu->variant);
    step->source = cpu->source == SOURCE_MEASURED || gpu->source == SOURCE_PREDICTED ? gpu->source
                                                                                     : cpu->source;
}

static void add_steps(const struct workload *workload, const struct variant_run *cpu,
                      const struct variant_run *gpu, struct result *result) {
    for (int i = 0; i < workload->step_count; i++) {
        const struct variant_pair *step = &workload->steps[i];
        const bool is_fair = step->cpu == VARIANT_ALL_CORES && step->gpu == VARIANT_PAGEABLE;
        if (is_fair && i == workload->step_count - 1) {
            add_step(result, step->label, cpu, gpu);
            return;
        }
        add_step(result, step->label, variant_of(workload, result, step->cpu),
                 variant_of(workload, result, step->gpu));
    }
    if (result->step_count > 0)
        add_step(result, "fair", cpu, gpu);
}

/* The counts show that there is double arithmetic. This only finds a constant to name. */
static void find_constant(const char *code, struct traits *traits) {
    regex_t pattern;
    regmatch_t match[3];
    if (regcomp(&pattern,
                "(^|[^[:alnum:]_.])(([0-9]+\\.[0-9]*|\\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+|"
                "M_[0-9A-Z_]+)([^[:alnum:]_.]|$)",
                REG_EXTENDED) != 0)
        return;
    if (!traits->constant && regexec(&pattern, code, COUNT_OF(match), match, 0) == 0)
        traits->constant =
            string_of("%.*s", match[2].rm_eo - match[2].rm_so, code + match[2].rm_so);
    regfree(&pattern);
}

static void find_promotion(const struct workload *workload, const struct job *job,
                           struct traits *traits) {
    struct job single = *job;
    traits->promotes = job->work.dtype == DTYPE_F32 && job_use_fp32(&single);
    for (int i = 0; i < workload->array_count; i++)
        traits->promotes = traits->promotes && !text_starts(workload->arrays[i].type, "double") &&
                           !(text_starts(workload->arrays[i].type, "struct") &&
                             code_has_word(workload->helpers, "double"));
    for (int i = 0; i < workload->loop_count; i++)
        find_constant(workload_body(workload, workload_fair(workload), i), traits);
    find_constant(workload->helpers, traits);
}

/* FLOPs are counted as they are written, so a compiler that finds a shortcut can pass the roof. */
static void note_shortcut(const struct device *device, const struct job *job,
                          const struct variant_run *tried, struct result *result) {
    const struct floor floor = floor_of_kernels(device, job);
    if (tried->time_s < floor.impossible_s && !tried->mismatch)
        result_note(result,
                    "The %s is above its %s roof: its compiler has removed some of the work that "
                    "was counted.",
                    device_kind(device), roof_label(floor.ceiling->id).text);
}

void variant_predict(struct variant_run *tried, const struct variant *variant,
                     const struct job *job, struct prediction prediction) {
    TEXT_SET(tried->about, "%s", variant->about);
    tried->scalar = job->scalar;
    tried->predicted_s = prediction.time_s;
    tried->predicted_least_s =
        prediction.error_factor > 0 ? prediction.time_s / prediction.error_factor : 0;
    tried->predicted_most_s = prediction.time_s * prediction.error_factor;
    tried->predicted_phases = prediction.phases;
    tried->flops = job->repeats * work_flops(&job->work);
    tried->bytes = job->repeats * work_bytes(&job->work);
}

void workload_judge(const struct workload *workload, const struct hardware *hardware,
                    const struct timed_job *jobs, struct result *result) {
    const struct variant_run *cpu = best_cpu_run(workload, result);
    const struct variant_run *gpu = variant_of(workload, result, VARIANT_PAGEABLE);
    const struct job job =
        job_for_both(&jobs[gpu - result->runs].job, &jobs[cpu - result->runs].job);
    struct run run = observe(&job, cpu, gpu);
    struct kernel *kernel = run.rest.kernels;
    kernel->time_s = variant_of(workload, result, VARIANT_KERNEL)->time_s;
    for (int i = STANDARD_VARIANTS - 1; i >= 0; i--) {
        const struct variant_run *tried = variant_of(workload, result, i);
        if (tried && tried->mismatch)
            run.faults.mismatch = string_of(
                "On the %s, %s.", workload->variants[i].on_gpu ? "GPU" : "CPU", tried->note);
    }
    kernel->traits.resources = gpu->resources;
    find_promotion(workload, &job, &kernel->traits);
    TEXT_SET(result->cpu.variant, "%s", cpu->variant);
    TEXT_SET(result->gpu.variant, "%s", gpu->variant);
    diagnose_job(&run, hardware, result);
    run_free(&run);
    note_shortcut(&hardware->cpu, &job, cpu, result);
    note_shortcut(&hardware->gpu, &job, variant_of(workload, result, VARIANT_KERNEL), result);
    judge_variants(hardware, jobs, cpu, result);
    add_steps(workload, cpu, gpu, result);
}

/* A kernel's part of one of the whole's runs. */
static struct job add_kernel_run(const struct hardware *hardware, const struct variant_run *whole,
                                 const struct timed_job *timed, int loop, struct result *result) {
    static struct variant unnamed;
    const struct job job = job_part(&timed->job, loop);
    struct variant_run *tried = result_add_run(result, whole->device, whole->variant);
    variant_predict(tried, &unnamed, &job,
                    text_is(whole->device, "cpu") ? predict_cpu(&hardware->cpu, &job)
                                                  : predict_gpu(&hardware->gpu, &job));
    if (timed->shares.of[loop] > 0) {
        tried->time_s = timed->shares.of[loop] * whole->time_s;
        tried->source = whole->source;
    }
    return job;
}

void workload_judge_kernels(const struct workload *workload, const struct hardware *hardware,
                            const struct timed_job *jobs, struct results *results) {
    const int first = results->count - 1;
    for (int loop = 0; workload->loop_count > 1 && loop < workload->loop_count; loop++) {
        if (workload->loops[loop].is_prelude || results->results[first].winner == WINNER_NONE)
            continue;
        struct result *result = results_add(results, workload->loops[loop].name);
        struct result *whole = &results->results[first];
        const struct variant_run *cpu = best_cpu_run(workload, whole);
        const struct variant_run *gpu = variant_of(workload, whole, VARIANT_KERNEL);
        const struct job on_cpu =
            add_kernel_run(hardware, cpu, &jobs[cpu - whole->runs], loop, result);
        const struct job on_gpu =
            add_kernel_run(hardware, gpu, &jobs[gpu - whole->runs], loop, result);
        const struct job job = job_for_both(&on_gpu, &on_cpu);
        struct run run = observe(&job, &result->runs[0], &result->runs[1]);
        result->part_of = whole->name;
        TEXT_SET(result->cpu.variant, "%s", cpu->variant);
        TEXT_SET(result->gpu.variant, "%s", gpu->variant);
        diagnose_job(&run, hardware, result);
        run_free(&run);
        diagnose_adopt(result, whole);
    }
}
