/* Reads a workload file's settings and constants. The other file_*.c read its sections. */
#include "workload/spec/file.h"

#include "base/assets.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "workload/spec/code.h"

#include <ctype.h>
#include <string.h>

/* Rounding sends a few elements down the other side of a branch, and that is no mismatch. */
static const double USUAL_OUTLIERS = 1e-5;

static cfg_opt_t scalar_options[] = {CONFIG_TEXT("value"), CFG_END()};
static cfg_opt_t parameter_options[] = {CONFIG_TEXT("value"),
                                        CFG_STR_LIST("sweep", NULL, CFGF_NONE), CFG_END()};
static cfg_opt_t options[] = {CONFIG_TEXT("about"),
                              CONFIG_TEXT("question"),
                              CONFIG_TEXT("n"),
                              CONFIG_TEXT("dtype"),
                              CONFIG_TEXT("repeats"),
                              CONFIG_TEXT("tolerance"),
                              CONFIG_TEXT("outliers"),
                              CONFIG_TEXT("helpers"),
                              CONFIG_TEXT("setup"),
                              CONFIG_TEXT("loop"),
                              CONFIG_TEXT("body"),
                              CONFIG_TEXT("rows"),
                              CONFIG_TEXT("columns"),
                              CONFIG_TEXT("chains"),
                              CONFIG_TEXT("flops"),
                              CONFIG_TEXT("bytes"),
                              CONFIG_TEXT("cuda"),
                              CFG_STR_LIST("grid", NULL, CFGF_NONE),
                              CFG_STR_LIST("block", NULL, CFGF_NONE),
                              CONFIG_NAMED("input", array_options),
                              CONFIG_NAMED("output", array_options),
                              CONFIG_NAMED("inout", array_options),
                              CONFIG_NAMED("temporary", array_options),
                              CFG_STR_LIST("swap", NULL, CFGF_NONE),
                              CONFIG_NAMED("kernel", kernel_options),
                              CONFIG_NAMED("scalar", scalar_options),
                              CFG_STR_LIST("sum", NULL, CFGF_NONE),
                              CFG_STR_LIST("min", NULL, CFGF_NONE),
                              CFG_STR_LIST("max", NULL, CFGF_NONE),
                              CONFIG_NAMED("parameter", parameter_options),
                              CONFIG_NAMED("variant", variant_options),
                              CONFIG_NAMED("step", step_options),
                              CFG_END()};

bool check_room(int count, int capacity, const char *what, struct error *error) {
    return count < capacity ||
           refuse(error, "there are more than the limit of %d %s", capacity, what);
}

bool read_code(cfg_t *section, const char *key, char *code, size_t size, struct error *error) {
    const char *text = cfg_getstr(section, key);
    if (text && strlen(text) >= size)
        return refuse(error, "%s: is longer than the limit of %zu bytes", key, size - 1);
    if (text)
        text_format(code, size, "%s", text);
    return true;
}

bool read_dtype(cfg_t *section, int *dtype, struct error *error) {
    const char *text = cfg_getstr(section, "dtype");
    if (!text)
        return true;
    *dtype = dtype_find(text);
    return *dtype == DTYPE_F32 || *dtype == DTYPE_F64 ||
           refuse(error, "'%s' is not f32 or f64", text) || config_within(error, "dtype", text);
}

bool read_value(const char *text, double *value, bool *whole, struct error *error) {
    text += strspn(text, " \t");
    const bool negative = *text == '-';
    if (!parse_amount(text + negative, value, error))
        return false;
    *whole = !strchr(text, '.') && *value == floor(*value) && *value < 0x1p53;
    *value = negative ? -*value : *value;
    return true;
}

static int name_uses(const struct workload *workload, const char *name) {
    int uses = 0;
    for (int i = 0; i < workload->array_count; i++)
        uses += text_is(workload->arrays[i].name, name);
    for (int i = 0; i < workload->scalar_count; i++)
        uses += text_is(workload->scalars[i].name, name);
    for (int i = 0; i < workload->parameter_count; i++)
        uses += text_is(workload->parameters[i].name, name);
    EACH(loop, workload->loops + 0, workload->loop_count)
        EACH(index, loop->indices + 0, loop->dimensions)
            uses += text_is(index->name, name);
    return uses;
}

bool take_name(const struct workload *workload, const char *text, char name[ID_SIZE],
               struct error *error) {
    static const char *const reserved[] = {"i", "n", "real", "random"};
    bool is_identifier = text[0] && !isdigit((unsigned char)text[0]) && strlen(text) < ID_SIZE;
    for (const char *c = text; *c; c++)
        is_identifier = is_identifier && (isalnum((unsigned char)*c) || *c == '_');
    if (!is_identifier)
        return refuse(error, "'%.60s' is not a C name of at most %d characters", text, ID_SIZE - 1);
    bool taken = name_uses(workload, text) > 0 || text_starts(text, "rl_") ||
                 (workload_has_kernels(workload) && text_is(text, "t"));
    for (int i = 0; i < COUNT_OF(reserved); i++)
        taken = taken || text_is(text, reserved[i]);
    if (taken)
        return refuse(error, "the name '%s' is already in use", text);
    text_format(name, ID_SIZE, "%s", text);
    return true;
}

struct scalar *find_scalar(struct workload *workload, const char *name, struct error *error) {
    EACH(scalar, workload->scalars + 0, workload->scalar_count)
        if (text_is(scalar->name, name))
            return scalar;
    return check_room(workload->scalar_count, MAX_SCALARS, "reductions and scalars", error) &&
                   take_name(workload, name, workload->scalars[workload->scalar_count].name, error)
               ? &workload->scalars[workload->scalar_count++]
               : NULL;
}

static bool read_scalars(cfg_t *file, struct workload *workload, struct error *error) {
    for (unsigned i = 0; i < cfg_size(file, "scalar"); i++) {
        cfg_t *section = cfg_getnsec(file, "scalar", i);
        struct scalar *scalar = find_scalar(workload, cfg_title(section), error);
        if (!scalar || !read_code(section, "value", scalar->value, sizeof scalar->value, error))
            return within(error, "scalar %.60s", cfg_title(section));
    }
    return true;
}

static bool read_sweep(cfg_t *section, struct workload *workload, struct error *error) {
    if (cfg_size(section, "sweep") > 0 && workload->sweep_count > 0)
        return refuse(error, "only one parameter can have a sweep");
    double last = 0;
    for (unsigned i = 0; i < cfg_size(section, "sweep"); i++) {
        double value = 0;
        if (!check_room(workload->sweep_count, MAX_SWEEP_VALUES, "values", error) ||
            !parse_amount(cfg_getnstr(section, "sweep", i), &value, error))
            return within(error, "sweep");
        if (value <= last)
            return refuse(error, "sweep: the values must be positive, and rise");
        workload->swept = workload->parameter_count;
        workload->sweep_values[workload->sweep_count++] = last = value;
    }
    return true;
}

static bool override_value(const struct overrides *overrides, const struct parameter *parameter,
                           double *value, struct error *error) {
    char text[NAME_SIZE];
    bool whole = false;
    if (!overrides_value(overrides, parameter->name, text))
        return true;
    return (read_value(text, value, &whole, error) &&
            (whole || !parameter->whole || refuse(error, "it must be a whole number"))) ||
           within(error, "--set");
}

static bool read_parameters(cfg_t *file, const struct overrides *overrides,
                            struct workload *workload, struct error *error) {
    for (unsigned i = 0; i < cfg_size(file, "parameter"); i++) {
        cfg_t *section = cfg_getnsec(file, "parameter", i);
        struct parameter parameter;
        if (!check_room(workload->parameter_count, MAX_PARAMETERS, "parameters", error) ||
            !take_name(workload, cfg_title(section), parameter.name, error))
            return false;
        const char *text = cfg_getstr(section, "value");
        if (!(text || refuse(error, "it has no value")) ||
            !read_value(text, &workload->variants[0].values[i], &parameter.whole, error) ||
            !override_value(overrides, &parameter, &workload->variants[0].values[i], error) ||
            !read_sweep(section, workload, error))
            return within(error, "parameter %s", parameter.name);
        workload->parameters[workload->parameter_count++] = parameter;
    }
    return overrides_check(overrides, workload, error);
}

static bool read_settings(cfg_t *file, const struct overrides *overrides, struct workload *workload,
                          struct error *error) {
    struct variant *fair = &workload->variants[0];
    int own_dtype = DTYPE_F32;
    const bool ok =
        config_words(file, "about", workload->about, sizeof workload->about, error) &&
        config_words(file, "question", workload->question, sizeof workload->question, error) &&
        config_number(file, "n", (struct number_rule){parse_count, 1, LARGEST_PREDICTED_SIZE},
                      &workload->size, error) &&
        config_number(file, "repeats", (struct number_rule){parse_count, 1, MOST_REPEATS},
                      &workload->repeats, error) &&
        config_number(file, "tolerance", (struct number_rule){parse_amount, 1e-17, 1},
                      &workload->tolerance, error) &&
        config_number(file, "outliers", (struct number_rule){parse_amount, 0, 0.5},
                      &workload->outliers, error) &&
        read_dtype(file, &own_dtype, error) &&
        read_code(file, "setup", workload->setup, sizeof workload->setup, error) &&
        read_code(file, "helpers", workload->helpers, sizeof workload->helpers, error) &&
        read_code(file, "body", fair->body, sizeof fair->body, error) &&

        read_code(file, "chains", workload->chains, sizeof workload->chains, error) &&
        read_code(file, "flops", workload->flops, sizeof workload->flops, error) &&
        read_code(file, "bytes", workload->bytes, sizeof workload->bytes, error) &&
        read_own_kernel(file, fair, error) &&
        (fair->cuda.code[0] || fair->block_threads == 0 ||
         refuse(error, "block: it belongs with `cuda`, or in a variant"));
    fair->dtype = (enum dtype)(overrides->dtype == DTYPE_REAL ? own_dtype : overrides->dtype);
    if (overrides->repeats > 0)
        workload->repeats = overrides->repeats;
    return ok;
}

static bool check_has_result(const struct workload *workload, struct error *error) {
    int results = 0;
    for (int i = 0; i < workload->scalar_count; i++)
        results += workload->scalars[i].reducers != 0;
    for (int i = 0; i < workload->array_count; i++)
        results += workload->arrays[i].role & ROLE_WRITTEN && !workload->arrays[i].is_temporary;
    return results > 0 ||
           refuse(error,
                  "it has no output, inout, sum, min or max, so there is nothing to compute");
}

static bool check_code(struct workload *workload, struct error *error) {
    /* Set-up code runs in order on the CPU, so its helpers may call anything. */
    bool ok = (code_check_pragmas(workload->helpers, error) &&
               (workload->setup[0] || code_check_calls(workload->helpers, error))) ||
              within(error, "helpers");
    workload->has_complex = code_has_complex(workload->helpers);
    EACH(array, workload->arrays + 0, workload->array_count)
        workload->has_complex |= code_has_complex(array->type);
    for (int loop = 0; loop < workload->loop_count; loop++)
        EACH(variant, workload->variants + 0, workload->variant_count) {
            const char *body = workload_body(workload, variant, loop);
            workload->has_complex |= code_has_complex(body);
            ok = ok && ((code_check_pragmas(body, error) && code_check_calls(body, error)) ||
                        within(error, "body"));
        }
    return ok && (!workload->has_complex || name_uses(workload, "I") == 0 ||
                  refuse(error, "the name 'I' is in use as the imaginary unit"));
}

static bool read_file(cfg_t *file, const char *name, const struct overrides *overrides,
                      struct workload *workload, struct error *error) {
    static const struct overrides none = {DTYPE_REAL};
    if (!file)
        return false;
    overrides = overrides ? overrides : &none;
    memset(workload, 0, sizeof *workload);
    const char *base = path_name(name);
    TEXT_SET(workload->name, "%.*s", (int)strlen(base) - (text_ends(base, ".conf") ? 5 : 0), base);
    text_make_plain(workload->name);
    workload->repeats = 1;
    workload->outliers = USUAL_OUTLIERS;
    const bool ok =
        read_settings(file, overrides, workload, error) && read_loops(file, workload, error) &&
        read_arrays(file, path_folder(name).text, workload, error) &&
        read_scalars(file, workload, error) && read_parameters(file, overrides, workload, error) &&
        check_has_result(workload, error) && read_variants(file, workload, error) &&
        check_code(workload, error);
    cfg_free(file);
    workload->size = workload->size > 0 ? workload->size : USUAL_SIZE;
    return ok || within(error, "%s", name);
}

bool workload_parse(const char *text, const char *name, const struct overrides *overrides,
                    struct workload *workload, struct error *error) {
    const bool ok =
        read_file(config_parse(text, name, options, error), name, overrides, workload, error);
    workload->is_built_in = text == asset_find("configs/workloads/%s.conf", name) &&
                            (!overrides || (!overrides->set && overrides->dtype == DTYPE_REAL));
    return ok;
}

bool workload_load(const char *name, const struct overrides *overrides, struct workload *workload,
                   struct error *error) {
    const char *built_in = asset_find("configs/workloads/%s.conf", name);
    if (path_is_file(name) || (!built_in && strpbrk(name, "./")))
        return read_file(config_load(name, options, error), name, overrides, workload, error);
    if (built_in)
        return workload_parse(built_in, name, overrides, workload, error);
    return refuse(error, "'%s' is neither a file nor a built-in workload (%s)", name,
                  asset_list("configs/workloads").text);
}
