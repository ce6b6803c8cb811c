#include "source/cupti/kernel_metrics.h"

#include "base/strings.h"
#include "base/text.h"
#include "knowledge/kernel_name.h"
#include "source/cupti/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char UNIT_KEY[] = "unit";

/* No launch does more of anything, and matmuls of such counts stay finite. */
static const double MOST_COUNTED = 1e20;

static const char *on_one_line(const char *text, int most_bytes) {
    char plain[LONGEST_STRING];
    TEXT_SET(plain, "%.*s", most_bytes, text);
    for (char *c = plain; (c = strpbrk(c, "\t\n")); c++)
        *c = ' ';
    return string_of("%s", plain);
}

void metrics_write(FILE *out, struct sighted sighted, struct cubins *cubins,
                   struct sources *sources) {
    enum { LONGEST_FILE = 400, LONGEST_SOURCE = 200 };
    struct kernel_metrics *metrics = &sighted.metrics;
    const struct code code = cubins_code(cubins, metrics->name);
    char text[LONGEST_RECORD_TEXT];
    metrics->counts[COUNT_DEBUG] = code.is_debug;
    metrics->counts[COUNT_WIDENINGS] = fmax(metrics->counts[COUNT_WIDENINGS], code.widenings);
    if (metrics->collector == COLLECTOR_BINARY && !code.is_debug && !code.widenings)
        return;
    if (code.is_debug)
        sighted_at(&sighted, COUNT_DEBUG, 0);
    if (code.widenings && !(sighted.located & 1U << COUNT_WIDENINGS))
        sighted_at(&sighted, COUNT_WIDENINGS, code.widening_at);
    TEXT_SET(text, "%s\n", on_one_line(metrics->name, LONGEST_STRING));
    if (metrics->unit)
        TEXT_ADD(text, "%s %s\n", UNIT_KEY, metrics->unit);
    for (int count = 0; count < COUNTS; count++) {
        if (!(metrics->counts[count] > 0))
            continue;
        const struct where where = sighted.located & 1U << count
                                       ? cubins_line(cubins, metrics->name, sighted.offsets[count])
                                       : (struct where){0};
        TEXT_ADD(text, "%s %.0f", count_ids[count], metrics->counts[count]);
        if (where.line > 0)
            TEXT_ADD(text, "\t%d\t%s\t%s", where.line, on_one_line(where.file, LONGEST_FILE),
                     on_one_line(sources_line(sources, where.file, where.line), LONGEST_SOURCE));
        TEXT_ADD(text, "\n");
    }
    recording_put_text(out,
                       (struct record){0, (int64_t)metrics->blocks, (int64_t)metrics->block_threads,
                                       .kind = RECORD_INSIDE,
                                       .detail = (uint8_t)metrics->collector},
                       text);
}

static const char *next_field(char **rest, const char *ends) {
    char *field = strsep(rest, ends);
    if (field)
        text_make_plain(field);
    return string_of("%s", field ? field : "");
}

struct kernel_metrics metrics_parse(const struct record *record, char *text) {
    struct kernel_metrics metrics = {
        next_field(&text, "\n"), fmax(0, (double)record->start_ns), fmax(0, (double)record->end_ns),
        record->detail < COLLECTORS ? record->detail : COLLECTOR_BINARY};
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        const char *key = next_field(&line, " ");
        const char *value = next_field(&line, "\t");
        const int count = text_index(count_ids, key);
        if (text_is(key, UNIT_KEY))
            metrics.unit = value;
        if (count < 0)
            continue;
        const long number = strtol(next_field(&line, "\t"), NULL, 10);
        metrics.counts[count] = fmin(fmax(0, floor(strtod(value, NULL))), MOST_COUNTED);
        if (number <= 0 || number > INT32_MAX)
            continue;
        struct where *where = &metrics.lines[count];
        where->line = (int)number;
        where->function = kernel_name_brief(metrics.name);
        where->file = next_field(&line, "\t");
        where->source = next_field(&line, "\t");
    }
    return metrics;
}
