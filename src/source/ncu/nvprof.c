/* nvprof, which came before Nsight Compute: its metrics and its summary of times, as CSV or as
 * text. */
#include "source/ncu/launch_sums.h"

#include "base/table.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum column { DEVICE, KERNEL, INVOCATIONS, METRIC, MEAN, TYPE, CALLS, NAME, COLUMNS };
static const char *const column_names[COLUMNS + 1] = {
    "Device", "Kernel", "Invocations", "Metric Name", "Avg", "Type", "Calls", "Name"};

struct listing {
    struct launch_sums *sums;
    int columns[COLUMNS];
    const char *device, *kernel, *started, *time_unit;
    bool in_activities;
};

static bool take_metric(struct listing *listing, const char *repeats, const char *metric,
                        const char *value, struct error *error) {
    const char *number = strstr(listing->device, " (");
    const char *gpu = string_of(
        "%.*s", (int)(number ? (size_t)(number - listing->device) : strlen(listing->device)),
        listing->device);
    const bool goes_on = listing->started == listing->kernel;
    listing->started = listing->kernel;
    return (goes_on ||
            launch_sums_start(listing->sums,
                              (struct launch_heading){listing->kernel, "", "", "", gpu, repeats},
                              error)) &&
           launch_sums_take(listing->sums, metric, "", value, error);
}

/* Copies are named in brackets. */
static bool take_time(struct listing *listing, const char *name, const char *calls,
                      const char *mean, const char *unit, struct error *error) {
    listing->started = NULL;
    return name[0] == '[' ||
           (launch_sums_start(listing->sums, (struct launch_heading){name, "", "", "", "", calls},
                              error) &&
            launch_sums_take(listing->sums, "Duration", unit, mean, error));
}

static bool take_cells(void *context, const struct row *row, struct error *error) {
    struct listing *listing = context;
    int *columns = listing->columns;
    if (text_is(row->cells[0], "Device") || text_is(row->cells[0], "Type")) {
        for (int column = 0; column < COLUMNS; column++)
            for (columns[column] = row->count - 1;
                 columns[column] >= 0 &&
                 !text_is(row->cells[columns[column]], column_names[column]);)
                columns[column]--;
        return true;
    }
    const char *mean = row_cell(row, columns[MEAN]);
    if (row->count > 1 && columns[TYPE] >= 0 && !row->cells[0][0])
        listing->time_unit = string_of("%s", mean);
    if (!isdigit((unsigned char)mean[0]))
        return true;
    if (text_is(row_cell(row, columns[TYPE]), "GPU activities"))
        return take_time(listing, row_cell(row, columns[NAME]), row_cell(row, columns[CALLS]), mean,
                         listing->time_unit, error);
    listing->device = string_of("%s", row_cell(row, columns[DEVICE]));
    listing->kernel = string_of("%s", row_cell(row, columns[KERNEL]));
    return columns[METRIC] < 0 || take_metric(listing, row_cell(row, columns[INVOCATIONS]),
                                              row_cell(row, columns[METRIC]), mean, error);
}

static const char *next_word(const char **text) {
    const char *start = *text + strspn(*text, " ");
    *text = start + strcspn(start, " ");
    return string_of("%.*s", (int)(*text - start), start);
}

/* A line of the summary has a share, the time, the calls, the mean, the least, the most and the
 * name. */
static bool take_activity(struct listing *listing, const char *line, struct error *error) {
    const char *words[6];
    for (int i = 0; i < COUNT_OF(words); i++)
        words[i] = next_word(&line);
    const size_t digits = strspn(words[3], "0123456789.");
    return !text_ends(words[0], "%") ||
           take_time(listing, line + strspn(line, " "), words[2],
                     string_of("%.*s", (int)digits, words[3]), words[3] + digits, error);
}

static bool take_line(void *context, const struct row *row, struct error *error) {
    static const char ACTIVITIES_START[] = "GPU activities:";
    struct listing *listing = context;
    const char *line = row->cells[0];
    if (text_starts(line, ACTIVITIES_START))
        return take_activity(listing, line + strlen(ACTIVITIES_START), error) &&
               (listing->in_activities = true);
    listing->in_activities &= isdigit((unsigned char)line[0]) != 0;
    if (listing->in_activities)
        return take_activity(listing, line, error);
    if (text_starts(line, "Device \""))
        listing->device = string_of("%s", line + strlen("Device \""));
    else if (text_starts(line, "Kernel: "))
        listing->kernel = string_of("%s", line + strlen("Kernel: "));
    if (!listing->kernel || !isdigit((unsigned char)line[0]) || !strchr(line, ' '))
        return true;
    const char *mean = strrchr(line, ' ') + 1;
    const char *repeats = next_word(&line);
    return repeats[strspn(repeats, "0123456789")] ||
           take_metric(listing, repeats, next_word(&line), mean, error);
}

bool nvprof_read(const char *text, struct launch_sums *sums, struct error *error) {
    struct listing listing = {sums, {-1, -1, -1, -1, -1, -1, -1, -1}, "", .time_unit = ""};
    sums->marks = (struct marks){.points = true};
    return strstr(text, "\"Avg\"") ? table_visit(text, ',', take_cells, &listing, error)
                                   : table_visit_aligned(text, take_line, &listing, error);
}
