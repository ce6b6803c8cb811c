/* Cuts a sequence into steps at its marks, and keeps those that are like the usual one. */
#include "timeline/regions/sequence.h"

#include <math.h>
#include <stdlib.h>

/* A step that is alike has this share of the usual one's kernels, since libraries pick other
 * kernels as shapes vary, and up to this factor more, such as those of a line in a log. */
static const double LEAST_COMMON = 0.7;
static const double MOST_EXTRA = 1.5;

struct pattern {
    const struct sequence *sequence;
    struct cut usual;
    double kernels, matmuls, kernel_ns;
    uint32_t *counts, *used;              /* By kind. The second is all zero between uses. */
    uint32_t *stack_counts, *stacks_used; /* The same by call stack. */
};

enum likeness { UNLIKE, ALIKE, LONGER };

/* A launch from the same call stack is the same launch, whichever kernel a library has picked. */
static enum likeness compare(const struct pattern *pattern, struct cut cut) {
    const struct sequence *sequence = pattern->sequence;
    const double events = pattern->usual.end - pattern->usual.first;
    double kernels = 0;
    double common = 0;
    double common_kernels = 0;
    double foreign_ns = 0;
    double matmuls[2] = {0}; /* Those that the usual step lacks, and those that it has. */
    for (size_t place = cut.first; place < cut.end; place++) {
        const struct event *event = sequence_event(sequence, place);
        const uint32_t kind = sequence_kind(sequence, place);
        const uint32_t stack = sequence_stack(sequence, place);
        const bool has_stack = pattern->stacks_used[stack]++ < pattern->stack_counts[stack];
        const bool expected = pattern->used[kind]++ < pattern->counts[kind] || has_stack;
        const bool is_kernel = event->stage == STAGE_KERNEL;
        kernels += is_kernel;
        common += expected;
        matmuls[expected] += is_kernel && sequence->kinds->roles[kind] == KERNEL_MATMUL;
        common_kernels += expected && is_kernel;
        foreign_ns +=
            is_kernel && pattern->counts[kind] == 0 && !has_stack ? (double)event->duration_ns : 0;
    }
    for (size_t place = cut.first; place < cut.end; place++) {
        pattern->used[sequence_kind(sequence, place)] = 0;
        pattern->stacks_used[sequence_stack(sequence, place)] = 0;
    }
    /* A library has many kernels for a matmul, so one may stand for another. */
    const double swapped = fmin(matmuls[false], fmax(0, pattern->matmuls - matmuls[true]));
    if (common_kernels + swapped < LEAST_COMMON * pattern->kernels ||
        2 * (common + swapped) < events || 4 * common < events)
        return UNLIKE;
    return kernels > MOST_EXTRA * pattern->kernels + 4 ||
                   cut.end - cut.first > MOST_EXTRA * events + 8 ||
                   (kernels > pattern->kernels + 1 &&
                    foreign_ns > (MOST_EXTRA - 1) * pattern->kernel_ns &&
                    common_kernels >= pattern->kernels)
               ? LONGER
               : ALIKE;
}

/* From a mark to the next, or to a break. */
static struct cut cut_at(const struct sequence *sequence, const struct marks *marks, size_t index) {
    const size_t next = index + 1 < marks->count ? marks->at[index + 1] : sequence->count;
    struct cut cut = {marks->at[index], marks->at[index] + 1};
    while (cut.end < next && !(sequence->at[cut.end] & AFTER_BREAK))
        cut.end++;
    return cut;
}

static int by_length(const void *a, const void *b) {
    const struct cut *left = a;
    const struct cut *right = b;
    const int64_t longer = (int64_t)(left->end - left->first) - (right->end - right->first);
    return (longer > 0) - (longer < 0);
}

/* The usual step is one of the median length. */
static struct pattern pattern_of(const struct sequence *sequence, const struct marks *marks) {
    enum { SAMPLE = 255 };
    struct cut sample[SAMPLE];
    const size_t count = marks->count - 1 < SAMPLE ? marks->count - 1 : SAMPLE;
    for (size_t i = 0; i < count; i++)
        sample[i] = cut_at(sequence, marks, i * (marks->count - 1) / count);
    qsort(sample, count, sizeof *sample, by_length);
    const size_t bytes = sequence->kinds->count * sizeof(uint32_t);
    const size_t stack_bytes = (sequence->events->place_count + 1) * sizeof(uint32_t);
    struct pattern pattern = {.sequence = sequence,
                              .usual = sample[count / 2],
                              .counts = memory_new(bytes),
                              .used = memory_new(bytes),
                              .stack_counts = memory_new(stack_bytes),
                              .stacks_used = memory_new(stack_bytes)};
    for (size_t place = pattern.usual.first; place < pattern.usual.end; place++) {
        const struct event *event = sequence_event(sequence, place);
        pattern.counts[sequence_kind(sequence, place)]++;
        pattern.stack_counts[sequence_stack(sequence, place)] +=
            sequence_stack(sequence, place) > 0;
        pattern.kernels += event->stage == STAGE_KERNEL;
        pattern.matmuls += event->stage == STAGE_KERNEL &&
                           sequence->kinds->roles[sequence_kind(sequence, place)] == KERNEL_MATMUL;
        pattern.kernel_ns += event->stage == STAGE_KERNEL ? (double)event->duration_ns : 0;
    }
    return pattern;
}

/* How many events before `mark` are the same as those that end the usual step. */
static uint32_t lead_in(const struct pattern *pattern, uint32_t mark) {
    const struct sequence *sequence = pattern->sequence;
    uint32_t lead = 0;
    while (lead < mark && pattern->usual.first + lead + 1 < pattern->usual.end &&
           !(sequence->at[mark - lead] & AFTER_BREAK) &&
           sequence_kind(sequence, mark - lead - 1) ==
               sequence_kind(sequence, pattern->usual.end - lead - 1))
        lead++;
    return lead;
}

/* A mark is anywhere in its step. The first step after something else shows how far in. */
static void move_to_starts(const struct pattern *pattern, struct marks *marks) {
    const struct sequence *sequence = pattern->sequence;
    const uint32_t length = pattern->usual.end - pattern->usual.first;
    uint32_t lead = 0;
    for (size_t i = 0; i < marks->count; i++) {
        const struct cut before = i > 0 ? cut_at(sequence, marks, i - 1) : (struct cut){0};
        const bool starts_run = before.end != marks->at[i] || compare(pattern, before) != ALIKE;
        uint32_t own = starts_run ? lead_in(pattern, marks->at[i]) : 0;
        own = sequence_meets_lull(sequence, marks->at[i] - own) ? 0 : own;
        lead = own > lead && (own + 1 < length || i == 0) ? own : lead;
    }
    for (size_t i = 0; i < marks->count; i++)
        for (uint32_t moved = 0;
             moved < lead && marks->at[i] > (i > 0 ? marks->at[i - 1] + 1 : 0) &&
             !(sequence->at[marks->at[i]] & AFTER_BREAK);
             moved++)
            marks->at[i]--;
}

static void pattern_free(struct pattern *pattern) {
    free(pattern->counts);
    free(pattern->used);
    free(pattern->stack_counts);
    free(pattern->stacks_used);
}

struct cut *steps_cut(const struct sequence *sequence, struct marks *marks, size_t *count) {
    struct pattern pattern = pattern_of(sequence, marks);
    if (!marks->exact) {
        move_to_starts(&pattern, marks);
        pattern_free(&pattern);
        pattern = pattern_of(sequence, marks);
    }
    const uint32_t length = pattern.usual.end - pattern.usual.first;
    struct cut *steps = memory_uncleared(marks->count * sizeof *steps);
    *count = 0;
    bool after_longer = false;
    for (size_t i = 0; i < marks->count; i++) {
        struct cut cut = cut_at(sequence, marks, i);
        const bool last = i + 1 == marks->count || cut.end < marks->at[i + 1];
        enum likeness likeness = compare(&pattern, cut);
        /* The last step of a run has whatever follows it. Long ones in a row are another loop. */
        const bool in_row =
            after_longer || (!last && likeness == LONGER &&
                             compare(&pattern, cut_at(sequence, marks, i + 1)) == LONGER);
        after_longer = likeness == LONGER && !last;
        if ((last && !(in_row && likeness == LONGER)) || (likeness == LONGER && !in_row)) {
            cut.end = cut.end - cut.first > length ? cut.first + length : cut.end;
            likeness = compare(&pattern, cut);
        }
        if (likeness == ALIKE)
            steps[(*count)++] = cut;
    }
    pattern_free(&pattern);
    return steps;
}

/* Of the kernels that come once in `usual`, the one that comes most often in all. */
static struct marks commonest_marks(const struct sequence *sequence, struct cut usual) {
    uint32_t *in_usual = memory_new(sequence->kinds->count * sizeof *in_usual);
    size_t *in_all = memory_new(sequence->kinds->count * sizeof *in_all);
    uint32_t best = 0;
    size_t most = 0;
    for (size_t place = 0; place < sequence->count; place++) {
        in_all[sequence_kind(sequence, place)]++;
        in_usual[sequence_kind(sequence, place)] += place >= usual.first && place < usual.end;
    }
    for (uint32_t kind = FIRST_KERNEL_KIND; kind < sequence->kinds->count; kind++)
        if (in_usual[kind] == 1 && in_all[kind] > most) {
            most = in_all[kind];
            best = kind;
        }
    free(in_usual);
    free(in_all);
    struct marks marks = {0};
    for (size_t place = 0; most > 0 && place < sequence->count; place++)
        if (sequence_kind(sequence, place) == best)
            *APPEND(marks.at, marks.count) = (uint32_t)place;
    return marks;
}

struct cut *steps_widen(const struct sequence *sequence, struct cut *steps, size_t *count) {
    static const double NOTABLY_MORE = 1.1;
    if (!steps || *count == 0 ||
        sequence_event(sequence, steps[*count / 2].first)->flags & STARTS_REPLAY)
        return steps;
    const struct cut usual = steps[*count / 2];
    struct marks marks = commonest_marks(sequence, usual);
    size_t more = 0;
    struct cut *wider = marks.count > 2 && (double)marks.count > NOTABLY_MORE * (double)*count
                            ? steps_cut(sequence, &marks, &more)
                            : NULL;
    free(marks.at);
    const struct cut other = more > 0 ? wider[more / 2] : (struct cut){0};
    const double ratio = (double)(other.end - other.first) / (usual.end - usual.first);
    const bool better = (double)more > NOTABLY_MORE * (double)*count && fabs(ratio - 1) < 0.15;
    free(better ? steps : wider);
    *count = better ? more : *count;
    return better ? wider : steps;
}
