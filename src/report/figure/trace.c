/* A traced program's time by stage, in its loop, over the whole run, and event by event. */
#include "report/figure/pictures.h"

#include "base/text.h"
#include "base/units.h"

#include <stdlib.h>

/* There are more stages than colours that can be told apart. */
static const struct {
    const char *key;
    enum colour colour;
    enum stage first, last;
} families[] = {{"kernels", VERMILION, STAGE_KERNEL, STAGE_KERNEL},
                {"copies and fills", GREEN, STAGE_IN_PAGEABLE, STAGE_ON_GPU},
                {"page migration", BROWN, STAGE_MIGRATION, STAGE_MIGRATION},
                {"collectives", PURPLE, STAGE_COLLECTIVE, STAGE_COLLECTIVE},
                {"launches", ORANGE, STAGE_LAUNCH, STAGE_LAUNCH},
                {"synchronization", SKY, STAGE_SYNC, STAGE_SYNC},
                {"allocation", YELLOW, STAGE_ALLOCATION, STAGE_ALLOCATION},
                {"start-up and loading", INK, STAGE_STARTUP, STAGE_STARTUP},
                {"host work", BLUE, STAGE_HOST, STAGE_HOST},
                {"other", GREY, STAGE_AFTER, STAGE_UNRECORDED}};

static enum colour colour_of(int region) {
    static const enum colour colours[] = {VERMILION, BLUE, GREEN, ORANGE, PURPLE, SKY};
    return colours[region % COUNT_OF(colours)];
}

static void entitle(struct figure *figure, const struct result *result, const char *title) {
    TEXT_SET(figure->title, "%s (measured)", title);
    TEXT_SET(figure->subtitle, "%s", result->name);
}

/* A row for the stage, with `text` after a bar of that length. Returns the row's y. */
static double stage_row(struct figure *figure, enum stage stage, double length, const char *text) {
    const double row = figure_row(figure, "%s", stage_labels[stage]);
    figure_label(figure, INK, (struct spot){length, row}, "%s", text);
    figure->x.high = fmax(figure->x.high, length);
    return row;
}

struct figure *picture_breakdown(const struct result *result) {
    const struct run *profile = &result->profile;
    if (!result_is_trace(result))
        return NULL;
    struct figure *figure =
        picture_new_for("breakdown", result, (struct axis){"Percent of the wall time", NULL, 0, 1},
                        (struct axis){0});
    double rows[STAGES] = {0};
    const double percent = 100 / profile->wall_s;
    for (int stage = 0; stage < STAGES; stage++) {
        const double seconds = run_stage_s(profile, stage);
        if (seconds > 0)
            rows[stage] = stage_row(figure, stage, percent * seconds, show_time(seconds).text);
    }
    double reached[STAGES] = {0};
    for (int i = 0; i <= profile->region_count; i++) {
        const struct region *region = i < profile->region_count ? &profile->regions[i] : NULL;
        figure_series(figure, (struct style){BOXES, region ? colour_of(i) : GREY},
                      region ? string_of("in %s", region->name) : "once");
        for (int stage = 0; stage < STAGES; stage++) {
            const double length =
                percent * (region ? region->stages.s[stage] : run_one_time_s(profile, stage));
            if (length > 0)
                figure_bar(figure, rows[stage], reached[stage], reached[stage] + length);
            reached[stage] += length;
        }
    }
    entitle(figure, result, "Where the time goes");
    return figure;
}

/* In a short run, imports and start-up leave the loop only slivers of the breakdown. */
struct figure *picture_loop(const struct result *result, const struct region *region) {
    if (!(region->time_s > 0))
        return NULL;
    struct figure *figure = picture_new_for(
        "loop", result, (struct axis){"Percent of the loop's time", NULL, 0, 1}, (struct axis){0});
    figure_series(figure, (struct style){BOXES, colour_of((int)(region - result->profile.regions))},
                  "");
    for (int stage = 0; stage < STAGES; stage++) {
        const double seconds = region->stages.s[stage];
        const double percent = 100 * seconds / region->time_s;
        if (seconds > 0)
            figure_bar(figure,
                       stage_row(figure, stage, percent, show_time(seconds / region->steps).text),
                       0, percent);
    }
    entitle(figure, result,
            string_of("Where a mean step of %s goes in %s", show_time(region->step_s).text,
                      region->name));
    return figure;
}

struct figure *picture_timeline(const struct result *result) {
    const struct run *profile = &result->profile;
    const double first_s = profile->once.s[STAGE_BEFORE];
    if (profile->slice_count == 0 || profile->kernel_count == 0 || first_s >= profile->wall_s)
        return NULL;
    const double slice_s = (profile->wall_s - first_s) / profile->slice_count;
    struct figure *figure = picture_new_for(
        "timeline", result,
        (struct axis){"Seconds from the program's start", NULL, first_s, profile->wall_s},
        (struct axis){"Percent of the time", NULL, 0, 110});
    double *reached = memory_new((size_t)profile->slice_count * sizeof *reached);
    for (int family = 0; family < COUNT_OF(families); family++) {
        figure_series(figure, (struct style){BOXES, families[family].colour}, families[family].key);
        for (int i = 0; i < profile->slice_count; i++) {
            const double from = reached[i];
            for (enum stage stage = families[family].first; stage <= families[family].last; stage++)
                reached[i] += 100 * profile->slices[i].s[stage] / slice_s;
            if (reached[i] > from + 0.05)
                figure_box(figure, (struct spot){first_s + i * slice_s, from},
                           (struct spot){first_s + (i + 1) * slice_s, reached[i]});
        }
    }
    free(reached);
    for (int i = 0; i < profile->region_count; i++) {
        const double height = 102 + 2 * (i % 4);
        figure_series(figure, (struct style){LINES, i ? colour_of(i) : INK, SOLID, 3},
                      profile->regions[i].name);
        figure_point(figure, profile->regions[i].start_s, height);
        figure_point(figure, profile->regions[i].end_s, height);
    }
    entitle(figure, result, "The run, from its first CUDA call");
    return figure;
}

struct figure *picture_steps(const struct result *result) {
    const struct run *profile = &result->profile;
    const double from_s = profile->spans ? profile->spans[0].start_s : 0;
    double length_s = 0;
    EACH(span, profile->spans, profile->span_count)
        length_s = fmax(length_s, span->end_s - from_s);
    if (length_s == 0)
        return NULL;
    const double scale = length_s < 3e-3 ? 1e6 : 1e3;
    struct figure *figure = picture_new_for(
        "steps", result,
        (struct axis){scale > 1e3 ? "Microseconds" : "Milliseconds", NULL, 0, scale * length_s},
        (struct axis){0});
    const double host = figure_row(figure, "the host's calls");
    const double copies = figure_row(figure, "the GPU's copies");
    const double kernels = figure_row(figure, "the GPU's kernels");
    for (int family = 0; family < COUNT_OF(families); family++) {
        figure_series(figure, (struct style){BOXES, families[family].colour}, families[family].key);
        EACH(span, profile->spans, profile->span_count) {
            const double row = span->on_host                 ? host
                               : span->stage == STAGE_KERNEL ? kernels
                                                             : copies;
            /* What is thinner than this would vanish within its border. */
            const double end_s = fmax(span->end_s, span->start_s + length_s / 400);
            if (span->stage >= families[family].first && span->stage <= families[family].last)
                figure_bar(figure, row, scale * (span->start_s - from_s), scale * (end_s - from_s));
        }
    }
    entitle(figure, result,
            profile->steps > 0 ? "From the middle of the longest loop"
                               : "From the GPU's first work");
    return figure;
}
