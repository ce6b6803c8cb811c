#include "diagnose/diagnose.h"

#include "diagnose/findings.h"
#include "diagnose/placement.h"
#include "diagnose/verdict.h"

void diagnose(struct observation *observation, const struct hardware *hardware,
              struct result *result) {
    struct breakdown breakdown = {observation,    observation->regions, hardware,
                                  &hardware->cpu, &hardware->gpu,       .prime_suspect = -1};
    EACH(note, observation->notes, observation->note_count)
        result_note(result, "%s", note->text);
    if (breakdown.region->detail == DETAIL_TIMELINE) {
        if (!hardware->gpu_is_stand_in)
            place_program(observation, breakdown.gpu);
        verdict_on_program(breakdown, &observation->profile, result);
        observation->profile = (struct profile){0};
        return;
    }
    (breakdown.region->kernel_count > 0 ? breakdown_of_job : breakdown_of_times)(&breakdown);
    verdict_open(&breakdown, result);
    findings_detect(&breakdown, result);
    findings_finish(observation, result);
    verdict_close(&breakdown, result);
}

void diagnose_rank_again(struct result *result) {
    findings_rank(result);
}
