/* A traced program's time by stage, over the whole run, and event by event. */
#include "report/pictures.h"

#include "base/text.h"
#include "base/units.h"

static const double HALF_BAR = 0.36;

/* There are more stages than colours that can be told apart. */
static const struct {
    const char *key;
    enum colour colour;
    enum stage first, last;
} families[] = {{"kernels", VERMILION, STAGE_KERNEL, STAGE_KERNEL},
                {"copies and fills", GREEN, STAGE_IN_PAGEABLE, STAGE_ON_GPU},
                {"page migration", PURPLE, STAGE_MIGRATION, STAGE_MIGRATION},
                {"launches", ORANGE, STAGE_LAUNCH, STAGE_LAUNCH},
                {"synchronization", SKY, STAGE_SYNC, STAGE_SYNC},
                {"allocation", YELLOW, STAGE_ALLOCATION, STAGE_ALLOCATION},
                {"start-up and loading", INK, STAGE_STARTUP, STAGE_STARTUP},
                {"host work", BLUE, STAGE_HOST, STAGE_HOST},
                {"other", GREY, STAGE_AFTER, STAGE_UNRECORDED}};

static void entitle(struct figure *figure, const struct result *result, const char *title) {
    TEXT_SET(figure->title, "%s (measured)", title);
    TEXT_SET(figure->subtitle, "%s", result->name);
}

struct figure *picture_breakdown(const struct result *result) {
    const struct profile *profile = &result->profile;
    if (!result_is_trace(result))
        return NULL;
    struct figure *figure =
        picture_new_for("breakdown", result, (struct axis){"Percent of the wall time", NULL, 0, 1},
                        (struct axis){0});
    double rows[STAGES] = {0};
    const double percent = 100 / profile->wall_s;
    for (int stage = 0; stage < STAGES; stage++) {
        const double seconds = profile_stage_s(profile, stage);
        if (seconds == 0)
            continue;
        rows[stage] = figure_row(figure, "%s", stage_labels[stage]);
        const double share = profile->loop.s[stage] / stages_total_s(&profile->loop);
        const bool loops = share >= 0.01;
        const struct spot end = {percent * seconds, rows[stage]};
        if (loops)
            figure_label(figure, INK, end, "%s in all; %s of the loop", show_time(seconds).text,
                         show_percent(share).text);
        else
            figure_label(figure, INK, end, "%s", show_time(seconds).text);
        figure->x.high = fmax(figure->x.high, (loops ? 1.8 : 1.18) * percent * seconds);
    }
    for (int in_loop = 1; in_loop >= 0; in_loop--) {
        figure_series(figure, (struct style){BOXES, in_loop ? VERMILION : GREY},
                      in_loop ? "in the steady loop" : "once");
        for (int stage = 0; stage < STAGES; stage++) {
            const double from = in_loop ? 0 : percent * profile->loop.s[stage];
            const double to =
                percent * (in_loop ? profile->loop.s[stage] : profile_stage_s(profile, stage));
            if (to > from)
                figure_box(figure, (struct spot){from, rows[stage] - HALF_BAR},
                           (struct spot){to, rows[stage] + HALF_BAR});
        }
    }
    entitle(figure, result, "Where the time goes");
    return figure;
}

struct figure *picture_timeline(const struct result *result) {
    const struct profile *profile = &result->profile;
    const double first_s = profile->once.s[STAGE_BEFORE];
    if (profile->slice_count == 0 || profile->kernel_count == 0 || first_s >= profile->wall_s)
        return NULL;
    const double slice_s = (profile->wall_s - first_s) / profile->slice_count;
    struct figure *figure = picture_new_for(
        "timeline", result,
        (struct axis){"Seconds from the program's start", NULL, first_s, profile->wall_s},
        (struct axis){"Percent of the time", NULL, 0, 110});
    double reached[MAX_SLICES] = {0};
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
    if (profile->steps > 0) {
        figure_series(figure, (struct style){LINES, INK, SOLID, 3}, "the steady loop");
        figure_point(figure, profile->loop_start_s, 104);
        figure_point(figure, profile->loop_start_s + stages_total_s(&profile->loop), 104);
    }
    entitle(figure, result, "The run, from its first CUDA call");
    return figure;
}

struct figure *picture_steps(const struct result *result) {
    const struct profile *profile = &result->profile;
    const struct span *end = profile->spans + profile->span_count;
    const double from_s = profile->spans[0].start_s;
    double length_s = 0;
    for (const struct span *span = profile->spans; span < end; span++)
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
        for (const struct span *span = profile->spans; span < end; span++) {
            const double row = span->on_host                 ? host
                               : span->stage == STAGE_KERNEL ? kernels
                                                             : copies;
            /* What is thinner than this would vanish within its border. */
            const double end_s = fmax(span->end_s, span->start_s + length_s / 400);
            if (span->stage >= families[family].first && span->stage <= families[family].last)
                figure_box(figure, (struct spot){scale * (span->start_s - from_s), row - HALF_BAR},
                           (struct spot){scale * (end_s - from_s), row + HALF_BAR});
        }
    }
    entitle(figure, result,
            profile->steps > 0 ? "From the middle of the steady loop"
                               : "From the GPU's first work");
    return figure;
}
