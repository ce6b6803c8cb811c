#include "predict/parts.h"

#include <math.h>

double error_factor_of(const struct device *device, const struct job *job, enum bound bound) {
    static const double factors[][2] = {
        [BOUND_MEMORY] = {2, 1.25}, [BOUND_ARITHMETIC] = {1.5, 1.4}, [BOUND_MATHS] = {1.7, 1.5},
        [BOUND_INTEGERS] = {2, 2},  [BOUND_CHAIN] = {1.7, 2},        [BOUND_ACCESSES] = {2.5, 3},
        [BOUND_ATOMICS] = {2.5, 3}, [BOUND_ORDER] = {2, 3},          [BOUND_THREADS] = {2, 2}};
    static const double FOR_SCALAR_CODE = 2, FOR_DATA_SHEET = 1.3;
    if (job->work.warps.instructions == 0)
        return 0;
    return fmax(factors[bound][device_is_gpu(device)],
                job->scalar && !device_is_gpu(device) ? FOR_SCALAR_CODE : 1) *
           (device->source == SOURCE_DATASHEET ? FOR_DATA_SHEET : 1);
}

struct prediction predict_parts(const struct device *device, const struct job *job, int threads,
                                predictor *predict) {
    if (job->work.parts.count == 0)
        return predict(device, job, threads);
    struct prediction sum = {.cpu_threads = threads};
    double longest_s = -1;
    for (int i = 0; i < job->work.parts.count; i++) {
        const struct job part = job_part(job, i);
        const struct prediction each = predict(device, &part, threads);
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            sum.phases.s[phase] += each.phases.s[phase];
        sum.roof_s += each.roof_s;
        sum.error_factor += each.error_factor * each.phases.s[PHASE_KERNEL];
        if (each.phases.s[PHASE_KERNEL] > longest_s) {
            longest_s = each.phases.s[PHASE_KERNEL];
            sum.bound = each.bound;
            sum.roof = each.roof;
        }
    }
    sum.time_s = phases_total_s(&sum.phases);
    sum.error_factor /= fmax(1e-12, sum.phases.s[PHASE_KERNEL]);
    return sum;
}
