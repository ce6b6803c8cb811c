/* Finds a program's regions, one at a time, each among the work that those before have left. */
#include "timeline/parts.h"
#include "timeline/sequence.h"

#include "base/sampling.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_STEPS = 5,
    FEWEST_LONG_STEPS = 3, /* Of LONG_STEP events or more, which repeat by chance only in set-up. */
    LONG_STEP = 8,
    WARM_UP_STEPS = 12, /* That are run before a graph is captured. */
    MOST_FAILURES = 8,
    MOST_FIRST_CALLS = 4, /* Any more are part of the loop's work. */
    LAUNCH_NS = 5000,     /* What any launch is worth, in choosing where to look first. */
    SAMPLE = 1000,
    COMPILING_NS = 10000000, /* A compiler that takes less has only looked in its cache. */
};

/* A step at either end that is this many times longer than any in the middle is no part of them. */
static const double WARM_UP_FACTOR = 1.5;
static const double OUTLIER_FACTOR = 10;

/* A region needs the first share of the time with the GPU in use. It also needs the second of the
 * time in all regions or, if it recurs, the third. */
static const double LEAST_SHARE = 0.002;
static const double LEAST_LOOPED_SHARE = 0.05;
static const double LEAST_RECURRING_SHARE = 0.01;

struct candidate {
    struct region_total total;
    size_t step_events;
    bool multiplies, replays;
};

struct search {
    const struct events *events;
    struct kinds kinds;
    struct evidence evidence;
    bool *taken; /* By event of the GPU. */
    bool *tunes; /* Likewise: it is one of an autotuner's trials. */
    bool *tried; /* By kind. */
    struct candidate *candidates;
    int candidate_count;
    struct stretches stretches;
};

static double weight_ns(const struct event *work) {
    return LAUNCH_NS + (double)work->duration_ns;
}

/* An autotuner puts kernels of its own around each trial, to check and to time it. */
static void find_tuning(struct search *search) {
    enum { LONGEST_TRIAL = 12 };
    const struct event_list *work = &search->events->work;
    size_t last = SIZE_MAX;
    for (size_t i = 0; i < work->count; i++) {
        if (work->at[i].stage != STAGE_KERNEL ||
            search->kinds.roles[kind_of_work(&search->kinds, work, i)] != KERNEL_TUNING)
            continue;
        for (size_t trial = last != SIZE_MAX && i - last <= LONGEST_TRIAL ? last : i; trial <= i;
             trial++)
            search->tunes[trial] = true;
        last = i;
    }
}

/* A compiler's trials repeat, but are no loop of the program's. */
static bool is_trial(const struct search *search, size_t index) {
    return search->tunes[index] ||
           events_place(search->events, search->events->work.at[index].place)->compiles;
}

static bool is_open(const struct search *search, size_t index) {
    return !search->taken[index] && !is_trial(search, index) &&
           search->events->work.at[index].stage != STAGE_MIGRATION;
}

/* Devices that work side by side take the same steps, so the busiest one stands for them all. */
static struct sequence open_work(const struct search *search) {
    const struct events *events = search->events;
    struct sequence sequence = {events, &search->kinds};
    double *busy_ns = memory_new(events->lane_count * sizeof *busy_ns);
    size_t busiest = 0;
    for (size_t i = 0; i < events->work.count; i++) {
        const struct event *work = &events->work.at[i];
        busy_ns[work->lane] +=
            is_open(search, i) ? weight_ns(work) * (work->stage == STAGE_KERNEL ? 1 : 1e-6) : 0;
        busiest = busy_ns[work->lane] > busy_ns[busiest] ? work->lane : busiest;
    }
    free(busy_ns);
    const struct lane *lead = &events->lanes[busiest];
    bool broken = false;
    for (size_t i = 0; i < events->work.count; i++) {
        const struct lane *lane = &events->lanes[events->work.at[i].lane];
        const int64_t last_ns =
            sequence.count > 0 ? event_end_ns(sequence_event(&sequence, sequence.count - 1)) : 0;
        broken = broken || search->taken[i] ||
                 (is_trial(search, i) && events->work.at[i].start_ns - last_ns > COMPILING_NS);
        if (!is_open(search, i) || lane->process != lead->process ||
            (lane->device != lead->device && lane->device >= 0))
            continue;
        *APPEND(sequence.at, sequence.count) = (uint32_t)i | (broken ? AFTER_BREAK : 0);
        broken = false;
    }
    return sequence;
}

/* The kernel that takes the most time or, if no loop has been found by one, a kind of copy. */
static bool choose_seed(struct search *search, const struct sequence *sequence, uint32_t *seed) {
    struct use {
        double count, weight_ns;
    } *uses = memory_new(search->kinds.count * sizeof *uses);
    for (size_t place = 0; place < sequence->count; place++) {
        struct use *use = &uses[sequence_kind(sequence, place)];
        use->count++;
        use->weight_ns += weight_ns(sequence_event(sequence, place));
    }
    double most_ns = 0;
    for (uint32_t kind = (uint32_t)search->kinds.count;
         kind-- > 0 &&
         (kind >= FIRST_KERNEL_KIND ||
          (search->candidate_count == 0 && (most_ns == 0 || *seed < FIRST_KERNEL_KIND)));)
        if (!search->tried[kind] && uses[kind].count >= FEWEST_LONG_STEPS &&
            uses[kind].weight_ns > most_ns) {
            most_ns = uses[kind].weight_ns;
            *seed = kind;
        }
    free(uses);
    return most_ns > 0;
}

struct steps {
    const struct sequence *sequence;
    const struct cut *at;
    size_t count;
    enum step_source source;
};

static int64_t start_ns(const struct steps *steps, size_t step) {
    return sequence_event(steps->sequence, steps->at[step].first)->start_ns;
}

static int64_t end_ns(const struct steps *steps, size_t step) {
    int64_t last_ns = 0;
    for (size_t place = steps->at[step].first; place < steps->at[step].end; place++)
        if (event_end_ns(sequence_event(steps->sequence, place)) > last_ns)
            last_ns = event_end_ns(sequence_event(steps->sequence, place));
    return last_ns;
}

static bool runs_on(const struct steps *steps, size_t step) {
    return step + 1 < steps->count && steps->at[step].end == steps->at[step + 1].first &&
           !(steps->sequence->at[steps->at[step].end] & AFTER_BREAK);
}

static double period_ns(const struct steps *steps, size_t step) {
    return (double)((runs_on(steps, step) ? start_ns(steps, step + 1) : end_ns(steps, step)) -
                    start_ns(steps, step));
}

static bool loads_code(const struct steps *steps, size_t step) {
    for (size_t place = steps->at[step].first; place < steps->at[step].end; place++)
        if (sequence_event(steps->sequence, place)->flags & IS_FIRST)
            return true;
    return false;
}

/* With whatever lies between it and the next. */
static double spacing_ns(const struct steps *steps, size_t step) {
    return step + 1 < steps->count ? (double)(start_ns(steps, step + 1) - start_ns(steps, step))
                                   : 0;
}

/* Leaves out the slow steps at the start, and any that lie far from the rest. Returns how many of
 * them were at the start. */
static size_t trim(struct steps *steps) {
    const size_t count = steps->count;
    double longest_ns = 0;
    double widest_ns = 0;
    for (size_t i = count / 4 + (count < 4); i <= count * 3 / 4; i++) {
        longest_ns = fmax(longest_ns, period_ns(steps, i));
        widest_ns = fmax(widest_ns, spacing_ns(steps, i));
    }
    size_t warm_up = 0;
    for (size_t i = 0; i < (count < 40 ? (count + 2) / 4 : count / 10) + (count >= 8); i++)
        if (period_ns(steps, i) >
                (i < 3 || loads_code(steps, i) ? WARM_UP_FACTOR : OUTLIER_FACTOR) * longest_ns ||
            spacing_ns(steps, i) > OUTLIER_FACTOR * widest_ns)
            warm_up = i + 1;
    for (size_t i = count - 1; i > warm_up + 1 && i + 1 + count / 10 >= count; i--)
        if (spacing_ns(steps, i - 1) > OUTLIER_FACTOR * widest_ns)
            steps->count = i;
    steps->at += warm_up;
    steps->count -= warm_up;
    return warm_up;
}

/* A few steps that each bring new kernels are a framework trying them out. */
static bool is_tuning(const struct steps *steps) {
    enum { MOST_TRIALS = 20 };
    size_t loading = 0;
    for (size_t i = 1; i < steps->count && steps->count <= MOST_TRIALS; i++)
        loading += loads_code(steps, i);
    return 2 * loading >= steps->count;
}

/* What the host usually takes before a step's first work, which is part of the step. */
static int64_t usual_lead_ns(const struct steps *steps) {
    double leads_ns[SAMPLE];
    int count = 0;
    for (size_t i = 0; i < steps->count && count < SAMPLE; i += 1 + steps->count / SAMPLE)
        if (runs_on(steps, i))
            leads_ns[count++] = fmax(0, (double)(start_ns(steps, i + 1) - end_ns(steps, i)));
    return count > 0 ? (int64_t)summarize(leads_ns, count).median : 0;
}

static void take_until(struct search *search, size_t first, int64_t until_ns) {
    const struct event_list *work = &search->events->work;
    for (size_t i = first; i < work->count && (i == first || work->at[i].start_ns < until_ns); i++)
        search->taken[i] = true;
}

static void add_stretches(struct search *search, const struct steps *steps,
                          struct candidate *candidate) {
    const int64_t lead_ns = usual_lead_ns(steps);
    for (size_t first = 0, last = 0; first < steps->count; first = ++last) {
        while (runs_on(steps, last))
            last++;
        const size_t index = steps->sequence->at[steps->at[first].first] & ~AFTER_BREAK;
        const int64_t free_ns = index > 0 ? event_end_ns(&search->events->work.at[index - 1]) : 0;
        const int64_t from_ns = start_ns(steps, first);
        const struct stretch stretch = {
            from_ns - (int64_t)fmin((double)lead_ns, fmax(0, (double)(from_ns - free_ns))),
            end_ns(steps, last), search->candidate_count};
        *APPEND(search->stretches.at, search->stretches.count) = stretch;
        candidate->total.time_s += 1e-9 * (double)(stretch.end_ns - stretch.start_ns);
        candidate->total.occurrences++;
        take_until(search, index, stretch.end_ns);
    }
}

/* With too few replays for a loop, the layers of one would pass for steps. */
static bool divides_replay(const struct steps *steps) {
    size_t replayed = 0;
    size_t replays = 0;
    for (size_t place = steps->at[0].first; place < steps->at[steps->count - 1].end; place++) {
        replayed += (sequence_event(steps->sequence, place)->flags & IN_REPLAY) != 0;
        replays += (sequence_event(steps->sequence, place)->flags & STARTS_REPLAY) != 0;
    }
    return 2 * replayed > steps->at[steps->count - 1].end - steps->at[0].first &&
           2 * replays < steps->count;
}

/* What comes before the replays of a graph may be its warm-up, whose layers would pass for steps.
 */
static bool is_region(const struct search *search, const struct steps *steps) {
    if (steps->count < FEWEST_LONG_STEPS)
        return false;
    if (steps->source == STEP_FLAG || steps->source == STEP_MARKED)
        return true;
    const struct cut usual = steps->at[steps->count / 2];
    const size_t events = usual.end - usual.first;
    const bool is_first = search->candidate_count == 0;
    const bool leads_in = !is_first && start_ns(steps, 0) < search->stretches.at[0].start_ns;
    const size_t spanned = steps->at[steps->count - 1].end - steps->at[0].first;
    return !divides_replay(steps) &&
           steps->count >= (events >= LONG_STEP && !leads_in ? FEWEST_LONG_STEPS : FEWEST_STEPS) &&
           (is_first ||
            (!is_tuning(steps) &&
             !(leads_in && spanned <= WARM_UP_STEPS * search->candidates[0].step_events &&
               search->candidates[0].replays)));
}

static bool add_candidate(struct search *search, struct steps steps) {
    if (!is_region(search, &steps))
        return false;
    const struct cut usual = steps.at[steps.count / 2];
    const struct steps all = steps;
    struct candidate candidate = {{.warm_up_steps = (double)trim(&steps)}};
    candidate.total.steps = (double)steps.count;
    candidate.total.step_source =
        steps.source == STEP_INFERRED && evidence_confirms(&search->evidence, all.count)
            ? STEP_MARKED
            : steps.source;
    candidate.step_events = usual.end - usual.first;
    candidate.replays = sequence_event(steps.sequence, usual.first)->flags & STARTS_REPLAY;
    for (size_t place = usual.first; place < usual.end; place++) {
        const enum kernel_role role = search->kinds.roles[sequence_kind(steps.sequence, place)];
        candidate.total.trains =
            candidate.total.trains || role == KERNEL_BACKWARD || role == KERNEL_OPTIMIZER ||
            events_place(search->events, sequence_event(steps.sequence, place)->place)->is_backward;
        candidate.multiplies = candidate.multiplies || role == KERNEL_MATMUL;
    }
    add_stretches(search, &steps, &candidate);
    /* The steps that were left out make no region of their own. */
    for (size_t i = 0; i < all.count; i++)
        if (&all.at[i] < steps.at || &all.at[i] >= steps.at + steps.count)
            take_until(search, all.sequence->at[all.at[i].first] & ~AFTER_BREAK, end_ns(&all, i));
    *APPEND(search->candidates, search->candidate_count) = candidate;
    return true;
}

/* The program's own marks come first, then the replays of a graph, and last a guess. */
static struct steps steps_around(const struct search *search, const struct sequence *sequence,
                                 uint32_t seed) {
    struct steps steps = {.sequence = sequence, .source = STEP_MARKED};
    if ((steps.at = steps_marked(&search->evidence, sequence, seed, &steps.count)))
        return steps;
    struct marks marks = step_marks(sequence, seed);
    struct cut *cuts = marks.count > 2 ? steps_cut(sequence, &marks, &steps.count) : NULL;
    free(marks.at);
    steps.at = steps_widen(sequence, cuts, &steps.count);
    steps.source = marks.exact ? STEP_GRAPH : STEP_INFERRED;
    return steps;
}

static void find_named(struct search *search) {
    const struct sequence sequence = open_work(search);
    struct steps steps = {.sequence = &sequence, .source = STEP_FLAG};
    struct cut *cuts = sequence.at ? steps_named(&search->evidence, &sequence, &steps.count) : NULL;
    steps.at = cuts;
    add_candidate(search, steps);
    free(cuts);
    free(sequence.at);
}

static void find_candidates(struct search *search) {
    if (search->events->step)
        find_named(search);
    double found_s = search->candidate_count > 0 ? search->candidates->total.time_s : 0;
    for (int failures = 0; failures < MOST_FAILURES;) {
        const struct sequence sequence = open_work(search);
        uint32_t seed = 0;
        if (!sequence.at || !choose_seed(search, &sequence, &seed)) {
            free(sequence.at);
            return;
        }
        const struct steps steps = steps_around(search, &sequence, seed);
        const bool found = add_candidate(search, steps);
        const double time_s =
            found ? search->candidates[search->candidate_count - 1].total.time_s : 0;
        found_s += time_s;
        search->tried[seed] = !found;
        failures += time_s <= LEAST_RECURRING_SHARE * found_s;
        free((void *)steps.at);
        free(sequence.at);
    }
}

static int by_start(const void *a, const void *b) {
    const struct stretch *left = a;
    const struct stretch *right = b;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

static bool matters(const struct search *search, const struct region_total *region) {
    const struct events *events = search->events;
    const int64_t first_ns = events->calls.count ? events->calls.at[0].start_ns : 0;
    double looped_s = 0;
    double longest_s = 0;
    EACH(candidate, search->candidates, search->candidate_count) {
        looped_s += candidate->total.time_s;
        longest_s = fmax(longest_s, candidate->total.time_s);
    }
    if (region->step_source == STEP_FLAG)
        return true;
    return region->time_s >
               LEAST_SHARE * 1e-9 *
                   (double)(events->work.at[events->work.count - 1].start_ns - first_ns) &&
           region->time_s >= (region->occurrences > 1 ? LEAST_RECURRING_SHARE * looped_s
                                                      : LEAST_LOOPED_SHARE * longest_s);
}

static bool has_first_calls(const struct search *search, int64_t from_ns, int64_t until_ns) {
    const struct event_list *work = &search->events->work;
    for (size_t i = events_from(work, from_ns); i < work->count && work->at[i].start_ns < until_ns;
         i++)
        if (work->at[i].flags & IS_FIRST || is_trial(search, i))
            return true;
    return false;
}

/* Once a region has come round again, what lies between two stretches is paid again and again, so
 * it goes to the later one. A few gaps in which new code is compiled or first run are set apart. */
static void keep_regions(struct search *search, struct profile *profile, struct candidate **kept) {
    struct stretches *stretches = &search->stretches;
    int *places = memory_new((size_t)search->candidate_count * sizeof *places); /* From 1. */
    int *first_calls = memory_new((size_t)search->candidate_count * sizeof *first_calls);
    size_t count = 0;
    for (int i = 0; i < search->candidate_count; i++)
        places[i] = matters(search, &search->candidates[i].total) ? 0 : -1;
    qsort(stretches->at, stretches->count, sizeof *stretches->at, by_start);
    for (size_t i = 0; i < stretches->count; i++) {
        struct stretch stretch = stretches->at[i];
        struct stretch *before = count > 0 ? &stretches->at[count - 1] : NULL;
        int *place = &places[stretch.region];
        const bool recurs = before && *place > 0 &&
                            !(has_first_calls(search, before->end_ns, stretch.start_ns) &&
                              first_calls[stretch.region]++ < MOST_FIRST_CALLS);
        if (recurs || (before && stretch.start_ns < before->end_ns))
            stretch.start_ns = before->end_ns;
        if (*place < 0 || stretch.end_ns <= stretch.start_ns)
            continue;
        if (*place == 0) {
            kept[profile->region_count] = &search->candidates[stretch.region];
            const struct region_total *found = &search->candidates[stretch.region].total;
            *APPEND(profile->regions, profile->region_count) =
                (struct region_total){.name = "the loop",
                                      .steps = found->steps,
                                      .warm_up_steps = found->warm_up_steps,
                                      .step_source = found->step_source,
                                      .trains = found->trains,
                                      .start_s = 1e-9 * (double)stretch.start_ns};
            *place = profile->region_count;
        }
        stretch.region = *place - 1;
        struct region_total *region = &profile->regions[stretch.region];
        region->time_s += 1e-9 * (double)(stretch.end_ns - stretch.start_ns);
        region->step_s = region->time_s / region->steps;
        region->end_s = 1e-9 * (double)stretch.end_ns;
        if (before && before->region == stretch.region && before->end_ns == stretch.start_ns) {
            before->end_ns = stretch.end_ns;
        } else {
            region->occurrences++;
            stretches->at[count++] = stretch;
        }
    }
    stretches->count = count;
    free(places);
    free(first_calls);
}

/* Where several need telling apart, by what their kernels are for and by their order. */
static void name_regions(struct profile *profile, struct candidate *const *kept) {
    int training = -1;
    int validation = -1;
    for (int i = 0; i < profile->region_count; i++)
        if (kept[i]->total.trains &&
            (training < 0 || profile->regions[i].time_s > profile->regions[training].time_s))
            training = i;
    for (int i = 0; profile->region_count > 1 && i < profile->region_count; i++) {
        struct region_total *region = &profile->regions[i];
        if (training >= 0 && validation < 0 && !kept[i]->total.trains &&
            region->end_s > profile->regions[training].start_s &&
            (kept[i]->multiplies || region->occurrences > 1))
            validation = i;
        region->name = i == training     ? "training"
                       : i == validation ? "validation"
                                         : string_of("loop %d", i + 1);
    }
}

struct stretches regions_find(const struct events *events, struct profile *profile) {
    if (events->work.count == 0)
        return (struct stretches){0};
    struct search search = {.events = events,
                            .kinds = kinds_of(events),
                            .evidence = evidence_of(events),
                            .taken = memory_new(events->work.count * sizeof(bool)),
                            .tunes = memory_new(events->work.count * sizeof(bool))};
    search.tried = memory_new(search.kinds.count * sizeof(bool));
    find_tuning(&search);
    find_candidates(&search);
    struct candidate **kept =
        memory_new((size_t)search.candidate_count * sizeof(struct candidate *));
    if (search.candidate_count > 0)
        keep_regions(&search, profile, kept);
    name_regions(profile, kept);
    kinds_free(&search.kinds);
    free(kept);
    free(search.taken);
    free(search.tunes);
    evidence_free(&search.evidence);
    free(search.tried);
    free(search.candidates);
    return search.stretches;
}
