/* Has Nsight Compute profile the kernels. Its raw page has their totals, and its source page the
 * instructions that those come from. */
#include "source/inside/collectors.h"

#include "base/files.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "source/ncu/collect.h"
#include "source/ncu/ncu.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Each ordinal is profiled for every name, so a few are all that there is time for. */
enum { MOST_ORDINALS = 4 };

struct filter {
    char text[16 * LONGEST_STRING];
    int launches; /* That it should match. */
};

static int first_with(const struct target *targets, const struct target *target, bool by_name) {
    int i = 0;
    while (by_name ? targets[i].name != target->name : targets[i].ordinal != target->ordinal)
        i++;
    return i;
}

static void make_filter(const struct target *targets, int count, struct filter *filter) {
    int ordinals[MOST_ORDINALS];
    int kept = 0;
    for (int i = 0; i < count && kept < MOST_ORDINALS; i++)
        if (first_with(targets, &targets[i], false) == i)
            ordinals[kept++] = targets[i].ordinal;
    TEXT_SET(filter->text, "::regex:");
    for (int i = 0; i < count; i++) {
        if (first_with(targets, &targets[i], true) != i)
            continue;
        TEXT_ADD(filter->text, "%s^", i ? "|" : "");
        for (const char *c = targets[i].name; *c; c++)
            TEXT_ADD(filter->text, "%c", isalnum((unsigned char)*c) || *c == '_' ? *c : '.');
        TEXT_ADD(filter->text, "$");
        for (int k = 0; k < kept; k++)
            filter->launches += ordinals[k] <= targets[i].launches;
    }
    for (int k = 0; k < kept; k++)
        TEXT_ADD(filter->text, "%s%d", k ? "|" : ":", ordinals[k]);
}

enum column {
    SOURCE,
    EXECUTED,
    SECTORS,
    IDEAL_SECTORS,
    WAVEFRONTS,
    IDEAL_WAVEFRONTS,
    DIVERGENT,
    COLUMNS
};
/* A column is headed by its metric, or by a label if a section that was collected has one. */
static const char *const column_names[COLUMNS][2] = {
    {"Source", "Source"},
    {"inst_executed", "Instructions Executed"},
    {"memory_l2_theoretical_sectors_global", "L2 Theoretical Sectors Global"},
    {"memory_l2_theoretical_sectors_global_ideal", "L2 Theoretical Sectors Global Ideal"},
    {"memory_l1_wavefronts_shared", "L1 Wavefronts Shared"},
    {"memory_l1_wavefronts_shared_ideal", "L1 Wavefronts Shared Ideal"},
    {"smsp__branch_targets_threads_divergent", "Divergent Branches"}};

struct listing {
    struct target *target;
    bool is_targets; /* The rows are of its kernel. */
    int columns[COLUMNS];
    uint64_t entry;
    double most[COUNTS];
};

static void take_instruction(struct listing *listing, const struct row *row, uint64_t offset) {
    struct sighted *sighted = &listing->target->sighted;
    const char *code = row_cell(row, listing->columns[SOURCE]);
    double at[COLUMNS];
    for (int column = 0; column < COLUMNS; column++)
        at[column] = strtod(row_cell(row, listing->columns[column]), NULL);
    locate_most(sighted, listing->most, COUNT_SECTORS, at[SECTORS] - at[IDEAL_SECTORS], offset);
    locate_most(sighted, listing->most, COUNT_WAVEFRONTS, at[WAVEFRONTS] - at[IDEAL_WAVEFRONTS],
                offset);
    locate_most(sighted, listing->most, COUNT_DIVERGENT_BRANCHES, at[DIVERGENT], offset);
    if (strstr(code, " LDG") || strstr(code, " LD."))
        locate_most(sighted, listing->most, COUNT_LOADS, at[EXECUTED], offset);
    if (strstr(code, " RED.") || strstr(code, " REDG") || strstr(code, " ATOMG") ||
        strstr(code, " ATOM."))
        locate_most(sighted, listing->most, COUNT_ATOMICS, at[EXECUTED], offset);
    if (strstr(code, " LDL") || strstr(code, " STL"))
        locate_most(sighted, listing->most, COUNT_SPILLS, at[EXECUTED], offset);
    if (strstr(code, "F2F.F64.F32")) {
        sighted->metrics.counts[COUNT_WIDENINGS] = 1;
        locate_most(sighted, listing->most, COUNT_WIDENINGS, at[EXECUTED], offset);
    }
}

/* Each launch has a row with its kernel's name, a header, and a row for each instruction. */
static bool take_row(void *context, const struct row *row, UNUSED struct error *error) {
    struct listing *listing = context;
    const char *first = row_cell(row, 0);
    if (text_is(first, "Kernel Name")) {
        listing->is_targets = text_is(row_cell(row, 1), listing->target->name);
    } else if (text_is(first, "Address")) {
        listing->entry = 0;
        for (int column = 0; column < COLUMNS; column++) {
            int *at = &listing->columns[column];
            for (*at = row->count - 1; *at >= 0; --*at)
                if (text_is(row->cells[*at], column_names[column][0]) ||
                    text_is(row->cells[*at], column_names[column][1]))
                    break;
        }
    } else if (listing->is_targets && text_starts(first, "0x")) {
        const uint64_t address = strtoull(first, NULL, 16);
        listing->entry = listing->entry ? listing->entry : address;
        take_instruction(listing, row, address - listing->entry);
    }
    return true;
}

static bool read_report(const char *folder, struct target *targets, int count,
                        struct error *error) {
    struct run run = run_of("");
    struct error no_lines;
    char *totals = ncu_export("inside.ncu-rep", "raw", folder, error);
    const bool ok = totals && ncu_read(totals, &run, error);
    char *source = ok ? ncu_export("inside.ncu-rep", "source", folder, &no_lines) : NULL;
    EACH(target, targets, ok ? count : 0)
        EACH(kernel, run.rest.kernels, run.rest.kernel_count) {
            const struct kernel_metrics *metrics = kernel->metrics;
            if (!metrics || metrics->name != target->name || metrics->blocks != target->blocks ||
                metrics->block_threads != target->block_threads)
                continue;
            target->sighted.metrics = *metrics;
            target->again_least_s = target->again_most_s =
                known_or(kernel->time_s / kernel->launches, 0);
            table_visit(source ? source : "", ',', take_row, &(struct listing){target}, &no_lines);
        }
    run_free(&run);
    free(source);
    free(totals);
    return ok;
}

bool look_with_counters(const struct second_run *run, struct target *targets, int count,
                        struct error *error) {
    const struct path report = path_join(run->rerun->folder, "inside.ncu-rep");
    struct filter *filter = memory_new(sizeof *filter);
    struct run nothing = run_of("");
    make_filter(targets, count, filter);
    const char *const options[] = {
        "--kernel-id", filter->text, "--launch-count", string_of("%d", filter->launches),
        "--kill",      "yes",        "--export",       report.text,
        NULL};
    char *log = ncu_run(run->rerun, options, run->limit_s, run->ending, error);
    /* With no report, the log has the reason. */
    const bool ok =
        log && (path_is_file(report.text) ? read_report(run->rerun->folder, targets, count, error)
                                          : ncu_read(log, &nothing, error));
    run_free(&nothing);
    free(log);
    free(filter);
    return ok;
}
