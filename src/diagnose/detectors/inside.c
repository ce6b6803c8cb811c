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

/* The time in which a unit does all of the use's `count`. Code that was built for a debugger says
 * little of what it will be, so it has none. */
static double busy_s(const struct use *use, enum count count, double rate) {
    return use_count_of(use, COUNT_DEBUG) > 0 || !(rate > 0)
               ? 0
               : use->launches * use_count_of(use, count) / rate;
}

static double ratio_of(const struct use *use, enum count count, enum count base) {
    return use_count_of(use, base) > 0 ? use_count_of(use, count) / use_count_of(use, base) : 0;
}

/* What DRAM moves for a kernel includes its local memory, which a good one would not have. */
static double slack_s(const struct use *use) {
    struct use good = *use;
    const double asked = use->launches * SECTOR_BYTES * use_count_of(use, COUNT_SECTORS);
    if (use->roof && asked > 0 && asked < use->bytes)
        good.work_s =
            fmax(asked / use->memory->value, use->compute ? use->flops / use->compute->value : 0);
    return use->time_s - use_good_s(&good);
}

/* The line is the one in the kernel, where its code has lines, and otherwise that of its launch. */
static const struct use *find(const struct breakdown *breakdown, loss_function *loss_of,
                              enum count count, struct finding *finding) {
    const struct losses losses = losses_of(breakdown, loss_of);
    /* A job's copies may dwarf its kernel until they are dealt with. */
    const double part =
        breakdown->facts & FACT_JOB ? share_of(breakdown, breakdown->uses->time_s) : 1;
    if (!losses_matter(breakdown, &losses, WORTH_A_FIX * part, finding))
        return NULL;
    const struct use *use = losses.worst;
    if (where_is_known(&use->insight->lines[count]))
        finding->where = use->insight->lines[count];
    fact_text(finding, "kernel", use_name(breakdown, use));
    if (use->total >= 0) {
        fact_part(breakdown, finding, use->time_s);
        fact_flag(finding, "lacks_line_info",
                  count != COUNT_DEBUG && !where_is_known(&use->insight->lines[count]) &&
                      !breakdown->observation->interpreted);
    }
    return use;
}

static const char *how_known(const struct use *use) {
    return use->insight->is_counted ? "counted" : "measured";
}

struct loss loss_to_debugging(UNUSED const struct breakdown *breakdown, const struct use *use) {
    const double most_s = use_count_of(use, COUNT_DEBUG) > 0 ? slack_s(use) : 0;
    return (struct loss){0.8 * most_s, 0.2 * most_s, most_s};
}

bool detect_debug_build(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_debugging, COUNT_DEBUG, finding);
    if (!use)
        return false;
    finding->confidence = CERTAIN;
    return true;
}

/* Its bytes at DRAM include those that it wastes, so the least that it needs may be fewer. Its
 * instructions stay. */
struct loss loss_to_scattering(const struct breakdown *breakdown, const struct use *use) {
    const double ratio = ratio_of(use, COUNT_SECTORS, COUNT_IDEAL_SECTORS);
    const double dram = device_value(breakdown->gpu, "dram");
    if (ratio < WASTEFUL || busy_s(use, COUNT_SECTORS, dram / SECTOR_BYTES) < BUSY * use->time_s)
        return (struct loss){0};
    const double needed_s =
        fmin(use->bytes / dram, busy_s(use, COUNT_IDEAL_SECTORS, dram / SECTOR_BYTES));
    const double issuing_s =
        fmax(busy_s(use, COUNT_WARP_INSTRUCTIONS,
                    device_value(breakdown->gpu, "fp32") / FLOPS_PER_INSTRUCTION),
             breakdown->kernel ? breakdown->kernel->peaks.compute * use->time_s : 0);
    const double compute_s = fmax(issuing_s, use->compute ? use->flops / use->compute->value : 0);
    return (struct loss){use->time_s -
                         fmax(use->time_s / ratio, fmax(needed_s, compute_s) / GOOD_SHARE)};
}

bool detect_uncoalesced(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_scattering, COUNT_SECTORS, finding);
    if (!use)
        return false;
    fact(finding, "used_share", ratio_of(use, COUNT_IDEAL_SECTORS, COUNT_SECTORS));
    fact_text(finding, "known_by", how_known(use));
    return true;
}

struct loss loss_to_banks(const struct breakdown *breakdown, const struct use *use) {
    const struct ceiling *shared = device_ceiling(breakdown->gpu, "shared");
    const double rate = shared ? shared->value / WAVEFRONT_BYTES
                               : device_value(breakdown->gpu, "fp32") / FLOPS_PER_LOAD;
    const double taken_s = busy_s(use, COUNT_WAVEFRONTS, rate);
    if (ratio_of(use, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS) < WASTEFUL ||
        taken_s < BUSY * use->time_s)
        return (struct loss){0};
    return (struct loss){fmin(slack_s(use), taken_s - busy_s(use, COUNT_IDEAL_WAVEFRONTS, rate))};
}

bool detect_bank_conflicts(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_banks, COUNT_WAVEFRONTS, finding);
    if (!use)
        return false;
    fact(finding, "conflict_factor", ratio_of(use, COUNT_WAVEFRONTS, COUNT_IDEAL_WAVEFRONTS));
    return true;
}

/* The share of its atomics that wait for each other; 0 if they are spread over the whole cache.
 * Patching sees only their addresses, of which several share a line. */
static double crowding_of(const struct use *use) {
    static const double UNEVEN = 0.03;
    const double targets = use_count_of(use, COUNT_ATOMIC_TARGETS);
    const double hottest = ratio_of(use, COUNT_HOTTEST_ATOMICS, COUNT_ATOMICS);
    if (targets > 0)
        return targets <= FEW_ATOMIC_TARGETS ? 1 / fmin(targets, MOST_ATOMIC_QUEUES) : 0;
    return hottest >= UNEVEN ? hottest : 0;
}

struct loss loss_to_atomics(UNUSED const struct breakdown *breakdown, const struct use *use) {
    const double queued_s = crowding_of(use) * busy_s(use, COUNT_ATOMICS, 1 / ATOMIC_TURN_S);
    return (struct loss){queued_s < BUSY * use->time_s ? 0 : slack_s(use)};
}

bool detect_atomic_contention(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_atomics, COUNT_ATOMICS, finding);
    if (!use)
        return false;
    const double targets = use_count_of(use, COUNT_ATOMIC_TARGETS);
    fact(finding, "atomic_count", use_count_of(use, COUNT_ATOMICS));
    fact_flag(finding, "at_one_address", targets == 1);
    fact_text(finding, "known_by", how_known(use));
    if (use->insight->is_counted ? targets != 1 : targets > 1)
        fact(finding, use->insight->is_counted ? "address_count" : "sampled_address_count",
             targets);
    else if (targets != 1)
        fact(finding, "slice_share", crowding_of(use));
    return true;
}

struct loss loss_to_divergence(const struct breakdown *breakdown, const struct use *use) {
    const double lanes = ratio_of(use, COUNT_THREAD_INSTRUCTIONS, COUNT_WARP_INSTRUCTIONS);
    const double rate = device_value(breakdown->gpu, "fp32") / FLOPS_PER_INSTRUCTION;
    if (lanes == 0 || lanes * WASTEFUL > WARP_THREADS ||
        use_count_of(use, COUNT_DIVERGENT_BRANCHES) == 0 ||
        (busy_s(use, COUNT_WARP_INSTRUCTIONS, rate) < BUSY * use->time_s &&
         !use->insight->is_counted))
        return (struct loss){0};
    return (struct loss){fmin(slack_s(use), use->time_s * (1 - lanes / WARP_THREADS))};
}

bool detect_divergence(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_divergence, COUNT_DIVERGENT_BRANCHES, finding);
    if (!use)
        return false;
    fact(finding, "active_threads",
         ratio_of(use, COUNT_THREAD_INSTRUCTIONS, COUNT_WARP_INSTRUCTIONS));
    fact_text(finding, "known_by", how_known(use));
    return true;
}

static double rereads_of(const struct use *use) {
    return SECTOR_BYTES * use_count_of(use, COUNT_IDEAL_SECTORS) /
           fmax(1, insight_bytes(use->insight));
}

/* The loads are held up by their number, or ask for more than the L2 cache can give. Tiles in
 * registers usually leave a quarter of the time. */
struct loss loss_to_rereading(const struct breakdown *breakdown, const struct use *use) {
    enum { MANY_REREADS = 8 };
    const double rate = device_value(breakdown->gpu, "fp32") / FLOPS_PER_LOAD;
    const double l2_s =
        busy_s(use, COUNT_IDEAL_SECTORS, device_value(breakdown->gpu, "l2") / SECTOR_BYTES);
    if ((busy_s(use, COUNT_LOADS, rate) < BUSY * use->time_s && l2_s < use->time_s) ||
        rereads_of(use) < MANY_REREADS)
        return (struct loss){0};
    const double most_s = slack_s(use);
    return (struct loss){fmin(most_s, 0.75 * use->time_s), fmin(most_s, 0.25 * use->time_s),
                         most_s};
}

bool detect_no_reuse(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_rereading, COUNT_LOADS, finding);
    if (!use)
        return false;
    fact(finding, "reread_factor", rereads_of(use));
    fact_text(finding, "known_by", how_known(use));
    return true;
}

/* Each such access takes at least a load's turn, and far more if it misses the L1 cache. */
struct loss loss_to_spills(const struct breakdown *breakdown, const struct use *use) {
    const double rate = device_value(breakdown->gpu, "fp32") / FLOPS_PER_LOAD;
    const double least_s = busy_s(use, COUNT_SPILLS, rate);
    if (use_count_of(use, COUNT_SPILLS) < WASTEFUL * use_count_of(use, COUNT_LOADS) ||
        least_s < BUSY / 10 * use->time_s)
        return (struct loss){0};
    return (struct loss){0.8 * slack_s(use), fmin(least_s, slack_s(use) / 2), use->time_s};
}

bool detect_spills_inside(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_spills, COUNT_SPILLS, finding);
    if (!use)
        return false;
    fact(finding, "spill_count", use_count_of(use, COUNT_SPILLS));
    return true;
}

static bool has_other_cause(const struct breakdown *breakdown, const struct use *use) {
    loss_function *const others[] = {loss_to_debugging, loss_to_scattering, loss_to_banks,
                                     loss_to_atomics,   loss_to_rereading,  loss_to_spills};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (others[i](breakdown, use).time_s > NOTABLE * use->time_s)
            return true;
    return false;
}

/* Patching cannot tell how often the code's conversions run. An export has no code, so there it
 * takes about as many conversions as FLOPs. */
struct loss loss_to_conversions(const struct breakdown *breakdown, const struct use *use) {
    const bool widens = use_count_of(use, COUNT_WIDENINGS) > 0;
    const double fp64 = device_value(breakdown->gpu, "fp64");
    const double rate = fmin(device_value(breakdown->gpu, "fp32") / FLOPS_PER_CONVERSION, fp64 / 2);
    if (widens && use->insight->lens == LENS_PATCHING)
        return use->time_s > FAR_FROM_ROOF * use_good_s(use) && !has_other_cause(breakdown, use)
                   ? (struct loss){0.8 * slack_s(use), 0, slack_s(use)}
                   : (struct loss){0};
    const double taken_s =
        fmax(busy_s(use, COUNT_CONVERSIONS, rate), busy_s(use, COUNT_FP64_FLOPS, fp64));
    if (ratio_of(use, COUNT_CONVERSIONS, COUNT_FP64_FLOPS) < (widens ? 0.02 : 0.5) ||
        taken_s < BUSY * use->time_s)
        return (struct loss){0};
    const double memory_s = use->memory ? use->bytes / use->memory->value / GOOD_SHARE : 0;
    return (struct loss){fmin(taken_s, use->time_s - memory_s)};
}

bool detect_double_code(const struct breakdown *breakdown, struct finding *finding) {
    const struct use *use = find(breakdown, loss_to_conversions, COUNT_WIDENINGS, finding);
    if (!use)
        return false;
    if (use->insight->lens == LENS_PATCHING) {
        finding->confidence = POSSIBLE;
        fact(finding, "memory_factor", use->time_s / use_good_s(use));
    } else {
        fact(finding, "fp64_flops", use_count_of(use, COUNT_FP64_FLOPS));
        fact(finding, "conversion_count", use_count_of(use, COUNT_CONVERSIONS));
    }
    return true;
}
