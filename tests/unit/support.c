#include "tests/unit/support.h"

#include "base/files.h"
#include "base/random.h"
#include "diagnose/diagnose.h"
#include "format/catalogue.h"
#include "format/machine_json.h"
#include "source/typed/operation.h"

#include <ftw.h>

void check_near(double value, double wanted, double share, const char *file, int line) {
    if (fabs(value - wanted) <= share * fabs(wanted))
        return;
    print_error("%.9g is not within %g of %.9g\n", value, share, wanted);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text);
    _fail(file, line);
}

int roll(struct dice *dice, int sides) {
    return (int)(random_bits(dice->next++) % (uint64_t)sides);
}

double roll_log(struct dice *dice, double low, double high) {
    return low * pow(high / low, random_unit(dice->next++));
}

void damage(struct dice *dice, char *text, size_t size) {
    static const char bytes[] = "{}[]\"'=,:-.e019 \n\\#$\xC3\xFFnul";
    for (int edits = 1 + roll(dice, 3); edits > 0 && text[0]; edits--) {
        const size_t length = strlen(text);
        char *at = text + roll(dice, (int)length);
        const int kind = roll(dice, 3);
        if (kind == 0)
            memmove(at, at + 1, strlen(at));
        if (kind == 1 && length + 1 < size)
            memmove(at + 1, at, strlen(at) + 1);
        if (kind > 0)
            *at = bytes[roll(dice, sizeof bytes - 1)];
    }
}

const struct hardware *hardware_of(const char *gpu, const char *cpu) {
    static struct machine machine;
    static struct hardware hardware;
    struct error error;
    assert_true(machine.device_count > 0 || machine_load_bundled("h100", &machine, &error));
    hardware.cpu = *machine_cpu(&machine);
    hardware.gpu = *machine_gpu(&machine);
    assert_true(!gpu || catalogue_find("gpu", gpu, &hardware.gpu, &error));
    assert_true(!cpu || catalogue_find("cpu", cpu, &hardware.cpu, &error));
    assert_true(hardware_complete(&hardware.cpu, &error) &&
                hardware_complete(&hardware.gpu, &error));
    return &hardware;
}

struct job random_job(struct dice *dice) {
    static const double longest_sides[OPERATIONS] = {
        [OP_MATVEC] = 2e4,    [OP_MATMUL] = 2e4, [OP_SOLVE] = 2e4, [OP_CONV] = 300,
        [OP_ATTENTION] = 300, [OP_SVD] = 3e3,    [OP_EIG] = 3e3,   [OP_DET] = 3e3};
    const char *assumed = NULL;
    const enum typed_operation operation = (enum typed_operation)roll(dice, OPERATIONS);
    struct problem problem = {operation,
                              (enum dtype)roll(dice, DTYPE_COUNT),
                              .side_count =
                                  operation == OP_CONV || operation == OP_ATTENTION ? 3 : 1,
                              .outputs = 1,
                              .kernel_size = 3,
                              .stride = 1,
                              .groups = 1,
                              .bits = 4};
    for (int i = 0; i < problem.side_count; i++)
        problem.sides[i] =
            round(roll_log(dice, 2, longest_sides[operation] > 0 ? longest_sides[operation] : 1e9));
    problem.inputs = 1 + roll(dice, 3);
    problem.flops_per_element = roll(dice, 2) ? roll_log(dice, 1, 1e4) : (double)NAN;
    problem.batch = roll(dice, 4) ? 1 : round(roll_log(dice, 2, 1e3));
    problem.filters = round(roll_log(dice, 1, 512));
    problem.parameters = roll_log(dice, 1e8, 1e11);
    problem.nonzeros = problem.sides[0] * 2;
    struct job job = operation_job(&problem, &assumed);
    job.repeats = roll(dice, 2) || operation == OP_COPY ? 1 : round(roll_log(dice, 1, 1e4));
    job.pinned = roll(dice, 2);
    job.copies_out = job.from_gpu_bytes > 0 ? job.copies_out : 0;
    if (roll(dice, 3) == 0 && operation != OP_COPY)
        job_make_resident(&job);
    return job;
}

const struct result *judge_run(const struct hardware *hardware, struct run *run) {
    static struct results results;
    results_keep(&results, 0);
    diagnose(run, hardware, &results);
    run_free(run);
    return results.results;
}

const struct result *judge_typed(const struct hardware *hardware, const struct job *job,
                                 double cpu_s, double gpu_s) {
    struct run run = run_of("job");
    run.cpu.time_s = cpu_s;
    run_set_job(&run, job, SOURCE_TYPED);
    run.rest.time_s = gpu_s;
    return judge_run(hardware, &run);
}

void holds(property *check) {
    static const char *const gpus[] = {NULL, "GTX 1060", "T4", "RTX 4090", "A100 SXM4 80GB"};
    static const char *const cpus[] = {NULL, "Ryzen 7 3700X"};
    enum { JOBS = 50 };
    struct dice dice = {4};
    for (int gpu = 0; gpu < COUNT_OF(gpus); gpu++) {
        const struct hardware *hardware = hardware_of(gpus[gpu], cpus[gpu % COUNT_OF(cpus)]);
        for (int i = 0; i < JOBS; i++) {
            const struct job job = random_job(&dice);
            check(hardware, &job, &dice);
        }
    }
}

void put_file(const char *root, const char *path, const char *text) {
    struct error error;
    const struct path whole = path_join(root, path);
    assert_true(folder_make(path_folder(whole.text).text, &error) &&
                file_write(whole.text, text, &error));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *root) {
    assert_int_equal(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}
