/* A traced program, and kernels that have a place on the roofline. */
#include "report/terminal/terminal.h"

#include "base/text.h"
#include "base/units.h"

#include <stdio.h>

enum { TOP_SHOWN = 8, TOP_OF_A_PROGRAM = 3, REGION_COLUMNS = 3, NAME_CHARACTERS = 160 };

static struct shown show_or_blank(double seconds) {
    return seconds > 0 ? show_time(seconds) : (struct shown){""};
}

/* Each region has two columns, and the one that matters most comes first. */
static void print_stages(const struct result *result) {
    const struct profile *profile = &result->profile;
    const int columns =
        profile->region_count < REGION_COLUMNS ? profile->region_count : REGION_COLUMNS;
    printf("\nTime (measured)");
    for (int i = -1; columns > 0 && i <= columns; i++)
        printf(i < 0         ? "%25s"
               : i < columns ? "%17s"
                             : "%8s",
               i < 0         ? "once"
               : i < columns ? string_of("in %s", result_region_by_rank(result, i)->name)
                             : "of all");
    putchar('\n');
    for (int stage = 0; stage < STAGES; stage++) {
        const double share = profile_stage_s(profile, stage) / profile->wall_s;
        if (share == 0)
            continue;
        printf("  %-29s%9s", stage_labels[stage],
               show_or_blank(profile_one_time_s(profile, stage)).text);
        for (int i = 0; i < columns; i++) {
            const struct region_total *region = result_region_by_rank(result, i);
            const double seconds = region->stages.s[stage];
            printf("%10s%7s", show_or_blank(seconds).text,
                   seconds > 0 ? show_percent(seconds / region->time_s).text : "");
        }
        printf("%8s%s", show_percent(share).text, columns > 1 ? "" : "  ");
        if (columns <= 1)
            print_bar(share);
        putchar('\n');
    }
    double once_s = 0;
    for (int stage = 0; stage < STAGES; stage++)
        once_s += profile_one_time_s(profile, stage);
    printf("  %-29s%9s", "all", show_time(once_s).text);
    for (int i = 0; i < columns; i++)
        printf(i > 0 ? "%17s" : "%10s", show_time(result_region_by_rank(result, i)->time_s).text);
    putchar('\n');
}

static void print_regions(const struct result *result) {
    for (int i = 0; i < result->profile.region_count; i++) {
        const struct region_total *region = result_region_by_rank(result, i);
        printf("%s  %s: %s, with kernels for %s", i ? "" : "\nSteps (measured)\n", region->name,
               show_steps(region),
               show_percent(region->stages.s[STAGE_KERNEL] / region->time_s).text);
        if (region->occurrences > 1)
            printf(", in %d stretches", region->occurrences);
        if (region->warm_up_steps > 0)
            printf(", after %s of warm-up", show_count(region->warm_up_steps).text);
        putchar('\n');
        if (show_bounds(region)[0])
            print_wrapped(4, 4, "%s", show_bounds(region));
    }
}

static void print_timeline(const struct profile *profile) {
    static const char *const heights[] = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (profile->kernel_count == 0 || profile->slice_count < 2)
        return;
    printf("\nThe kernels' share of the time, from the first CUDA call to the end\n  ");
    for (const struct stages *pair = profile->slices;
         pair + 1 < profile->slices + profile->slice_count; pair += 2) {
        const double share = (pair[0].s[STAGE_KERNEL] + pair[1].s[STAGE_KERNEL]) /
                             (stages_total_s(pair) + stages_total_s(pair + 1));
        fputs(heights[share > 0 ? (int)ceil(8 * fmin(1, share)) : 0], stdout);
    }
    putchar('\n');
}

static void print_trace(const struct result *result) {
    const struct profile *profile = &result->profile;
    char command[LONG_NAME_SIZE];
    text_shorten(command, sizeof command, result->name, NAME_CHARACTERS);
    print_heading("%s: %s", command, result->verdict);
    print_findings(result, 0, result->finding_count);
    if (result->finding_count == 0 && profile->kernel_count > 0)
        puts(profile->placed_share > 0.9
                 ? "\nNo cause of slowness stands out."
                 : "\nNo cause of slowness stands out outside the kernels.");
    print_regions(result);
    print_stages(result);
    if (terminal_is_verbose)
        print_timeline(profile);
    print_ranks(profile);
    if (terminal_is_verbose || result->finding_count == 0)
        print_lines(profile);
    putchar('\n');
    if (!terminal_is_verbose && result->finding_count > 0 && profile->kernel_count > 0)
        puts("-v shows the kernels and the host code by line.");
    if (show_resources(profile)[0])
        print_wrapped(0, 2, "%s", show_resources(profile));
    print_notes(result);
}

static void print_point(const struct result *result) {
    printf("  %s%s%s\n", result->name, where_is_known(&result->point.where) ? ", at " : "",
           show_where(&result->point.where));
    char launches[NAME_SIZE] = "";
    if (result->point.launches > 0)
        TEXT_SET(launches, " %s launch%s%s%s.", show_count(result->point.launches).text,
                 result->point.launches > 1 ? "es" : "", result->point.time_s > 0 ? " of " : "",
                 show_or_blank(result->point.time_s).text);
    print_wrapped(6, 6, "%s%s", result->verdict, launches);
    if (result->finding_count > 0 && !text_is(result->findings[0].id, "at-roof"))
        print_wrapped(6, 6, "%s: %s", result->findings[0].id, result->findings[0].fix);
}

/* Points share most of their notes. */
static void print_point_notes(const struct result *results, int count) {
    struct result all = {0};
    result_take_point_notes(&all, results, count);
    print_notes(&all);
    result_free(&all);
}

void print_results(const struct result *results, int count) {
    int listed = 0;
    bool told = false;
    int kernels = 0;
    while (kernels + 1 < count && results[kernels + 1].part_of[0])
        kernels++;
    if (count == kernels + 1 && !results->skipped[0] && !results->porting.is_program &&
        !result_is_point(results) && !result_is_trace(results)) {
        print_result(results, kernels);
        return;
    }
    EACH(result, results, count) {
        if (result->porting.is_program) {
            fputs(result > results ? "\n" : "", stdout);
            result += print_porting(result, count - (int)(result - results));
            continue;
        }
        const bool continues =
            result > results && result_is_point(result) && result_is_point(result - 1);
        if (result > results && !continues)
            putchar('\n');
        if (result_is_point(result) && !continues && result->gpu.name[0] &&
            result->point.device[0] && result->work.source != WORK_TYPED)
            print_heading("On the roofline of %s (%s)", result->gpu.name,
                          source_label(result->gpu.hardware));
        listed = continues ? listed + 1 : 1;
        if (result_is_point(result) && result->profile.kernel_launches > 1 &&
            result->point.time_share > 0)
            printf("  %s launches take %s in all.\n",
                   show_count(result->profile.kernel_launches).text,
                   show_time(result->profile.kernel_s).text);
        /* A program's own report, or its longest kernels, should not scroll away. */
        const bool is_minor =
            result_is_point(result) && !terminal_is_verbose &&
            ((listed > TOP_OF_A_PROGRAM && result - listed >= results &&
              result_is_trace(result - listed) && result->work.source == WORK_FORMULA) ||
             (listed > TOP_SHOWN && result->point.rate == 0 && result->point.bandwidth == 0 &&
              result->point.time_share > 0 && result->point.time_share < 0.01));
        told = told && continues;
        if (is_minor)
            fputs(told ? "" : "  -v shows the smaller ones too.\n", stdout);
        else if (result_is_point(result))
            print_point(result);
        else if (result_is_trace(result))
            print_trace(result);
        else
            print_result_briefly(result);
        told |= is_minor;
    }
    print_point_notes(results, count);
}
