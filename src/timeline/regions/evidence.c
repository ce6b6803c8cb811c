/* Steps that the user has named, or that the program marks itself. */
#include "timeline/regions/sequence.h"

#include "base/files.h"
#include "base/text.h"
#include "record/marks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_MARKS = 3, MOST_TRIED = 8 };

/* Marks are believed if this share of the intervals between them are alike, and if those hold the
 * second share of the launches of the kernel that the search started from. */
static const double LEAST_ALIKE = 0.8;
static const double LEAST_HELD = 1.0 / 3;

/* The marks of one optimizer, one loader or one range. */
struct series {
    enum mark_kind kind;
    const char *name; /* A range's, with no counter in it. */
    uint32_t line;
    size_t count;
};

static const char *without_counter(const char *name) {
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    const size_t stem = length;
    while (length > 0 && strchr(" _-#:=/.", name[length - 1]))
        length--;
    return length < stem ? string_of("%.*s", (int)length, name) : name;
}

static bool names_line(const char *step, const struct where *where) {
    const char *colon = strrchr(step, ':');
    char *end = NULL;
    if (!colon || !has_text(where->file) || strtol(colon + 1, &end, 10) != where->line || *end)
        return false;
    const char *file = string_of("%.*s", (int)(colon - step), step);
    return text_is(path_name(file), path_name(where->file));
}

struct evidence evidence_of(const struct events *events) {
    struct evidence evidence = {.of_mark =
                                    memory_new(events->marks.count * sizeof *evidence.of_mark)};
    struct map by_place = {0};
    struct map by_key = {0};
    EACH(mark, events->marks.at, events->marks.count) {
        uint32_t *known = map_at(&by_place, mark->place, mark->stage);
        if (*known == 0) {
            const struct place *place = events_place(events, mark->place);
            const bool is_range = mark->stage == MARK_RANGE;
            const struct series series = {
                .kind = mark->stage,
                .name = is_range && place->where.range ? without_counter(place->where.range) : "",
                .line = is_range ? 0 : place->line};
            uint32_t *index =
                map_at(&by_key, is_range ? (uintptr_t)series.name : series.line, series.kind);
            if (*index == 0 || !evidence.series) {
                *APPEND(evidence.series, evidence.count) = series;
                *index = (uint32_t)evidence.count;
            }
            *known = *index;
        }
        evidence.of_mark[mark - events->marks.at] = *known - 1;
        if (evidence.series)
            evidence.series[*known - 1].count++;
    }
    map_free(&by_place);
    map_free(&by_key);
    return evidence;
}

void evidence_free(struct evidence *evidence) {
    free(evidence->series);
    free(evidence->of_mark);
}

/* Each mark is at the first work that was issued after it, unless another region has taken that. */
static struct marks marks_of(const struct evidence *evidence, const struct sequence *sequence,
                             size_t series) {
    const struct events *events = sequence->events;
    const int process = events->lanes[sequence_event(sequence, 0)->lane].process;
    struct marks marks = {.exact = evidence->series[series].kind != MARK_OPTIMIZER};
    size_t place = 0;
    EACH(mark, events->marks.at, events->marks.count) {
        if (evidence->of_mark[mark - events->marks.at] != series || (int)mark->site != process)
            continue;
        while (place < sequence->count &&
               event_issued_ns(sequence_event(sequence, place)) < mark->start_ns)
            place++;
        if (place == sequence->count || (marks.count > 0 && marks.at[marks.count - 1] == place))
            continue;
        if (!(sequence->at[place] & AFTER_BREAK) ||
            event_issued_ns(sequence_event(sequence, place) - 1) < mark->start_ns)
            *APPEND(marks.at, marks.count) = (uint32_t)place;
    }
    return marks;
}

/* A kernel marks each of its launches, and a line each time that the program comes back to it. A
 * line that launches all of a step is marked by its first kernel. */
static struct marks marks_at_launches(const struct sequence *sequence, const char *step) {
    enum { UNKNOWN, NO, AS_KERNEL, AS_LINE };
    const struct events *events = sequence->events;
    struct map matches = {0};
    struct marks entries = {0};
    struct marks firsts = {0};
    bool was_there = false;
    for (size_t i = 0; i < sequence->count; i++) {
        const struct event *work = sequence_event(sequence, i);
        const bool is_kernel = work->stage == STAGE_KERNEL;
        uint32_t *match = map_at(&matches, is_kernel ? work->site : UINT64_MAX, work->place);
        if (*match == UNKNOWN)
            *match = names_line(step, &events_place(events, work->place)->where) ? AS_LINE
                     : is_kernel && kernel_name_matches(events->sites[work->site].name, step)
                         ? AS_KERNEL
                         : NO;
        if (*match == AS_KERNEL || (*match == AS_LINE && !was_there))
            *APPEND(entries.at, entries.count) = (uint32_t)i;
        if (*match != NO &&
            (!firsts.at || sequence_kind(sequence, i) == sequence_kind(sequence, firsts.at[0])))
            *APPEND(firsts.at, firsts.count) = (uint32_t)i;
        was_there = *match == AS_LINE;
    }
    map_free(&matches);
    free(entries.count >= FEWEST_MARKS ? firsts.at : entries.at);
    return entries.count >= FEWEST_MARKS ? entries : firsts;
}

/* One of PyTorch's own ranges is named by the start of its name, or by the line that opens it. */
static bool is_named(const struct events *events, const struct series *series) {
    if (series->kind == MARK_RANGE)
        return text_is(series->name, without_counter(events->step));
    return series->kind == mark_kind_of(events->step) ||
           names_line(events->step, &events_place(events, series->line)->where);
}

/* The user knows best, even where the steps differ. Only a rare one that is far longer than the
 * mean has another loop in it, and it is cut to the mean, as the last one is. */
static size_t cut_as_named(const struct sequence *sequence, const struct marks *marks,
                           struct cut *steps) {
    enum { FAR_LONGER = 5, RARE = 15 };
    const uint32_t mean =
        (uint32_t)((marks->at[marks->count - 1] - marks->at[0]) / (marks->count - 1));
    size_t longer = 0;
    for (size_t i = 0; i + 1 < marks->count; i++)
        longer += marks->at[i + 1] - marks->at[i] > FAR_LONGER * mean;
    for (size_t i = 0; i < marks->count; i++) {
        const bool is_last = i + 1 == marks->count;
        const uint32_t length =
            (is_last ? (uint32_t)sequence->count : marks->at[i + 1]) - marks->at[i];
        const bool is_cut =
            is_last ? length > mean : length > FAR_LONGER * mean && RARE * longer < marks->count;
        steps[i] =
            (struct cut){.first = marks->at[i], .end = marks->at[i] + (is_cut ? mean : length)};
    }
    return marks->count;
}

struct cut *steps_named(const struct evidence *evidence, const struct sequence *sequence,
                        size_t *count) {
    const struct events *events = sequence->events;
    struct marks marks = {0};
    for (size_t i = 0; i < evidence->count && marks.count < FEWEST_MARKS; i++)
        if (is_named(events, &evidence->series[i])) {
            free(marks.at);
            marks = marks_of(evidence, sequence, i);
        }
    if (marks.count < FEWEST_MARKS) {
        free(marks.at);
        marks = marks_at_launches(sequence, events->step);
    }
    *count = 0;
    struct cut *steps = marks.count >= FEWEST_MARKS ? steps_cut(sequence, &marks, count) : NULL;
    if (steps)
        *count = cut_as_named(sequence, &marks, steps);
    free(marks.at);
    return steps;
}

/* A range of any other name may be around a layer or an epoch. */
static bool may_mark_steps(const struct series *series) {
    return series->count >= FEWEST_MARKS &&
           (series->kind != MARK_RANGE || strcasestr(series->name, "step") ||
            strcasestr(series->name, "iter") || text_is(series->name, "batch"));
}

struct seed_count seeds_in(const struct sequence *sequence, uint32_t seed, const struct cut *steps,
                           size_t count) {
    struct seed_count seeds = {0};
    for (size_t place = 0, step = 0; place < sequence->count; place++) {
        const bool is_seed = sequence_kind(sequence, place) == seed;
        step += step < count && place >= steps[step].end;
        seeds.all += is_seed;
        seeds.held += is_seed && step < count && place >= steps[step].first;
    }
    return seeds;
}

static bool hold_seed(const struct sequence *sequence, uint32_t seed, const struct cut *steps,
                      size_t count) {
    const struct seed_count seeds = seeds_in(sequence, seed, steps, count);
    return 2 * seeds.held >= (double)count && seeds.held >= LEAST_HELD * seeds.all;
}

/* Of one kind, the series with fewer marks comes first: a step ends with the last of its updates.
 */
static bool comes_before(const struct series *a, const struct series *b) {
    return a->kind != b->kind     ? a->kind < b->kind
           : a->count != b->count ? a->count < b->count
                                  : a < b;
}

struct cut *steps_marked(const struct evidence *evidence, const struct sequence *sequence,
                         uint32_t seed, size_t *count) {
    const struct series *last = NULL;
    for (int tried = 0; tried < MOST_TRIED; tried++) {
        const struct series *next = NULL;
        EACH(series, evidence->series, evidence->count)
            if (may_mark_steps(series) && (!last || comes_before(last, series)) &&
                (!next || comes_before(series, next)))
                next = series;
        if (!(last = next))
            break;
        struct marks marks = marks_of(evidence, sequence, (size_t)(next - evidence->series));
        struct cut *steps = marks.count >= FEWEST_MARKS ? steps_cut(sequence, &marks, count) : NULL;
        free(marks.at);
        if (steps && (double)*count >= LEAST_ALIKE * (double)(marks.count - 1) &&
            hold_seed(sequence, seed, steps, *count))
            return steps;
        free(steps);
    }
    *count = 0;
    return NULL;
}

bool evidence_confirms(const struct evidence *evidence, size_t steps) {
    EACH(series, evidence->series, evidence->count)
        if (series->kind == MARK_RANGE && series->count >= steps && series->count <= steps + 1)
            return true;
    return false;
}
