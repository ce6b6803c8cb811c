/* A list of results of any kinds, and the kernels among them that have a place on the roofline. */
#include "report/terminal/terminal.h"

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "wording/modules.h"

#include <stdio.h>

enum { TOP_SHOWN = 8, TOP_OF_A_PROGRAM = 3 };

/* Each fix is spelt out under the first point that needs it. */
static void print_point(const struct result *result, struct map *fixes_given) {
    printf("  %s%s%s\n", result_label(result), where_is_known(&result->point.where) ? ", at " : "",
           show_where(&result->point.where));
    char launches[LONG_NAME_SIZE] = "";
    if (result->point.launches > 0)
        TEXT_SET(launches, " %s launch%s%s%s.", show_count(result->point.launches).text,
                 result->point.launches > 1 ? "es" : "", result->point.time_s > 0 ? " of " : "",
                 result->point.time_s > 0 ? show_time(result->point.time_s).text : "");
    if (has_text(result->point.label))
        TEXT_ADD(launches, " Kernel: %s.", result->name);
    const struct finding *finding = result_point_finding(result);
    const bool is_new =
        finding && (*map_at(fixes_given, (uintptr_t)string_of("%s", finding->fix), 0))++ == 0;
    print_wrapped(6, 6, "%s%s%s", result->verdict, launches,
                  finding && !is_new ? string_of(" Finding: %s.", finding->id) : "");
    if (has_text(result->point.where.fused))
        print_wrapped(6, 6, "It is %s.", show_where_below(&result->point.where).fused);
    if (is_new)
        print_wrapped(6, 6, "%s: %s", finding->id, finding->fix);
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
    struct map fixes_given = {0};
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
            print_point(result, &fixes_given);
        else if (result_is_trace(result))
            print_trace(result);
        else
            print_result_briefly(result);
        told |= is_minor;
    }
    map_free(&fixes_given);
    print_point_notes(results, count);
}
