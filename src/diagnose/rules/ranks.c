/* The rule about processes that work side by side. The region is the slowest one's. */
#include "diagnose/rules.h"

static const struct use *longest_kernel(const struct region *region) {
    const struct use *longest = NULL;
    EACH(use, region->uses, region->use_count)
        if (!use->communicates && (!longest || use->time_s > longest->time_s))
            longest = use;
    return longest;
}

bool rule_communication_bound(const struct breakdown *breakdown, UNUSED const struct result *result,
                              struct finding *finding) {
    const struct profile *profile = &breakdown->observation->profile;
    const struct region *region = breakdown->region;
    const struct rank_total *slowest = profile_slowest_rank(profile);
    const double exchanging_s = breakdown->costs.exchanging_s;
    const double waiting_s = breakdown->costs.imbalance_s;
    const double longest_wait = breakdown->costs.longest_wait;
    if (region->index < 0 && profile->region_count > 0)
        return false;
    /* While the host holds the GPU back, they hide behind that, and are next in line. */
    const double busy_s =
        region->index >= 0 ? profile->regions[region->index].stages.s[STAGE_KERNEL] + exchanging_s
                           : 0;
    const bool is_next = exchanging_s >= NOTABLE * busy_s &&
                         exchanging_s >= NOTABLE / 4 * breakdown->costs.whole_s && busy_s > 0;
    if (exchanging_s / breakdown->costs.whole_s + longest_wait < NOTABLE && !is_next)
        return false;
    finding->confidence = waiting_s > exchanging_s ? LIKELY : CERTAIN;
    EVIDENCE("Exchanges between ranks hold the GPU up for %s",
             show_of_whole(breakdown, exchanging_s));
    if (region->collectives.hidden_s > 0)
        STRING_ADD(finding->evidence, ", beside %s that other work hides",
                   show_time(region->collectives.hidden_s).text);
    STRING_ADD(finding->evidence, ".");
    if (slowest && longest_wait >= NOTABLE / 2)
        STRING_ADD(finding->evidence,
                   " The other ranks also wait for rank %d, for up to %s of their time.",
                   slowest->rank, show_percent(longest_wait).text);
    if (slowest && waiting_s > exchanging_s) {
        finding->where = longest_kernel(region) ? longest_kernel(region)->where : finding->where;
        FIX("Share the work out more evenly, or remove what only rank %d does. If its kernels are "
            "the same and yet slower, check its GPU's clocks.",
            slowest->rank);
    }
    return true;
}
