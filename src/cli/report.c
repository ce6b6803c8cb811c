#include "base/progress.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/ownership.h"
#include "cli/view.h"

/* With nothing named, what the main job left is what people mean. */
static bool inputs_add_all(struct inputs *inputs, const struct options *options,
                           struct error *error) {
    const bool bare = options->operand_count + options->point_count +
                          inputs->content.machine_count + inputs->sheet_count ==
                      0;
    if (bare && path_is_file(DEFAULT_FOLDER "/machine.json")) {
        notice("reporting on " DEFAULT_FOLDER);
        return inputs_add_path(inputs, DEFAULT_FOLDER, error);
    }
    return inputs_add_operands(inputs, error);
}

static bool run(const struct options *options, struct error *error) {
    const enum form form = content_form(options) == FORM_TEXT ? FORM_HTML : content_form(options);
    const char *path = options->values[FLAG_OUTPUT] || form != FORM_HTML
                           ? options->values[FLAG_OUTPUT]
                           : "report.html";
    struct inputs inputs;
    struct output output = {0};
    const bool ok =
        inputs_start(&inputs, options, form, error) && inputs_add_all(&inputs, options, error) &&
        (!path || options->values[FLAG_OUTPUT] || may_replace_unasked(path, error)) &&
        (!path || (form == FORM_HTML
                       ? output_open_path(&output, path,
                                          IN_FORM(HTML) | IN_FORM(MARKDOWN) | IN_FORM(CSV), error)
                       : output_open_file(&output, path, form, error))) &&
        ((form == FORM_CSV && inputs.content.results->count > 0) ||
         inputs_add_default(&inputs, error)) &&
        (form != FORM_HTML || inputs_choose_scene(&inputs, error)) &&
        output_publish(&output, &inputs.content, error);
    if (ok && !path)
        content_print(&inputs.content, form);
    if (ok)
        output_tell(&output, false);
    output_close(&output);
    inputs_close(&inputs);
    return ok;
}

const struct command command_report = {
    "report",
    "report [FILE...] [-o report.html] [--markdown|--csv]",
    "one page to share, in HTML or Markdown",
    "Writes one HTML page that works offline, with the verdicts, the pictures, the ceilings and "
    "the method. It takes the same files as `roofline plot`, and by default " DEFAULT_FOLDER
    " or this machine. "
    "--markdown and --csv print on standard output unless -o is given.",
    TAKES(OUTPUT) | TAKES(GPU) | TAKES_HARDWARE | TAKES(POINT) | TAKES(COLUMNS) | TAKES_VIEW |
        TAKES(MARKDOWN) | TAKES(KEEP_PATHS) | TAKES(CSV),
    ANY_NUMBER,
    run};
