#include "core/observation.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

struct observation observation_of(const char *name) {
    return (struct observation){string_of("%s", name), "", "", .cpu.time_s = NAN};
}

void observation_free(struct observation *observation) {
    EACH(region, observation->regions, observation->region_count) {
        free(region->kernels);
        free(region->attributions);
        free(region->groups);
        free(region->schedule.edges);
        free(region->schedule.intervals);
    }
    free(observation->regions);
    free(observation->notes);
    free(observation->cpu_program.functions);
    free(observation->operations);
    free(observation->metrics);
    profile_free(&observation->profile);
}

struct region *observation_add_region(struct observation *observation, enum detail detail,
                                      enum source source) {
    struct region *region = APPEND(observation->regions, observation->region_count);
    *region = (struct region){detail, source, NAN, .index = -1};
    return region;
}

struct kernel *region_add_kernel(struct region *region, const char *name) {
    struct kernel *kernel = APPEND(region->kernels, region->kernel_count);
    *kernel = (struct kernel){name, .source = region->source, .time_s = NAN};
    return kernel;
}

struct region *observation_add_job(struct observation *observation, const struct job *job,
                                   enum source source) {
    struct region *region = observation_add_region(observation, DETAIL_TOTAL, source);
    struct kernel *kernel = region_add_kernel(region, observation->name);
    kernel->has_work = true;
    kernel->job = *job;
    kernel->launches = job_launches(job);
    return region;
}

struct kernel *region_add_point(struct region *region, const char *name, double launches,
                                double launch_s, const char *unit, double flops, double bytes) {
    struct kernel *kernel = region_add_kernel(region, string_of("%s", name));
    kernel->launches = launches;
    kernel->time_s = launches * launch_s;
    kernel->has_work = true;
    kernel->job = job_of(&(struct work){
        .size = NAN, .items = NAN, .read_bytes = bytes, .unit = unit, .unit_flops = flops});
    kernel->job.repeats = launches;
    return kernel;
}

void observation_note(struct observation *observation, const char *format, ...) {
    FORMATTED(text, LONGEST_STRING, format);
    APPEND(observation->notes, observation->note_count)->text = string_of("%s", text);
}
