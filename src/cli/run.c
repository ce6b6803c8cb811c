#include "base/assets.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "format/timers_json.h"
#include "report/terminal/terminal.h"

/* One workload on its own may take this many times `workload-time`. */
static const double ALONE_FACTOR = 6;

/* The workload whose kernel is long enough for every timer to see. */
static const char TIMED_WORKLOAD[] = "madd";

static bool infer(struct setup *setup, const struct overrides *overrides, double size,
                  struct error *error) {
    struct inference *inference = &setup->inference;
    *inference = (struct inference){setup->options->values[FLAG_EXPR], overrides,
                                    size > 0 ? size : USUAL_SIZE};
    const bool ok =
        (runner_infer(inference, setup->settings.time_limit_s, error) || within(error, "--expr")) &&
        workload_parse(inference->file, "expr", overrides, &setup->workload, error);
    inference->overrides = NULL;
    return ok;
}

/* With no `name`, the workload is that of --expr. */
static bool load(struct setup *setup, const char *name, struct run_request *request,
                 struct error *error) {
    const struct options *options = setup->options;
    struct overrides overrides = {DTYPE_REAL, .set = options->values[FLAG_SET]};
    *request = setup_request(setup);
    if (!option_dtype(options, &overrides.dtype, error) ||
        !option_number(options, FLAG_REPEAT, (struct number_rule){parse_count, 1, MOST_REPEATS},
                       &overrides.repeats, error) ||
        !option_number(options, FLAG_SIZE,
                       (struct number_rule){parse_count, 1,
                                            options->values[FLAG_PREDICT] ? LARGEST_PREDICTED_SIZE
                                                                          : LARGEST_SIZE},
                       &request->size, error))
        return false;
    if (overrides.dtype != DTYPE_REAL && overrides.dtype != DTYPE_F32 &&
        overrides.dtype != DTYPE_F64)
        return refuse(error, "--dtype: a workload computes in f32 or f64");
    if (!name)
        return infer(setup, &overrides, request->size, error);
    return workload_load(name, &overrides, &setup->workload, error) &&
           (!workload_has_files(&setup->workload) ||
            !(request->size > 0 || options->values[FLAG_SWEEP] ||
              setup->workload.sweep_count > 0) ||
            refuse(
                error,
                "%s takes its data from a file, which fixes its size; leave out -n and any sweep",
                name));
}

/* Times from here must not be judged against other hardware's figures without saying so. */
static bool match_hardware(struct setup *setup, struct run_request *request, struct error *error) {
    struct hardware *hardware = &setup->hardware;
    if (!setup_hardware(setup, error) || (!request->predict_only && !setup_survey(setup, error)))
        return false;
    if (!request->predict_only && !text_is(hardware->cpu.name, setup->topology.name)) {
        request->predict_only = true;
        TEXT_SET(setup->stand_in, "That is not this machine's CPU, so every time is predicted.");
    } else if (!request->predict_only && !hardware->gpu_is_stand_in &&
               !(setup->gpu && text_is(hardware->gpu.name, setup->gpu->name))) {
        hardware->gpu_is_stand_in = true;
        TEXT_SET(setup->stand_in, "That GPU is not in use here, so its times are predicted.");
    }
    request->gpu = setup->gpu;
    return true;
}

static bool run_timers(const struct options *options, struct error *error) {
    const char *name = options->operand_count ? options->operands[0] : TIMED_WORKLOAD;
    struct setup *setup = setup_start(options, error);
    struct run_request request;
    if (!setup || !setup_survey(setup, error) || !load(setup, name, &request, error) ||
        !setup_hardware(setup, error) || !runner_time(&request, &setup->timers, error))
        return false;
    if (!setup->gpu)
        TEXT_SET(setup->timers.no_gpu_reason, "%s", setup->discovery.reason);
    if (options->values[FLAG_JSON])
        document_print(timers_to_json(&setup->timers), stdout);
    else
        print_timers(&setup->timers);
    return true;
}

/* Without -o, a folder that cannot be written costs the pictures, and not the answer. */
static bool open_folder(const struct setup *setup, struct output *output, struct error *error) {
    const char *folder = setup->options->values[FLAG_OUTPUT];
    if (folder)
        return output_open(output, folder, error);
    if (content_form(setup->options) == FORM_TEXT &&
        !output_open(output, path_join(DEFAULT_FOLDER, setup->workload.name).text, error))
        notice("no pictures will be drawn: %s", error->text);
    return true;
}

static bool run_and_report(struct setup *setup, struct run_request *request, struct output *output,
                           struct error *error) {
    const enum form form = content_form(setup->options);

    request->budget_s *= ALONE_FACTOR;
    request->sweep_sizes = setup->options->values[FLAG_SWEEP];
    request->predict_only = setup->options->values[FLAG_PREDICT];
    if (!match_hardware(setup, request, error))
        return false;
    if (!setup->settings.quick)
        setup->settings.sampling = sampling_scaled(&setup->settings.sampling, UNHURRIED);
    if (!runner_run(request, &setup->results, error))
        return false;
    struct result *result = setup->results.results;
    result_note(result, "%s", setup->inference.assumed);
    result_note(result, "%s", setup->stand_in);
    const struct content content = content_of(setup, false);
    content_print(&content, form);
    if (!output_publish(output, &content, error))
        return false;
    output_tell(output, form != FORM_TEXT);
    return true;
}

static bool print_template(struct setup *setup, const char *name, struct error *error) {
    struct run_request request;
    const char *text =
        name ? asset_find("configs/workloads/%s.conf", name) : asset_find("configs/template.conf");
    if (setup->options->values[FLAG_EXPR]) {
        if (!load(setup, NULL, &request, error))
            return false;
        text = setup->inference.file;
    }
    return text ? fputs(text, stdout) >= 0 || fail(error, "cannot write to standard output")
                : refuse(error, "--template: '%s' is not a built-in workload (%s)", name,
                         asset_list("configs/workloads").text);
}

static bool run_workload(const struct options *options, struct error *error) {
    const char *name = options->operand_count ? options->operands[0] : NULL;
    if (name && options->values[FLAG_EXPR])
        return refuse(
            error, "'%s' is not expected beside --expr; put the whole body in single quotes", name);
    if (!name && !options->values[FLAG_EXPR] && !options->values[FLAG_TEMPLATE])
        return refuse(error, "give --expr, or name a workload or a file; `roofline list workloads` "
                             "has the built-in ones");
    if (name && text_is(name, "timers") && !path_is_file("timers"))
        return refuse(error, "that question has its own command: `roofline timers`");
    struct setup *setup = setup_start(options, error);
    if (setup && options->values[FLAG_TEMPLATE])
        return options_exclude(options, FLAG_TEMPLATE, FLAG_JSON, "a workload file is not JSON",
                               error) &&
               options_exclude(options, FLAG_TEMPLATE, FLAG_CSV, "a workload file is not a table",
                               error) &&
               print_template(setup, name, error);
    struct run_request request;
    struct output output = {0};
    const bool ok = setup && load(setup, name, &request, error) &&
                    open_folder(setup, &output, error) &&
                    run_and_report(setup, &request, &output, error);
    output_close(&output);
    return ok;
}

const struct command command_run = {
    "run",
    "run NAME|FILE | --expr BODY  [-n N] [--dtype TYPE] [--sweep] [--predict]",
    "run a workload or your own loop on both devices, and say which wins and why",
    "Runs a workload in each of its variants, checks the results, and says which device wins and "
    "why. results.json and the pictures go in the folder of -o, which is " DEFAULT_FOLDER
    "/NAME by default. A body or a workload file is code, and runs with your rights. For example: "
    "roofline run --expr 'out[i] = sqrtf(a[i]) * 0.5f + b[i]' -n 1e7",
    TAKES(OUTPUT) | TAKES_MEASURING | TAKES(SIZE) | TAKES(DTYPE) | TAKES(SWEEP) | TAKES(PREDICT) |
        TAKES(EXPR) | TAKES(SET) | TAKES(TEMPLATE) | TAKES(REPEAT) | TAKES_HARDWARE |
        TAKES(VERBOSE) | TAKES_DOCUMENTS,
    1,
    run_workload};

const struct command command_timers = {
    "timers",
    "timers [NAME|FILE]",
    "time one kernel in each right and wrong way",
    "Times a workload's kernel with clock(), gettimeofday, the monotonic clock and events, with "
    "and without a wait, and gives each timer's resolution and error.",
    TAKES_MEASURING | TAKES(SIZE) | TAKES(DTYPE) | TAKES(JSON),
    1,
    run_timers};
