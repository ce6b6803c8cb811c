/* What it would take for the GPU to win: more data, more kernels per copy, or more arithmetic. */
#include "diagnose/breakdown.h"

/* Times within this factor of their predictions are carried over to other sizes. Further off, the
 * difference could as well be a fixed cost, and the answer is given for tuned code instead. */
static const double CARRIED_FACTOR = 3;

static const double SIZE_STEP = 1.05;
enum { STEEPEST_POWER = 4, LONGEST_STRIDE = 14 }; /* Of time against size; in steps. */
static const double LARGEST_BYTES = 1e11;         /* Where the GPU's memory is not known. */
static const double MOST_FLOPS_PER_ELEMENT = 1e7;

struct scaling {
    const struct breakdown *breakdown;
    struct job job;
    double cpu_factor, copy_factor;
    bool tuned;
};

static bool is_carried(double factor) {
    return factor <= CARRIED_FACTOR && factor >= 1 / CARRIED_FACTOR;
}

static struct scaling scaling_of(const struct breakdown *breakdown) {
    struct scaling scaling = {breakdown, breakdown->job,
                              breakdown->on_cpu.time_s / breakdown->on_cpu.prediction.time_s, 1,
                              false};
    if (job_copied_bytes(&scaling.job) > 0)
        scaling.copy_factor = phases_copies_s(&breakdown->phases) /
                              phases_copies_s(&breakdown->on_gpu.prediction.phases);
    scaling.tuned = breakdown->run->source == SOURCE_TYPED &&
                    !(is_carried(scaling.cpu_factor) &&
                      is_carried(breakdown->on_gpu.time_s / breakdown->on_gpu.prediction.time_s));
    if (scaling.tuned)
        scaling.cpu_factor = scaling.copy_factor = scaling.job.kernel_factor = 1;
    return scaling;
}

struct times {
    double cpu_s, gpu_s, copies_s;
};

static struct times times_of(const struct scaling *scaling, const struct job *job) {
    const struct prediction gpu = predict_gpu(scaling->breakdown->gpu, job);
    const double copies_s = phases_copies_s(&gpu.phases);
    return (struct times){scaling->cpu_factor * predict_cpu(scaling->breakdown->cpu, job).time_s,
                          gpu.time_s + (scaling->copy_factor - 1) * copies_s,
                          scaling->copy_factor * copies_s};
}

/* The GPU wins from `first` to `last` times the present size. */
struct window {
    double first, last;
    bool open_ended;
    struct times largest;
};

static struct window find_window(const struct scaling *scaling) {
    const struct work *work = &scaling->job.work;
    const double room =
        known_or(scaling->breakdown->gpu->memory_bytes, LARGEST_BYTES) / fmax(1, work_bytes(work));
    const double most = fmax(1, pow(room, 1 / fmax(work->bytes_power, 1)));
    const double least =
        1 / fmax(1, known_or(work->size, fmax(work_bytes(work), work_flops(work))));
    struct window window = {NAN, NAN};
    int stride = 1;
    for (int step = (int)(log(most) / log(SIZE_STEP)); pow(SIZE_STEP, step) >= least;
         step -= stride) {
        const double factor = pow(SIZE_STEP, step);
        const struct job scaled = job_scaled(&scaling->job, factor);
        const struct times times = times_of(scaling, &scaled);
        /* Far from a tie, the winner cannot change within a few steps. */
        stride = 1 + (int)fmin(LONGEST_STRIDE, fabs(log(times.gpu_s / times.cpu_s)) /
                                                   log(SIZE_STEP) / STEEPEST_POWER);
        const bool is_largest = window.largest.gpu_s == 0;
        if (is_largest)
            window.largest = times;
        if (times.gpu_s < times.cpu_s) {
            window.first = factor;
            window.last = known_or(window.last, factor);
            window.open_ended = window.open_ended || is_largest;
        } else if (known(window.first)) {
            break;
        }
    }
    return window;
}

static double two_digits(double value) {
    const double unit = pow(10, fmax(0, floor(log10(value)) - 1));
    return round(value / unit) * unit;
}

static void say_size(const struct scaling *scaling, struct break_even *found) {
    const struct work *work = &scaling->job.work;
    const struct window window = find_window(scaling);
    if (!known(window.first)) {
        found->text =
            string_of("No size wins: %s", window.largest.copies_s >= window.largest.cpu_s
                                              ? "the copies alone take longer than the CPU does"
                                              : "the GPU's whole time stays above the CPU's");
    } else if (!known(work->size)) {
        found->text =
            string_of("The GPU wins from %s times this much work", show_number(window.first).text);
    } else {
        found->size = two_digits(window.first * work->size);
        found->text = string_of(
            work->shape ? "With all sides scaled alike, the GPU wins where the first is from %s"
                        : "The GPU wins from n = %s",
            show_count(found->size).text);
        if (!window.open_ended)
            STRING_ADD(found->text, " to %s",
                       show_count(two_digits(window.last * work->size)).text);
    }
}

static void say_kernels(const struct scaling *scaling, struct break_even *found) {
    struct job more = scaling->job;
    more.repeats = 1;
    const struct times one = times_of(scaling, &more);
    more.repeats = 2;
    const struct times two = times_of(scaling, &more);
    const double gain_s = (two.cpu_s - one.cpu_s) - (two.gpu_s - one.gpu_s);
    if (!(gain_s > 0)) {
        STRING_ADD(
            found->text,
            ". At this size no number of kernels pays for the copies: each is slower than the CPU");
        return;
    }
    found->kernels = fmax(1, 1 + ceil((one.gpu_s - one.cpu_s) / gain_s));
    STRING_ADD(found->text, ". At this size %s %s for the copies", show_count(found->kernels).text,
               found->kernels > 1 ? "kernels per round trip pay" : "kernel per round trip pays");
}

static void say_arithmetic(const struct scaling *scaling, struct break_even *found) {
    struct job heavier = scaling->job;
    heavier.kernel_factor = 1;
    const struct scaling tuned = {scaling->breakdown, heavier, 1, 1, true};
    for (int step = 0; pow(SIZE_STEP, step) < MOST_FLOPS_PER_ELEMENT; step++) {
        heavier.work.flops[work_precision(&heavier.work)] =
            pow(SIZE_STEP, step) * heavier.work.items;
        const struct times times = times_of(&tuned, &heavier);
        if (times.gpu_s < times.cpu_s) {
            found->flops_per_element = two_digits(pow(SIZE_STEP, step));
            if (step > 0)
                STRING_ADD(found->text, ". With %s FLOP per element or more, the GPU wins as it is",
                           show_count(found->flops_per_element).text);
            return;
        }
    }
}

void break_even_find(const struct breakdown *breakdown, struct break_even *break_even) {
    const struct scaling scaling = scaling_of(breakdown);
    *break_even = (struct break_even){NAN, NAN, NAN, ""};
    say_size(&scaling, break_even);
    if (job_copied_bytes(&scaling.job) > 0)
        say_kernels(&scaling, break_even);
    if (scaling.job.work.arithmetic_unknown && known(scaling.job.work.items))
        say_arithmetic(&scaling, break_even);
    STRING_ADD(break_even->text, "%s.",
               scaling.tuned ? " (all for tuned code on both devices)" : "");
}
