/* The program's threads share these figures with no lock. A lost update only moves a burst's end.
 */
#include "agent/runtime/steady.h"

#include "agent/runtime/cache.h"

/* What a burst must hold after the last new call. The first and the last step are cut short, and
 * the first steps of anything new are slow. A program that makes few calls is cheap to record, so
 * it needs either the calls or the longer time. */
static const struct quota {
    double steps, calls, least_s, longer_s;
} AFTER_NEW = {.steps = 5.5, .calls = 20000, .least_s = 0.5, .longer_s = 5},
  ROUTINE = {.steps = 3.2, .calls = 5000, .least_s = 0.1, .longer_s = 2};

/* Distances are in correlations. Two that are within this factor are one period. */
static const double SAME_DISTANCE = 1.25;

static struct cache known;
static struct recurrence {
    _Atomic uint32_t burst, correlation, distance;
} recurrences[CACHE_SLOTS], updates;
static _Atomic uint32_t recurrence_count, burst, period;

static struct {
    const struct quota *_Atomic quota;
    _Atomic uint32_t correlation, calls;
    _Atomic int64_t start_ns;
} since;

static struct cache_entry *entry_of(struct heard_call call, bool adds) {
    const uint64_t key[] = {call.place, call.place ? 0 : call.work};
    return (adds ? cache_add : cache_find)(&known, key, sizeof key);
}

static void count_from(struct heard_call call, const struct quota *quota) {
    since.quota = quota;
    since.correlation = call.correlation;
    since.start_ns = call.start_ns;
    since.calls = 0;
}

void steady_start(struct heard_call call, bool is_new) {
    burst++;
    count_from(call, is_new ? &AFTER_NEW : &ROUTINE);
}

bool steady_knows(struct heard_call call) {
    return (!call.place && !call.work) || entry_of(call, false);
}

#define PUT(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* A step is the longest distance at which something has come round twice in a row. */
static void recur(struct recurrence *seen, uint32_t correlation, uint32_t in_burst) {
    const uint32_t distance = seen->burst == in_burst ? correlation - seen->correlation : 0;
    if (distance > period && distance < SAME_DISTANCE * seen->distance &&
        seen->distance < SAME_DISTANCE * distance)
        period = distance;
    PUT(seen->burst, in_burst);
    PUT(seen->correlation, correlation);
    PUT(seen->distance, distance);
}

bool steady_take_update(uint32_t correlation) {
    const bool had_one = updates.burst;
    recur(&updates, correlation, 1);
    return had_one;
}

bool steady_take(struct heard_call call) {
    struct cache_entry *entry = entry_of(call, true);
    if (!since.quota || (entry && !entry->value))
        count_from(call, &AFTER_NEW);
    if (entry && !entry->value)
        entry->value = ++recurrence_count;
    if (entry)
        recur(&recurrences[entry->value % CACHE_SLOTS], call.correlation, burst + 1);
    PUT(since.calls, since.calls + 1);
    const struct quota *quota = since.quota;
    const double time_s = 1e-9 * (double)(call.start_ns - since.start_ns);
    return time_s >= quota->least_s && (since.calls >= quota->calls || time_s >= quota->longer_s) &&
           call.correlation - since.correlation >= quota->steps * period;
}

struct pace steady_pace(struct heard_call last) {
    const double passed = 1.0 + (last.correlation - since.correlation);
    const double time_ns = 1 + (double)(last.start_ns - since.start_ns);
    const double shares[] = {ROUTINE.steps * period / passed, 1e9 * ROUTINE.least_s / time_ns};
    return (struct pace){.step_ns = (int64_t)(time_ns * period / passed),
                         .burst_calls =
                             since.calls * (shares[0] > shares[1] ? shares[0] : shares[1]) +
                             ROUTINE.calls};
}
