/* Kernels that stand alone: their series, their time, their caches, and the arrows between their
 * versions. */
#include "report/figure/points.h"

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "predict/roofline.h"
#include "report/figure/roofs.h"

#include <string.h>

const char *const cache_ids[CACHES] = {"l1", "l2"};

double points_cache_intensity(const struct result *result, int cache) {
    return cache == 0 ? result->point.l1_intensity : result->point.l2_intensity;
}

bool points_show_cache(const struct scene *scene, int cache) {
    enum { FEW_KERNELS = 6 };
    bool any = false;
    EACH(result, scene->results, scene->result_count)
        any = any || points_cache_intensity(result, cache) > 0;
    return any && (scene->view.levels ? strcasestr(scene->view.levels, cache_ids[cache]) != NULL
                                      : scene->result_count <= FEW_KERNELS);
}

/* NAN for a result that is no such kernel, or is outside the axes. */
static struct spot spot_of(const struct figure *figure, const struct scene *scene,
                           const struct result *result, int kind) {
    bool measured = false;
    const struct spot spot = points_spot(scene, result, kind, &measured);
    return result_is_point(result) && figure_shows(figure, spot) ? spot : (struct spot){NAN, NAN};
}

static const char *key_of(const struct point *point, bool by_series) {
    return by_series && point->series[0]
               ? string_of("%s (%s)", point->series, source_label(point->source))
               : string_of("%s%s%s", roof_label(point->roof).text, point->roof[0] ? ", " : "",
                           source_label(point->source));
}

/* A series, or else a precision, has its own shape and colour. Hollow shapes follow when the full
 * ones are used up. */
static struct style look_of(const struct scene *scene, int index) {
    const int shift = scene->cpu && scene->gpu; /* Blue is then the CPU's. */
    static const enum colour colours[] = {BLUE, ORANGE, INK, SKY, BROWN, PURPLE, GREEN};
    static const enum symbol symbols[] = {CIRCLE, SQUARE, TRIANGLE, DIAMOND, WEDGE};
    return (struct style){POINTS, colours[(index + shift) % COUNT_OF(colours)],
                          (int)symbols[index % COUNT_OF(symbols)] - index / COUNT_OF(symbols) % 2};
}

static void draw_series(struct figure *figure, const struct scene *scene, int kind, const char *key,
                        struct style style, bool by_series, bool beside_caches) {
    static const double LONGEST_SIZE = 3;
    static const double LEAST_SIZE = 0.5;
    double longest_s = 0;
    EACH(result, scene->results, scene->view.by_time ? scene->result_count : 0)
        longest_s = fmax(longest_s, point_whole_time_s(&result->point));
    const char *shown = beside_caches ? string_of("at DRAM, %s", key) : key;
    figure_series(figure, style, shown);
    EACH(result, scene->results, scene->result_count) {
        const struct spot spot = spot_of(figure, scene, result, kind);
        if (!known(spot.x) || key_of(&result->point, by_series) != key)
            continue;
        if (longest_s > 0) {
            style.size = fmax(LEAST_SIZE,
                              LONGEST_SIZE * sqrt(point_whole_time_s(&result->point) / longest_s));
            figure_series(figure, style, shown);
        }
        figure_point(figure, spot.x, spot.y);
        figure_tip(figure, spot, (int)(result - scene->results) + 1, result_label(result), "%s",
                   result->verdict);
    }
    if (longest_s > 0 && !strstr(figure->subtitle, "area"))
        TEXT_ADD(figure->subtitle, "%sA point's area follows its time.",
                 figure->subtitle[0] ? ". " : "");
}

/* More series than there are shapes could not be told apart. */
static bool has_few_series(const struct scene *scene) {
    enum { MOST_SERIES = 10 };
    struct map seen = {0};
    int count = 0;
    EACH(result, scene->results, scene->result_count)
        count += result->point.series[0] &&
                 (*map_at(&seen, (uintptr_t)string_of("%s", result->point.series), 0))++ == 0;
    map_free(&seen);
    return count <= MOST_SERIES;
}

static void draw_all_series(struct figure *figure, const struct scene *scene, int kind,
                            bool beside_caches) {
    const bool by_series = has_few_series(scene);
    struct map drawn = {0};
    int count = 0;
    EACH(result, scene->results, scene->result_count) {
        const char *key = key_of(&result->point, by_series);
        if (result->point.rate > 0 && (*map_at(&drawn, (uintptr_t)key, 0))++ == 0)
            draw_series(figure, scene, kind, key, look_of(scene, count++), by_series,
                        beside_caches);
    }
    map_free(&drawn);
}

/* With `as_ties`, it draws only the dotted lines that lead to the kernels' own points. */
static void draw_caches(struct figure *figure, const struct scene *scene, int kind, bool as_ties) {
    for (int cache = CACHES - 1; cache >= 0; cache--) {
        const int count = points_show_cache(scene, cache) ? scene->result_count : 0;
        EACH(result, scene->results, count) {
            const struct spot own = spot_of(figure, scene, result, kind);
            const struct spot spot = {points_cache_intensity(result, cache), own.y};
            if (!(spot.x > 0) || !figure_shows(figure, spot))
                continue;
            if (as_ties) {
                figure_line(figure, (struct style){LINES, GREY, DOTTED, 1}, spot, own);
                continue;
            }
            figure_series(figure,
                          (struct style){POINTS, roofs_level_colour(cache_ids[cache], INK),
                                         (cache ? DIAMOND : WEDGE) - 1},
                          cache ? "at L2" : "at L1");
            figure_point(figure, spot.x, spot.y);
        }
    }
}

/* A ring's area follows its kernel's share of the program's time. */
static void draw_time_shares(struct figure *figure, const struct scene *scene, int kind) {
    static const double LEAST_SHARE = 0.03;
    static const double WHOLE_SIZE = 8;
    EACH(result, scene->results, scene->result_count) {
        const struct spot spot = spot_of(figure, scene, result, kind);
        if (result->point.time_share < LEAST_SHARE || !known(spot.x))
            continue;
        figure_series(figure,
                      (struct style){POINTS, GREY, CIRCLE - 1,
                                     WHOLE_SIZE * sqrt(fmin(1, result->point.time_share))},
                      "Area: share of time");
        figure_point(figure, spot.x, spot.y);
    }
}

/* It goes by time, since a version that does less arithmetic can be faster at a lower rate. One
 * that takes longer at a higher rate is more likely a larger problem. */
static void caption_change(struct figure *figure, const struct point *before,
                           const struct point *after, struct mark arrow) {
    const double gain = point_whole_time_s(before) / point_whole_time_s(after);
    const double factor = fmax(gain, 1 / gain);
    if (isfinite(factor) && (gain >= 1 || after->rate < before->rate))
        figure_caption(figure, INK, arrow.at, arrow.to,
                       string_of("%.*fx%s", factor < 10, factor, gain < 1 ? " slower" : ""));
}

/* Each point is joined to the last before it with the same name or, if `by_series`, in the same
 * series. */
static bool draw_arrows(struct figure *figure, const struct scene *scene, int kind,
                        bool by_series) {
    struct map last = {0};
    bool any = false;
    EACH(result, scene->results, scene->result_count) {
        const struct point *point = &result->point;
        const struct spot spot = spot_of(figure, scene, result, kind);
        if (!known(spot.x))
            continue;
        const char *key = string_of("%s", by_series              ? point->series
                                          : point->version_of[0] ? point->version_of
                                                                 : result_label(result));
        uint32_t *before = map_at(&last, (uintptr_t)key, 0);
        if (*before) {
            const struct result *earlier = &scene->results[*before - 1];
            const struct spot from = spot_of(figure, scene, earlier, kind);
            figure_arrow(figure, from, spot);
            caption_change(figure, &earlier->point, point, (struct mark){from, spot});
        }
        any = any || *before;
        *before = (uint32_t)(result - scene->results) + 1;
    }
    map_free(&last);
    return any;
}

void kernels_draw(struct figure *figure, const struct scene *scene, int kind) {
    const bool shows_caches = points_show_cache(scene, 0) || points_show_cache(scene, 1);
    draw_caches(figure, scene, kind, true);
    draw_all_series(figure, scene, kind, shows_caches);
    draw_caches(figure, scene, kind, false);
    if (!scene->view.by_time && !scene->view.arrows && !shows_caches &&
        scene->view.paper.height == 0)
        draw_time_shares(figure, scene, kind);
    if (scene->view.arrows && !draw_arrows(figure, scene, kind, false))
        draw_arrows(figure, scene, kind, true);
}
