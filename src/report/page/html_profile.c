/* The tables of a traced program. */
#include "report/page/html_parts.h"

#include "base/units.h"
#include "predict/roofline.h"
#include "report/page/markup.h"
#include "wording/program.h"

static void put_stages(FILE *out, const struct result *result) {
    const struct run *profile = &result->profile;
    start_table(out, (const char *[]){"Time (measured)", "#Once", NULL});
    for (int i = 0; i < profile->region_count; i++) {
        const struct region *region = result_region_by_rank(result, i);
        put_element(out, "th class=\"number\" colspan=\"2\"", "In %s (%s)", region->name,
                    show_steps(region));
    }
    put_element(out, "th class=\"number\"", "Of all");
    for (int stage = 0; stage < STAGES; stage++) {
        if (run_stage_s(profile, stage) == 0)
            continue;
        start_row(out, stage_labels[stage]);
        put_seconds(out, run_one_time_s(profile, stage));
        for (int i = 0; i < profile->region_count; i++) {
            const struct region *region = result_region_by_rank(result, i);
            const double seconds = region->stages.s[stage];
            put_seconds(out, seconds);
            put_element(out, NUMBER, "%s",
                        seconds > 0 ? show_percent(seconds / region->time_s).text : "");
        }
        put_element(out, NUMBER, "%s",
                    show_percent(run_stage_s(profile, stage) / profile->wall_s).text);
    }
    end_table(out);
}

static void put_ranks(FILE *out, const struct run *profile) {
    start_table(out, (const char *[]){"Rank (measured)", "#Steps", "#Each", "#Kernels",
                                      "#Host work", "#Collectives, exposed", "#Hidden", NULL});
    EACH(rank, profile->ranks, profile->rank_count) {
        start_row(out, string_of("%d%s", rank->rank, rank->slowest ? ", the slowest" : ""));
        put_element(out, NUMBER, "%s", show_count(rank->steps).text);
        put_seconds(out, rank->step_s);
        put_seconds(out, rank->stages.s[STAGE_KERNEL]);
        put_seconds(out, rank->stages.s[STAGE_HOST]);
        put_seconds(out, rank->collectives.exposed_s);
        put_seconds(out, rank->collectives.hidden_s);
    }
    end_table(out);
}

static void put_devices(FILE *out, const struct run *profile) {
    start_table(out,
                (const char *[]){"GPU (measured)", "#Launches", "#Kernels", "#Peak memory", NULL});
    EACH(device, profile->devices, profile->device_count) {
        start_row(out, string_of("GPU %d of %s %d", device->device,
                                 profile->rank_count > 0 ? "rank" : "process", device->rank));
        put_element(out, NUMBER, "%s", show_count(device->launches).text);
        put_seconds(out, device->kernel_s);
        put_element(out, NUMBER, "%s",
                    device->peak_memory_bytes > 0 ? show_bytes(device->peak_memory_bytes).text
                                                  : "");
    }
    end_table(out);
}

static void start_line(FILE *out, const struct where *where) {
    fputs("<tr><td class=\"name\">", out);
    if (!where_is_known(where))
        put_element(out, "div class=\"where\"", "No known line");
    put_where(out, where);
}

static void put_host_lines(FILE *out, const struct run *profile) {
    start_table(
        out, (const char *[]){"Host code that the GPU waited for (sampled)", "#Time", "In", NULL});
    EACH(line, profile->host_lines, profile->host_line_count) {
        start_line(out, &line->where);
        put_seconds(out, line->time_s);
        put_element(out, "td", "%s",
                    line->region >= 0 && line->region < profile->region_count
                        ? profile->regions[line->region].name
                        : "once");
    }
    end_table(out);
}

struct lines {
    FILE *out;
    int count;
};

/* The table of kernels has the rest. */
static bool put_line(void *context, const struct line_total *line) {
    enum { MOST_LINES = 12, MOST_KERNELS = 8 };
    struct lines *lines = context;
    FILE *out = lines->out;
    start_line(out, &line->kernels[0]->where);
    put_element(out, NUMBER, "%s", show_count(line->launches).text);
    put_seconds(out, line->time_s);
    put_element(out, "td colspan=\"2\"", "%s", "");
    for (int i = 0; i < line->kernel_count && i < MOST_KERNELS; i++) {
        const struct kernel *kernel = line->kernels[i];
        fputs("<tr><td class=\"name kernel\" title=\"", out);
        put_html(out, has_text(kernel->full_name) ? kernel->full_name : kernel->name);
        fputs("\">", out);
        put_html(out, kernel_title(kernel));
        if (has_text(kernel->label))
            put_element(out, "small", "%s", kernel->name);
        else if (has_text(kernel->where.operator_name))
            put_html(out, string_of(", for %s", kernel->where.operator_name));
        put_element(out, NUMBER, "%s", show_count(kernel->launches).text);
        put_seconds(out, kernel->time_s);
        put_element(out, NUMBER, "%s x %.0f", show_count(kernel->blocks).text,
                    kernel->block_threads);
        put_element(out, NUMBER, "%s",
                    has_text(kernel->sum.roof)
                        ? string_of("%s of %s", show_percent(kernel->sum.share).text,
                                    roof_label(kernel->sum.roof).text)
                        : "");
    }
    return ++lines->count < MOST_LINES;
}

void put_profile(FILE *out, const struct result *result) {
    const struct run *profile = &result->profile;
    put_modules(out, result);
    put_stages(out, result);
    EACH(region, profile->regions, profile->region_count)
        if (show_bounds(region)[0])
            put_element(out, "p", "%s", show_bounds(region));
    if (profile->rank_count > 0)
        put_ranks(out, profile);
    if (profile->device_count > 1)
        put_devices(out, profile);
    if (profile->host_line_count > 0)
        put_host_lines(out, profile);
    if (profile->kernel_count > 0) {
        start_table(out, (const char *[]){"The heaviest lines (measured)", "#Launches", "#In all",
                                          "#Blocks x threads", "#Share of its roof", NULL});
        run_visit_lines(profile, put_line, &(struct lines){out});
        end_table(out);
    }
    if (show_resources(profile)[0])
        put_element(out, "p", "%s", show_resources(profile));
}
