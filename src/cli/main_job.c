#include "base/assets.h"
#include "base/child.h"
#include "base/text.h"
#include "cli/output.h"
#include "report/terminal/terminal.h"

static const char *const questions[] = {"square", "norm1", "transcendental", "madd"};

/* A workload that fails is reported as skipped, and the rest go on. */
static bool run_question(struct setup *setup, const char *name, const struct error *no_hardware,
                         struct error *error) {
    struct run_request request = setup_request(setup);
    request.short_form = true;
    request.budget_s /= 2;
    if (!workload_parse(asset_find("configs/workloads/%s.conf", name), name, NULL, &setup->workload,
                        error))
        return false;
    if (!no_hardware && runner_run(&request, &setup->results, error)) {
        result_note(&setup->results.results[setup->results.count - 1], "%s", setup->stand_in);
        return true;
    }
    char reason[SENTENCE_SIZE];
    TEXT_SET(reason, "%s", no_hardware ? no_hardware->text : error->text);
    text_make_plain(reason);
    results_add(&setup->results, name)->skipped = string_of("%s", reason);
    return interrupt_check(error);
}

static bool answer_questions(struct setup *setup, bool printing, struct error *error) {
    struct error no_hardware;
    const bool has_hardware = setup_hardware(setup, &no_hardware);
    if (printing && setup->stand_in[0])
        print_wrapped(0, 0, "%s", setup->stand_in);
    for (int i = 0; i < COUNT_OF(questions); i++) {
        if (!run_question(setup, questions[i], has_hardware ? NULL : &no_hardware, error))
            return false;
        if (printing) {
            putchar('\n');
            print_result_briefly(&setup->results.results[i]);
            fflush(stdout);
        }
    }
    /* The last workload is still loaded, and is the one that `roofline timers` uses. */
    struct run_request request = setup_request(setup);
    request.budget_s /= 4;
    if (printing && has_hardware) {
        putchar('\n');
        if (runner_time(&request, &setup->timers, error))
            print_timers_briefly(&setup->timers);
        else if (!interrupt_signal())
            print_heading("timers: skipped: %s", error->text);
    }
    return interrupt_check(error);
}

static bool do_job(struct setup *setup, struct output *output, struct error *error) {
    const bool printing = content_form(setup->options) == FORM_TEXT;
    if (!setup_measure(setup, &setup->settings, NULL, error))
        return false;
    if (printing)
        print_machine(&setup->machine, false);
    if (!answer_questions(setup, printing, error))
        return false;
    const struct content content = content_of(setup, true);
    if (!output_publish(output, &content, error))
        return false;
    if (printing)
        puts("\n`roofline run NAME -v` and `roofline timers` show each in full.");
    else
        content_print(&content, content_form(setup->options));
    output_tell(output, !printing);
    return true;
}

static bool run(const struct options *options, struct error *error) {
    const char *folder = options->values[FLAG_OUTPUT];
    struct setup *setup = setup_start(options, error);
    struct output output = {0};
    const bool ok = setup && output_open(&output, folder ? folder : DEFAULT_FOLDER, error) &&
                    do_job(setup, &output, error);
    output_close(&output);
    return ok;
}

const struct command command_main = {
    "",
    "[-o FOLDER] [--quick]",
    "measure this machine, run the built-in workloads, and draw it all",
    "Measures this machine's CPU, GPU and the link between them, runs the built-in workloads on "
    "both, and says which wins and why. machine.json, results.json, report.html and the pictures "
    "go in FOLDER, which is " DEFAULT_FOLDER " by default.",
    TAKES(OUTPUT) | TAKES(FULL) | TAKES_MEASURING | TAKES_DOCUMENTS | TAKES(VERSION),
    0,
    run};
