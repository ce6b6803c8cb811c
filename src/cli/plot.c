#include "base/progress.h"
#include "base/text.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/ownership.h"
#include "cli/view.h"

#include <stdlib.h>

static bool draw_in_terminal(const struct scene *scene, struct error *error) {
    struct figure *figure = picture_roofline(scene);
    if (!figure)
        return refuse(error, NO_ROOFS);
    figure_print(figure);
    figure_free(figure);
    return true;
}

static void tell_unplaced(const struct results *results) {
    EACH(result, results->results, results->count)
        if (result_is_point(result) && !(result->point.rate > 0 && result->point.intensity > 0))
            notice("%s has no place on log axes: %s", result->name, result->verdict);
}

static bool run(const struct options *options, struct error *error) {
    const bool terminal = options->values[FLAG_TERMINAL];
    const char *path =
        options->values[FLAG_OUTPUT] || terminal ? options->values[FLAG_OUTPUT] : "roofline.svg";
    struct inputs inputs;
    struct output output = {0};
    const bool ok =
        inputs_start(&inputs, options, FORM_SVG, error) && inputs_add_operands(&inputs, error) &&
        (!path || options->values[FLAG_OUTPUT] || may_replace_unasked(path, error)) &&
        (!path || output_open_path(&output, path, AS_PICTURE | IN_FORM(PICTURES), error)) &&
        inputs_add_default(&inputs, error) && inputs_choose_scene(&inputs, error) &&
        (!terminal || draw_in_terminal(&inputs.content.scene, error)) &&
        output_publish(&output, &inputs.content, error);
    if (ok) {
        tell_unplaced(inputs.content.results);
        output_tell(&output, false);
    }
    output_close(&output);
    inputs_close(&inputs);
    return ok;
}

const struct command command_plot = {
    "plot",
    "plot [FILE...] [--point POINT]... [-o PICTURE.svg|png|pdf|FOLDER] [--terminal]",
    "draw any machines, results and points",
    "Draws one roofline, or every picture if -o names a folder. A FILE is a machine, a bundled "
    "machine's name, results, a folder of the main job, or anything that `roofline import` reads. "
    "With no machine among them, it uses this one. Each picture's gnuplot script and data are kept "
    "beside it.",
    TAKES(OUTPUT) | TAKES(GPU) | TAKES_HARDWARE | TAKES(POINT) | TAKES(COLUMNS) | TAKES_VIEW |
        TAKES_PAPER | TAKES(TERMINAL) | TAKES(KEEP_PATHS),
    ANY_NUMBER,
    run};
