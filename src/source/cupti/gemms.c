#include "source/cupti/gemms.h"

#include "base/sampling.h"
#include "base/text.h"
#include "knowledge/kernel_name.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A complex multiply-add is four real ones. The scales of a block-scaled type are left out. */
static const struct type {
    const char *name, *label, *roof;
    double bytes;
    bool is_complex;
} types[] = {{"R_64F", "FP64", "tensor-fp64", 8},
             {"R_32F", "FP32", "fp32", 4},
             {"R_16F", "FP16", "tensor-fp16", 2},
             {"R_16BF", "BF16", "tensor-bf16", 2},
             {"R_8F_E4M3", "FP8", "tensor-fp8", 1},
             {"R_8F_E5M2", "FP8", "tensor-fp8", 1},
             {"R_4F_E2M1", "FP4", "tensor-fp4", 0.5},
             {"R_8I", "INT8", "tensor-int8", 1},
             {"R_32I", "INT32", "int32", 4},
             {"C_32F", "complex FP32", "fp32", 8, .is_complex = true},
             {"C_64F", "complex FP64", "tensor-fp64", 16, .is_complex = true}};

struct matrix {
    const struct type *type;
    double rows, columns, batch, leading;
};

/* What follows `key` within the brackets of `group`; "" if there is nothing. */
static const char *field(const char *line, const char *group, const char *key) {
    const char *start = strstr(line, group);
    const char *found = start ? strstr(start, key) : NULL;
    return found && found < start + strcspn(start, "]") ? found + strlen(key) : "";
}

static bool is_word(const char *text, const char *word) {
    return text_starts(text, word) && strchr(" ]", text[strlen(word)]);
}

static bool read_matrix(const char *line, const char *group, struct matrix *matrix) {
    static const double LONGEST_SIDE = 1e12;
    *matrix = (struct matrix){NULL, strtod(field(line, group, "rows="), NULL),
                              strtod(field(line, group, "cols="), NULL),
                              fmax(1, strtod(field(line, group, "batchCount="), NULL)),
                              (double)strtoll(field(line, group, "ld="), NULL, 10)};
    for (int i = 0; i < COUNT_OF(types); i++)
        if (is_word(field(line, group, "type="), types[i].name))
            matrix->type = &types[i];
    return matrix->type && matrix->rows >= 1 && matrix->columns >= 1 &&
           fmax(fmax(matrix->rows, matrix->columns), matrix->batch) < LONGEST_SIDE;
}

static double bytes_of(const struct matrix *matrix) {
    return matrix->rows * matrix->columns * matrix->batch * matrix->type->bytes;
}

static double odd_side_of(const struct matrix *matrix) {
    return matrix->columns > 1 && matrix->leading > 1 &&
                   fmod(matrix->leading * matrix->type->bytes, 16) != 0
               ? matrix->leading
               : 0;
}

bool gemm_parse(const char *line, struct gemm *gemm) {
    struct matrix a;
    struct matrix b;
    struct matrix d;
    if (!read_matrix(line, "Adesc=[", &a) || !read_matrix(line, "Bdesc=[", &b) ||
        !read_matrix(line, "Ddesc=[", &d))
        return false;
    const char *beta = strstr(line, " beta=");
    const bool adds = beta && strtod(beta + strlen(" beta="), NULL) != 0;
    const char *compute = field(line, "computeDesc=[", "computeType=");
    gemm->m = d.rows;
    gemm->n = d.columns;
    gemm->k = a.rows * a.columns / d.rows;
    gemm->batch = d.batch;
    gemm->flops = (a.type->is_complex ? 8 : 2) * gemm->m * gemm->n * gemm->k * gemm->batch;
    gemm->bytes = bytes_of(&a) + bytes_of(&b) + (1 + adds) * bytes_of(&d);
    gemm->odd_side = fmax(odd_side_of(&d), fmax(odd_side_of(&a), odd_side_of(&b)));
    gemm->type = a.type->label;
    gemm->roof = a.type->roof;
    if (text_is(gemm->roof, "fp32") && text_starts(compute, "COMPUTE_32F_FAST_"))
        gemm->roof = is_word(compute, "COMPUTE_32F_FAST_TF32") ? "tensor-tf32" : "tensor-bf16";
    return !strstr(line, "EMULATED") && gemm->k == b.rows * b.columns / d.columns;
}

static int by_kind(const void *a, const void *b) {
    const struct gemm *left = a;
    const struct gemm *right = b;
    const double keys[][2] = {{left->site, right->site},
                              {left->m, right->m},
                              {left->n, right->n},
                              {left->k, right->k},
                              {left->batch, right->batch}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static int by_correlation(const void *a, const void *b) {
    const struct gemm *left = a;
    const struct gemm *right = b;
    return (left->correlation > right->correlation) - (left->correlation < right->correlation);
}

static void take_launch(struct gemm *gemm, const struct event_list *work, size_t launch) {
    gemm->site = work->at[launch].site;
    gemm->launch = launch;
    gemm->time_s = 1e-9 * (double)work->at[launch].duration_ns;
}

/* Before calls are joined to their work, a kernel has a place only if its graph's node had one. */
static bool is_unplaced_matmul(const struct event *launch, const struct events *events) {
    return launch->stage == STAGE_KERNEL && launch->place == 0 &&
           library_kernel_role(events->sites[launch->site].name) == KERNEL_MATMUL;
}

/* XLA captures each matmul in a graph of its own and nests those, so CUPTI reports their kernels
 * under nodes that the tracer never saw. They are the matmuls of the replay that starts at `first`
 * in the work, in order, if that has as many and runs them on one stream. */
static void match_replay(struct gemm *captured, size_t count, const struct events *events,
                         size_t first) {
    const struct event_list *work = &events->work;
    const struct event *latest = NULL;
    size_t end = first;
    size_t matmuls = 0;
    for (; end < work->count && work->at[end].correlation == work->at[first].correlation; end++) {
        if (!is_unplaced_matmul(&work->at[end], events))
            continue;
        if (latest && latest->lane != work->at[end].lane)
            return;
        latest = &work->at[end];
        matmuls++;
    }
    for (size_t at = first; matmuls == count && end - first > 1 && at < end; at++)
        if (is_unplaced_matmul(&work->at[at], events))
            take_launch(captured++, work, at);
}

void gemms_time(struct gemm *gemms, size_t count, const struct events *events, size_t first_work) {
    const struct event_list *work = &events->work;
    size_t at = first_work;
    qsort(gemms, count, sizeof *gemms, by_correlation);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (at < work->count && work->at[at].correlation < gemms[first].correlation)
            at++;
        if (at == work->count)
            return;
        /* A launch that is captured starts nothing. */
        const uint32_t started = work->at[at].correlation;
        while (next < count && gemms[next].correlation < started)
            next++;
        if (next == first && work->at[at].stage == STAGE_KERNEL)
            take_launch(&gemms[first], work, at);
        else if (next > first && (next == count || gemms[next].correlation > started))
            match_replay(&gemms[first], next - first, events, at);
        next += next == first;
    }
}

/* cuBLAS may launch a helper first, whose time is not the matmul's. */
bool gemm_is_timed(const struct gemm *gemm, const struct events *events) {
    return gemm->time_s > 0 && library_kernel_role(events->sites[gemm->site].name) == KERNEL_MATMUL;
}

/* cuBLAS stores matrices by column, so its rows are a framework's columns. */
struct operation gemm_operation(const struct gemm *gemm) {
    return (struct operation){
        .words = {.name = string_of("matmul"),
                  .shape = matmul_shape(gemm->batch, gemm->n, gemm->m, gemm->k),
                  .type = gemm->type},
        .kind = OPERATION_MATMUL,
        .flops = gemm->flops,
        .done_share = 1,
        .unit = gemm->roof,
        .bytes = gemm->bytes,
        .odd_side = gemm->odd_side,
        .is_logged = true};
}

/* `launches` of the gemm's shape were timed, and `logged` of its kernel are in the log. */
static void add_matmul(const struct gemm *gemm, int launches, double launch_s, double logged,
                       const struct events *events, struct run *run) {
    const struct site *site = &events->sites[gemm->site];
    char name[LONG_NAME_SIZE] = "";
    if (gemm->batch > 1)
        TEXT_ADD(name, "%.0f of ", gemm->batch);
    TEXT_ADD(name, "%.0fx%.0fx%.0f %s", gemm->m, gemm->n, gemm->k, kernel_name_brief(site->name));
    struct kernel *kernel = APPEND(run->matmuls, run->matmul_count);
    *kernel = kernel_named(string_of("%s", name), run->source);
    kernel_set_launches(kernel, launches, launch_s, gemm->flops, gemm->bytes);
    kernel->full_name = site->name;
    kernel->where = events_place(events, gemm->place)->where;
    kernel->time_share = fmin(1, kernel->time_s * fmax(1, site->launches / logged) / run->kernel_s);
    kernel->work_source = WORK_FORMULA;
    kernel->unit = gemm->roof;
    if (logged < site->launches)
        kernel->listed.note =
            "A matmul's launches are those in cuBLAS's log, which leaves out graph "
            "replays and the later part of a long run.";
}

void gemms_observe(struct gemm *gemms, size_t count, const struct events *events, struct run *run) {
    if (count == 0)
        return;
    qsort(gemms, count, sizeof *gemms, by_kind);
    double *times_s = memory_new(count * sizeof *times_s);
    double *logged = memory_new((events->site_count + 1) * sizeof *logged);
    EACH(gemm, gemms, count)
        logged[gemm->site]++;
    for (size_t first = 0, next = 0; first < count; first = next) {
        int timed = 0;
        for (; next < count && by_kind(&gemms[first], &gemms[next]) == 0; next++)
            if (gemm_is_timed(&gemms[next], events))
                times_s[timed++] = gemms[next].time_s;
        if (timed > 0)
            add_matmul(&gemms[first], timed, summarize(times_s, timed).median,
                       logged[gemms[first].site], events, run);
    }
    SORT_FALLING(run->matmuls, run->matmul_count, time_s);
    free(logged);
    free(times_s);
}
