/* What a page opens with: whose hardware it is about, and the answer. */
#include "report/page/html_parts.h"

#include "base/text.h"
#include "base/units.h"
#include "report/page/markup.h"
#include "wording/program.h"

const struct result *page_program(const struct scene *scene) {
    const struct result *found = NULL;
    EACH(result, scene->results, scene->result_count) {
        if (result_is_point(result) || result->part_of[0])
            continue;
        if (found)
            return NULL;
        found = result;
    }
    return found;
}

static void put_hardware(FILE *out, const struct page *page) {
    const char *sentence = page_hardware(page);
    if (sentence[0])
        put_element(out, "p class=\"note\"", "%s", sentence);
    if (page_caveat(page)[0])
        put_element(out, "p class=\"caveat\"", "%s", page_caveat(page));
}

static void put_regions(FILE *out, const struct result *result) {
    start_table(out, (const char *[]){"Region (measured)", "#Steps", "#Each", "#In all",
                                      "#In kernels", NULL});
    for (int i = 0; i < result->profile.region_count; i++) {
        const struct region *region = result_region_by_rank(result, i);
        start_row(out, region->name);
        put_element(out, NUMBER, "%s", show_count(region->steps).text);
        put_seconds(out, region->step_s);
        put_seconds(out, region->time_s);
        put_element(out, NUMBER, "%s",
                    show_percent(region->stages.s[STAGE_KERNEL] / region->time_s).text);
    }
    end_table(out);
}

void put_verdict(FILE *out, const struct result *result) {
    put_element(out, "p class=\"verdict\"", "%s%s",
                result->skipped[0] ? "skipped: " : result->verdict, result->skipped);
}

static void put_plan(FILE *out, const struct region *region) {
    start_table(out, (const char *[]){string_of("Plan for %s (predicted)", region->name),
                                      "#A step, with the fixes so far", "#Gain", NULL});
    start_row(out, "As it is");
    put_seconds(out, region->untraced_step_s);
    put_element(out, NUMBER, "%s", "");
    EACH(fix, region->plan, region->plan_count) {
        start_row(out, fix->title);
        put_seconds(out, fix->step_s);
        put_element(out, NUMBER, "%s", show_gain(region->untraced_step_s, fix->step_s));
    }
    end_table(out);
}

static void put_program(FILE *out, const struct result *result) {
    put_element(out, "h2", "%s", page_result_title(result).text);
    put_verdict(out, result);
    if (result->profile.region_count > 0)
        put_regions(out, result);
    put_findings(out, result, 0, TOP_FINDINGS);
    for (int i = 0; i < result->profile.region_count; i++) {
        const struct region *region = result_region_by_rank(result, i);
        if (region->plan_count > 0)
            put_plan(out, region);
        if (show_elsewhere(&result->profile, region)[0])
            put_element(out, "p", "%s", show_elsewhere(&result->profile, region));
    }
}

static void put_side(FILE *out, const struct side *side) {
    fputs("<" NUMBER ">", out);
    if (side->time_s > 0)
        fprintf(out, "%s <small>%s</small>", show_time(side->time_s).text,
                source_label(side->source));
}

static const char *first_fix(const struct result *result) {
    const char *fix = show_first_fix(result);
    return fix[0] || result->finding_count == 0 ? fix : result->findings[0].fix;
}

static void put_verdicts(FILE *out, const struct scene *scene) {
    put_element(out, "h2", "Verdicts");
    start_table(out, (const char *[]){"Job", "#CPU", "#GPU", "Verdict", "~First fix", NULL});
    EACH(result, scene->results, scene->result_count) {
        if (result_is_point(result))
            continue;
        fputs("<tr><td class=\"name\">", out);
        put_element(out, string_of("a href=\"#result%d\"", (int)(result - scene->results) + 1),
                    "%s", page_result_title(result).text);
        put_side(out, &result->cpu);
        put_side(out, &result->gpu);
        put_element(out, "td class=\"verdict\"", "%s",
                    result->skipped[0] ? "skipped"
                    : result->winner != WINNER_NONE
                        ? show_outcome(result->winner, result->speedup).text
                    : result->finding_count > 0 ? result->findings[0].id
                                                : "");
        put_fix(out, PROSE, first_fix(result));
    }
    end_table(out);
}

static void put_headlines(FILE *out, const struct page *page) {
    static const char *const ids[] = {"fp64", "fp32", "tensor-bf16", "dram"};
    start_table(out, (const char *[]){"Device", "#FP64", "#FP32", "#Tensor BF16", "#DRAM", NULL});
    EACH(named, page->machines, page->machine_count)
        EACH(device, named->machine->devices, named->machine->device_count) {
            start_row(out, page_device_title(page, named, device).text);
            for (int i = 0; i < COUNT_OF(ids); i++) {
                const struct ceiling *ceiling = device_ceiling(device, "%s", ids[i]);
                put_element(out, NUMBER, "%s",
                            ceiling ? show_si(ceiling->value, ceiling->unit).text : "");
            }
        }
    end_table(out);
}

void put_summary(FILE *out, const struct page *page) {
    const struct scene *scene = page->scene;
    bool has_jobs = false;
    EACH(result, scene->results, scene->result_count)
        has_jobs = has_jobs || !result_is_point(result);
    put_hardware(out, page);
    if (page_program(scene))
        put_program(out, page_program(scene));
    else if (has_jobs)
        put_verdicts(out, scene);
    else if (page->machine_count > 0 && scene->result_count == 0)
        put_headlines(out, page);
}
