/* The detector for processes that work side by side. The region is the slowest one's. */
#include "diagnose/detectors.h"

static const struct kernel *longest_kernel(const struct region *region) {
    const struct kernel *longest = NULL;
    EACH(group, region->kernels, region->kernel_count)
        if (!group->traced.communicates && (!longest || group->time_s > longest->time_s))
            longest = group;
    return longest;
}

bool detect_communication_bound(const struct breakdown *breakdown, struct finding *finding) {
    const struct run *run = breakdown->run;
    const struct region *region = breakdown->region;
    const struct rank_total *slowest = run_slowest_rank(run);
    const double exchanging_s = breakdown->costs.exchanging_s;
    const double waiting_s = breakdown->costs.imbalance_s;
    const double longest_wait = breakdown->costs.longest_wait;
    if (!run_is_judged_by(run, region))
        return false;
    /* While the host holds the GPU back, they hide behind that, and are next in line. */
    const double busy_s =
        region_is_loop(region) ? region->stages.s[STAGE_KERNEL] + exchanging_s : 0;
    const bool is_next = exchanging_s >= NOTABLE * busy_s &&
                         exchanging_s >= NOTABLE / 4 * breakdown->costs.whole_s && busy_s > 0;
    if (exchanging_s / breakdown->costs.whole_s + longest_wait < NOTABLE && !is_next)
        return false;
    finding->confidence = waiting_s > exchanging_s ? LIKELY : CERTAIN;
    fact_of_whole(breakdown, finding, exchanging_s);
    if (region->collectives.hidden_s > 0)
        fact(finding, "hidden_s", region->collectives.hidden_s);
    if (!slowest)
        return true;
    fact(finding, "slowest_rank", slowest->rank);
    fact_flag(finding, "is_uneven", waiting_s > exchanging_s);
    finding->fix_id = waiting_s > exchanging_s ? "even-shares" : finding->fix_id;
    if (longest_wait >= NOTABLE / 2)
        fact(finding, "wait_share", longest_wait);
    if (waiting_s > exchanging_s && longest_kernel(region))
        finding->where = longest_kernel(region)->where;
    return true;
}
