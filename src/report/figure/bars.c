/* Time by phase, and the waterfall from a claimed speed-up to the fair one. */
#include "report/figure/pictures.h"

#include "base/text.h"
#include "base/units.h"

#include <stdlib.h>

static const enum colour phase_colours[PHASE_COUNT] = {
    [PHASE_STARTUP] = INK,      [PHASE_COMPILE] = PURPLE, [PHASE_ALLOCATION] = YELLOW,
    [PHASE_THREADS] = BLUE,     [PHASE_COPY_IN] = GREEN,  [PHASE_LAUNCH] = ORANGE,
    [PHASE_KERNEL] = VERMILION, [PHASE_COPY_OUT] = SKY,   [PHASE_UNEXPLAINED] = GREY};

static const struct side *side_of(const struct scene *scene, int index) {
    const struct result *result = &scene->results[index / 2];
    return result->winner == WINNER_NONE || result_is_trace(result) || result_is_porting(result)
               ? NULL
           : index % 2 ? &result->gpu
                       : &result->cpu;
}

static double percent_of_slower(const struct scene *scene, int index, double seconds) {
    const struct result *result = &scene->results[index / 2];
    return 100 * seconds / fmax(result->cpu.time_s, result->gpu.time_s);
}

struct figure *picture_phases(const struct scene *scene) {
    struct figure *figure =
        figure_new("phases", (struct axis){"Percent of the slower device's time", NULL, 0, 100},
                   (struct axis){0});
    double rows[MAX_ROWS] = {0};
    double reached[MAX_ROWS] = {0};
    const int sides = 2 * scene->result_count < MAX_ROWS ? 2 * scene->result_count : MAX_ROWS;
    for (int i = 0; i < sides; i++)
        if (side_of(scene, i))
            rows[i] =
                figure_row(figure, "%s, %s", scene->results[i / 2].name, i % 2 ? "GPU" : "CPU");
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        figure_series(figure, (struct style){BOXES, phase_colours[phase]}, phase_labels[phase]);
        for (int i = 0; i < sides; i++)
            if (side_of(scene, i) && side_of(scene, i)->phases.s[phase] > 0) {
                const double from = reached[i];
                reached[i] += percent_of_slower(scene, i, side_of(scene, i)->phases.s[phase]);
                figure_bar(figure, rows[i], from, reached[i]);
            }
    }
    for (int i = 0; i < sides; i++)
        if (side_of(scene, i))
            figure_label(figure, INK, (struct spot){reached[i], rows[i]}, "%s %s",
                         show_time(side_of(scene, i)->time_s).text,
                         source_label(side_of(scene, i)->source));
    TEXT_SET(figure->title, "Where the time goes");
    picture_name_hardware(scene, NULL, figure);
    if (figure->row_count > 0)
        return figure;
    figure_free(figure);
    return NULL;
}

struct figure *picture_waterfall(const struct result *result) {
    if (result->step_count < 2)
        return NULL;
    struct figure *figure = picture_new_for(
        "waterfall", result, (struct axis){"Speed-up: the CPU's time over the GPU's", "x", 1, 1},
        (struct axis){0});
    double before = 1;
    double row = 0;
    EACH(step, result->steps, result->step_count) {
        const double speedup = step->cpu_s / step->gpu_s;
        const bool first = step == result->steps;
        const enum colour colour = speedup < before ? BLUE : VERMILION;
        row = figure_row(figure, "%s", step->label);
        figure_series(figure, (struct style){BOXES, first ? GREY : colour},
                      first            ? ""
                      : colour == BLUE ? "moves toward the CPU"
                                       : "moves toward the GPU");
        figure_bar(figure, row, before, speedup);
        figure_line(figure, (struct style){LINES, GREY, SOLID, 0.8},
                    (struct spot){speedup, row - HALF_BAR},
                    (struct spot){speedup, row + 1 + HALF_BAR});
        figure_label(figure, INK, (struct spot){fmax(before, speedup), row}, "%s by %sx%s%s%s",
                     speedup < 1 ? "CPU" : "GPU", show_number(fmax(speedup, 1 / speedup)).text,
                     step->source == SOURCE_MEASURED ? "" : " ",
                     step->source == SOURCE_MEASURED ? "" : source_label(step->source),
                     step->mismatch ? ", mismatch" : "");
        axis_include(&figure->x, speedup);
        before = speedup;
    }
    row = figure_row(figure, "fair result");
    figure_series(figure, (struct style){BOXES, INK}, "");
    figure_bar(figure, row, 1, before);
    figure_label(figure, INK, (struct spot){fmax(1, before), row}, "%s",
                 show_outcome(result->winner, result->speedup).text);
    figure_line(figure, (struct style){LINES, INK, SOLID, 1}, (struct spot){1, figure->y.low},
                (struct spot){1, figure->y.high});
    const double span = fmax(4, figure->x.high / figure->x.low);
    figure->x.low /= pow(span, 0.05);
    figure->x.high *= pow(span, 0.05);
    TEXT_SET(figure->title, "%s: from the claimed speed-up to the fair one", result->name);
    TEXT_SET(
        figure->subtitle,
        "n = %s, measured unless marked. The GPU wins to the right of 1x, and the CPU to the left.",
        show_count(result->work.size).text);
    return figure;
}
