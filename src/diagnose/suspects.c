/* What may be behind time that typed numbers cannot account for. A suspect that fits is possible,
 * and no more: many sizes fit one by coincidence. */
#include "diagnose/breakdown.h"

/* A first call that compiles or loads a library takes anything between these. */
static const double SHORTEST_FIRST_CALL_S = 5e-3;
static const double LONGEST_FIRST_CALL_S = 600;

/* A link of one lane is this many times slower than a whole one. */
static const double NARROWEST_LINK = 16;
static const double NEARLY_ALL = 0.9;

/* Scattered loads, divergence and the like do not make a kernel this many times slower. */
static const double BEYOND_ANY_KERNEL = 100;

/* A cost per element means nothing for fewer elements than this. */
enum { FEWEST_ELEMENTS = 100, CORE_LANES = 128 };

static bool within_range(double value, double least, double most) {
    return value >= least && value <= most;
}

double slow_link_limit_s(const struct phases *predicted) {
    const double total_s = phases_total_s(predicted);
    return phases_copies_s(predicted) >= NEARLY_ALL * total_s ? NARROWEST_LINK * total_s : 0;
}

/* Suspects that cost the same for each element or piece. Returns the one that fits best, or -1. */
static int match_loops(struct breakdown *breakdown, bool copies_timed) {
    const struct device *gpu = breakdown->gpu;
    const struct job *job = &breakdown->job;
    const struct routine *routine = &job->work.routine;
    const double missing_s = breakdown->costs.unexplained_s;
    const double elements =
        job->work.items >= FEWEST_ELEMENTS && !routine->is_library ? job->work.items : (double)NAN;
    const double launch_s = device_value(gpu, "launch");
    const double lane_s =
        job->repeats * work_flops(&job->work) * gpu->cores * CORE_LANES / device_value(gpu, "fp32");
    const bool pieces = routine->pieces > 0;
    /* A lone thread that walks through memory finds most of its loads in a cache. */
    const struct {
        double events, usual_s, least, most;
        const char *per, *event;
    } loops[] = {[SUSPECT_COPIES] = {copies_timed ? elements : (double)NAN,
                                     link_time_s(gpu, "h2d", job->pinned, 1, 1), 0.5, 50,
                                     "an element", "one tiny copy"},
                 [SUSPECT_LAUNCHES] = {(pieces ? routine->pieces : elements) * job->repeats,
                                       launch_s, 0.5 * fmax(1, routine->piece_launches / 5),
                                       50 * fmax(1, routine->piece_launches),
                                       !pieces               ? "an element"
                                       : routine->tokens > 0 ? "a token"
                                                             : "for each problem of the batch",
                                       "one launch"},
                 [SUSPECT_ONE_THREAD] = {missing_s > lane_s / 2 && !routine->copies_only
                                             ? elements * job->repeats
                                             : (double)NAN,
                                         device_value(gpu, "dram-latency"), 0.03, 4, "an element",
                                         "a lone thread's load from memory"}};
    int best = -1;
    double nearest = INFINITY;
    for (int i = 0; i < COUNT_OF(loops); i++) {
        const double each_s = missing_s / loops[i].events;
        const double ratio = each_s / loops[i].usual_s;
        if (!within_range(ratio, loops[i].least, loops[i].most))
            continue;
        struct facts *facts = &breakdown->suspicions[i];
        facts_set(facts, "each_s", each_s);
        facts_set_text(facts, "per", loops[i].per);
        facts_set_text(facts, "event", loops[i].event);
        facts_set(facts, "usual_s", loops[i].usual_s);
        if (i == SUSPECT_LAUNCHES && pieces)
            facts_set(facts, "launch_count", ceil(ratio));
        /* A copy and a launch cost too nearly the same to tell apart, and stray copies are the
         * commoner mistake, because indexing a device array hides them. */
        if (fabs(log(ratio)) < nearest && !(i == SUSPECT_LAUNCHES && best == SUSPECT_COPIES)) {
            nearest = fabs(log(ratio));
            best = i;
        }
    }
    return best;
}

static void match_startup(struct breakdown *breakdown, double least_s, double most_s) {
    const double missing_s = breakdown->costs.unexplained_s;
    if (!breakdown->region->warm && within_range(missing_s, least_s, most_s)) {
        struct facts *facts = &breakdown->suspicions[SUSPECT_STARTUP];
        facts_set(facts, "unexplained_s", missing_s);
        facts_set(facts, "start_s", device_value(breakdown->gpu, "context-start"));
    }
}

static void match_link(struct breakdown *breakdown, const struct phases *predicted) {
    const struct job *job = &breakdown->job;
    const double missing_s = breakdown->costs.unexplained_s;
    const double link = device_value(breakdown->gpu, "h2d-pinned");
    if (phases_total_s(predicted) + missing_s <= slow_link_limit_s(predicted) ||
        job->work.routine.copies_only) {
        struct facts *facts = &breakdown->suspicions[SUSPECT_LINK];
        facts_set(facts, "seen_bytes_per_s",
                  job_copied_bytes(job) / (phases_copies_s(predicted) + missing_s));
        facts_set(facts, "expected_bytes_per_s",
                  job_copied_bytes(job) / phases_copies_s(predicted));
        facts_set(facts, "quarter_bytes_per_s",
                  job_copied_bytes(job) / phases_copies_s(predicted) / 4);
    }
    /* Page faults move data at a tenth of the link's rate or more. */
    const double rate = job_footprint_bytes(job) / missing_s;
    if (job_copied_bytes(job) == 0 && !breakdown->gpu->integrated &&
        within_range(rate / link, 0.1, 1.2)) {
        struct facts *facts = &breakdown->suspicions[SUSPECT_MIGRATION];
        facts_set(facts, "data_bytes", job_footprint_bytes(job));
        facts_set(facts, "seen_bytes_per_s", rate);
    }
}

void suspects_match(struct breakdown *breakdown, const struct phases *predicted) {
    const struct job *job = &breakdown->job;
    const double missing_s = breakdown->costs.unexplained_s;
    const double start_s = device_value(breakdown->gpu, "context-start");
    const double slowness = missing_s / phases_total_s(predicted);
    const bool copies_timed = phases_copies_s(predicted) > 0;
    const int loop = match_loops(breakdown, copies_timed);
    match_link(breakdown, predicted);
    const bool link_fits = breakdown->suspicions[SUSPECT_LINK].count > 0;
    match_startup(breakdown, link_fits ? start_s / 2 : SHORTEST_FIRST_CALL_S,
                  job->repeats >= MANY ? 10 * start_s : LONGEST_FIRST_CALL_S);
    const bool could_be_start =
        breakdown->suspicions[SUSPECT_STARTUP].count > 0 && missing_s <= 10 * start_s;
    /* Libraries are known to solve a batch of iterative problems one by one. */
    const bool expected = loop == SUSPECT_LAUNCHES && job->work.routine.piece_launches > 1 &&
                          job->work.routine.pieces >= MANY;
    if (loop >= 0 &&
        (expected ? slowness > FAR_FROM_ROOF : slowness > BEYOND_ANY_KERNEL && !could_be_start))
        breakdown->prime_suspect = loop;
    else if (link_fits && slowness < NARROWEST_LINK)
        breakdown->prime_suspect = SUSPECT_LINK;
    /* Data that is resident proves that the GPU had been started. */
    else if (could_be_start && copies_timed && missing_s >= 0.2 * start_s &&
             slowness > FAR_FROM_ROOF)
        breakdown->prime_suspect = SUSPECT_STARTUP;
}

void breakdown_of_times(struct breakdown *breakdown) {
    const double cpu_s = breakdown->run->cpu.time_s;
    const double gpu_s = breakdown->region->time_s;
    breakdown->knows = KNOWS_BASELINE | KNOWS_COSTS;
    breakdown->on_cpu = (struct timing){cpu_s, .is_taken = true, .time_s = cpu_s};
    breakdown->on_gpu = (struct timing){gpu_s, .is_taken = true, .time_s = gpu_s};
    breakdown->costs = (struct costs){SOURCE_PREDICTED, gpu_s, gpu_s, "the GPU's time",
                                      .unexplained_s = fmax(0, gpu_s - cpu_s)};
    match_startup(breakdown, SHORTEST_FIRST_CALL_S, LONGEST_FIRST_CALL_S);
}
