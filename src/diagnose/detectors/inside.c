/* Detectors for what was seen inside kernels: by counters, by patching, in their code, or by
 * counting a workload's body. */
#include "diagnose/detectors.h"
#include "diagnose/losses.h"
#include "diagnose/placement.h"

enum { WAVEFRONT_BYTES = 128 };

/* A waste counts from this factor on, and if the unit that it loads is at least so busy. */
static const double WASTEFUL = 2;
static const double BUSY = 0.35;

/* A multiprocessor issues four instructions in a cycle, takes one warp's load and converts 16
 * doubles, in which it can do 256 FLOPs. */
enum { FLOPS_PER_INSTRUCTION = 64, FLOPS_PER_LOAD = 256, FLOPS_PER_CONVERSION = 16 };

/* The time in which a unit does all of the launch group's `count`. Code that was built for a
 * debugger says little of what it will be, so it has none. */
static double busy_s(const struct kernel *group, enum count count, double rate) {
    return metric_of(group, COUNT_DEBUG) > 0 || !(rate > 0)
               ? 0
               : group->launches * metric_of(group, count) / rate;
}

static double ratio_of(const struct kernel *group, enum count count, enum count base) {
    return metric_of(group, base) > 0 ? metric_of(group, count) / metric_of(group, base) : 0;
}

/* What DRAM moves for a kernel includes its local memory, which a good one would not have. */
static double slack_s(const struct kernel *group) {
    struct kernel good = *group;
    const double asked = group->launches * SECTOR_BYTES * metric_of(group, COUNT_SECTORS);
    if (group->roof.ceiling && asked > 0 && asked < group->bytes)
        good.roof.time_s =
            fmax(asked / group->roof.memory->value,
                 group->roof.compute ? group->flops / group->roof.compute->value : 0);
    return group->time_s - good_kernel_s(&good);
}

/* The line is the one in the kernel, where its code has lines, and otherwise that of its launch. */
static const struct kernel *find(const struct breakdown *breakdown, loss_function *loss_of,
                                 enum count count, struct finding *finding) {
    const struct losses losses = losses_of(breakdown, loss_of);
    /* A job's copies may dwarf its kernel until they are dealt with. */
    const double part =
        breakdown->knows & KNOWS_JOB ? share_of(breakdown, breakdown->groups->time_s) : 1;
    if (!losses_matter(breakdown, &losses, WORTH_A_FIX * part, finding))
        return NULL;
    const struct kernel *group = losses.worst;
    if (where_is_known(&group->metrics->lines[count]))
        finding->where = group->metrics->lines[count];
    fact_text(finding, "kernel", group_name(breakdown, group));
    if (group->traced.total >= 0) {
        fact_part(breakdown, finding, group->time_s);
        fact_flag(finding, "lacks_line_info",
                  count != COUNT_DEBUG && !where_is_known(&group->metrics->lines[count]) &&
                      !breakdown->run->interpreted);
    }
    return group;
}

static const char *how_known(const struct kernel *group) {
    return group->metrics->is_counted ? "counted" : "measured";
}

struct loss loss_to_debugging(UNUSED const struct breakdown *breakdown,
                              const struct kernel *group) {
    const double most_s = metric_of(group, COUNT_DEBUG) > 0 ? slack_s(group) : 0;
    return (struct loss){0.8 * most_s, 0.2 * most_s, most_s};
}

bool detect_debug_build(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_debugging, COUNT_DEBUG, finding);
    if (!group)
        return false;
    finding->confidence = CERTAIN;
    return true;
}

/* Its bytes at DRAM include those that it wastes, so the least that it needs may be fewer. Its
 * instructions stay. */
struct loss loss_to_scattering(const struct breakdown *breakdown, const struct kernel *group) {
    const double ratio = ratio_of(group, COUNT_SECTORS, COUNT_IDEAL_SECTORS);
    const double dram = device_value(breakdown->gpu, "dram");
    if (ratio < WASTEFUL ||
        busy_s(group, COUNT_SECTORS, dram / SECTOR_BYTES) < BUSY * group->time_s)
        return (struct loss){0};
    const double needed_s =
        fmin(group->bytes / dram, busy_s(group, COUNT_IDEAL_SECTORS, dram / SECTOR_BYTES));
    const double issuing_s =
        fmax(busy_s(group, COUNT_WARP_INSTRUCTIONS,
                    device_value(breakdown->gpu, "fp32") / FLOPS_PER_INSTRUCTION),
             breakdown->kernel ? breakdown->kernel->listed.peaks.compute * group->time_s : 0);
    const double compute_s =
        fmax(issuing_s, group->roof.compute ? group->flops / group->roof.compute->value : 0);
    return (struct loss){group->time_s -
                         fmax(group->time_s / ratio, fmax(needed_s, compute_s) / GOOD_SHARE)};
}

bool detect_uncoalesced(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_scattering, COUNT_SECTORS, finding);
    if (!group)
        return false;
    fact(finding, "used_share", ratio_of(group, COUNT_IDEAL_SECTORS, COUNT_SECTORS));
    fact_text(finding, "known_by", how_known(group));
    return true;
}

struct loss loss_to_banks(const struct breakdown *breakdown, const struct kernel *group) {
    const struct ceiling *shared = device_ceiling(breakdown->gpu, "shared");
    const double rate = shared ? shared->value / WAVEFRONT_BYTES
                               : device_value(breakdown->gpu, "fp32") / FLOPS_PER_LOAD;
    const double taken_s = busy_s(group, COUNT_WAVEFRONTS, rate);
    if (ratio_of(group, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS) < WASTEFUL ||
        taken_s < BUSY * group->time_s)
        return (struct loss){0};
    return (struct loss){
        fmin(slack_s(group), taken_s - busy_s(group, COUNT_IDEAL_WAVEFRONTS, rate))};
}

bool detect_bank_conflicts(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_banks, COUNT_WAVEFRONTS, finding);
    if (!group)
        return false;
    fact(finding, "conflict_factor", ratio_of(group, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS));
    return true;
}

/* The share of its atomics that wait for each other; 0 if they are spread over the whole cache.
 * Patching sees only their addresses, of which several share a line. */
static double crowding_of(const struct kernel *group) {
    static const double UNEVEN = 0.03;
    const double targets = metric_of(group, COUNT_ATOMIC_TARGETS);
    const double hottest = ratio_of(group, COUNT_HOTTEST_ATOMICS, COUNT_ATOMICS);
    if (targets > 0)
        return targets <= FEW_ATOMIC_TARGETS ? 1 / fmin(targets, MOST_ATOMIC_QUEUES) : 0;
    return hottest >= UNEVEN ? hottest : 0;
}

struct loss loss_to_atomics(UNUSED const struct breakdown *breakdown, const struct kernel *group) {
    const double queued_s = crowding_of(group) * busy_s(group, COUNT_ATOMICS, 1 / ATOMIC_TURN_S);
    return (struct loss){queued_s < BUSY * group->time_s ? 0 : slack_s(group)};
}

bool detect_atomic_contention(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_atomics, COUNT_ATOMICS, finding);
    if (!group)
        return false;
    const double targets = metric_of(group, COUNT_ATOMIC_TARGETS);
    fact(finding, "atomic_count", metric_of(group, COUNT_ATOMICS));
    fact_flag(finding, "at_one_address", targets == 1);
    fact_text(finding, "known_by", how_known(group));
    if (group->metrics->is_counted ? targets != 1 : targets > 1)
        fact(finding, group->metrics->is_counted ? "address_count" : "sampled_address_count",
             targets);
    else if (targets != 1)
        fact(finding, "slice_share", crowding_of(group));
    return true;
}

struct loss loss_to_divergence(const struct breakdown *breakdown, const struct kernel *group) {
    const double lanes = ratio_of(group, COUNT_THREAD_INSTRUCTIONS, COUNT_WARP_INSTRUCTIONS);
    const double rate = device_value(breakdown->gpu, "fp32") / FLOPS_PER_INSTRUCTION;
    if (lanes == 0 || lanes * WASTEFUL > WARP_THREADS ||
        metric_of(group, COUNT_DIVERGENT_BRANCHES) == 0 ||
        (busy_s(group, COUNT_WARP_INSTRUCTIONS, rate) < BUSY * group->time_s &&
         !group->metrics->is_counted))
        return (struct loss){0};
    return (struct loss){fmin(slack_s(group), group->time_s * (1 - lanes / WARP_THREADS))};
}

bool detect_divergence(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group =
        find(breakdown, loss_to_divergence, COUNT_DIVERGENT_BRANCHES, finding);
    if (!group)
        return false;
    fact(finding, "active_threads",
         ratio_of(group, COUNT_THREAD_INSTRUCTIONS, COUNT_WARP_INSTRUCTIONS));
    fact_text(finding, "known_by", how_known(group));
    return true;
}

static double rereads_of(const struct kernel *group) {
    return SECTOR_BYTES * metric_of(group, COUNT_IDEAL_SECTORS) /
           fmax(1, metrics_bytes(group->metrics));
}

/* The loads are held up by their number, or ask for more than the L2 cache can give. Tiles in
 * registers usually leave a quarter of the time. */
struct loss loss_to_rereading(const struct breakdown *breakdown, const struct kernel *group) {
    enum { MANY_REREADS = 8 };
    const double rate = device_value(breakdown->gpu, "fp32") / FLOPS_PER_LOAD;
    const double l2_s =
        busy_s(group, COUNT_IDEAL_SECTORS, device_value(breakdown->gpu, "l2") / SECTOR_BYTES);
    if ((busy_s(group, COUNT_LOADS, rate) < BUSY * group->time_s && l2_s < group->time_s) ||
        rereads_of(group) < MANY_REREADS)
        return (struct loss){0};
    const double most_s = slack_s(group);
    return (struct loss){fmin(most_s, 0.75 * group->time_s), fmin(most_s, 0.25 * group->time_s),
                         most_s};
}

bool detect_no_reuse(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_rereading, COUNT_LOADS, finding);
    if (!group)
        return false;
    fact(finding, "reread_factor", rereads_of(group));
    fact_text(finding, "known_by", how_known(group));
    return true;
}

/* Each such access takes at least as long to issue as a load, and far more if it misses the L1
 * cache. */
struct loss loss_to_spills(const struct breakdown *breakdown, const struct kernel *group) {
    const double rate = device_value(breakdown->gpu, "fp32") / FLOPS_PER_LOAD;
    const double least_s = busy_s(group, COUNT_SPILLS, rate);
    if (metric_of(group, COUNT_SPILLS) < WASTEFUL * metric_of(group, COUNT_LOADS) ||
        least_s < BUSY / 10 * group->time_s)
        return (struct loss){0};
    return (struct loss){0.8 * slack_s(group), fmin(least_s, slack_s(group) / 2), group->time_s};
}

bool detect_spills_inside(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_spills, COUNT_SPILLS, finding);
    if (!group)
        return false;
    fact(finding, "spill_count", metric_of(group, COUNT_SPILLS));
    return true;
}

static bool has_other_cause(const struct breakdown *breakdown, const struct kernel *group) {
    loss_function *const others[] = {loss_to_debugging, loss_to_scattering, loss_to_banks,
                                     loss_to_atomics,   loss_to_rereading,  loss_to_spills};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (others[i](breakdown, group).time_s > NOTABLE * group->time_s)
            return true;
    return false;
}

/* Patching cannot tell how often the code's conversions run. An export has no code, so there it
 * takes about as many conversions as FLOPs. */
struct loss loss_to_conversions(const struct breakdown *breakdown, const struct kernel *group) {
    const bool widens = metric_of(group, COUNT_WIDENINGS) > 0;
    const double fp64 = device_value(breakdown->gpu, "fp64");
    const double rate = fmin(device_value(breakdown->gpu, "fp32") / FLOPS_PER_CONVERSION, fp64 / 2);
    if (widens && group->metrics->collector == COLLECTOR_PATCHING)
        return group->time_s > FAR_FROM_ROOF * good_kernel_s(group) &&
                       !has_other_cause(breakdown, group)
                   ? (struct loss){0.8 * slack_s(group), 0, slack_s(group)}
                   : (struct loss){0};
    const double taken_s =
        fmax(busy_s(group, COUNT_CONVERSIONS, rate), busy_s(group, COUNT_FP64_FLOPS, fp64));
    if (ratio_of(group, COUNT_CONVERSIONS, COUNT_FP64_FLOPS) < (widens ? 0.02 : 0.5) ||
        taken_s < BUSY * group->time_s)
        return (struct loss){0};
    const double memory_s =
        group->roof.memory ? group->bytes / group->roof.memory->value / GOOD_SHARE : 0;
    return (struct loss){fmin(taken_s, group->time_s - memory_s)};
}

bool detect_double_code(const struct breakdown *breakdown, struct finding *finding) {
    const struct kernel *group = find(breakdown, loss_to_conversions, COUNT_WIDENINGS, finding);
    if (!group)
        return false;
    if (group->metrics->collector == COLLECTOR_PATCHING) {
        finding->confidence = POSSIBLE;
        fact(finding, "memory_factor", group->time_s / good_kernel_s(group));
    } else {
        fact(finding, "fp64_flops", metric_of(group, COUNT_FP64_FLOPS));
        fact(finding, "conversion_count", metric_of(group, COUNT_CONVERSIONS));
    }
    return true;
}
