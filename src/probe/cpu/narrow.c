/* The CPU's 16-bit and 8-bit arithmetic: AVX-512 FP16 and BF16, and AMX. */
#include "probe/cpu/probes.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "core/encoding.h"
#include "cpu/identity.h"
#include "cpu/isa.h"
#include "cpu/narrow.h"

enum { STEPS = 2048, SUMS_PER_VECTOR = NARROW_VECTOR_BYTES / 4, VECTORS = 4 * TILE_ROWS };

struct page {
    _Alignas(4096) char bytes[VECTORS * NARROW_VECTOR_BYTES];
};

struct unit;
typedef struct dot right_answer(const struct unit *unit, const void *inputs, size_t index);

struct unit {
    const char *id, *method;
    narrow_kernel *kernel;
    enum encoding input, result;
    size_t results;
    double depth;     /* Multiply-adds for each result, in a step. */
    double per_clock; /* A core's limit. */
    right_answer *answer;
    struct page *pages; /* The inputs, and then each thread's results. */
};

static struct dot iterated(const struct unit *unit, const void *inputs, size_t index) {
    return (struct dot){encoded_iterate(unit->input, true, encoded_get(inputs, unit->input, index),
                                        FMA_ADDEND, STEPS),
                        0};
}

static struct dot summed(struct dot once) {
    return (struct dot){STEPS * once.sum, STEPS * once.size};
}

static struct dot paired(const struct unit *unit, const void *inputs, size_t index) {
    return summed(encoded_dot(inputs, 2 * (index % SUMS_PER_VECTOR), inputs,
                              2 * (index + SUMS_PER_VECTOR), unit->input, 2));
}

/* Row k of B holds, for each column, the numbers that meet word k of a row of A. */
static struct dot multiplied(const struct unit *unit, const void *inputs, size_t index) {
    enum { TILE_WORDS = TILE_ROWS * SUMS_PER_VECTOR };
    const size_t in_word = 4 / encoding_bytes(unit->input);
    const size_t tile = index / TILE_WORDS;
    const size_t a_row =
        tile / 2 * TILE_WORDS + index % TILE_WORDS / SUMS_PER_VECTOR * SUMS_PER_VECTOR;
    const size_t b_column = (2 + tile % 2) * TILE_WORDS + index % SUMS_PER_VECTOR;
    struct dot dot = {0, 0};
    for (size_t k = 0; k < TILE_ROWS; k++) {
        const struct dot part =
            encoded_dot(inputs, (a_row + k) * in_word, inputs,
                        (b_column + k * SUMS_PER_VECTOR) * in_word, unit->input, in_word);
        dot = (struct dot){dot.sum + part.sum, dot.size + part.size};
    }
    return summed(dot);
}

static void step(void *context, int thread, int threads) {
    (void)threads;
    const struct unit *unit = context;
    unit->kernel(unit->pages[0].bytes, unit->pages[1 + thread].bytes, STEPS);
}

static bool measure_scope(struct probing *probing, struct unit *unit, struct scope scope,
                          struct error *error) {
    const struct summary rate =
        cpu_sample_rate(&probing->settings->sampling, scope.threads, step, unit,
                        2 * STEPS * unit->depth * (double)unit->results);
    for (size_t i = 0; i < unit->results; i += 7) {
        const struct dot right = unit->answer(unit, unit->pages[0].bytes, i);
        if (!(fabs(encoded_get(unit->pages[scope.threads].bytes, unit->result, i) - right.sum) <=
              2e-4 * right.size))
            return fail(error, "the %s kernel gave a wrong result", unit->id);
    }
    struct ceiling *ceiling =
        record_rate(probing, rate, encoding_rate_unit(unit->input), "%s%s", unit->id, scope.suffix);
    cpu_set_limit(probing, scope, step, unit, unit->per_clock, ceiling);
    TEXT_SET(ceiling->method, "%s, on random data in registers", unit->method);
    return true;
}

static bool measure(struct probing *probing, struct unit unit, struct error *error) {
    struct pages pages;
    if (!pages_map(&pages, (size_t)(probing->topology->team.threads + 1) * sizeof(struct page),
                   error))
        return false;
    unit.pages = pages.start;
    encoded_randomize(unit.pages[0].bytes, unit.input,
                      sizeof unit.pages[0].bytes / encoding_bytes(unit.input), 0, -1, 1);
    const bool ok =
        measure_scope(probing, &unit, cpu_scope(probing, 0), error) &&
        (probing->is_repeat || measure_scope(probing, &unit, cpu_scope(probing, 1), error));
    pages_unmap(&pages);
    return ok;
}

static bool check_built(narrow_kernel *kernel, struct error *error) {
    return kernel || fail(error, "this CPU has the instructions, and the compiler did not; rebuild "
                                 "with GCC 12 or later");
}

bool probe_cpu_fp16(struct probing *probing, int which, struct error *error) {
    (void)which;
    if (!identity_read().has_avx512_fp16)
        return record_absent(probing, "this CPU has no AVX-512 FP16");
    return check_built(narrow_fp16, error) &&
           measure(probing,
                   (struct unit){"fp16", "AVX-512 FP16 multiply-adds", narrow_fp16, ENCODING_FP16,
                                 ENCODING_FP16, (size_t)NARROW_CHAINS * 2 * SUMS_PER_VECTOR, 1, NAN,
                                 iterated},
                   error);
}

bool probe_cpu_bf16(struct probing *probing, int which, struct error *error) {
    (void)which;
    if (!identity_read().has_avx512_bf16)
        return record_absent(probing, "this CPU has no AVX-512 BF16");
    return check_built(narrow_bf16, error) &&
           measure(probing,
                   (struct unit){"bf16", "AVX-512 BF16 dot products", narrow_bf16, ENCODING_BF16,
                                 ENCODING_FP32, (size_t)NARROW_CHAINS * SUMS_PER_VECTOR, 2, NAN,
                                 paired},
                   error);
}

/* A core does one tile product in 16 cycles. */
bool probe_cpu_amx(struct probing *probing, int which, struct error *error) {
    (void)which;
    const size_t sums = (size_t)VECTORS * SUMS_PER_VECTOR;
    if (!identity_read().has_amx)
        return record_absent(probing, "this CPU has no AMX");
    return check_built(narrow_amx_bf16, error) &&
           (identity_permit_amx() ||
            fail(error, "the kernel does not allow AMX; it takes Linux 5.16")) &&
           measure(probing,
                   (struct unit){"tensor-bf16", "AMX BF16 tile products", narrow_amx_bf16,
                                 ENCODING_BF16, ENCODING_FP32, sums, 32, 1024, multiplied},
                   error) &&
           measure(probing,
                   (struct unit){"tensor-int8", "AMX INT8 tile products", narrow_amx_int8,
                                 ENCODING_INT8, ENCODING_INT32, sums, 64, 2048, multiplied},
                   error);
}
