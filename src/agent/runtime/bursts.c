/* The program's threads start and end each burst, at a call whose correlation is known. The
 * tracer's thread switches CUPTI, before the start and after the end.
 *
 * In a lull, frequent calls are not watched, but for a beat every few milliseconds. A beat tells
 * how far the program has come, where it is, and whether it has paused. */
#include "agent/runtime/bursts.h"

#include "agent/runtime/places.h"
#include "agent/runtime/steady.h"

#include <semaphore.h>

/* What recording one call costs a program in Python, and the share of a run that bursts may cost.
 */
static const double CALL_S = 4e-6;
static const double OVERHEAD = 0.008;

/* New calls end a lull at once until recording has cost this much more, and then only a few in a
 * row do. */
static const double SPARE_S = 0.25;
enum { NEW_IN_ROW = 3 };

/* Lulls grow with the run, so that the number of bursts grows only with its logarithm. The beats
 * that a lull records are thinned likewise. */
enum { RUN_TO_LULL = 8, LULL_TO_BEAT = 64 };

enum {
    BEAT_NS = 20000000,
    LEAST_PAUSE_NS = 50000000,
    PAUSE_STEPS = 3,
    WAKING_NS = 5000000, /* The longest that a new call waits for a burst to start. */
    MOST_BURST_CALLS = 300000,
    MOST_BURSTS = 1024,
};

/* Past the first, each lull is as long as the run before it. Past the second, there is no burst. */
static const int64_t LARGE_BYTES = MOST_RECORDED_BYTES / 3;
static const int64_t FULL_BYTES = (int64_t)MOST_RECORDED_BYTES / 4 * 3;

static enum { RECORDING, IN_LULL, WAKING } _Atomic phase;
static atomic_uint era, burst_calls, updates;
static _Atomic uint32_t last_correlation;
static _Atomic int64_t last_heard_ns;
static atomic_bool is_paused, has_news;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static sem_t bell;

static struct burst {
    uint32_t first, renumbered;
    _Atomic uint32_t length; /* In correlations. */
} bursts[MOST_BURSTS] = {{.length = INT32_MAX}};
static atomic_int burst_count = 1;

/* The lock guards these. */
static struct {
    int64_t first_ns, burst_start_ns;
    double recorded_calls;
} run;

static struct lull {
    int64_t start_ns, until_ns, pause_ns;
    int64_t awaited_ns; /* 0 unless the next frequent call is awaited. */
    bool is_switched;
    int new_in_row;
    struct record beat; /* Of the time since the last one that was written. */
    uint32_t correlation;
} lull;

static void prepare(void) {
    sem_init(&bell, 0, 0);
}

static void ring(void) {
    pthread_once(&prepared, prepare);
    sem_post(&bell);
}

void bursts_nap(int64_t length_ns) {
    struct timespec until;
    pthread_once(&prepared, prepare);
    clock_gettime(CLOCK_REALTIME, &until);
    length_ns += until.tv_nsec;
    sem_timedwait(
        &bell, &(struct timespec){until.tv_sec + length_ns / 1000000000, length_ns % 1000000000});
}

bool bursts_are_recording(void) {
    return phase == RECORDING;
}

bool bursts_want_samples(void) {
    return phase == RECORDING || is_paused;
}

unsigned bursts_era(void) {
    return era;
}

uint32_t bursts_renumber(uint32_t correlation) {
    for (const struct burst *burst = bursts + burst_count; correlation && burst-- > bursts;)
        if (correlation - burst->first < burst->length)
            return burst->renumbered + (correlation - burst->first);
    return 0;
}

/* A lull ends at a multiple of a power of two by the calendar, so that the ranks of a job record
 * the same steps with no word between them. */
static int64_t end_of_lull_ns(int64_t now_ns, struct pace pace) {
    const int64_t run_ns = now_ns - run.first_ns;
    const int64_t grown_ns =
        run_ns / (tracer_window->recorded_bytes > LARGE_BYTES ? 1 : RUN_TO_LULL);
    int64_t length_ns = 1 << 30;
    struct timespec date;
    while (length_ns < grown_ns || 1e-9 * (double)length_ns * OVERHEAD < pace.burst_calls * CALL_S)
        length_ns *= 2;
    clock_gettime(CLOCK_REALTIME, &date);
    const int64_t least_ns = length_ns / 2;
    return now_ns + least_ns + length_ns -
           (date.tv_sec * 1000000000 + date.tv_nsec + least_ns) % length_ns;
}

static void start_lull(struct heard_call call) {
    struct burst *burst = &bursts[burst_count - 1];
    const struct pace pace = steady_pace(call);
    const int64_t pause_ns = PAUSE_STEPS * pace.step_ns;
    burst->length = call.correlation - burst->first;
    run.recorded_calls += burst_calls;
    lull = (struct lull){.start_ns = call.start_ns,
                         .until_ns = end_of_lull_ns(call.start_ns, pace),
                         .pause_ns = pause_ns > LEAST_PAUSE_NS ? pause_ns : LEAST_PAUSE_NS,
                         .beat = {.start_ns = call.start_ns, .kind = RECORD_BEAT},
                         .correlation = call.correlation};
    sink_put((struct record){.value = (uint64_t)lull.pause_ns,
                             .start_ns = call.start_ns,
                             .end_ns = call.start_ns,
                             .correlation = burst->renumbered + burst->length,
                             .kind = RECORD_LULL,
                             .detail = !activity_can_stop_kernels()});
    updates = 0;
    last_heard_ns = call.start_ns;
    phase = IN_LULL;
    ring();
}

static void write_beat(int64_t end_ns) {
    lull.beat.end_ns = end_ns > lull.beat.start_ns ? end_ns : lull.beat.start_ns;
    lull.beat.lane = (uint16_t)atomic_exchange(&updates, 0);
    sink_put(lull.beat);
    lull.beat = (struct record){.start_ns = lull.beat.end_ns, .kind = RECORD_BEAT};
}

static void count_progress(struct heard_call call) {
    const uint32_t passed = call.correlation - lull.correlation;
    if (passed <= INT32_MAX) {
        lull.beat.value += passed;
        lull.correlation = call.correlation;
    }
    if (atomic_exchange(&is_paused, false))
        lull.beat.start_ns = call.start_ns;
}

static void start_burst(struct heard_call call) {
    const struct burst *last = &bursts[burst_count - 1];
    count_progress(call);
    write_beat(call.start_ns);
    bursts[burst_count] = (struct burst){.first = call.correlation,
                                         .renumbered = last->renumbered + last->length,
                                         .length = INT32_MAX};
    burst_count++;
    burst_calls = 0;
    run.burst_start_ns = call.start_ns;
    const bool is_new = atomic_exchange(&has_news, false);
    steady_start(call, is_new);
    if (is_new)
        operators_wake(NEW_STACK);
    phase = RECORDING;
}

static bool can_afford_burst(int64_t now_ns) {
    return run.recorded_calls * CALL_S <
           SPARE_S + OVERHEAD * 1e-9 * (double)(now_ns - run.first_ns);
}

static bool has_room(void) {
    return tracer_window->recorded_bytes < FULL_BYTES && burst_count < MOST_BURSTS;
}

static void take_in_lull(struct heard_call call) {
    count_progress(call);
    if (call.place || call.work) {
        lull.new_in_row = steady_knows(call) ? 0 : lull.new_in_row + 1;
        lull.beat.correlation = call.place;
    }
    if (lull.new_in_row >= (can_afford_burst(call.start_ns) ? 1 : NEW_IN_ROW) && has_room())
        has_news = true;
    if (!lull.awaited_ns)
        return;
    calls_watch_frequent(false);
    lull.awaited_ns = 0;
    if (call.start_ns - lull.beat.start_ns > (call.start_ns - lull.start_ns) / LULL_TO_BEAT ||
        updates > UINT16_MAX / 2)
        write_beat(call.start_ns);
}

static bool lock_once_waking(int64_t since_ns) {
    enum { LOOK_NS = 50000 };
    ring();
    while (clock_now_ns() < since_ns + WAKING_NS) {
        if (phase != IN_LULL && pthread_mutex_trylock(&lock) == 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = LOOK_NS}, NULL);
    }
    return false;
}

static bool ends_burst(struct heard_call call) {
    const bool is_enough = steady_take(call);
    atomic_store_explicit(&burst_calls, burst_calls + 1, memory_order_relaxed);
    return !tracer_window->records_all && tracer_phase == TRACER_ON &&
           (is_enough || burst_calls > MOST_BURST_CALLS ||
            tracer_window->recorded_bytes > FULL_BYTES);
}

/* No thread of the program's waits for the lock, since its holder may be waiting for CUPTI. */
bool bursts_take_call(struct heard_call call) {
    atomic_store_explicit(&last_correlation, call.correlation, memory_order_relaxed);
    if (!run.first_ns)
        run.first_ns = run.burst_start_ns = call.start_ns;
    if (phase == RECORDING && !ends_burst(call))
        return true;
    last_heard_ns = call.start_ns;
    if (pthread_mutex_trylock(&lock) != 0)
        return phase == RECORDING;
    if (phase == RECORDING)
        start_lull(call);
    else if (phase == IN_LULL)
        take_in_lull(call);
    if (phase == IN_LULL && has_news) {
        pthread_mutex_unlock(&lock);
        if (!lock_once_waking(call.start_ns))
            return phase == RECORDING;
    }
    if (phase == WAKING)
        start_burst(call);
    pthread_mutex_unlock(&lock);
    return phase == RECORDING;
}

void bursts_pass_call(int64_t end_ns) {
    last_heard_ns = end_ns;
}

/* Where gradients are accumulated, the first update may come after the first burst. */
void bursts_count_update(void) {
    updates++;
    if (!steady_take_update(last_correlation) && phase == IN_LULL && has_room())
        has_news = true;
}

/* When the program last did anything with CUDA, as far as is known. */
static int64_t quiet_since_ns(void) {
    return lull.awaited_ns > last_heard_ns ? lull.awaited_ns : last_heard_ns;
}

static void switch_to_lull(void) {
    lull.is_switched = true;
    activity_suspend(true);
    calls_suspend_frequent(lull.start_ns - run.burst_start_ns);
    pytorch_suspend(true);
    era++;
}

/* Every call is watched from here on, as it is while a beat is awaited. */
static void switch_to_burst(int64_t now_ns) {
    activity_suspend(false);
    calls_resume();
    pytorch_suspend(false);
    lull.awaited_ns = lull.awaited_ns ? lull.awaited_ns : now_ns;
    phase = WAKING;
}

void bursts_follow(void) {
    static int64_t asked_ns;
    if (phase == RECORDING)
        return;
    const int64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&lock);
    if (phase == IN_LULL && !lull.is_switched)
        switch_to_lull();
    if (phase == IN_LULL && !lull.awaited_ns && now_ns > asked_ns + BEAT_NS) {
        calls_watch_frequent(true);
        lull.awaited_ns = asked_ns = now_ns;
    }
    if (phase != RECORDING && lull.awaited_ns && !is_paused && has_room() &&
        now_ns > quiet_since_ns() + lull.pause_ns && !callers_are_inside()) {
        write_beat(quiet_since_ns());
        is_paused = true;
    }
    if (phase == IN_LULL && has_room() && (has_news || now_ns >= lull.until_ns))
        switch_to_burst(now_ns);
    pthread_mutex_unlock(&lock);
}

void bursts_end(void) {
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    if (phase != RECORDING && !is_paused)
        write_beat(last_heard_ns);
    pthread_mutex_unlock(&lock);
}
