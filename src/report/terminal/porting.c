/* A profiled CPU program: the verdict, its hot functions, and what to change. */
#include "report/terminal/terminal.h"

#include "base/text.h"
#include "base/units.h"

#include <stdio.h>

/* A function is in the table from the first share of the time, and described from the second. */
static const double LISTED_SHARE = 0.01, DESCRIBED_SHARE = 0.05;
enum { NAME_COLUMNS = 28, MOST_DESCRIBED = 6 };

static const char *or_dash(double value, struct shown shown) {
    return value >= 0.001 ? string_of("%s", shown.text) : "-";
}

static void print_row(const struct result *function) {
    const struct point *point = &function->point;
    char name[NAME_SIZE];
    text_shorten(name, sizeof name, function->name, NAME_COLUMNS - 1);
    printf("  ");
    print_padded(name, NAME_COLUMNS);
    printf("%9s%c%6s%8d %8s %9s %7s  %s\n", show_time(point->time_s).text,
           point->source == SOURCE_MEASURED ? ' ' : '*', show_percent(point->time_share).text,
           function->porting.threads, or_dash(point->rate / 1e9, show_number(point->rate / 1e9)),
           or_dash(point->intensity, show_number(point->intensity)),
           or_dash(point->share, show_percent(point->share)), function->cpu.limit);
}

static void print_table(const struct result *functions, int count) {
    bool extrapolated = false;
    if (count > 0)
        printf("\n%-*s%9s %6s%8s%9s%10s%8s\n", NAME_COLUMNS + 2, "Functions (measured)", "time",
               "share", "threads", "GFLOP/s", "FLOP/B", "of roof");
    EACH(function, functions, count)
        if (function->point.time_share >= LISTED_SHARE) {
            print_row(function);
            extrapolated = extrapolated || function->point.source != SOURCE_MEASURED;
        }
    if (extrapolated)
        puts("  * Extrapolated from a few samples and its instructions.");
}

int print_porting(const struct result *program, int most) {
    int count = 0;
    while (count + 1 < most && result_is_porting(&program[count + 1]) &&
           !program[count + 1].porting.is_program)
        count++;
    print_heading("%s: %s", program->name, program->verdict);
    if (program->winner != WINNER_NONE)
        printf("Confidence: %s.\n", confidence_ids[program->confidence]);
    print_findings(program, 0, 1);
    print_table(program + 1, count);
    print_findings(program, 1, program->finding_count);
    for (int i = 1; i <= count && (terminal_is_verbose || i <= MOST_DESCRIBED); i++)
        if (program[i].point.time_share >= (terminal_is_verbose ? LISTED_SHARE : DESCRIBED_SHARE) &&
            (known(program[i].flops) || program[i].point.where.line > 0)) {
            printf("\n%s\n", program[i].point.where.line > 0 ? show_where(&program[i].point.where)
                                                             : program[i].name);
            print_wrapped(2, 2, "%s", program[i].verdict);
        }
    putchar('\n');
    print_wrapped(0, 2, "Hardware: %s (%s)%s.", program->cpu.name,
                  source_label(program->cpu.hardware),
                  program->gpu.name[0] ? string_of(" and %s (%s)", program->gpu.name,
                                                   source_label(program->gpu.hardware))
                                       : "");
    print_notes(program);
    return count;
}
