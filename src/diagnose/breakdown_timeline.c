/* Turns a region's gaps into costs, less what recording them added. */
#include "diagnose/breakdown.h"

#include "core/kernel_name.h"
#include "diagnose/lines.h"

/* The FP32 lanes of a multiprocessor. */
enum { CORE_LANES = 128 };

/* A launch that can keep a smaller share of the lanes busy is narrow. */
static const double NARROW_FILL = 0.25;

/* A line that compiles this many times does so in the course of its work, and not to start. */
enum { RECOMPILES = 5 };

/* Recording an event costs time only where the GPU was waiting for the host. */
static double recording_s(const struct cost *gap, const struct device *gpu) {
    return fmin(gap->time_s, gap->recorded * device_value(gpu, "tracing"));
}

double tracing_overhead_s(const struct device *gpu, const struct region *region) {
    double overhead_s = 0;
    for (int gap = 0; gap < GAPS; gap++)
        overhead_s += recording_s(&region->gaps[gap], gpu);
    return overhead_s;
}

static struct cost untraced(const struct breakdown *breakdown, enum gap gap) {
    struct cost cost = breakdown->region->gaps[gap];
    cost.time_s -= recording_s(&cost, breakdown->gpu);
    return cost;
}

/* Without the waits, the host would use the time that it is blocked to get ahead of the GPU.
 *
 * A program that hides its waits has a callback wake its threads when the kernels end, which delays
 * the read-back, and again when the read-back ends, which is taken to cost as much. */
static double avoidable_waits_s(const struct breakdown *breakdown) {
    const struct waits *waits = &breakdown->region->waits;
    const struct cost gap = untraced(breakdown, GAP_WAIT);
    const double idle_s = gap.time_s + waits->host_after_s;
    if (gap.count < MANY)
        return 0;
    if (!breakdown->observation->hides_waits)
        return fmin(idle_s, waits->blocked_s);
    return fmin(idle_s + waits->host_before_s,
                fmax(waits->blocked_s, waits->behind_s + waits->waking_s));
}

static void cost_gaps(struct breakdown *breakdown) {
    struct costs *costs = &breakdown->costs;
    costs->small_copies = untraced(breakdown, GAP_SMALL_COPY);
    costs->launches = untraced(breakdown, GAP_LAUNCH);
    costs->waits = untraced(breakdown, GAP_WAIT);
    costs->allocations = untraced(breakdown, GAP_ALLOCATION);
    costs->migration = untraced(breakdown, GAP_MIGRATION);
    costs->host = untraced(breakdown, GAP_HOST);
    const double more_s = avoidable_waits_s(breakdown) - costs->waits.time_s;
    costs->waits.time_s += more_s;
    costs->launches.time_s += fmax(0, -more_s);
    costs->host.time_s -= fmax(0, more_s);
}

/* Takes the time of these activities out of the host's. */
static double take_from_host(struct breakdown *breakdown, double host_s, unsigned activities) {
    const double time_s = host_s * activities_share(breakdown->region, activities);
    breakdown->costs.host.time_s -= time_s;
    breakdown->costs.host_activities &= ~activities;
    return time_s;
}

/* Before a loop, computing on the CPU is how a program makes its data. */
static void divide_host_time(struct breakdown *breakdown) {
    const struct region *region = breakdown->region;
    const struct profile *profile = &breakdown->observation->profile;
    struct costs *costs = &breakdown->costs;
    const double host_s = costs->host.time_s;
    const bool looped = region->index >= 0;
    const struct selection compiles = {0, BIT(ACTIVITY_COMPILING)};
    /* The layers of a first step look like a loop, and load their kernels as they go. */
    const bool recurs = looped && !region->once;
    const bool recompiles = recurs || lines_of(region, compiles).first.count >= RECOMPILES;
    costs->host_activities = BIT(ACTIVITIES) - 1;
    costs->exchanging_s = region->collectives.exposed_s +
                          take_from_host(breakdown, host_s, BIT(ACTIVITY_COMMUNICATING));
    costs->launches.time_s += take_from_host(breakdown, host_s, BIT(ACTIVITY_BACKWARD));
    *(recompiles ? &costs->compiling_s : &costs->startup_s) +=
        take_from_host(breakdown, host_s, compiles.activities);
    if (looped)
        *(recurs ? &costs->compiling_s : &costs->startup_s) +=
            profile->regions[region->index].stages.s[STAGE_STARTUP];
    else
        costs->startup_s += profile_one_time_s(profile, STAGE_STARTUP) +
                            take_from_host(breakdown, host_s, BIT(ACTIVITY_IMPORTING));
    if ((looped || profile->region_count == 0) &&
        host_s * activities_share(region, BIT(ACTIVITY_OPERATOR)) > DOMINANT * costs->host.time_s)
        costs->operators_s = take_from_host(breakdown, host_s, BIT(ACTIVITY_OPERATOR));
}

static void add(struct cost *sum, const struct cost *cost) {
    *sum = (struct cost){sum->count + cost->count, sum->time_s + cost->time_s,
                         sum->bytes + cost->bytes};
}

static void cost_copies(struct breakdown *breakdown) {
    struct costs *costs = &breakdown->costs;
    for (int stage = STAGE_IN_PAGEABLE; stage_crosses_link(stage); stage++) {
        const struct cost *copies = &breakdown->region->copies[stage];
        add(&costs->copies, copies);
        if (stage != STAGE_IN_PAGEABLE && stage != STAGE_OUT_PAGEABLE)
            continue;
        add(&costs->pageable, copies);
        costs->pinned_s += link_time_s(breakdown->gpu, stage == STAGE_IN_PAGEABLE ? "h2d" : "d2h",
                                       true, copies->bytes, copies->count);
    }
}

/* The share of a GPU's lanes that a launch of this shape can keep busy. */
static double fill_of(const struct device *gpu, const struct kernel *kernel) {
    const double threads = ceil(kernel->blocks / gpu->cores) * kernel->block_threads;
    return fmin(1, kernel->blocks / gpu->cores) *
           fmin(fmin(1, threads / CORE_LANES), kernel->block_threads / WARP_THREADS);
}

/* Kernels that talk to other GPUs are narrow on purpose. */
static void cost_narrow_kernels(struct breakdown *breakdown) {
    struct costs *costs = &breakdown->costs;
    double most_s = 0;
    EACH(kernel, breakdown->region->kernels, breakdown->region->kernel_count) {
        const double fill = fill_of(breakdown->gpu, kernel);
        const double lost_s = kernel->blocks > 0 && fill < NARROW_FILL && !kernel->communicates
                                  ? kernel->alone_s * (1 - fill)
                                  : 0;
        costs->narrow_s += lost_s;
        if (lost_s > most_s)
            costs->narrowest =
                (struct narrow_launch){kernel_name_brief(kernel->name), kernel->blocks,
                                       kernel->block_threads, kernel->where};
        most_s = fmax(most_s, lost_s);
    }
}

/* Beside a loop, the kernels outside it are set-up. */
static void take_uses(struct breakdown *breakdown) {
    const struct region *region = breakdown->region;
    const struct profile *profile = &breakdown->observation->profile;
    const double busy_s = region->index >= 0
                              ? profile->regions[region->index].stages.s[STAGE_KERNEL]
                              : profile_one_time_s(profile, STAGE_KERNEL);
    if (!(busy_s > 0) || (region->index < 0 && profile->region_count > 0))
        return;
    breakdown->facts |= FACT_USES | FACT_INSIDES;
    breakdown->uses = region->uses;
    breakdown->use_count = region->use_count;
    EACH(use, region->uses, region->use_count)
        breakdown->overlap += use->time_s / busy_s;
}

void breakdown_of_timeline(struct breakdown *breakdown) {
    const struct region *region = breakdown->region;
    const struct profile *profile = &breakdown->observation->profile;
    const double *once_s = profile->once.s;
    struct costs *costs = &breakdown->costs;
    *costs = (struct costs){region->source};
    breakdown->facts = profile->kernel_count > 0 ? FACT_COSTS : 0;
    cost_gaps(breakdown);
    divide_host_time(breakdown);
    cost_copies(breakdown);
    cost_narrow_kernels(breakdown);
    take_uses(breakdown);
    if (region->index >= 0) {
        costs->total_s = costs->whole_s =
            region->time_s - profile->regions[region->index].overhead_s;
        costs->name = profile->regions[region->index].name;
        return;
    }
    breakdown->facts |= FACT_FAULTS;
    costs->total_s = costs->whole_s = profile->wall_s - once_s[STAGE_BEFORE] - once_s[STAGE_AFTER] -
                                      once_s[STAGE_UNRECORDED] - profile->overhead_s;
    costs->name = "the time with the GPU in use";
    /* With no loop, what people time is the copies and the kernels. */
    if (profile->region_count == 0) {
        costs->total_s -=
            profile_one_time_s(profile, STAGE_STARTUP) + region->gaps[GAP_HOST].time_s;
        costs->name = "the GPU's part";
    }
    if (!(costs->total_s > 0))
        costs->total_s = costs->whole_s;
}
