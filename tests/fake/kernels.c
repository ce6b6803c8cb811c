/* The probes' kernels, as a card that is being played runs them. Large buffers are never touched:
 * each stands for its checksum. A workload's kernel does nothing. */
#include "tests/fake/fake.h"

#include "base/text.h"
#include "core/encoding.h"
#include "core/precision.h"
#include "probe/gpu/seeded.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define ARGUMENT(type, index) (*(type *)arguments[index])
#define POINTER(type, index) ((type *)host(ARGUMENT(CUdeviceptr, index)))

static const double LAUNCH_S = 2e-6;
static const double WATCHDOG_S = 2;

static double now_s;

/* The last launch of a kernel that gives each block the same results. */
static struct pending {
    char name[64];
    const void *seeds;
    char *results;
    long rounds;
    unsigned blocks;
} pending;

double card_now_s(void) {
    return now_s;
}

void card_spend(double seconds) {
    now_s += seconds;
}

static double clock_hz(const struct card *card) {
    return !card->starts_idle || now_s > 0.4 ? 1e6 * card->clock_mhz : now_s > 0.2 ? 900e6 : 210e6;
}

static enum encoding encoding_in(const char *name) {
    for (int encoding = 0; encoding < ENCODINGS; encoding++)
        if (strstr(name, encoding_ids[encoding]))
            return (enum encoding)encoding;
    return ENCODING_FP32;
}

static size_t slice_values(enum encoding encoding) {
    return encoding == ENCODING_FP64 ? SLICE_WORDS
                                     : (size_t)SLICE_WORDS * 4 / encoding_bytes(encoding);
}

static int maths_in(const char *name) {
    for (int maths = 0; maths < MATHS_COUNT; maths++)
        if (text_starts(name, maths_ids[maths]) && name[strlen(maths_ids[maths])] == '_')
            return maths;
    return -1;
}

static double result_of(enum encoding encoding, size_t index) {
    const char *name = pending.name;
    if (text_starts(name, "mma")) {
        const size_t row = TENSOR_SLICES * slice_values(encoding);
        return (double)pending.rounds * TENSOR_ROUND_REPEATS *
               encoded_dot(pending.seeds, index / MMA_COLUMNS * row, pending.seeds,
                           (TENSOR_ROWS + index % MMA_COLUMNS) * row, encoding,
                           MMA_SLICES * slice_values(encoding))
                   .sum;
    }
    double x = encoded_get(pending.seeds, encoding, index);
    if (maths_in(name) >= 0) {
        const double y = encoded_get(pending.seeds, encoding, PROBE_BLOCK + index);
        double sum = 0;
        for (long call = 0; call < pending.rounds * MATHS_ROUND_CALLS; call++)
            sum += maths_apply((enum maths)maths_in(name), x + (double)call * MATHS_STEP,
                               y + (double)call * MATHS_STEP);
        return sum;
    }
    if (encoding != ENCODING_INT32)
        return encoded_iterate(encoding, !strstr(name, "nofma"), x, FLOPS_ADDEND,
                               pending.rounds * FLOPS_ROUND_STEPS);
    const uint32_t *seeds = pending.seeds;
    uint32_t word = seeds[index];
    for (long step = 0; step < pending.rounds * FLOPS_ROUND_STEPS; step++)
        word = word * (seeds[index % PROBE_BLOCK] << 2 | 1) + FLOPS_INTEGER_ADDEND;
    return (int32_t)word;
}

void card_finish(const void *address) {
    if (!address || address != pending.results)
        return;
    const enum encoding encoding = encoding_in(pending.name);
    const bool is_product = text_starts(pending.name, "mma");
    const enum encoding sums = !is_product || encoding == ENCODING_FP64 ? encoding
                               : encoding == ENCODING_INT8              ? ENCODING_INT32
                                                                        : ENCODING_FP32;
    const size_t values = is_product ? TENSOR_ROWS * MMA_COLUMNS
                          : maths_in(pending.name) >= 0
                              ? PROBE_BLOCK
                              : FLOPS_CHAINS * PROBE_BLOCK * (encoding == ENCODING_FP16 ? 2 : 1);
    for (size_t i = 0; i < (is_product ? values : CHECKED_VALUES); i++) {
        const size_t index = is_product ? i : checked_index(values, i);
        encoded_set(pending.results, sums, index, result_of(encoding, index));
    }
    for (size_t block = 1, bytes = values * encoding_bytes(sums); block < pending.blocks; block++)
        memcpy(pending.results + block * bytes, pending.results, bytes);
    static int fetched;
    for (size_t block = 0; node_has("flipping") && fetched > 5 && block < pending.blocks; block++)
        pending.results[block * values * encoding_bytes(sums)] ^= 1;
    fetched++;
    pending.results = NULL;
}

/* The cycles of one multiprocessor for a round of one block. */
static double round_cycles(const struct card *card, const char *name) {
    const enum encoding encoding = encoding_in(name);
    const double lanes = encoding == ENCODING_FP64    ? card->fp64_lanes
                         : encoding == ENCODING_INT32 ? 64
                                                      : card->fp32_lanes;
    if (text_starts(name, "mma"))
        return TENSOR_ROUND_REPEATS * TENSOR_ROWS * MMA_COLUMNS * MMA_SLICES *
               (double)slice_values(ENCODING_FP16) /
               (encoding == ENCODING_FP64
                    ? 1
                    : card->tensor_lanes *
                          (strstr(name, "halves") && card->halves_are_faster ? 2 : 1));
    if (maths_in(name) >= 0)
        return 30.0 * MATHS_ROUND_CALLS * PROBE_BLOCK / lanes;
    return FLOPS_ROUND_STEPS * FLOPS_CHAINS * PROBE_BLOCK / lanes *
           (strstr(name, "nofma") ? 2 : 1) *
           (encoding == ENCODING_FP16 && card->capability == 61 ? 128 : 1);
}

static double report_clock(const struct card *card, double cycles, struct kernel_clock *clock) {
    const double seconds = cycles / clock_hz(card);
    if (clock)
        *clock = (struct kernel_clock){(unsigned long)cycles, (unsigned long)(1e9 * seconds)};
    return seconds;
}

static double run_seeded(const struct card *card, const char *name, unsigned blocks,
                         void **arguments) {
    pending = (struct pending){"", POINTER(void, 0), POINTER(char, 1), ARGUMENT(int, 2), blocks};
    TEXT_SET(pending.name, "%s", name);
    return report_clock(
        card, round_cycles(card, name) * (double)pending.rounds * blocks / card->multiprocessors,
        POINTER(struct kernel_clock, 3));
}

/* A buffer's first word holds its checksum. */
static double run_streaming(const struct card *card, const char *name, unsigned blocks,
                            void **arguments) {
    const size_t bytes = (size_t)blocks * TILE_BYTES /
                         (text_ends(name, "single") || text_ends(name, "plain") ? 4 : 1);
    const bool reads = strstr(name, "read");
    const bool writes = text_is(name, "fill") || strstr(name, "write");
    unsigned *a = POINTER(unsigned, 0);
    if (writes)
        *a = (ARGUMENT(unsigned, 3) + (unsigned)(bytes / TILE_BYTES)) * 0x9E3779B1U;
    else if (strstr(name, "triad"))
        *a = *POINTER(unsigned, 1) + TRIAD_SCALE * *POINTER(unsigned, 2);
    else if (!reads)
        memcpy(a, POINTER(void, 1), bytes <= 1 << 20 ? bytes : sizeof *a);
    if (reads || text_is(name, "fill"))
        *POINTER(unsigned, 4) += *POINTER(unsigned, reads);
    return (double)bytes * (reads || writes ? 1 : strstr(name, "triad") ? 3 : 2) / card->dram_rate;
}

static double run_rereading(const struct card *card, const char *name, unsigned blocks,
                            void **arguments) {
    const bool from_l2 = text_starts(name, "l2_");
    const bool shared = text_is(name, "shared_read");
    const unsigned passes =
        (unsigned)ARGUMENT(int, 2) * (from_l2  ? 1
                                      : shared ? SHARED_ROUND_LOADS / TILE_VECTORS
                                               : CACHED_ROUND_PASSES);
    *POINTER(unsigned, 3) += *POINTER(unsigned, 0) * passes * (shared ? blocks : 1);
    const double bytes = (double)passes * blocks * TILE_BYTES * (shared ? 1 : ARGUMENT(int, 1));
    return report_clock(card, bytes / (from_l2 ? 32 : 128) / card->multiprocessors,
                        POINTER(struct kernel_clock, 4));
}

static double run(const struct card *card, const char *name, unsigned blocks, void **arguments) {
    static unsigned line_count;
    if (text_is(name, "nap"))
        return (double)ARGUMENT(long long, 0) / clock_hz(card);
    if (text_starts(name, "count"))
        ++*POINTER(unsigned, 0);
    if (text_is(name, "chase_link"))
        line_count = ARGUMENT(unsigned, 1);
    for (int step = 0; text_is(name, "chase") && step < ARGUMENT(int, 2); step++)
        *POINTER(unsigned, 1) =
            (*POINTER(unsigned, 1) * CHASE_MULTIPLIER + CHASE_INCREMENT) & (line_count - 1);
    if (text_is(name, "chase"))
        return 300e-9 * ARGUMENT(int, 2);
    if (text_is(name, "fill") || text_starts(name, "stream_"))
        return run_streaming(card, name, blocks, arguments);
    if (text_ends(name, "_read"))
        return run_rereading(card, name, blocks, arguments);
    if (strstr(name, "fp") || strstr(name, "int") || text_starts(name, "mma"))
        return run_seeded(card, name, blocks, arguments);
    return 1e-9 * blocks;
}

CUresult card_launch(const struct card *card, const struct function *function, unsigned blocks,
                     void **arguments) {
    const double seconds = run(card, function->name, blocks, arguments);
    now_s += fmax(LAUNCH_S, seconds * (node_has("loaded") ? 2 : 1));
    return seconds > WATCHDOG_S ? CUDA_ERROR_LAUNCH_TIMEOUT : CUDA_SUCCESS;
}
