#include "workload/run/check.h"

#include "base/text.h"
#include "base/units.h"
#include "cpu/team.h"

/* Each thread's own, two cache lines from the next. */
static struct share {
    _Alignas(128) double error;
    long unwritten, not_numbers, wrong;
} shares[MAX_THREADS];

/* One member of each of an array's elements. */
struct column {
    const char *start;
    long stride;
    struct member member;
};

struct comparing {
    struct column ours, right;
    long length;
    double tolerance, outliers;
    double typical; /* Errors in elements that are smaller than this are taken relative to it. */
};

static inline double value_at(struct column column, long index) {
    return member_get(column.member, column.start + index * column.stride);
}

static void compare_part(void *context, int thread, int threads) {
    const struct comparing *c = context;
    const struct range range = team_range(c->length, thread, threads);
    struct share share = {0};
    for (long i = range.begin; i < range.end; i++) {
        const double ours = value_at(c->ours, i);
        const double right = value_at(c->right, i);
        if (!known(ours) && member_is_poison(c->ours.member, c->ours.start + i * c->ours.stride)) {
            share.unwritten += known(right);
        } else if (!isfinite(ours)) {
            share.not_numbers++;
        } else if (ours != right) {
            const double error =
                fabs(ours - right) / (fabs(right) > c->typical ? fabs(right) : c->typical);
            share.wrong += !(error <= c->tolerance);
            share.error = error > share.error ? error : share.error;
        }
    }
    shares[thread] = share;
}

static double typical_size(struct column column, long length) {
    enum { SAMPLES = 1000 };
    double sum = 0;
    for (long i = 0; i < SAMPLES; i++) {
        const double value = value_at(column, i * (length - 1) / (SAMPLES - 1));
        sum += isfinite(value) ? fabs(value) : 0;
    }
    return fmax(sum / SAMPLES, 1e-37);
}

static void compare(struct comparing comparing, const char *name, int threads,
                    struct variant_run *run) {
    team_run(threads, compare_part, &comparing);
    struct share all = {0};
    for (int thread = 0; thread < threads; thread++) {
        all.error = fmax(all.error, shares[thread].error);
        all.unwritten += shares[thread].unwritten;
        all.not_numbers += shares[thread].not_numbers;
        all.wrong += shares[thread].wrong;
    }
    run->error = fmax(run->error, fmin(all.error, 1e30));
    const long faults = all.unwritten ? all.unwritten : all.not_numbers;
    if (run->mismatch ||
        (!faults && (double)all.wrong <= comparing.outliers * (double)comparing.length))
        return;
    run->mismatch = true;
    TEXT_SET(run->note, "%s", name);
    if (comparing.length > 1)
        TEXT_ADD(run->note, ", in %s of %s elements,",
                 show_count((double)(faults ? faults : all.wrong)).text,
                 show_count((double)comparing.length).text);
    if (faults)
        TEXT_ADD(run->note, " %s", all.unwritten ? "was never written" : "is NaN or infinite");
    else
        TEXT_ADD(run->note, " differs from the double-precision reference by up to %s",
                 all.error < 0.01 ? show_number(all.error).text : show_percent(all.error).text);
}

static struct column column_of(const struct data *data, int array, int member) {
    const struct element *element = &data->layout.arrays[array].element;
    return (struct column){data->arrays[array], element->bytes, element->members[member]};
}

static struct column scalar_of(const struct data *data, int scalar) {
    return (struct column){(const char *)&data->results[scalar], 0, {0, sizeof(double), true}};
}

/* The parts of a complex number or a vector share their rounding, though one may be all but zero.
 */
static void compare_array(const struct data *data, const struct data *reference, int array,
                          double tolerance, struct variant_run *run) {
    const struct workload *workload = data->layout.workload;
    const struct extent *extent = &data->layout.arrays[array];
    double typical[2] = {0, 0};
    for (int member = 0; member < extent->element.member_count; member++) {
        const struct column right = column_of(reference, array, member);
        typical[right.member.is_real] =
            fmax(typical[right.member.is_real], typical_size(right, extent->length));
    }
    for (int member = 0; member < extent->element.member_count; member++) {
        const struct column right = column_of(reference, array, member);
        compare((struct comparing){column_of(data, array, member), right, extent->length, tolerance,
                                   workload->outliers, typical[right.member.is_real]},
                workload->arrays[array].name, data->threads, run);
    }
}

void check_results(const struct data *data, const struct data *reference, double tolerance,
                   struct variant_run *run) {
    const struct workload *workload = data->layout.workload;
    run->error = 0;
    for (int i = 0; i < workload->array_count; i++)
        if (layout_has_role(&data->layout, i, ROLE_WRITTEN | ONLY_COPIED))
            compare_array(data, reference, i, tolerance, run);
    for (int i = 0; i < workload->scalar_count; i++)
        if (workload->scalars[i].reducers)
            compare((struct comparing){scalar_of(data, i), scalar_of(reference, i), 1, tolerance, 0,
                                       typical_size(scalar_of(reference, i), 1)},
                    workload->scalars[i].name, 1, run);
    if (workload->scalars[0].reducers && fabs(data->results[0]) < 1e100)
        run->value = data->results[0];
}
