/* The flags of `explain` that describe an operation. */
#include "cli/typed_job.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

const struct number_rule COUNT_RULE = {parse_count, 1, 1e15};
const struct number_rule BYTES_RULE = {parse_bytes, 0, 1e21};
static const struct number_rule ARRAYS_RULE = {parse_count, 0, 1000};
static const struct number_rule FILTER_RULE = {parse_count, 1, 1e6};

#define FOR(operation) (1U << OP_##operation)
static const struct {
    enum flag flag;
    unsigned operations;
} own_flags[] = {{FLAG_IN, FOR(MAP) | FOR(STENCIL) | FOR(REDUCE)},
                 {FLAG_OUT, FOR(MAP) | FOR(STENCIL)},
                 {FLAG_FLOPS_PER_ELEMENT, FOR(MAP) | FOR(STENCIL) | FOR(REDUCE)},
                 {FLAG_FILTERS, FOR(CONV)},
                 {FLAG_KERNEL_SIZE, FOR(CONV)},
                 {FLAG_STRIDE, FOR(CONV)},
                 {FLAG_GROUPS, FOR(CONV)},
                 {FLAG_CAUSAL, FOR(ATTENTION)},
                 {FLAG_PARAMETERS, FOR(LLM)},
                 {FLAG_BITS, FOR(LLM)},
                 {FLAG_NONZEROS, FOR(SPARSE)}};

bool typed_problem_given(const struct options *options) {
    bool given = options->values[FLAG_OP] || options->values[FLAG_SIZE] ||
                 options->values[FLAG_SHAPE] || options->values[FLAG_BATCH];
    for (int i = 0; i < COUNT_OF(own_flags); i++)
        given = given || options->values[own_flags[i].flag];
    return given;
}

static bool read_operation(const struct options *options, struct problem *problem,
                           struct error *error) {
    const char *name = options->values[FLAG_OP];
    int operation = name                               ? operation_find(name)
                    : options->values[FLAG_PARAMETERS] ? OP_LLM
                    : options->values[FLAG_NONZEROS]   ? OP_SPARSE
                                                       : OP_MAP;
    if (operation < 0 && !option_choice(options, FLAG_OP, operation_ids, &operation, error)) {
        TEXT_ADD(error->text, ". One that reads and writes each element once, such as a softmax or "
                              "a transpose, is a map");
        return false;
    }
    problem->operation = (enum typed_operation)operation;
    for (int i = 0; i < COUNT_OF(own_flags); i++)
        if (options->values[own_flags[i].flag] && !(own_flags[i].operations >> operation & 1))
            return refuse(error, "%s does not apply to --op %s", flag_name(own_flags[i].flag).text,
                          operation_ids[operation]);
    return true;
}

/* Python prints a shape as (32, 3, 224, 224) or torch.Size([32, 3]). Where commas alone part it,
 * they could also be those of thousands. */
static bool find_sides(const char **shape, const char **separators, struct error *error) {
    const char *opening = strrchr(*shape, '[') ? strrchr(*shape, '[') : strrchr(*shape, '(');
    struct error not_one;
    double whole = 0;
    if (opening) {
        int length = (int)strcspn(opening + 1, ")]");
        length -= length > 0 && opening[length] == ',';
        *shape = string_of("%.*s", length, opening + 1);
    }
    *separators = "xX*";
    if (strpbrk(*shape, *separators) || !strchr(*shape, ','))
        return true;
    if (opening || !parse_count(*shape, &whole, &not_one))
        *separators = ",";
    return **separators == ',' || strstr(*shape, ",0") || whole < 10000 ||
           refuse(
               error,
               "'%s' could be one number or several; put x between sides, or leave out the commas",
               *shape);
}

static bool read_sides(const char *shape, struct problem *problem, struct error *error) {
    const char *separators = NULL;
    double elements = 1;
    if (!find_sides(&shape, &separators, error))
        return false;
    for (const char *at = shape;; at++) {
        char side[NAME_SIZE];
        const size_t length = strcspn(at, separators);
        TEXT_SET(side, "%.*s", (int)length, at);
        if (problem->side_count == MOST_SIDES)
            return refuse(error, "it has more than %d sides", MOST_SIDES);
        if (!number_check(&COUNT_RULE, side, &problem->sides[problem->side_count], error))
            return false;
        elements *= problem->sides[problem->side_count++];
        at += length;
        if (!*at)
            return elements <= 1e24 || refuse(error, "it has more than the limit of 1e24 elements");
    }
}

/* A copy may be sized by its bytes, and a model by its parameters. */
static bool read_size(const struct options *options, struct problem *problem, struct error *error) {
    const char *const *given = options->values;
    const enum flag flag = given[FLAG_SHAPE] ? FLAG_SHAPE : FLAG_SIZE;
    const struct shape_rule rule = operation_shape(problem->operation);
    if (!given[flag]) {
        problem->sides[problem->side_count++] = 1;
        if (problem->operation == OP_LLM)
            return given[FLAG_PARAMETERS] ||
                   refuse(error, "--op llm needs --parameters, as in --parameters 7B");
        return (problem->operation == OP_COPY &&
                (given[FLAG_BYTES] || given[FLAG_TO_GPU] || given[FLAG_FROM_GPU])) ||
               refuse(error, "--op %s needs a size: add %s", operation_ids[problem->operation],
                      rule.counts & 2 ? "-n or --shape" : string_of("--shape %s", rule.form));
    }
    const bool ok =
        flag == FLAG_SHAPE
            ? read_sides(given[flag], problem, error)
            : number_check(&COUNT_RULE, given[flag], &problem->sides[problem->side_count++], error);
    /* A square matrix may be written with both of its sides. */
    if (problem->side_count == 2 && rule.counts == 2 && problem->operation != OP_SORT &&
        problem->sides[0] == problem->sides[1])
        problem->side_count = 1;
    return (ok &&
            (rule.counts >> problem->side_count & 1 ||
             refuse(error, "--op %s takes %s", operation_ids[problem->operation], rule.form))) ||
           within(error, "%s", flag_name(flag).text);
}

/* People write 7B for seven billion. */
static bool parse_parameters(const char *text, double *value, struct error *error) {
    const size_t length = strlen(text);
    return parse_amount(length > 1 && strchr("bB", text[length - 1])
                            ? string_of("%.*sG", (int)length - 1, text)
                            : text,
                        value, error);
}

/* Also as 3x3. */
static bool parse_kernel_size(const char *text, double *value, struct error *error) {
    const size_t length = strcspn(text, "xX");
    const bool square = text[length] && strlen(text) == 2 * length + 1 &&
                        strncmp(text, text + length + 1, length) == 0;
    return parse_count(square ? text + length + 1 : text, value, error);
}

static bool check_problem(const struct problem *problem, double channels, struct error *error) {
    const double rows = problem->sides[0];
    if (problem->operation == OP_CONV &&
        (fmod(channels, problem->groups) > 0 || fmod(problem->filters, problem->groups) > 0))
        return refuse(error, "--groups must divide both the %s channels and the %s filters",
                      show_count(channels).text, show_count(problem->filters).text);
    if (problem->operation == OP_SPARSE &&
        !(problem->nonzeros <= rows * problem->sides[problem->side_count - 1]))
        return refuse(error, known(problem->nonzeros)
                                 ? "--nonzeros: there are more than the matrix has elements"
                                 : "--op sparse needs --nonzeros");
    return problem->inputs + (problem->operation == OP_REDUCE ? 0 : problem->outputs) > 0 ||
           refuse(error, "--in: with no array read or written there is no work");
}

bool typed_problem_read(const struct options *options, struct problem *problem,
                        struct error *error) {
    *problem = (struct problem){.inputs = 1,
                                .outputs = 1,
                                .flops_per_element = NAN,
                                .kernel_size = 3,
                                .stride = 1,
                                .groups = 1,
                                .causal = options->values[FLAG_CAUSAL],
                                .nonzeros = NAN};
    if (!read_operation(options, problem, error) || !read_size(options, problem, error))
        return false;
    int dtype = problem->operation == OP_LLM ? DTYPE_F16 : DTYPE_F32;
    if (!option_dtype(options, &dtype, error))
        return false;
    const double channels = problem->side_count >= 3 ? problem->sides[problem->side_count - 3] : 1;
    problem->dtype = (enum dtype)dtype;
    problem->filters = channels;
    problem->bits = 8 * dtypes[dtype].bytes;
    const struct {
        enum flag flag;
        struct number_rule rule;
        double *value;
    } numbers[] = {{FLAG_IN, ARRAYS_RULE, &problem->inputs},
                   {FLAG_OUT, ARRAYS_RULE, &problem->outputs},
                   {FLAG_FLOPS_PER_ELEMENT, {parse_amount, 0, 1e12}, &problem->flops_per_element},
                   {FLAG_BATCH, {parse_count, 1, 1e12}, &problem->batch},
                   {FLAG_FILTERS, FILTER_RULE, &problem->filters},
                   {FLAG_KERNEL_SIZE, {parse_kernel_size, 1, 1e6}, &problem->kernel_size},
                   {FLAG_STRIDE, FILTER_RULE, &problem->stride},
                   {FLAG_GROUPS, FILTER_RULE, &problem->groups},
                   {FLAG_PARAMETERS, {parse_parameters, 1e4, 1e15}, &problem->parameters},
                   {FLAG_BITS, {parse_amount, 1, 64}, &problem->bits},
                   {FLAG_NONZEROS, COUNT_RULE, &problem->nonzeros}};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (!option_number(options, numbers[i].flag, numbers[i].rule, numbers[i].value, error))
            return false;
    return check_problem(problem, channels, error);
}
