#include "trial/judge.h"

#include "base/strings.h"
#include "base/units.h"

enum { FEWEST_CHECKED = 5 };

/* Another order of the same sums differs by about this share. */
static const double ROUNDING_DRIFT = 1e-3;

/* Two runs are one draw of their difference, so a trial may be this many times as far. */
static const double OF_RERUN = 3;
static const double OF_SEED = 2;

/* However noisy the program is, lower precision gets no more than this. */
static const double MOST_LOSSY_DRIFT = 0.05;

void timings_add(struct timings *timings, double step_s) {
    if (timings->count < MOST_TIMINGS)
        timings->step_s[timings->count++] = step_s;
}

double timings_mean_s(const struct timings *timings) {
    double sum_s = 0;
    for (int i = 0; i < timings->count; i++)
        sum_s += timings->step_s[i];
    return sum_s / timings->count;
}

double least_speedup(const struct timings *before, const struct timings *after) {
    double least = INFINITY;
    for (int i = 0; i < before->count; i++)
        for (int k = 0; k < after->count; k++)
            least = fmin(least, before->step_s[i] / after->step_s[k]);
    return least;
}

double most_speedup(const struct timings *before, const struct timings *after) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): it is the least slowdown.
    return 1 / least_speedup(after, before);
}

static int shared_steps(const struct sample *first, const struct sample *second) {
    return first->value_count < second->value_count ? first->value_count : second->value_count;
}

double drift_between(const struct sample *first, const struct sample *second) {
    double difference = 0;
    double size = 0;
    for (int i = 0; i < shared_steps(first, second); i++) {
        if (!known(first->values[i]))
            continue;
        difference += known_or(fabs(first->values[i] - second->values[i]), INFINITY);
        size += fabs(first->values[i]);
    }
    return shared_steps(first, second) >= FEWEST_CHECKED && size > 0 ? difference / size
                                                                     : (double)NAN;
}

const char *judge_results(const struct reference *reference, const struct sample *sample,
                          bool costs_precision, struct trial *trial) {
    const char *values = reference->sample.trains ? "loss" : "output";
    const double noise = fmax(OF_SEED * reference->seed_drift, OF_RERUN * reference->rerun_drift);
    trial->drift = drift_between(&reference->sample, sample);
    trial->allowed_drift =
        fmin(fmax(ROUNDING_DRIFT, noise), costs_precision ? MOST_LOSSY_DRIFT : (double)INFINITY);
    trial->checked_steps = known(trial->drift) ? shared_steps(&reference->sample, sample) : 0;
    if (!known(trial->drift))
        return costs_precision ? "it costs precision, and its results could not be checked" : NULL;
    if (isinf(trial->drift))
        return string_of("its %s is no longer a finite number", values);
    return trial->drift > trial->allowed_drift
               ? string_of("its %s moves by %s, and noise is allowed %s", values,
                           show_percent(trial->drift).text, show_percent(trial->allowed_drift).text)
               : NULL;
}
