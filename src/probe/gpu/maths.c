/* Rates of divide and the maths functions. */
#include "probe/gpu/seeded.h"

#include "base/text.h"

#include <math.h>

static double rounded(enum encoding encoding, double value) {
    return encoding == ENCODING_FP32 ? (double)(float)value : value;
}

static bool check_sums(const struct seeded *run, enum maths maths, enum encoding encoding,
                       struct error *error) {
    const double tolerance = encoding == ENCODING_FP64 ? 1e-10 : 1e-4;
    for (size_t i = 0; i < CHECKED_VALUES; i++) {
        const size_t thread = checked_index(PROBE_BLOCK, i);
        double x = encoded_get(run->seeds, encoding, thread);
        double y = encoded_get(run->seeds, encoding, PROBE_BLOCK + thread);
        double sum = 0;
        double size = 0;
        for (long call = 0; call < (long)run->looping.rounds * MATHS_ROUND_CALLS; call++) {
            const double value = rounded(encoding, maths_apply(maths, x, y));
            sum = rounded(encoding, sum + value);
            size += fabs(value);
            x = rounded(encoding, x + MATHS_STEP);
            y = rounded(encoding, y + MATHS_STEP);
        }
        if (!(fabs(encoded_get(run->results, encoding, thread) - sum) <= tolerance * size))
            return fail(error, "%s gave a wrong result", maths_ids[maths]);
    }
    return true;
}

static bool measure(struct probing *probing, enum maths maths, enum encoding encoding,
                    struct error *error) {
    static struct seeded run;
    const struct sampling sampling = sampling_scaled(&probing->settings->sampling, 0.6);
    char name[ID_SIZE];
    struct summary rate;
    run = (struct seeded){.looping.gpu = probing->gpu,
                          .result_bytes = PROBE_BLOCK * encoding_bytes(encoding)};
    encoded_randomize(run.seeds, encoding, (size_t)2 * PROBE_BLOCK, 0, 0.05, 1.5);
    TEXT_SET(name, "%s_%s", maths_ids[maths], encoding_ids[encoding]);
    if (!seeded_prepare(&run, "maths", name, PROBE_BLOCK, error) ||
        !looping_measure(&run.looping, &sampling,
                         (double)MATHS_ROUND_CALLS * PROBE_BLOCK * run.looping.launch.blocks, &rate,
                         error) ||
        !seeded_fetch(&run, error) || !check_sums(&run, maths, encoding, error))
        return false;
    TEXT_SET(record_rate(probing, rate, "call/s", "%s-%s", maths_ids[maths], encoding_ids[encoding])
                 ->method,
             "the accurate function, with the adds that vary its argument and sum it");
    gpu_release(probing->gpu);
    return true;
}

bool probe_gpu_maths(struct probing *probing, int which, struct error *error) {
    (void)which;
    for (enum encoding encoding = probing->gpu->lacks_fp64 ? ENCODING_FP32 : ENCODING_FP64;
         encoding <= ENCODING_FP32; encoding++)
        for (enum maths maths = 0; maths < MATHS_COUNT; maths++)
            if (probe_part(probing, "%s-%s", maths_ids[maths], encoding_ids[encoding]) &&
                !measure(probing, maths, encoding, error))
                return false;
    return true;
}
