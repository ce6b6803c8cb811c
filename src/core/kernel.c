#include "core/kernel.h"

#include <math.h>

struct kernel kernel_named(const char *name, enum source source) {
    return (struct kernel){.name = name,
                           .source = source,
                           .traced = {.total = -1, .follows = -1, .precedes = -1},
                           .sum.region = -1};
}

void kernel_set_launches(struct kernel *kernel, double launches, double launch_s, double flops,
                         double bytes) {
    kernel->launches = launches;
    kernel->time_s = launches * launch_s;
    kernel->flops = launches * flops;
    kernel->bytes = launches * bytes;
}

struct job kernel_job(const struct kernel *kernel) {
    if (kernel->job)
        return *kernel->job;
    struct job job = job_of(
        &(struct work){.source = kernel->work_source,
                       .size = NAN,
                       .items = NAN,
                       .read_bytes = (kernel->bytes - kernel->written_bytes) / kernel->launches,
                       .written_bytes = kernel->written_bytes / kernel->launches,
                       .from_dram = kernel->from_dram,
                       .unit = kernel->unit,
                       .unit_flops = kernel->flops / kernel->launches});
    job.repeats = kernel->launches;
    return job;
}
