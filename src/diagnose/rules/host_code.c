/* Rules about what the host runs while the GPU has nothing to do. */
#include "diagnose/lines.h"
#include "diagnose/rules.h"

/* Most programs set up on the host before their loop, which is an alarm only past this share. */
static const double SETUP_SHARE = 0.8;

/* The driver compiles a few small kernels of the libraries' in any program. */
static const double LEAST_DRIVER_JIT_S = 0.02;
static const double DRIVER_JIT_SHARE = 0.1;

static bool holds_gpu_back(const struct breakdown *breakdown, double seconds) {
    const double least_share = breakdown->region->index >= 0                      ? NOTABLE
                               : breakdown->observation->profile.region_count > 0 ? SETUP_SHARE
                                                                                  : DOMINANT;
    return seconds > 0 && seconds >= least_share * breakdown->costs.whole_s;
}

/* False if there are no samples of these activities. */
static bool name_sampled_lines(const struct breakdown *breakdown, unsigned activities,
                               struct finding *finding) {
    const struct top_lines top = lines_of(breakdown->region, (struct selection){0, activities});
    if (activities_share(breakdown->region, activities) == 0 || top.first.time_s == 0)
        return false;
    finding->where = top.first.where;
    STRING_ADD(finding->evidence, " Of that, %s.", show_top_lines(&top));
    return true;
}

static const char *fix_for_activity(const struct breakdown *breakdown) {
    static const struct {
        enum activity activity;
        const char *fix;
    } fixes[] = {
        {ACTIVITY_LOADING,
         "The DataLoader prepares each batch in the process that feeds the GPU. Give it "
         "num_workers, or prepare the data beforehand or on the GPU."},
        {ACTIVITY_AWAITING_LOADER,
         "The DataLoader's workers are behind. Raise num_workers if there are cores to spare, "
         "make each sample cheaper, or set persistent_workers=True if the pauses start each "
         "epoch."},
        {ACTIVITY_SAVING, "The time goes to saving. Save less often, or copy to the host and write "
                          "from another thread."},
        {ACTIVITY_IMPORTING, "The time goes to importing. Import before the loop."},
        {ACTIVITY_ASLEEP,
         "The thread is asleep there: it waits for a file, the network, a timer or another "
         "thread. Start that earlier, so that it overlaps the GPU's work."}};
    const struct region *region = breakdown->region;
    const double all = activities_share(region, breakdown->costs.host_activities);
    for (int i = 0; i < COUNT_OF(fixes); i++)
        if (activities_share(region, BIT(fixes[i].activity) & breakdown->costs.host_activities) >
            DOMINANT * all)
            return fixes[i].fix;
    return "A faster GPU would not help. Make that code faster, move it to the GPU, or run it on "
           "another thread or process while the GPU works.";
}

bool rule_host_bound(const struct breakdown *breakdown, UNUSED const struct result *result,
                     struct finding *finding) {
    const struct cost *host = &breakdown->costs.host;
    const struct region *region = breakdown->region;
    if (!holds_gpu_back(breakdown, host->time_s))
        return false;
    finding->confidence = breakdown->observation->hides_waits ? LIKELY : CERTAIN;
    finding->saves_s = host->time_s;
    EVIDENCE("The GPU has nothing to do while the host's own code runs, %s time%s, for %s.",
             show_count(host->count).text, host->count == 1 ? "" : "s",
             show_of_whole(breakdown, host->time_s));
    if (name_sampled_lines(breakdown, breakdown->costs.host_activities, finding)) {
        finding->fix = fix_for_activity(breakdown);
    } else {
        finding->where = lines_of(region, (struct selection){BIT(GAP_HOST)}).first.where;
        if (where_is_known(&finding->where))
            STRING_ADD(
                finding->evidence,
                " That code could not be sampled, and runs just before the line that is shown.");
    }
    if (region->index >= 0 && host->count < MANY &&
        MANY * host->count < breakdown->observation->profile.regions[region->index].steps) {
        finding->confidence = POSSIBLE;
        STRING_ADD(
            finding->evidence,
            " These are pauses, and not a cost of each step, so a longer run may not repeat them.");
    }
    return true;
}

bool rule_work_on_cpu(const struct breakdown *breakdown, UNUSED const struct result *result,
                      struct finding *finding) {
    const double time_s = breakdown->costs.operators_s;
    if (time_s == 0 || !holds_gpu_back(breakdown, time_s + breakdown->costs.host.time_s))
        return false;
    finding->saves_s = time_s;
    EVIDENCE("A numerical library computes on the CPU while the GPU has nothing to do, for %s.",
             show_of_whole(breakdown, time_s));
    name_sampled_lines(breakdown, BIT(ACTIVITY_OPERATOR), finding);
    return true;
}

/* Python's frameworks hand PTX to the driver as a matter of course, once for each kernel. */
static bool lacks_machine_code(const struct breakdown *breakdown) {
    const struct observation *observation = breakdown->observation;
    const double time_s = observation->driver_jit.time_s;
    return breakdown->region->index < 0 && time_s >= LEAST_DRIVER_JIT_S &&
           !text_is(observation->profile.framework, "numba") &&
           time_s >=
               (observation->interpreted ? DOMINANT : DRIVER_JIT_SHARE) * breakdown->costs.whole_s;
}

bool rule_jit_compilation(const struct breakdown *breakdown, UNUSED const struct result *result,
                          struct finding *finding) {
    const struct costs *costs = &breakdown->costs;
    const struct region *region = breakdown->region;
    if (costs->compiling_s > 0 && costs->compiling_s >= NOTABLE * costs->whole_s) {
        const double times =
            lines_of(region, (struct selection){BIT(FOR_STARTUP), BIT(ACTIVITY_COMPILING)})
                .first.count;
        finding->confidence = region->index >= 0 && times >= MANY ? CERTAIN : LIKELY;
        finding->saves_s = costs->compiling_s;
        EVIDENCE(
            "Code is compiled and loaded in the course of the work, and not only at its start. "
            "The GPU waits for that for %s.",
            show_of_whole(breakdown, costs->compiling_s));
        return true;
    }
    if (!lacks_machine_code(breakdown))
        return false;
    finding->fix_id = "native-code";
    finding->saves_s = fmin(breakdown->observation->driver_jit.time_s, costs->whole_s);
    EVIDENCE("The program has no machine code for this GPU, so the driver compiles its PTX, which "
             "takes %s.",
             show_of_whole(breakdown, finding->saves_s));
    FIX("Build it for this GPU, as with nvcc -arch=native, or install a build that is. The driver "
        "keeps what it compiles only while its cache is on and has room (CUDA_CACHE_MAXSIZE).");
    return true;
}
