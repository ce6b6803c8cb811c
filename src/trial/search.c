#include "trial/search.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/fixes.h"
#include "trial/judge.h"
#include "trial/patch.h"

#include <stdlib.h>

/* The winner was chosen for being fast once, so it is timed again in up to this many pairs. */
enum { CONFIRMING_PAIRS = 2, OTHER_SEED = 1 };

static const char SLOWER[] = "it is slower";
static const char WITHIN_NOISE[] = "any gain is within the noise";

struct search {
    const struct search_request *request;
    struct trials *trials;
    double end_s;
    bool interrupted;
    struct reference reference;
    struct timings before, after;
    /* The best version so far. */
    struct fix_set kept;
    struct patch patch;
    struct sample best;
    int workers;
};

static double left_s(const struct search *search) {
    return search->end_s - clock_now_s();
}

static bool is_interrupted(const struct search *search) {
    return search->interrupted || interrupt_signal();
}

static struct sample take(struct search *search, struct sample_request request) {
    request.limit_s = request.limit_s > 0 ? request.limit_s : fmax(1, left_s(search));
    const struct sample sample = sample_take(search->request->rerun, request);
    search->interrupted |= sample.interrupted;
    return sample;
}

/* What one pair of runs to confirm the best version would take. */
static double pair_s(const struct search *search) {
    return search->reference.sample.wall_s +
           fmin(search->best.wall_s, 2 * search->reference.sample.wall_s);
}

static bool time_unchanged(struct search *search, struct error *error) {
    struct reference *reference = &search->reference;
    notice("timing the program as it is");
    search->best = reference->sample = take(search, (struct sample_request){0});
    if (reference->sample.fault)
        return fail(error, "the program could not be timed: %s", reference->sample.fault);
    if (!reference->sample.has_steps && !search->request->against)
        return fail(error, "the program ended with too few steps of PyTorch to time. To time a "
                           "change of your own in any program, give it as --against 'COMMAND'");
    if (reference->sample.has_steps && !patches_prepare(search->request->rerun, error))
        return false;
    timings_add(&search->before, reference->sample.step_s);
    notice("%s takes %s; timing it with another seed",
           reference->sample.has_steps ? "a step" : "a run",
           show_time(reference->sample.step_s).text);
    const struct sample other = take(search, (struct sample_request){.seed = OTHER_SEED});
    if (other.fault)
        return is_interrupted(search) ||
               fail(error, "the program's second run failed: %s", other.fault);
    timings_add(&search->before, other.step_s);
    reference->seed_drift = drift_between(&reference->sample, &other);
    return true;
}

static bool has_fix(const struct fix_set *fixes, const char *id) {
    for (int i = 0; id && i < fixes->count; i++)
        if (text_is(fixes->ids[i], id))
            return true;
    return false;
}

/* Or it is a part of one that is kept. */
static bool was_tried(const struct search *search, const struct fix_row *fix) {
    EACH(trial, search->trials->all, search->trials->count) {
        const struct fix_row *tried = fix_row_of(trial->fixes.ids[trial->fixes.count - 1]);
        if (tried == fix || (trial->kept && tried->replaces && text_is(tried->replaces, fix->id)))
            return true;
    }
    return false;
}

struct candidate {
    const struct fix_row *fix;
    double left; /* The share of the step that it is predicted to leave. */
};

static struct candidate if_open(const struct search *search, const char *id, double left) {
    const struct fix_row *fix = fix_row_of(id);
    const bool is_open = fix && fix->editing != NO_EDIT && !was_tried(search, fix) &&
                         !(fix->editing == LOSSY_EDIT && search->request->is_exact);
    return (struct candidate){.fix = is_open ? fix : NULL, .left = left};
}

/* In the order of the plan, then of the findings, and last the lesser form of a fix that lost. */
static struct candidate next_candidate(struct search *search, const struct result *result) {
    const struct region *loop = result_region_by_rank(result, 0);
    struct candidate next = {0};
    if (!loop || search->kept.count == MOST_TRIED_FIXES)
        return next;
    EACH(planned, loop->plan, loop->plan_count)
        if (!next.fix)
            next = if_open(search, planned->fix_id,
                           planned->step_s /
                               (planned > loop->plan ? planned[-1].step_s : loop->untraced_step_s));
    EACH(finding, result->findings, result->finding_count) {
        const struct fact *workers = facts_find(&finding->facts, "worker_count");
        if (workers && !has_fix(&search->kept, "loader-workers"))
            search->workers = (int)workers->number;
        if (!next.fix && finding->region == loop->index)
            next = if_open(search, finding->fix_id, finding->step_after_s / loop->untraced_step_s);
    }
    EACH(trial, search->trials->all, search->trials->count)
        if (!next.fix && !trial->kept)
            next = if_open(search, fix_row_of(trial->fixes.ids[trial->fixes.count - 1])->replaces,
                           NAN);
    return next;
}

static struct fix_set with_fix(const struct fix_set *kept, const struct fix_row *fix) {
    struct fix_set fixes = {0};
    for (int i = 0; i < kept->count; i++)
        if (!fix->replaces || !text_is(fix->replaces, kept->ids[i]))
            fixes.ids[fixes.count++] = kept->ids[i];
    fixes.ids[fixes.count++] = fix->id;
    return fixes;
}

static bool costs_precision(const struct fix_set *fixes) {
    for (int i = 0; i < fixes->count; i++)
        if (fix_row_of(fixes->ids[i])->editing == LOSSY_EDIT)
            return true;
    return false;
}

/* Runs the trial, and makes it the best version if it wins by more than the unchanged runs differ.
 */
static void run_trial(struct search *search, struct sample_request request, struct trial *trial) {
    const double noise = fmax(LEAST_SPEEDUP, most_speedup(&search->before, &search->before));
    const double best_s =
        search->after.count > 0 ? search->best.step_s : timings_mean_s(&search->before);
    const struct sample sample = take(search, request);
    trial->reason = sample.fault;
    if (!sample.fault && sample.has_steps != search->reference.sample.has_steps)
        trial->reason = "only one of the two has steps that can be timed";
    if (trial->reason)
        return;
    trial->step_s = sample.step_s;
    trial->reason =
        judge_results(&search->reference, &sample, costs_precision(&trial->fixes), trial);
    if (!trial->reason && best_s / sample.step_s < noise && !request.shell_command)
        trial->reason = sample.step_s > noise * best_s ? SLOWER : WITHIN_NOISE;
    trial->kept = !trial->reason;
    if (!trial->kept)
        return;
    search->best = sample;
    search->after = (struct timings){0};
    timings_add(&search->after, sample.step_s);
}

static struct trial *add_trial(struct search *search, const char *title) {
    struct trial *trial = APPEND(search->trials->all, search->trials->count);
    *trial = (struct trial){
        .title = title, .predicted_step_s = NAN, .step_s = NAN, .drift = NAN, .allowed_drift = NAN};
    notice("trying: %s", title);
    return trial;
}

static bool try_fix(struct search *search, struct candidate candidate) {
    struct trial *trial = add_trial(search, candidate.fix->title);
    trial->fixes = with_fix(&search->kept, candidate.fix);
    trial->predicted_step_s =
        candidate.left > 0 ? candidate.left * search->best.step_s : (double)NAN;
    struct patch patch = patch_make(search->request->rerun, search->reference.sample.python,
                                    &trial->fixes, search->workers);
    if (patch.obstacle)
        trial->reason = string_of("no safe edit is known: %s", patch.obstacle);
    else
        run_trial(search,
                  (struct sample_request){.substitutes = patch.substitutes,
                                          .limit_s = fmax(1, left_s(search) - pair_s(search))},
                  trial);
    notice("%s", trial->kept ? string_of("kept, at %s a step", show_time(trial->step_s).text)
                             : string_of("turned down: %s", trial->reason));
    patch_free(trial->kept ? &search->patch : &patch);
    if (trial->kept) {
        search->patch = patch;
        search->kept = trial->fixes;
    }
    return trial->kept;
}

static const struct result *trace_best(struct search *search, struct error *error) {
    const struct search_request *request = search->request;
    struct sample sample = {0};
    notice("tracing it%s", search->kept.count > 0 ? " with the fixes so far" : "");
    const struct result *result =
        request->trace(request->context,
                       (struct sample_request){.substitutes = search->patch.substitutes,
                                               .limit_s = fmax(1, left_s(search))},
                       &sample, error);
    search->interrupted |= sample.interrupted;
    if (search->kept.count == 0)
        search->reference.rerun_drift =
            known_or(drift_between(&search->reference.sample, &sample), 0);
    return result;
}

static bool has_time_for(const struct search *search, int runs) {
    return left_s(search) > pair_s(search) + runs * search->reference.sample.wall_s;
}

/* With too little time to trace again, the last plan serves. */
static bool try_plans(struct search *search, struct error *error) {
    const struct result *result = trace_best(search, error);
    if (!result)
        return is_interrupted(search) || within(error, "the program could not be traced");
    for (struct candidate next;
         !is_interrupted(search) && (next = next_candidate(search, result)).fix;) {
        if (!has_time_for(search, 1)) {
            search->trials->ending = string_of(
                "The --budget was spent before this could be tried: %s.", next.fix->title);
            return true;
        }
        const struct result *newer =
            try_fix(search, next) && has_time_for(search, 2) && !is_interrupted(search)
                ? trace_best(search, error)
                : NULL;
        result = newer ? newer : result;
    }
    const struct region *loop = result_region_by_rank(result, 0);
    EACH(finding, result->findings, result->finding_count)
        if (loop && finding->region == loop->index && !search->trials->ending && finding->fix_id &&
            fix_row_of(finding->fix_id)->editing == NO_EDIT)
            search->trials->ending = string_of(
                "What is left takes an edit of your own: %s, which `roofline trace` describes.",
                finding->id);
    return true;
}

static void try_users_change(struct search *search) {
    const struct sample again = take(search, (struct sample_request){0});
    if (!again.fault)
        timings_add(&search->before, again.step_s);
    search->reference.rerun_drift = known_or(drift_between(&search->reference.sample, &again), 0);
    if (!is_interrupted(search))
        run_trial(search, (struct sample_request){.shell_command = search->request->against},
                  add_trial(search, "Your change"));
}

/* A version that has worked only now and then is no winner. */
static void confirm(struct search *search) {
    const struct sample_request changed = {.shell_command = search->request->against,
                                           .substitutes = search->patch.substitutes};
    for (int pair = 0; pair < CONFIRMING_PAIRS && search->after.count > 0 &&
                       has_time_for(search, 0) && !is_interrupted(search);
         pair++) {
        notice("timing both again, in turn");
        const struct sample before = take(search, (struct sample_request){0});
        const struct sample after = is_interrupted(search) ? before : take(search, changed);
        if (is_interrupted(search) || before.fault || left_s(search) <= 0)
            return;
        if (after.fault) {
            search->after.count = 0;
            search->trials->ending =
                string_of("The changed program failed when it was run again: %s.", after.fault);
            return;
        }
        timings_add(&search->before, before.step_s);
        timings_add(&search->after, after.step_s);
    }
}

static void sum_up(struct search *search) {
    const struct sample *unchanged = &search->reference.sample;
    const struct timings *after = search->after.count > 0 ? &search->after : &search->before;
    struct trials *trials = search->trials;
    trials->times_whole_runs = !unchanged->has_steps;
    trials->trains = unchanged->trains;
    trials->before_step_s = timings_mean_s(&search->before);
    trials->after_step_s = timings_mean_s(after);
    trials->speedup = trials->before_step_s / trials->after_step_s;
    trials->least_speedup = least_speedup(&search->before, after);
    trials->most_speedup = most_speedup(&search->before, after);
    trials->runs_before = search->before.count;
    trials->runs_after = search->after.count;
    trials->gains = search->after.count > 0 && trials->least_speedup >= LEAST_SPEEDUP;
    trials->before_peak_bytes = unchanged->peak_bytes;
    trials->after_peak_bytes = search->best.peak_bytes;
    trials->drift = trials->allowed_drift = NAN;
    EACH(trial, trials->all, trials->count)
        if (trial->kept) {
            trials->checked_steps = trial->checked_steps;
            trials->drift = trial->drift;
            trials->allowed_drift = trial->allowed_drift;
        }
    if (search->request->against && search->after.count > 0 && !trials->gains) {
        trials->all->kept = false;
        trials->all->reason = trials->most_speedup < 1 ? SLOWER : WITHIN_NOISE;
    }
    if (is_interrupted(search))
        trials->ending = "It was interrupted.";
    if (!trials->gains)
        return;
    trials->repaid_steps = fmax(0, ceil((search->best.start_s - unchanged->start_s) /
                                        (trials->before_step_s - trials->after_step_s)));
    trials->patch = search->patch.diff;
    search->patch.diff = NULL;
}

bool trials_search(const struct search_request *request, struct trials *trials,
                   struct error *error) {
    struct search search = {
        .request = request, .trials = trials, .end_s = clock_now_s() + request->budget_s};
    bool ok = samples_prepare(request->rerun, error) && time_unchanged(&search, error);
    if (ok && !is_interrupted(&search) && request->against)
        try_users_change(&search);
    else if (ok && !is_interrupted(&search))
        ok = try_plans(&search, error);
    if (ok) {
        confirm(&search);
        sum_up(&search);
    }
    patch_free(&search.patch);
    return ok;
}

void trials_free(struct trials *trials) {
    free(trials->all);
    free(trials->patch);
}
