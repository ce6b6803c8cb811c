#include "report/figure/pictures.h"

#include "base/text.h"
#include "base/units.h"
#include "predict/roofline.h"
#include "report/figure/points.h"
#include "report/figure/roofs.h"

#include <stdlib.h>

enum { ROOF_SETS = KINDS + MAX_RIVALS };

static const struct axis INTENSITY = {"Arithmetic intensity (FLOP per byte)", "", NAN, NAN};
static const struct axis PERFORMANCE = {"Performance", "FLOP/s", NAN, NAN};
static const char EVERY_LEVEL[] = "dram,l3,l2,l1";

static bool marks_ridge(const struct scene *scene) {
    return scene->view.paper.height == 0 || scene->result_count == 0;
}

/* In print the legend lies where one of the two names would. */
static bool names_regions(const struct scene *scene) {
    const struct paper *paper = &scene->view.paper;
    return paper->legend == LEGEND_AUTO ? paper->height == 0 : paper->legend < LEGEND_BOTTOM_LEFT;
}

/* Also adds the roofs that the points are under, unless the user has chosen them. */
static void make_room(struct figure *figure, const struct scene *scene, int kind,
                      const struct device *device, struct roofs *set) {
    const bool shows[CACHES] = {points_show_cache(scene, 0), points_show_cache(scene, 1)};
    EACH(result, scene->results, scene->result_count) {
        bool measured = false;
        const struct spot spot = points_spot(scene, result, kind, &measured);
        axis_include(&figure->x, spot.x);
        axis_include(&figure->y, spot.y);
        for (int level = 0; set->flat_count > 0 && spot.y > 0 && level < CACHES; level++)
            if (shows[level] && points_cache_intensity(result, level) > 0) {
                axis_include(&figure->x, points_cache_intensity(result, level));
                roofs_add_listed(device, cache_ids[level], set->slopes, &set->slope_count);
                set->colours_levels = true;
            }
        if (set->slope_count == 0 || set->is_link || !(spot.y > 0))
            continue;
        if (!scene->view.levels && spot.y / spot.x > set->slopes[0]->value)
            roofs_add(set->slopes, &set->slope_count,
                      roof_memory(device, result_is_point(result) ? result->bytes
                                                                  : work_bytes(&result->work)));
        if (!scene->view.precisions)
            roofs_add_listed(device, result->point.roof, set->flats, &set->flat_count);
    }
}

static void name_owner(struct figure *figure, struct roofs *set, const struct device *device,
                       const char *owner) {
    char key[NAME_SIZE];
    char name[ID_SIZE];
    if (!device || set->flat_count == 0)
        return;
    text_shorten(name, sizeof name, owner ? owner : "", 12);
    TEXT_SET(set->owner, "%s%s%s", name, name[0] ? " " : "", device_kind(device));
    set->needs_owner = true;
    TEXT_SET(key, "%s: %s (%s)", set->owner, device->name, source_label(device->source));
    /* A line of no length, for the legend's sake. */
    figure_series(figure, (struct style){LINES, set->colour}, key);
    figure_point(figure, figure->x.low, figure->y.low);
}

static void name_owners(struct figure *figure, const struct scene *scene,
                        struct roofs sets[ROOF_SETS]) {
    name_owner(figure, &sets[KIND_CPU], scene->cpu, scene->cpu_owner);
    name_owner(figure, &sets[KIND_KERNEL], scene->gpu, scene->gpu_owner);
    for (int i = 0; i < scene->rival_count; i++)
        name_owner(figure, &sets[KINDS + i], scene->rivals[i].device, scene->rivals[i].owner);
}

/* The link's roofs say nothing of kernels that stand alone. */
static bool crowds_out_link(const struct scene *scene) {
    bool has_copies = false;
    EACH(result, scene->results, scene->result_count)
        has_copies = has_copies || (result->winner != WINNER_NONE && !result_is_trace(result) &&
                                    !result_is_porting(result));
    return !has_copies && !scene->view.with_link &&
           (scene->view.paper.height > 0 ||
            (scene->result_count > 0 &&
             (result_is_trace(scene->results) || points_show_cache(scene, 1))));
}

/* False if there is no roof to draw. */
static bool draw_machine(struct figure *figure, const struct scene *scene,
                         struct roofs sets[ROOF_SETS]) {
    static const enum colour rival_colours[MAX_RIVALS] = {PURPLE, INK, SKY, ORANGE, GREY, YELLOW};
    const bool bare = !(scene->cpu && scene->gpu) && scene->rival_count + scene->result_count == 0;
    const char *flats = scene->view.precisions ? scene->view.precisions : "fp32,fp64";
    const char *slopes = scene->view.levels ? scene->view.levels : bare ? EVERY_LEVEL : "dram";
    const int count = KINDS + scene->rival_count;
    sets[KIND_CPU] = roofs_of(scene->cpu, flats, slopes);
    sets[KIND_KERNEL] = roofs_of(scene->gpu, flats, slopes);
    sets[KIND_COPIES] = scene->view.no_link || crowds_out_link(scene)
                            ? roofs_of(NULL, "", "")
                            : roofs_link(scene->gpu, sets[KIND_KERNEL]);
    int roofs = sets[KIND_CPU].flat_count + sets[KIND_KERNEL].flat_count;
    for (int i = 0; i < scene->rival_count; i++) {
        sets[KINDS + i] = roofs_of(scene->rivals[i].device, flats, slopes);
        sets[KINDS + i].colour = rival_colours[i];
        roofs += sets[KINDS + i].flat_count;
    }
    if (roofs == 0)
        return false;
    for (int kind = 0; kind < KINDS; kind++)
        make_room(figure, scene, kind, kind == KIND_CPU ? scene->cpu : scene->gpu, &sets[kind]);
    roofs_fit_axes(figure, sets, count, &scene->view);
    if (scene->rival_count > 0)
        name_owners(figure, scene, sets);
    else
        picture_name_hardware(scene, NULL, figure);
    for (int i = 0; i < count; i++)
        roofs_draw(figure, &sets[i],
                   scene->view.paper.height == 0 || scene->rival_count > 0 ||
                       (scene->cpu && scene->gpu));
    for (int kind = KIND_CPU; scene->rival_count == 0 && marks_ridge(scene) && kind <= KIND_KERNEL;
         kind++)
        roofs_mark_ridge(figure, &sets[kind]);
    if (names_regions(scene) && scene->rival_count == 0 && !(scene->cpu && scene->gpu) &&
        sets[KIND_COPIES].slope_count == 0)
        roofs_name_regions(figure, &sets[scene->cpu ? KIND_CPU : KIND_KERNEL]);
    return true;
}

struct figure *picture_roofline(const struct scene *scene) {
    struct figure *figure = figure_new("roofline", INTENSITY, PERFORMANCE);
    struct roofs sets[ROOF_SETS];
    if (!draw_machine(figure, scene, sets)) {
        figure_free(figure);
        return NULL;
    }
    TEXT_SET(figure->title, "%s", scene->view.title ? scene->view.title : "Roofline");
    text_make_plain(figure->title);
    figure->needs_no_title = !scene->view.title;
    points_draw(figure, scene, KIND_CPU, KIND_COPIES);
    return figure;
}

struct figure *picture_hierarchy(const struct scene *scene, const struct device *device) {
    const struct view *view = &scene->view;
    struct roofs set =
        roofs_of(device, view->precisions ? view->precisions : "fp32,fp64,fp16,tensor-bf16",
                 view->levels ? view->levels : EVERY_LEVEL);
    if (set.flat_count == 0)
        return NULL;
    /* A GPU's L1 and its shared memory are one array, with one bandwidth. */
    if (!view->levels && !device_ceiling(device, "l1"))
        roofs_add_listed(device, "shared", set.slopes, &set.slope_count);
    const int kind = device_is_gpu(device) ? KIND_KERNEL : KIND_CPU;
    char name[NAME_SIZE];
    TEXT_SET(name, "roofline-%s", kind == KIND_CPU ? "cpu" : "gpu");
    struct figure *figure = figure_new(name, INTENSITY, PERFORMANCE);
    TEXT_SET(figure->title, "Hierarchical roofline of the %s", device_kind(device));
    picture_name_hardware(scene, device, figure);
    make_room(figure, scene, kind, device, &set);
    roofs_fit_axes(figure, &set, 1, view);
    roofs_draw(figure, &set, false);
    if (marks_ridge(scene))
        roofs_mark_ridge(figure, &set);
    if (names_regions(scene))
        roofs_name_regions(figure, &set);
    points_draw(figure, scene, kind, kind);
    return figure;
}

static struct spot swept_point(const struct sweep_point *point, int kind, bool measured) {
    const double times_s[][KINDS] = {
        {point->predicted_cpu_s, point->predicted_kernel_s, point->predicted_gpu_s},
        {point->cpu_s, point->kernel_s, point->gpu_s}};
    return (struct spot){point->flops / point->bytes, point->flops / times_s[measured][kind]};
}

struct figure *picture_parameter_sweep(const struct scene *scene, const struct result *result) {
    const struct sweep *sweep = &result->parameter_sweep;
    struct scene bare = *scene;
    struct roofs sets[ROOF_SETS];
    struct figure *figure = picture_new_for("parameter", result, INTENSITY, PERFORMANCE);
    bare.result_count = bare.rival_count = 0;
    bare.view = (struct view){0};
    for (int i = 0; i < sweep->point_count; i++) {
        axis_include(&figure->x, swept_point(&sweep->points[i], KIND_COPIES, false).x);
        axis_include(&figure->y, swept_point(&sweep->points[i], KIND_COPIES, false).y);
    }
    if (sweep->point_count == 0 || !draw_machine(figure, &bare, sets)) {
        figure_free(figure);
        return NULL;
    }
    TEXT_SET(figure->title, "%s: %s from %s to %s", result->name, sweep->over,
             show_count(sweep->points[0].at).text,
             show_count(sweep->points[sweep->point_count - 1].at).text);
    bool measured = false;
    for (int kind = 0; kind < KINDS; kind++) {
        measured = known(swept_point(&sweep->points[0], kind, true).y);
        points_start(figure, kind, measured);
        for (int i = 0; i < sweep->point_count; i++)
            figure_point(figure, swept_point(&sweep->points[i], kind, measured).x,
                         swept_point(&sweep->points[i], kind, measured).y);
    }
    const double intensity =
        sweep_intensity(sweep, measured ? sweep->crossover : sweep->predicted_crossover);
    const struct spot foot = {intensity, figure->y.low};
    const struct spot head = {intensity, figure->y.high};
    figure_line(figure, (struct style){LINES, INK, DOTTED, 1}, foot, head);
    figure_label(figure, INK, (struct spot){intensity, 2 * figure->y.low},
                 "GPU with copies wins from %s", show_number(intensity).text);
    return figure;
}
