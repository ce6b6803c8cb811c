#include "diagnose/diagnose.h"

#include "diagnose/placement.h"
#include "diagnose/rules.h"
#include "diagnose/verdict.h"

static void predict_overhead(struct observation *observation, const struct device *gpu) {
    struct profile *profile = &observation->profile;
    profile->overhead_s = profile_stage_s(profile, STAGE_TRACING);
    EACH(region, observation->regions, observation->region_count) {
        const double overhead_s =
            fmin(tracing_overhead_s(gpu, region),
                 DOMINANT * (region->index >= 0 ? region->time_s : profile->wall_s));
        profile->overhead_s += overhead_s;
        if (region->index >= 0)
            profile->regions[region->index].overhead_s = overhead_s;
    }
    profile->overhead_s = fmin(profile->overhead_s, DOMINANT * profile->wall_s);
}

void diagnose(struct observation *observation, const struct hardware *hardware,
              struct result *result) {
    struct breakdown breakdown = {observation,    observation->regions, hardware,
                                  &hardware->cpu, &hardware->gpu,       .prime_suspect = -1};
    EACH(note, observation->notes, observation->note_count)
        result_note(result, "%s", note->text);
    if (breakdown.region->detail == DETAIL_TIMELINE) {
        predict_overhead(observation, breakdown.gpu);
        if (!hardware->gpu_is_stand_in)
            place_program(observation, breakdown.gpu);
        verdict_on_program(breakdown, result);
        observation->profile = (struct profile){0};
        return;
    }
    (breakdown.region->kernel_count > 0 ? breakdown_of_job : breakdown_of_times)(&breakdown);
    verdict_open(&breakdown, result);
    rules_apply(&breakdown, result);
    findings_rank(result);
    verdict_close(&breakdown, result);
}

void diagnose_rank_again(struct result *result) {
    findings_rank(result);
}
