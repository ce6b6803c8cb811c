#include "source/cpu_program/cpu_program.h"

#include "base/child.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/units.h"
#include "source/cpu_program/agreement.h"
#include "source/cpu_program/summary.h"
#include "source/cpu_program/times.h"
#include "source/cpu_program/valgrind.h"
#include "source/cpu_program/windows.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct study {
    const struct program_request *request;
    struct run *run;
    struct valgrind valgrind;
    const char *obstacle; /* To counting; or NULL. */
    struct path folder;
    struct rerun rerun;
    bool interrupted; /* A later run was. */
    struct timed_run timed;
    struct counting_run counting;
    struct functions functions;
    double sampled_share;
};

static const char *find_engine(struct study *study) {
#ifdef __x86_64__
    return valgrind_find(&study->valgrind)
               ? NULL
               : string_of("Valgrind is not installed. This gets it: %s",
                           study->request->install_valgrind);
#else
    (void)study;
    return "only the instructions of x86-64 are decoded";
#endif
}

/* Why the second run was not the first one over again, or NULL. */
static const char *fault_of(const struct study *study, const struct windows *windows) {
    const struct counting_run *counting = &study->counting;
    if (windows->met_avx512)
        return "the program has AVX-512 instructions, which Valgrind cannot run. Rebuild it with "
               "-mno-avx512f after its other flags";
    if (windows->met_unknown)
        return "the program has an instruction that Valgrind cannot run. Rebuild it with "
               "-march=x86-64-v3";
    if (counting->was_stopped)
        return NULL;
    if (counting->ending.status != 0 && windows->complaint)
        notice("%s", windows->complaint);
    return rerun_fault(&study->rerun, &counting->ending);
}

static void note_coverage(const struct study *study) {
    double fused_flops = 0;
    EACH(entry, study->functions.entries, study->functions.count)
        fused_flops += entry->fused_flops;
    if (study->counting.was_stopped)
        run_note(
            study->run,
            "Counting was stopped at the limit of %s, so the work is only that of the run's start, "
            "and no rate follows from it. Give the program a smaller input, or raise --time-limit.",
            show_time(study->request->limit_s).text);
    else if (study->sampled_share < 1)
        run_note(study->run,
                 "To keep within %s, %s of the run was counted, in windows that are spread "
                 "over it. The rest is extrapolated from them.",
                 show_time(study->request->limit_s).text, show_percent(study->sampled_share).text);
    if (study->sampled_share < 1 && study->valgrind.version < FAST_VALGRIND && fused_flops > 1e8)
        run_note(study->run, "Valgrind 3.23 and later run fused multiply-adds far "
                             "faster: `conda install -c conda-forge valgrind`.");
}

static const char *count(struct study *study) {
    struct windows windows = {study->counting.is_steady};
    struct error error;
    struct two_runs runs = {.timed = &study->timed.ending,
                            .valgrind = &study->valgrind,
                            .counted = &study->counting,
                            .functions = &study->functions};
    notice("the program took %s; running it again under Valgrind, %s, for up to %s",
           show_time(study->run->cpu_program.wall_s).text, show_isolation(study->rerun.isolation),
           show_time(study->request->limit_s).text);
    const bool ran = valgrind_run(&study->valgrind, &study->counting, &error);
    study->interrupted = study->counting.ending.interrupted;
    if (!ran || !windows_read(study->folder.text, &study->functions, &windows, &error)) {
        notice("%s", error.text);
        return "the second run went wrong";
    }
    const char *fault = fault_of(study, &windows);
    if (!fault && !study->counting.was_stopped)
        fault = runs_differ(&runs);
    study->interrupted |= runs.interrupted;
    study->sampled_share = windows.blocks > 0 ? windows.counted_blocks / windows.blocks : 1;
    if (!fault)
        note_coverage(study);
    if (!fault && runs.started_otherwise)
        run_note(study->run,
                 "The counted run did not start from quite the same files or input as the "
                 "first. A later run takes about as long, so its counts are used.");
    return fault;
}

static void note_sampling(const struct study *study) {
    struct run *run = study->run;
    const struct cpu_program *program = &run->cpu_program;
    if (study->timed.sighting_count == 0 && study->timed.refusal)
        run_note(run,
                 "This system forbids ptrace (%s), so the time is shared among the "
                 "functions by their instructions.",
                 strerror(study->timed.refusal));
    else if (program->rounds < FEW_ROUNDS)
        run_note(run,
                 "The program is too short to time well. Give it an input that takes %s or "
                 "more%s.",
                 show_time(ceil(program->wall_s * FEW_ROUNDS / fmax(1, program->rounds))).text,
                 program->threads > 1 ? ", or leave one core free for the sampling" : "");
    EACH(function, run->rest.kernels, run->rest.kernel_count)
        if (!function->cpu->library && !function->cpu->is_runtime &&
            function->time_s > 0.1 * program->wall_s && function->where.line == 0) {
            run_note(run, text_ends(function->name, "(no symbols)")
                              ? "The program is stripped, so its functions cannot be told "
                                "apart. Build it with -g, and do not strip it."
                              : "Build the program with -g to get its lines.");
            return;
        }
}

static void conclude(struct study *study) {
    struct cpu_program *program = &study->run->cpu_program;
    const struct ending *ending = &study->timed.ending;
    times_take(&study->timed, &study->functions, program);
    study->counting = (struct counting_run){
        .rerun = &study->rerun,
        .cpu_s = times_working_s(&study->functions, program),
        .limit_s = study->request->limit_s,
        .cache_bytes = program->cache_bytes,
        .is_steady = times_are_steady(&study->functions, &study->timed, program)};
    if (ending->status != 0 && !ending->interrupted)
        study->run->faults.ending = show_ending(ending->status);
    study->obstacle = study->obstacle ? study->obstacle : rerun_settle(&study->rerun, ending);
    study->obstacle = study->obstacle ? study->obstacle : count(study);
    if (study->obstacle)
        run_note(study->run, "No work was counted, because %s.", study->obstacle);
    program->coverage = study->obstacle               ? COUNTED_NONE
                        : study->counting.was_stopped ? COUNTED_PART
                                                      : COUNTED_WHOLE;
    summary_finish(&study->functions, study->sampled_share, study->run);
    note_sampling(study);
}

bool cpu_program_observe(const struct program_request *request, struct run *run,
                         struct ending *ending, struct error *error) {
    struct study study = {request, run};
    struct path scratch = {""};
    if (!scratch_make(NULL, &scratch, error))
        return false;
    /* The program may change its folder. */
    if (!realpath(scratch.text, study.folder.text))
        study.folder = scratch;
    study.obstacle = find_engine(&study);
    if (!study.obstacle) {
        rerun_prepare(&study.rerun, request->argv, study.folder.text, request->may_write);
        study.obstacle = study.rerun.obstacle;
    }
    if (study.obstacle)
        notice("the program will be timed but not counted, because %s", study.obstacle);
    else
        notice("the program runs twice: at full speed for its times, and then under Valgrind to "
               "count its work");
    const bool ran =
        interrupt_check(error) && sampler_run(request->argv, request->streams, &study.timed, error);
    *ending = study.timed.ending;
    if (ran)
        conclude(&study);
    if (study.interrupted)
        *ending = (struct ending){SIGINT, true};
    rerun_free(&study.rerun);
    functions_free(&study.functions);
    timed_run_free(&study.timed);
    scratch_remove(&scratch);
    return ran;
}
