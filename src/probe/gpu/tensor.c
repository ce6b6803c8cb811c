/* The tensor cores, through our own kernels. */
#include "probe/gpu/bursts.h"
#include "probe/gpu/seeded.h"

#include "base/strings.h"
#include "base/text.h"
#include "core/chips.h"

#include <math.h>

enum { HOPPER = 90 };

static const struct method {
    const char *id, *file, *kernel, *about;
    int columns, slices;
    double tolerance;   /* Of the sum of the products' sizes. */
    unsigned encodings; /* A bit for each. */
    int capability;     /* The only one that can load it, or 0. */
} methods[] = {
    {"mma", "mma", "mma", "mma.sync from registers", MMA_COLUMNS, MMA_SLICES, 1e-3, ~0U},
    {"halves-mma", "mma", "mma_halves", "mma.sync from registers, with FP16 sums", MMA_COLUMNS,
     MMA_SLICES, 1e-2, 1U << ENCODING_FP16},
    {"wgmma", "wgmma", "wgmma", "wgmma, with A in registers and B in shared memory", WGMMA_COLUMNS,
     TENSOR_SLICES, 1e-3, ~(1U << ENCODING_FP64), HOPPER},
};

/* Long sums stop growing in FP8's short accumulators, so results are checked after this few rounds.
 */
enum { CHECKED_ROUNDS = 2, CHECKED_SUMS = 256 };

static enum encoding sum_encoding(enum encoding encoding) {
    if (encoding == ENCODING_INT8)
        return ENCODING_INT32;
    return encoding == ENCODING_FP64 ? ENCODING_FP64 : ENCODING_FP32;
}

static size_t slice_values(enum encoding encoding) {
    return encoding == ENCODING_FP64 ? SLICE_WORDS
                                     : (size_t)SLICE_WORDS * 4 / encoding_bytes(encoding);
}

static bool check(struct seeded *run, const struct method *method, enum encoding encoding,
                  struct error *error) {
    const size_t row_values = TENSOR_SLICES * slice_values(encoding);
    const size_t columns = (size_t)method->columns;
    const double repeats = CHECKED_ROUNDS * TENSOR_ROUND_REPEATS;
    const double tolerance = encoding == ENCODING_FP8 ? 1e-2 : method->tolerance;
    if (!seeded_fetch(run, error))
        return false;
    run->looping.rounds = CHECKED_ROUNDS;
    if (!gpu_launch(run->looping.gpu, &run->looping.launch, 1, error) || !seeded_fetch(run, error))
        return false;
    for (size_t i = 0; i < CHECKED_SUMS; i++) {
        const size_t index = i * (TENSOR_ROWS * columns - 1) / (CHECKED_SUMS - 1);
        const struct dot dot = encoded_dot(run->seeds, index / columns * row_values, run->seeds,
                                           (TENSOR_ROWS + index % columns) * row_values, encoding,
                                           (size_t)method->slices * slice_values(encoding));
        if (!(fabs(encoded_get(run->results, sum_encoding(encoding), index) / repeats - dot.sum) <=
              tolerance * dot.size))
            return fail(error, "the %s kernel gave a wrong result", method->id);
    }
    return true;
}

/* A rate that is known to be short of the chip's must not pass for its roof. */
static bool reaches_roof(const struct method *method, enum encoding encoding,
                         const struct gpu *gpu) {
    return encoding == ENCODING_FP64 ||
           (gpu->capability == HOPPER ? method->capability == HOPPER
                                      : !chip_needs_library(gpu->capability));
}

static bool run_method(struct seeded *run, const struct method *method, const char *kernel,
                       enum encoding encoding, const struct sampling *sampling,
                       struct summary *rate, struct error *error) {
    const size_t sums = (size_t)TENSOR_ROWS * (size_t)method->columns;
    *run = (struct seeded){.looping.gpu = run->looping.gpu,
                           .result_bytes = sums * encoding_bytes(sum_encoding(encoding))};
    encoded_randomize(run->seeds, encoding, SEEDED_BYTES / encoding_bytes(encoding), 0, -1, 1);
    if (!seeded_prepare(run, method->file, kernel, TENSOR_BLOCK, error))
        return false;
    const double round_operations = 2.0 * TENSOR_ROUND_REPEATS *
                                    (double)(sums * slice_values(encoding)) * method->slices *
                                    run->looping.launch.blocks;
    if (!looping_measure(&run->looping, sampling, round_operations, rate, error))
        return false;
    const int rounds = run->looping.rounds;
    const bool ok = check(run, method, encoding, error);
    run->looping.rounds = rounds;
    return ok;
}

static bool measure(struct probing *probing, const struct method *method, const char *kernel,
                    enum encoding encoding, bool sustained, struct error *error) {
    static struct seeded run;
    struct gpu *gpu = run.looping.gpu = probing->gpu;
    const struct sampling sampling =
        sustained ? sustained_sampling(probing) : burst_sampling(probing);
    struct summary rate;
    if (!run_method(&run, method, kernel, encoding, &sampling, &rate, error))
        return false;
    struct ceiling *ceiling =
        record_rate(probing, rate, encoding_rate_unit(encoding), "tensor-%s-%s",
                    encoding_ids[encoding], sustained ? "sustained" : method->id);
    looping_set_limit(&run.looping, 2 * chip_find(gpu->capability).tensor[encoding], ceiling);
    TEXT_SET(ceiling->method, "%s, on random data, %s", method->about,
             sustained ? "once the power limit has acted" : "in bursts of 2 ms");
    if (reaches_roof(method, encoding, gpu))
        record_if_best(probing, ceiling, "tensor-%s", encoding_ids[encoding]);
    gpu_release(gpu);
    return true;
}

static bool applies(const struct method *method, enum encoding encoding, const struct gpu *gpu) {
    return method->encodings >> encoding & 1 &&
           (!method->capability || method->capability == gpu->capability);
}

bool tensor_start_load(struct probing *probing, const struct sampling *sampling, struct seeded *run,
                       const char **id, struct error *error) {
    struct gpu *gpu = probing->gpu;
    const struct method *method = &methods[gpu->capability == HOPPER ? COUNT_OF(methods) - 1 : 0];
    const char *kernel = string_of("%s_fp16", method->kernel);
    bool has = false;
    struct summary rate;
    if (gpu->backend->dialect == DIALECT_CUDA && !gpu->lacks_tensor_cores &&
        !gpu_has_kernel(gpu, method->file, kernel, &has, error))
        return false;
    *id = has ? "tensor-fp16" : NULL;
    return !has || run_method(run, method, kernel, ENCODING_FP16, sampling, &rate, error);
}

/* A GeForce sums in FP32, as libraries do, at half of the rate. */
static void record_wide_sums(struct probing *probing) {
    static const double NOTABLY_FASTER = 1.3;
    const struct ceiling *wide = device_ceiling(probing->device, "tensor-fp16-mma");
    if (wide &&
        device_value(probing->device, "tensor-fp16-halves-mma") > NOTABLY_FASTER * wide->value)
        record_if_best(probing, wide, "tensor-fp16-fp32-sums");
}

bool probe_gpu_tensor(struct probing *probing, int which, struct error *error) {
    const enum encoding encoding = (enum encoding)which;
    const char *id = encoding_ids[encoding];
    const struct method *best = NULL;
    double best_rate = 0;
    bool has_any = false;
    char kernel[ID_SIZE];
    if (probing->gpu->lacks_tensor_cores)
        return record_absent(probing, "this GPU has no tensor cores");
    for (const struct method *method = methods; method < methods + COUNT_OF(methods); method++) {
        TEXT_SET(kernel, "%s_%s", method->kernel, id);
        bool has = false;
        if (applies(method, encoding, probing->gpu) &&
            !gpu_has_kernel(probing->gpu, method->file, kernel, &has, error))
            return false;
        has_any = has_any || has;
        if (has && probe_part(probing, "%s", method->id) &&
            !measure(probing, method, kernel, encoding, false, error))
            return false;
        if (device_value(probing->device, "tensor-%s-%s", id, method->id) > best_rate) {
            best_rate = device_value(probing->device, "tensor-%s-%s", id, method->id);
            best = method;
        }
    }
    if (!has_any)
        return record_absent(probing,
                             "this GPU has no such tensor instruction that roofline can use");
    if (encoding == ENCODING_FP16)
        record_wide_sums(probing);
    if (!best || !reaches_roof(best, encoding, probing->gpu) ||
        !wants_sustained(probing, encoding) || !probe_part(probing, "sustained"))
        return true;
    TEXT_SET(kernel, "%s_%s", best->kernel, id);
    return measure(probing, best, kernel, encoding, true, error);
}
