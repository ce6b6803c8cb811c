/* The verdict on a program that ran on the CPU, and on each of its hot functions. */
#include "diagnose/findings.h"
#include "diagnose/verdict.h"

#include <stdlib.h>

/* A function gets a result from these shares of the time or of the FLOPs. */
static const double HOT_SHARE = 0.005, HOT_FLOPS_SHARE = 1e-4;
enum { MOST_HOT = 30 };

/* A port is not worth making for less. */
static const double WORTHWHILE = 1.3;

static const char *show_range(struct estimate range) {
    if (text_is(show_time(range.least_s).text, show_time(range.most_s).text))
        return string_of("%s", show_time(range.time_s).text);
    return string_of("%s (%s to %s)", show_time(range.time_s).text, show_time(range.least_s).text,
                     show_time(range.most_s).text);
}

/* A device wins only if it does over the whole of the predicted range. `once_s` is the time to
 * copy the data to the GPU and back.
 */
static const char *decide(struct result *result, double once_s) {
    const struct porting *porting = &result->porting;
    const double cpu_s = result->cpu.time_s / WORTHWHILE;
    const bool despite_copies = porting->with_copies.most_s < cpu_s;
    const double gpu_s =
        despite_copies ? porting->with_copies.time_s : porting->resident.time_s + once_s;
    result->gpu.time_s = gpu_s;
    result->gpu.source = SOURCE_PREDICTED;
    result->gpu.phases.s[PHASE_KERNEL] = gpu_s;
    TEXT_SET(result->gpu.variant, "%s", despite_copies ? "with-copies" : "resident");
    result->speedup = result->cpu.time_s / gpu_s;
    result->winner = despite_copies || porting->resident.most_s + once_s < cpu_s ? WINNER_GPU
                     : porting->resident.least_s + once_s > cpu_s                ? WINNER_CPU
                                                                                 : WINNER_TIE;
    const bool tuning_does =
        result->winner != WINNER_CPU &&
        porting->tuned_s < WORTHWHILE * fmin(gpu_s, porting->resident.time_s + once_s);
    const char *answer = despite_copies ? "a GPU would help, even with copies at each call"
                         : result->winner == WINNER_GPU ? "a GPU would help if the data stays on it"
                         : result->winner == WINNER_CPU ? "a GPU would not help"
                                                        : "a GPU may help, if the data stays on it";
    result->winner = tuning_does ? WINNER_TIE : result->winner;
    return tuning_does ? string_of("%s, but tuning for the CPU could gain about as much", answer)
                       : answer;
}

static const char *show_times(const struct porting *porting) {
    return string_of(
        "On the GPU it would take %s with the data resident, and %s with copies at each call. "
        "Tuned for the CPU, it would take at least %s. These are predicted.",
        show_range(porting->resident), show_range(porting->with_copies),
        show_time(porting->tuned_s).text);
}

static void fill_sides(struct result *result, const struct hardware *hardware, double time_s,
                       enum source source) {
    result->cpu = (struct side){string_of("%s", hardware->cpu.name),
                                hardware->cpu.source,
                                .source = source,
                                .time_s = time_s,
                                .phases.s[PHASE_KERNEL] = time_s,
                                .limit = ""};
    result->confidence = POSSIBLE;
}

static void name_gpu(struct result *result, const struct device *gpu) {
    result->gpu.name = string_of("%s", gpu->name);
    result->gpu.hardware = gpu->source;
}

static const char *show_work(const struct appraisal *appraisal) {
    static const double ROUGH_ERROR = 0.5;
    const struct kernel *function = appraisal->function;
    const struct work *work = &appraisal->work;
    const char *width = function->cpu->was_other_code ? ""
                        : function->cpu->vector_bits > 0
                            ? string_of(" in %.0f-bit vectors", function->cpu->vector_bits)
                            : " in scalars";
    const char *text =
        work_flops(work) > 0
            ? string_of("%s of %s%s, and %s", show_si(work_flops(work), "FLOP").text,
                        roof_label(precision_ids[work_precision(work)]).text, width,
                        show_bytes(work_bytes(work)).text)
            : string_of("No floating-point work, and %s", show_bytes(work_bytes(work)).text);
    if (work->integers.ops > fmax(work_flops(work), 0.01 * function->cpu->instructions))
        STRING_ADD(text, ", with %s integer operations",
                   show_count(round(work->integers.ops)).text);
    /* Windows may fall inside long calls, and see none of them begin. */
    if (work->error == 0 || function->cpu->calls > 1)
        STRING_ADD(text, ", in %s%s call%s", work->error > 0 ? "about " : "",
                   show_count(function->cpu->calls).text, function->cpu->calls > 1 ? "s" : "");
    return string_extend(
        text, " (%s).",
        function->cpu->coverage == COUNTED_PART ? "only the start of the run, counted"
        : work->error >= ROUGH_ERROR
            ? string_of("sampled, to within a factor of %.1f", 1 + work->error)
        : work->error > 0 ? string_of("sampled, to within %s", show_percent(work->error).text)
                          : "counted");
}

static void place(const struct appraisal *appraisal, struct result *result) {
    const struct kernel *function = appraisal->function;
    struct point *point = &result->point;
    point->rate = result->flops / function->time_s;
    point->bandwidth = result->bytes / function->time_s;
    if (function->cpu->samples < FEW_SAMPLES || function->cpu->is_runtime)
        return;
    point->share = appraisal->roof_s / function->time_s;
    result->cpu.limit =
        string_of("%s", appraisal->streams || result->flops >= appraisal->work.integers.ops
                            ? roof_label(appraisal->roof->id).text
                            : "integer");
    STRING_ADD(result->verdict, " That is %s, or %s.",
               appraisal->streams ? show_si(point->bandwidth, "B/s").text
               : result->flops >= appraisal->work.integers.ops
                   ? show_si(point->rate, "FLOP/s").text
                   : show_si(appraisal->work.integers.ops / function->time_s, "OP/s").text,
               show_share_of_roof(appraisal, result->cpu.limit));
}

static void judge_port(const struct appraisal *appraisal, const struct device *gpu,
                       struct result *result) {
    result->porting.tuned_s = appraisal->tuned_s;
    result->porting.resident = appraisal->resident;
    result->porting.with_copies = appraisal->with_copies;
    name_gpu(result, gpu);
    if (!appraisal->may_move) {
        STRING_ADD(result->verdict, " It ran on one thread%s, so it is taken to stay on the CPU.",
                   appraisal->function->cpu->library ? ""
                                                     : " in a program that has parallel loops");
        return;
    }
    const char *answer = decide(result, appraisal->copy_once_s);
    result->confidence = appraisal->is_parallel && result->winner != WINNER_TIE ? LIKELY : POSSIBLE;
    STRING_ADD(result->verdict, " %s, %s. %s",
               appraisal->is_parallel ? "For this function"
                                      : "If its loop is parallel, which is not known",
               answer, show_times(&result->porting));
}

static void judge_function(struct breakdown breakdown, const struct appraisal *appraisal,
                           struct result *result) {
    const struct kernel *function = appraisal->function;
    result->kind = RESULT_FUNCTION;
    fill_sides(result, breakdown.hardware, function->time_s, function->source);
    result->point = (struct point){"cpu", .source = function->source, .time_s = function->time_s,
                                   .time_share = appraisal->time_share, .where = function->where};
    result->porting = (struct porting){false, function->cpu->threads, function->cpu->busy_threads};
    result->verdict =
        string_of("%s, or %s of the time (%s)%s%s.", show_time(function->time_s).text,
                  show_percent(appraisal->time_share).text, source_label(function->source),
                  function->cpu->library ? ", in " : "",
                  function->cpu->library ? function->cpu->library : "");
    if (function->cpu->call.callee)
        STRING_ADD(result->verdict, " It does the most for %s.",
                   show_where(&function->cpu->call.where));
    if (function->cpu->fault_s >= NOTABLE * function->time_s &&
        function->cpu->samples >= FEW_SAMPLES)
        STRING_ADD(result->verdict, " Page faults take %s of its time.",
                   show_percent(function->cpu->fault_s / function->time_s).text);
    if (function->cpu->coverage != COUNTED_NONE) {
        result->work = appraisal->work;
        result->flops = work_flops(&appraisal->work);
        result->bytes = work_bytes(&appraisal->work);
        result->point.intensity = result->flops / result->bytes;
        result->porting.calls = function->cpu->calls;
        result->porting.vector_bits =
            function->cpu->was_other_code ? 0 : function->cpu->vector_bits;
        TEXT_SET(result->point.roof, "%s",
                 result->flops > 0 ? precision_ids[work_precision(&appraisal->work)] : "");
        STRING_ADD(result->verdict, " %s", show_work(appraisal));
    } else if (breakdown.run->cpu_program.coverage != COUNTED_NONE) {
        STRING_ADD(result->verdict, " Its work was not counted.");
    }
    if (appraisal->roof)
        place(appraisal, result);
    if (appraisal->resident.time_s > 0)
        judge_port(appraisal, breakdown.gpu, result);
    breakdown.appraisal = appraisal;
    breakdown.knows =
        function->cpu->is_runtime || function->cpu->samples < FEW_SAMPLES
            ? 0
            : KNOWS_FUNCTION | (function->cpu->coverage != COUNTED_NONE ? KNOWS_COUNTS : 0);
    findings_find(&breakdown, 1, result);
}

/* What would be slower there stays on the CPU. */
static void add_range(struct estimate *sum, struct estimate range, double cpu_s) {
    sum->time_s += fmin(cpu_s, range.time_s) - cpu_s;
    sum->least_s += fmin(cpu_s, range.least_s) - cpu_s;
    sum->most_s += fmin(cpu_s, range.most_s) - cpu_s;
}

struct sums {
    double copy_once_s, doubtful_s, uncounted_s;
    double parallel_s, resident_s, with_copies_s; /* Of OpenMP's loops, and of those that gain. */
};

static void add_to_program(const struct appraisal *appraisal, struct result *program,
                           struct sums *sums) {
    const struct kernel *function = appraisal->function;
    struct porting *porting = &program->porting;
    for (int precision = 0; function->cpu->coverage != COUNTED_NONE && precision < MATHS_PRECISIONS;
         precision++)
        program->work.flops[precision] += appraisal->work.flops[precision];
    if (function->cpu->coverage != COUNTED_NONE) {
        program->work.read_bytes += appraisal->work.read_bytes;
        program->work.written_bytes += appraisal->work.written_bytes;
        program->work.source = appraisal->work.source;
        program->work.sampled_share = appraisal->work.sampled_share;
    }
    sums->uncounted_s += function->cpu->coverage == COUNTED_NONE && !function->cpu->is_runtime
                             ? function->time_s
                             : 0;
    const double parallel_s = function->cpu->is_parallel ? function->time_s : 0;
    sums->parallel_s += parallel_s;
    if (!appraisal->may_move)
        return;
    sums->resident_s += appraisal->resident.time_s < function->time_s ? parallel_s : 0;
    sums->with_copies_s += appraisal->with_copies.time_s < function->time_s ? parallel_s : 0;
    add_range(&porting->resident, appraisal->resident, function->time_s);
    add_range(&porting->with_copies, appraisal->with_copies, function->time_s);
    porting->tuned_s += appraisal->tuned_s - function->time_s;
    porting->serial_s -= function->time_s;
    sums->doubtful_s += appraisal->is_parallel ? 0 : function->time_s;
    sums->copy_once_s = fmax(sums->copy_once_s, appraisal->copy_once_s);
}

/* A loop that moves has launches in place of its threads' forks and joins. Which loops those belong
 * to is not known, so the slow end of the range keeps them all. */
static void drop_fork_join(double fork_join_s, const struct sums *sums, struct porting *porting) {
    const double each = sums->parallel_s > 0 ? fork_join_s / sums->parallel_s : 0;
    porting->resident.time_s -= each * sums->resident_s;
    porting->resident.least_s -= each * sums->resident_s;
    porting->with_copies.time_s -= each * sums->with_copies_s;
    porting->with_copies.least_s -= each * sums->with_copies_s;
    porting->tuned_s -= fork_join_s;
    porting->serial_s -= fork_join_s;
}

static void widen(struct estimate *range, double less_s, double more_s, double wall_s) {
    range->least_s -= less_s;
    range->most_s = fmax(range->most_s, fmin(wall_s, range->most_s + more_s));
}

/* The share of the time that stays on the CPU is known only from samples. The ranges take in its
 * Wilson interval of two standard errors. */
static void add_sampling_error(const struct cpu_program *program, struct porting *porting) {
    const double n = program->rounds;
    const double share = fmin(1, porting->serial_s / program->wall_s);
    const double middle = (n * share + 2) / (n + 4);
    const double half = 2 * sqrt(n * share * (1 - share) + 1) / (n + 4);
    const double less_s = fmax(0, share - (middle - half)) * program->wall_s;
    const double more_s = fmax(0, middle + half - share) * program->wall_s;
    widen(&porting->resident, less_s, more_s, program->wall_s);
    widen(&porting->with_copies, less_s, more_s, program->wall_s);
}

static bool is_distorted(const struct result *program) {
    EACH(finding, program->findings, program->finding_count)
        if (finding_row_of(finding->id)->distorts_porting &&
            (finding->leads || finding->saves_s >= DOMINANT * program->cpu.time_s))
            return true;
    return false;
}

static void judge_program(const struct breakdown *breakdown, const struct sums *sums,
                          struct result *result) {
    const struct cpu_program *program = &breakdown->run->cpu_program;
    struct porting *porting = &result->porting;
    const char *ran =
        string_of("It took %s on %d thread%s (measured)", show_time(program->wall_s).text,
                  program->threads, program->threads > 1 ? "s" : "");
    if (program->waiting_s > 0.1 * program->wall_s)
        STRING_ADD(ran, ", and waited for %s of that",
                   show_percent(program->waiting_s / program->wall_s).text);
    if (program->coverage != COUNTED_WHOLE || sums->uncounted_s > NOTABLE * program->wall_s) {
        *porting = (struct porting){true, porting->threads, porting->busy_threads};
        result->verdict =
            string_of("no verdict on a GPU, since %s work was counted. %s.",
                      program->coverage == COUNTED_NONE ? "no" : "only a part of its", ran);
        return;
    }
    result->work.dtype = result->work.flops[PRECISION_FP32] > result->work.flops[PRECISION_FP64]
                             ? DTYPE_F32
                             : DTYPE_F64;
    drop_fork_join(program->fork_join_s, sums, porting);
    porting->serial_s = fmax(0, porting->serial_s);
    if (program->rounds > 0)
        add_sampling_error(program, porting);
    result->flops = work_flops(&result->work);
    result->bytes = work_bytes(&result->work);
    name_gpu(result, breakdown->gpu);
    const char *answer = decide(result, sums->copy_once_s);
    const bool too_short = result->winner == WINNER_TIE && program->rounds > 0 &&
                           program->rounds < FEW_ROUNDS && result->speedup < WORTHWHILE;
    answer = too_short ? "this run is too short to tell whether a GPU would help" : answer;
    const bool doubtful =
        result->winner != WINNER_CPU && !too_short && sums->doubtful_s > NOTABLE * program->wall_s;
    const bool declines =
        result->winner == WINNER_CPU && porting->serial_s > DOMINANT * program->wall_s;
    result->confidence = doubtful || result->winner == WINNER_TIE || program->wall_s < 0.1 ||
                                 program->rounds == 0 || is_distorted(result)
                             ? POSSIBLE
                             : LIKELY;
    result->verdict = string_of(
        "%s%s%s%s. %s. %s",
        result_finding(result, "debug-build") ? "against this unoptimised build, " : "",
        doubtful ? "if its loops are parallel, which is not known, " : "", answer,
        !declines              ? ""
        : is_distorted(result) ? " as it is written, but the first finding may change that"
                               : ", since too little of the time is in parallel loops",
        ran, show_times(porting));
    if (porting->serial_s > 1e-3 * program->wall_s)
        STRING_ADD(result->verdict, " Each includes the %s that stays as it is.",
                   show_time(porting->serial_s).text);
    result_note(result,
                "The GPU's times are for a straight port, with what would be slower there left on "
                "the CPU. They leave out %s of start-up, and moving resident data there and back "
                "once, which takes about %s.",
                show_time(device_value(breakdown->gpu, "context-start")).text,
                show_time(sums->copy_once_s).text);
    if (result->winner != WINNER_CPU &&
        program->wall_s < device_value(breakdown->gpu, "context-start"))
        STRING_ADD(
            result->verdict,
            " This run is shorter than the GPU's start-up, so only a longer one could gain.");
    if (program->peak_bytes > breakdown->gpu->memory_bytes && breakdown->gpu->memory_bytes > 0)
        result_note(
            result,
            "The program uses %s of memory, and the GPU has %s, so its data may not fit there.",
            show_bytes(program->peak_bytes).text, show_bytes(breakdown->gpu->memory_bytes).text);
}

/* A few samples in a library's function that computes nothing are likely to be chance. */
static bool is_hot(const struct appraisal *appraisal, double all_flops) {
    enum { CHANCE_SAMPLES = 2 };
    const struct cpu_metrics *cpu = appraisal->function->cpu;
    const double flops = work_flops(&cpu->work);
    if (appraisal->function->time_s == 0 ||
        (cpu->samples <= CHANCE_SAMPLES && (cpu->is_runtime || (cpu->library && flops == 0))))
        return false;
    return appraisal->time_share >= HOT_SHARE ||
           (cpu->coverage != COUNTED_NONE && flops > HOT_FLOPS_SHARE * all_flops);
}

void verdict_on_functions(const struct run *run, const struct hardware *hardware,
                          struct results *results) {
    const struct cpu_program *program = &run->cpu_program;
    const struct estimate whole = {program->wall_s, program->wall_s, program->wall_s};
    const int first = results->count;
    struct breakdown breakdown = breakdown_start(run, &run->rest, hardware);
    struct result *all = results_add(results, run->name);
    struct sums sums = {0};
    double flops = 0;
    all->kind = RESULT_CPU_PROGRAM;
    fill_sides(all, hardware, program->wall_s, SOURCE_MEASURED);
    all->porting = (struct porting){.is_program = true,
                                    .threads = program->threads,
                                    .busy_threads = program->cpu_s / program->wall_s,
                                    .tuned_s = program->wall_s,
                                    .resident = whole,
                                    .with_copies = whole,
                                    .serial_s = program->wall_s};
    breakdown.knows = KNOWS_PROGRAM;
    findings_find(&breakdown, 1, all);
    result_take_notes(all, run);
    EACH(function, run->rest.kernels, run->rest.kernel_count)
        flops += work_flops(&function->cpu->work);
    EACH(function, run->rest.kernels, run->rest.kernel_count) {
        const struct appraisal appraisal = appraise(function, run, hardware);
        add_to_program(&appraisal, all, &sums);
        if (results->count - first > MOST_HOT || !is_hot(&appraisal, flops))
            continue;
        struct result *result = results_add(results, function->name);
        all = &results->results[first];
        judge_function(breakdown, &appraisal, result);
        diagnose_adopt(result, all);
    }
    judge_program(&breakdown, &sums, all);
}
