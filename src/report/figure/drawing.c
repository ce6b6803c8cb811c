/* Turns pictures into files, with gnuplot where there is one. */
#include "report/figure/pictures.h"

#include "base/child.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "report/figure/layout.h"

#include <stdlib.h>
#include <string.h>

static const double GNUPLOT_LIMIT_S = 60;

struct drawing {
    const char *folder, *formats;
    struct error *error;
    bool ok, has_gnuplot;
    struct paper paper;
};

static bool ends_with(const char *path, const char *mark) {
    char end[32];
    FILE *file = fopen(path, "re");
    const bool whole = file && fseek(file, -(long)sizeof end, SEEK_END) == 0 &&
                       fread(end, sizeof end, 1, file) == 1 &&
                       memmem(end, sizeof end, mark, strlen(mark));
    if (file)
        fclose(file);
    return whole;
}

/* -d and GNUTERM keep the user's settings out. gnuplot succeeds even if its writes fail. */
static bool run_gnuplot(struct drawing *drawing, const char *name, const char *script) {
    static const char *const last_marks[][2] = {
        {"svg", "</svg>"}, {"png", "IEND"}, {"pdf", "%%EOF"}};
    setenv("GNUTERM", "unknown", 1);
    bool ok = child_run((const char *[]){"gnuplot", "-d", script, NULL}, drawing->folder,
                        GNUPLOT_LIMIT_S, drawing->error);
    for (int i = 0; i < COUNT_OF(last_marks); i++) {
        const char *format = strcasestr(drawing->formats, last_marks[i][0]);
        if (!format)
            continue;
        const char *file = string_of("%s.%.3s", name, format);
        const struct path path = path_join(drawing->folder, file);
        if (ends_with(path.text, last_marks[i][1]))
            continue;
        remove(path.text);
        ok = ok &&
             fail(drawing->error, "gnuplot could not write all of %s; is the disk full?", file);
    }
    return ok;
}

static void draw(void *context, struct figure *figure) {
    struct drawing *drawing = context;
    char script[2 * NAME_SIZE];
    const size_t length = strlen(figure->name);
    /* Two results may have one name. */
    for (int copy = 1; TEXT_SET(script, "./%s.gp", figure->name),
             path_is_file(path_join(drawing->folder, script).text);)
        text_format(figure->name + length, sizeof figure->name - length, "-%d", ++copy);
    figure->paper = drawing->paper;
    if (figure->paper.greyscale)
        figure_drop_colours(figure);
    const int left_out = figure_place_labels(figure);
    if (left_out > 0 && figure->paper.height > 0)
        notice("%d of the labels of %s found no room, and are left out; a larger --size or a "
               "smaller --font-size has more",
               left_out, figure->name);
    /* gnuplot's SVG has no size in print. */
    const char *svg = strcasestr(drawing->formats, "svg");
    drawing->ok =
        drawing->ok && figure_write(figure, drawing->folder, drawing->formats, drawing->error) &&
        (!drawing->has_gnuplot || run_gnuplot(drawing, figure->name, script)) &&
        (!svg || (drawing->has_gnuplot && figure->paper.height == 0) ||
         figures_save_svg(&figure, 1,
                          path_join(drawing->folder, string_of("%s.%.3s", figure->name, svg)).text,
                          drawing->error));
}

bool pictures_draw_all(const struct scene *scene, const char *folder, bool with_machine,
                       bool *drawn, struct error *error) {
    struct drawing drawing = {
        folder, "svg png pdf", error, true, program_exists("gnuplot"), scene->view.paper};
    pictures_visit(scene, with_machine, draw, &drawing);
    *drawn = drawing.has_gnuplot;
    return drawing.ok;
}

bool pictures_draw_roofline(const struct scene *scene, const char *folder, const char *name,
                            const char *format, bool *drawn, struct error *error) {
    struct drawing drawing = {folder,           format, error, true, program_exists("gnuplot"),
                              scene->view.paper};
    struct figure *figure = picture_roofline(scene);
    if (!figure)
        return refuse(error, NO_ROOFS);
    TEXT_SET(figure->name, "%s", name);
    draw(&drawing, figure);
    figure_free(figure);
    *drawn = drawing.has_gnuplot || text_is(format, "svg");
    return drawing.ok;
}
