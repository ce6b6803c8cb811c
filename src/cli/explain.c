#include "base/units.h"
#include "cli/output.h"
#include "cli/typed_job.h"
#include "diagnose/diagnose.h"
#include "predict/predict.h"
#include "report/terminal/terminal.h"

static void add_run(struct result *result, const struct device *device, const char *variant,
                    double time_s, struct prediction prediction) {
    struct variant_run *tried = result_add_run(result, device->id, variant);
    tried->source = known(time_s) ? SOURCE_TYPED : SOURCE_PREDICTED;
    tried->time_s = time_s;
    tried->predicted_s = prediction.time_s;
    tried->predicted_phases = prediction.phases;
}

static void add_runs(const struct region *region, double cpu_s, const struct hardware *hardware,
                     struct result *result) {
    const struct prediction unknown = {.time_s = NAN};
    const struct job *job = region->kernel_count > 0 ? region->kernels->job : NULL;
    struct job timed = job ? *job : (struct job){0};
    timed.work.narrowed = result->work.narrowed;
    if (region->kernel_only)
        job_make_resident(&timed);
    add_run(result, &hardware->cpu, "total", cpu_s,
            job ? predict_cpu(&hardware->cpu, job) : unknown);
    add_run(result, &hardware->gpu, region->kernel_only ? "kernel" : "total", region->time_s,
            job ? predict_gpu(&hardware->gpu, &timed) : unknown);
}

/* The flags are checked before the hardware is looked for, which may take a measurement. */
static bool judge(struct setup *setup, struct error *error) {
    struct run run = run_of("job");
    bool ok = typed_job_read(setup->options, false, &run, error) && setup_hardware(setup, error);
    if (ok && setup->hardware.gpu.integrated) {
        run_free(&run);
        run = run_of("job");
        ok = typed_job_read(setup->options, true, &run, error);
    }
    if (ok) {
        struct result *result = results_add(&setup->results, run.name);
        diagnose_job(&run, &setup->hardware, result);
        add_runs(&run.rest, run.cpu.time_s, &setup->hardware, result);
        result_note(result, "%s", setup->stand_in);
    }
    run_free(&run);
    return ok;
}

static bool run(const struct options *options, struct error *error) {
    const char *folder = options->values[FLAG_OUTPUT];
    struct setup *setup = setup_start(options, error);
    if (!setup || !judge(setup, error))
        return false;
    const struct content content = content_of(setup, false);
    content_print(&content, content_form(options));
    struct output output = {0};
    const bool ok = !folder || (output_open(&output, folder, error) &&
                                output_publish(&output, &content, error));
    if (ok)
        output_tell(&output, content_form(options) != FORM_TEXT);
    output_close(&output);
    return ok;
}

const struct command command_explain = {
    "explain",
    "explain --op KIND -n N [--cpu-time T] [--gpu-time T] ...",
    "a verdict from numbers that you type; it needs no GPU",
    "Says which device should win, whether your times are plausible, where the time goes and what "
    "to change. Describe the work with --op and -n, or with --flops and --bytes. Times are "
    "optional, and so is the arithmetic. With -o FOLDER it also draws pictures. For example: "
    "roofline explain --op map -n 1e6 --cpu-time 10ms --gpu-time 140ms --gpu-model 'RTX 3060'",
    TAKES(OUTPUT) | TAKES(GPU) | TAKES(OP) | TAKES(SIZE) | TAKES(SHAPE) | TAKES(DTYPE) | TAKES(IN) |
        TAKES(OUT) | TAKES(FLOPS_PER_ELEMENT) | TAKES(FLOPS) | TAKES(BYTES) | TAKES(TO_GPU) |
        TAKES(FROM_GPU) | TAKES(LAUNCHES) | TAKES(COPIES) | TAKES(REPEAT) | TAKES(RESIDENT) |
        TAKES(PINNED) | TAKES(CPU_TIME) | TAKES(GPU_TIME) | TAKES(TIMED) | TAKES(BATCH) |
        TAKES(FILTERS) | TAKES(KERNEL_SIZE) | TAKES(STRIDE) | TAKES(GROUPS) | TAKES(CAUSAL) |
        TAKES(PARAMETERS) | TAKES(BITS) | TAKES(NONZEROS) | TAKES(FIRST_CALL) | TAKES(WARM) |
        TAKES_HARDWARE | TAKES(VERBOSE) | TAKES_DOCUMENTS,
    0,
    run};
