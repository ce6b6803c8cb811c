#include "workload/run/sweep.h"

#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"

/* In items, at two sizes to a decade. */
static const double SMALLEST_ITEMS = 1e3;
static const double LARGEST_ITEMS = 1e8;

/* The largest size may take this share of the workload's time. */
static const double LARGEST_SHARE = 0.4;

/* Counting runs whole items, so a sweep ends before each has more FLOPs than this. */
static const double MOST_ITEM_FLOPS = 5e6;

/* One core is not timed where it is predicted to be this many times slower than all. */
static const double HOPELESS_FACTOR = 4;

static bool try_variant(struct session *session, int which, const struct variant *like,
                        struct sweep_point *point, double *time_s, double *predicted_s,
                        struct result *result, struct error *error) {
    static struct variant variant;
    struct trial trial;
    struct variant_run run = {.time_s = NAN};
    trial_standard_variant(session->request->workload, which, like, &variant);
    if (!trial_plan(session, &variant, point->size, &trial, error))
        return false;
    if (trial.prediction.time_s > HOPELESS_FACTOR * *predicted_s)
        return true;
    if (!trial_run(session, &trial, INFINITY, &run, &(struct loop_shares){0}, error))
        return false;
    if (run.mismatch)
        result_note(result, "Left out of the sweep at %s: %s, where %s.",
                    show_number(point->at).text, variant.name, run.note);
    else
        *time_s = fmin(*time_s, run.time_s);
    *predicted_s = fmin(*predicted_s, run.predicted_s);
    point->flops = run.flops;
    point->bytes = run.bytes;
    return true;
}

static bool add_point(struct session *session, const struct variant *like, double at, double size,
                      struct sweep *sweep, struct result *result, struct error *error) {
    struct sweep_point *p = APPEND(sweep->points, sweep->point_count);
    *p = (struct sweep_point){at, size, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    trial_free_data(&session->kept);
    return try_variant(session, VARIANT_ALL_CORES, like, p, &p->cpu_s, &p->predicted_cpu_s, result,
                       error) &&
           try_variant(session, VARIANT_ONE_CORE, like, p, &p->cpu_s, &p->predicted_cpu_s, result,
                       error) &&
           try_variant(session, VARIANT_KERNEL, like, p, &p->kernel_s, &p->predicted_kernel_s,
                       result, error) &&
           try_variant(session, VARIANT_PAGEABLE, like, p, &p->gpu_s, &p->predicted_gpu_s, result,
                       error) &&
           try_variant(session, VARIANT_PINNED, like, p, &p->pinned_s, &p->predicted_pinned_s,
                       result, error);
}

/* From where the GPU is ahead at every later point, interpolated on log axes. */
static double crossover_of(const struct sweep *sweep, bool predicted) {
    double later_lead = NAN;
    for (int i = sweep->point_count - 1; i >= 0; i--) {
        const struct sweep_point *point = &sweep->points[i];
        const double lead = log(predicted ? point->predicted_cpu_s / point->predicted_gpu_s
                                          : point->cpu_s / point->gpu_s);
        if (!(lead > 0))
            return known(later_lead)
                       ? point->at * pow(point[1].at / point->at, lead / (lead - later_lead))
                       : (double)NAN;
        later_lead = lead;
    }
    return sweep->point_count > 0 ? sweep->points[0].at : (double)NAN;
}

static void finish(struct sweep *sweep, const char *over) {
    TEXT_SET(sweep->over, "%s", over);
    sweep->crossover = crossover_of(sweep, false);
    sweep->predicted_crossover = crossover_of(sweep, true);
}

static double size_for(const struct result *result, double items) {
    const double size =
        result->work.size * pow(items / result->work.items, 1 / fmax(result->work.bytes_power, 1));
    const double unit = pow(10, fmax(0, floor(log10(size)) - 1));
    return fmin(LARGEST_SIZE, fmax(1, round(size / unit) * unit));
}

static double last_size(const struct result *result) {
    const struct work *work = &result->work;
    const double power = work->flops_power - work->bytes_power;
    const double room = fmax(1, MOST_ITEM_FLOPS * work->items / work_flops(work));
    const double size = size_for(result, LARGEST_ITEMS);
    return power > 0.1 && work->size * pow(room, 1 / power) < size
               ? trial_smaller_size(1 + work->size * pow(room, 1 / power))
               : size;
}

bool sweep_sizes(struct session *session, struct result *result, struct error *error) {
    const struct variant *fair = workload_fair(session->request->workload);
    const int steps = (int)round(2 * log10(LARGEST_ITEMS / SMALLEST_ITEMS));
    const char *reason = NULL;
    double largest = 0;
    if (!trial_fit_size(session, fair, last_size(result),
                        LARGEST_SHARE * session->request->budget_s, &largest, &reason, error))
        return false;
    if (reason)
        result_note(result, "The sweep stops at n = %s, to fit in %s.", show_count(largest).text,
                    reason);
    double last = 0;
    for (int step = 0; step <= steps && last < largest; step++) {
        const double size = fmin(largest, size_for(result, SMALLEST_ITEMS * pow(10, step / 2.0)));
        progress_show(result->name, "sweep", step, steps + 1);
        if (size > last &&
            !add_point(session, fair, size, size, &result->size_sweep, result, error))
            return false;
        last = size;
    }
    finish(&result->size_sweep, "n");
    return true;
}

/* Each point has as much data as its share of the time allows, so that light ones reach DRAM. */
bool sweep_parameter(struct session *session, struct result *result, struct error *error) {
    static struct variant varied;
    const struct run_request *request = session->request;
    const struct workload *workload = request->workload;
    const double wanted = request->size > 0 ? request->size : last_size(result);
    varied = *workload_fair(workload);
    for (int i = 0; i < workload->sweep_count; i++) {
        const char *reason = NULL;
        double size = 0;
        varied.values[workload->swept] = workload->sweep_values[i];
        progress_show(result->name, workload->parameters[workload->swept].name, i,
                      workload->sweep_count);
        if (!trial_fit_size(session, &varied, wanted,
                            LARGEST_SHARE * request->budget_s / workload->sweep_count, &size,
                            &reason, error) ||
            !add_point(session, &varied, workload->sweep_values[i], size, &result->parameter_sweep,
                       result, error))
            return false;
    }
    finish(&result->parameter_sweep, workload->parameters[workload->swept].name);
    return true;
}
