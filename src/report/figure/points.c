#include "report/figure/points.h"

#include "base/text.h"
#include "base/units.h"
#include "predict/roofline.h"

/* Past the first, points get numbers and their names go in a list. Past the second, numbers would
 * hide the points, so only the third many get them. */
enum { MOST_NAMED = 14, MOST_NUMBERED = 256, FEW_NUMBERED = 20 };

static const struct {
    const char *key;
    enum colour colour;
    enum symbol symbol;
} kinds[KINDS] = {
    {"CPU", BLUE, CIRCLE}, {"GPU kernel", VERMILION, TRIANGLE}, {"GPU with copies", GREEN, SQUARE}};

struct spot points_spot(const struct scene *scene, const struct result *result, int kind,
                        bool *measured) {
    const struct spot nowhere = {NAN, NAN};
    const struct point *point = &result->point;
    *measured = true;
    if (result_is_point(result)) {
        const bool on_cpu = text_is(point->device, "cpu") || (!scene->gpu && !point->device[0]);
        const bool here = on_cpu ? kind == KIND_CPU : scene->gpu && kind == KIND_KERNEL;
        return here && point->rate > 0 && point->intensity > 0
                   ? (struct spot){point->intensity, point->rate}
                   : nowhere;
    }
    const struct side *side = kind == KIND_CPU ? &result->cpu : &result->gpu;
    const struct variant_run *run =
        result_run(result, kind == KIND_KERNEL ? "kernel" : side->variant);
    const double *phases = side->phases.s;
    const double side_s =
        kind == KIND_KERNEL ? phases[PHASE_KERNEL] + phases[PHASE_LAUNCH] : side->time_s;
    *measured = run ? known(run->time_s) : side->source != SOURCE_PREDICTED;
    if (result->winner == WINNER_NONE || result_is_porting(result) ||
        !(kind == KIND_CPU ? scene->cpu : scene->gpu) ||
        (kind == KIND_COPIES && phases[PHASE_COPY_IN] + phases[PHASE_COPY_OUT] == 0))
        return nowhere;
    return (struct spot){result->flops / result->bytes,
                         result->flops / (run ? variant_time_s(run) : side_s)};
}

void points_start(struct figure *figure, int kind, bool measured) {
    char key[NAME_SIZE];
    TEXT_SET(key, "%s, %s", kinds[kind].key, measured ? "measured" : "predicted");
    figure_series(figure,
                  (struct style){POINTS, kinds[kind].colour, (int)kinds[kind].symbol - !measured},
                  key);
}

/* A job's points lie on one upright line. This is its part that is within the axes. */
static struct mark extent_of(const struct figure *figure, const struct scene *scene,
                             const struct result *result, int first, int last) {
    struct mark extent = {{NAN, NAN}, {NAN, NAN}};
    for (int kind = first; kind <= last; kind++) {
        bool measured = false;
        const struct spot spot = points_spot(scene, result, kind, &measured);
        if (figure_shows(figure, spot))
            extent = (struct mark){{spot.x, fmin(extent.at.y, spot.y)},
                                   {spot.x, fmax(extent.to.y, spot.y)}};
    }
    return extent;
}

static bool ran_elsewhere(const struct side *side, const struct device *device) {
    return device && side->name[0] && !text_is(side->name, device->name);
}

/* Among a program's many kernels, the names of those that take no time would hide the rest. */
static bool is_minor(const struct scene *scene, const struct result *result) {
    return scene->result_count > MOST_NAMED && result->point.time_share > 0 &&
           result->point.time_share < 0.01;
}

static void name_points(struct figure *figure, const struct scene *scene, int first, int last) {
    int count = 0;
    bool too_long = false;
    EACH(result, scene->results, scene->result_count)
        if (known(extent_of(figure, scene, result, first, last).at.x) && !is_minor(scene, result)) {
            count++;
            too_long = too_long || text_length(result_label(result)) > LONGEST_LABEL;
        }
    if (count > MOST_NUMBERED)
        TEXT_ADD(figure->title, " (the first %d of %s points are named)", FEW_NUMBERED,
                 show_count(count).text);
    EACH(result, scene->results, scene->result_count) {
        if (count > MOST_NUMBERED && figure->footnote_count == FEW_NUMBERED)
            return;
        if (is_minor(scene, result))
            continue;
        const struct mark extent = extent_of(figure, scene, result, first, last);
        const char *elsewhere = ran_elsewhere(&result->gpu, scene->gpu)   ? result->gpu.name
                                : ran_elsewhere(&result->cpu, scene->cpu) ? result->cpu.name
                                                                          : "";
        char name[LONG_NAME_SIZE];
        TEXT_SET(name, "%s%s%s%s", result_label(result),
                 work_calls(&result->work) > 0 && !result_is_porting(result)
                     ? " (maths calls aside)"
                     : "",
                 elsewhere[0] ? " on " : "", elsewhere);
        if (extent.to.y > extent.at.y)
            figure_line(figure, (struct style){LINES, GREY, DOTTED, 1}, extent.at, extent.to);
        if (count > MOST_NAMED || too_long)
            figure_footnote(figure, extent.at, name);
        else
            figure_label(figure, INK, extent.at, "%s", name);
    }
}

static void draw_jobs(struct figure *figure, const struct scene *scene, int kind, bool wanted) {
    points_start(figure, kind, wanted);
    EACH(result, scene->results, scene->result_count) {
        bool measured = false;
        const struct spot spot = points_spot(scene, result, kind, &measured);
        if (measured != wanted || result_is_point(result) || !figure_shows(figure, spot))
            continue;
        figure_point(figure, spot.x, spot.y);
        figure_tip(figure, spot, 0, result->name, "%s: %s at %s FLOP per byte, in %s (%s).",
                   kinds[kind].key, show_si(spot.y, "FLOP/s").text, show_number(spot.x).text,
                   show_time(result->flops / spot.y).text, measured ? "measured" : "predicted");
    }
}

void points_draw(struct figure *figure, const struct scene *scene, int first, int last) {
    name_points(figure, scene, first, last);
    for (int kind = first; kind <= last; kind++) {
        draw_jobs(figure, scene, kind, true);
        draw_jobs(figure, scene, kind, false);
        kernels_draw(figure, scene, kind);
    }
}
