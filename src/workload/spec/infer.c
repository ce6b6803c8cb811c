#include "workload/spec/infer.h"

#include "base/child.h"
#include "base/text.h"
#include "base/units.h"
#include "workload/count/count.h"
#include "workload/count/uniform.h"
#include "workload/spec/code.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Of a parameter with no value. Neither is one that a compiler can fold away. */
static const char USUAL_VALUE[] = "1.5";
static const char OTHER_VALUE[] = "0.375";

/* A shuffle of 0 to n - 1, because the factor is a prime that is larger than any n. */
static const char INDEX_FILL[] = "i * 2654435761 % n";

/* With everything double, this objects only where a real is taken for an integer. */
static const char STRICT[] = "-Werror=float-conversion";
static const char LENIENT[] = "";

/* No sum of a sample moves this, and a float holds it exactly. */
static const double FAR = 0x1p100;

enum kind { INPUT, OUTPUT, INOUT, SUM, MIN, MAX, PARAMETER };

struct draft {
    struct inference *inference;
    const char *folder;
    struct workload workload;
    int count;
    struct name {
        char text[2 * ID_SIZE];
        enum kind kind,
            found;     /* The second is of a reduction, which stays a sum while it is tried. */
        bool integers; /* Of an array. */
        char value[NAME_SIZE]; /* Of a parameter. */
        bool assumed, is_known;
    } names[MAX_ARRAYS + MAX_SCALARS + MAX_PARAMETERS];
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `name`.
#define EACH_NAME(name, draft)                                                                     \
    for (struct name *name = (draft)->names; name < (draft)->names + (draft)->count; name++)
// NOLINTEND(bugprone-macro-parentheses)

static bool is_array(const struct name *name) {
    return name->kind <= INOUT;
}

static void write_file(struct draft *draft, const char *dtype, const char *extra) {
    static const char *const keys[] = {[INPUT] = "input", [OUTPUT] = "output", [INOUT] = "inout",
                                       [SUM] = "sum",     [MIN] = "min",       [MAX] = "max"};
    struct inference *inference = draft->inference;
    TEXT_SET(inference->file, "n = %.0f\ndtype = %s\n%s", inference->size, dtype, extra);
    EACH_NAME(name, draft) {
        if (name->kind == PARAMETER)
            TEXT_ADD(inference->file, "parameter %s { value = %s }\n", name->text, name->value);
        else if (!is_array(name))
            TEXT_ADD(inference->file, "%s += {%s}\n", keys[name->kind], name->text);
        else if (name->integers && name->kind != OUTPUT)
            TEXT_ADD(inference->file, "%s %s { type = i32  fill = '%s' }\n", keys[name->kind],
                     name->text, INDEX_FILL);
        else
            TEXT_ADD(inference->file, "%s %s {%s}\n", keys[name->kind], name->text,
                     name->integers ? " type = i32 " : "");
    }
    char *end = stpcpy(inference->file + strlen(inference->file), "body = '");
    for (const char *c = inference->body; *c; *end++ = *c++)
        if (*c == '\'' || *c == '\\')
            *end++ = '\\';
    memcpy(end, "'\n", sizeof "'\n");
}

/* A draft may have no result yet, so it is given a spare one. */
static bool read_draft(struct draft *draft, struct error *error) {
    write_file(draft, "f64", "output roofline_spare {}\n");
    if (workload_parse(draft->inference->file, "-", NULL, &draft->workload, error))
        return true;
    const struct error named = *error;
    return refuse(error, "%s", named.text + strlen("-: "));
}

static bool compiles(struct draft *draft, const char *flags, struct error *error) {
    return read_draft(draft, error) &&
           native_check(&(struct unit){&draft->workload, workload_fair(&draft->workload)}, flags,
                        draft->folder, error);
}

static bool is_word_part(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static bool is_subscripted(const char *body, const char *name) {
    for (const char *at = strstr(body, name); at; at = strstr(at + 1, name)) {
        const char *after = at + strlen(name);
        if ((at == body || !is_word_part(at[-1])) && after[strspn(after, " \t\r\n")] == '[')
            return true;
    }
    return false;
}

/* False unless `fault` is about an undeclared name, which starts as the kind that allows the most.
 */
static bool add_undeclared(struct draft *draft, const struct error *fault) {
    const char *start = strstr(fault->text, "error: '");
    const char *end = start ? strchr(start += strlen("error: '"), '\'') : NULL;
    if (!end || !text_starts(end, "' undeclared") || draft->count == COUNT_OF(draft->names))
        return false;
    struct name name = {.kind = SUM};
    TEXT_SET(name.text, "%.*s", (int)(end - start), start);
    if (is_subscripted(draft->inference->body, name.text))
        name.kind = INOUT;
    else if (overrides_value(draft->inference->overrides, name.text, name.value))
        name.kind = PARAMETER;
    draft->names[draft->count++] = name;
    return true;
}

static long position_of(const struct error *fault) {
    const char *place = strstr(fault->text, "\nbody:");
    char *end = NULL;
    const long line = place ? strtol(place + strlen("\nbody:"), &end, 10) : 0;
    return place ? line * CODE_SIZE + strtol(end + 1, NULL, 10) : 0;
}

/* False unless making one more array integers gets the compiler further than `fault`. */
static bool make_integers(struct draft *draft, const char *flags, const struct error *fault) {
    EACH_NAME(name, draft) {
        struct error next;
        if (!is_array(name) || name->integers)
            continue;
        name->integers = true;
        if (compiles(draft, flags, &next) || position_of(&next) > position_of(fault) ||
            (position_of(&next) == position_of(fault) && !text_is(next.text, fault->text)))
            return true;
        name->integers = false;
    }
    return false;
}

/* Adds to the compiler's message what a user who does not write C every day would need. */
static bool suggest(struct draft *draft, struct error *error) {
    static const struct {
        const char *written, *said, *advice;
    } habits[] = {
        {"**", "unary '*'",
         "The body is C, which has no ** for a power: write x * x, or pow(x, y)."},
        {"^", "binary ^", "The body is C, where ^ is not a power: write x * x, or pow(x, y)."},
        {"::", "'::'", "The body is C and not C++, so leave out std::."},
        {"np.", "request for member",
         "The body is C, for one element: write sin(x[i]) for np.sin(x)."},
        {"threadIdx", "request for member",
         "Leave out the lines that find the thread's index, and call it i."},
        {"(i)", "implicit declaration", "If that is an array, index it as in C: x[i]."}};
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (strstr(draft->inference->body, habits[i].written) &&
            strstr(error->text, habits[i].said)) {
            TEXT_ADD(error->text, "\n%s", habits[i].advice);
            return false;
        }
    const bool needs_integer =
        strstr(error->text, "not an integer") || strstr(error->text, "invalid operands");
    EACH(name, draft->names + 0, needs_integer ? draft->count : 0)
        if (name->kind == SUM)
            TEXT_ADD(
                error->text,
                "\nIf %s is an integer, declare it in the body, or add --set %s=NUMBER. The index "
                "is i, and the size is n.",
                name->text, name->text);
    return false;
}

static bool find_names(struct draft *draft, struct error *error) {
    const char *flags = STRICT;
    while (!compiles(draft, flags, error)) {
        if (position_of(error) == 0)
            return false;
        if (add_undeclared(draft, error) || make_integers(draft, flags, error))
            continue;
        if (flags == LENIENT)
            return suggest(draft, error);
        flags = LENIENT;
    }
    if (!compiles(draft, "-Werror=shadow=local", error) && strstr(error->text, "'i' shadows"))
        return refuse(
            error, "the body is run once for each i from 0 to n - 1, so leave out the loop over i");
    const char *body = draft->inference->body;
    if (code_has_word(body, "abs") && !compiles(draft, "-Werror=absolute-value", error) &&
        strstr(error->text, "floating-point type"))
        return refuse(error,
                      "C's abs cuts a real down to an integer, and CUDA's does not; write fabs");
    if (code_has_word(body, "break") && !code_has_word(body, "for") &&
        !code_has_word(body, "while") && !code_has_word(body, "switch"))
        return refuse(error, "items run at the same time, so `break` cannot stop those after it. "
                             "To end one item, write `continue`");
    return true;
}

/* What compiles as a constant is never written. */
static void find_constants(struct draft *draft) {
    EACH_NAME(name, draft) {
        const struct name before = *name;
        struct error written;
        if (name->kind == PARAMETER)
            continue;
        name->kind = is_array(name) ? INPUT : PARAMETER;
        name->assumed = name->kind == PARAMETER;
        TEXT_SET(name->value, "%s", USUAL_VALUE);
        if (!compiles(draft, LENIENT, &written))
            *name = before;
    }
}

/* Every reduction begins at `start`, but for that with the index `contrary`, which has its
 * negative. */
static bool count_draft(struct draft *draft, double start, int contrary, struct counts *counts,
                        struct error *error) {
    const struct workload *workload = &draft->workload;
    static struct layout layout;
    const struct unit unit = {workload, workload_fair(workload), TARGET_COUNTER, &layout};
    struct native counter;
    double scalars[MAX_SCALARS];
    for (int i = 0; i < MAX_SCALARS; i++)
        scalars[i] = i == contrary ? -start : start;
    if (!read_draft(draft, error) ||
        !layout_make(&layout, &unit, workload->size, draft->folder, error) ||
        !native_build(&unit, draft->folder, &counter, error))
        return false;
    child_start_step("counting", COUNTING_LIMIT_S);
    child_limit_cpu_time();
    return count_work(&(struct counting){&counter, &layout, 0, DTYPE_F64, QUICK_COUNT_S,
                                         body_is_uniform(workload, unit.variant->body), scalars},
                      counts, error);
}

/* What is set beside a maximum, such as its index, moves only when that does. A true maximum keeps
 * a start that is far above, wherever the others start. */
static bool check_extreme(struct draft *draft, const struct name *name, int reduction,
                          struct error *error) {
    const double kept = name->found == MAX ? FAR : -FAR;
    struct counts counts;
    if (!count_draft(draft, -kept, reduction, &counts, error))
        return false;
    return counts.results[reduction] == kept ||
           refuse(error,
                  "%s is set beside a minimum or a maximum, so it depends on the order of the "
                  "items. Leave it out, since it costs almost nothing",
                  name->text);
}

/* A minimum forgets a start that is far above, a maximum one far below, and a sum neither. */
static bool find_uses(struct draft *draft, struct counts *above, struct error *error) {
    struct counts below = {0};
    if (!count_draft(draft, FAR, -1, above, error) ||
        (draft->workload.scalar_count > 0 && !count_draft(draft, -FAR, -1, &below, error)))
        return false;
    int reduction = 0;
    EACH_NAME(name, draft) {
        for (int i = 0; name->kind == INOUT && i < draft->workload.array_count; i++)
            if (text_is(draft->workload.arrays[i].name, name->text) &&
                !(above->roles[i] & ROLE_READ))
                name->kind = OUTPUT;
        if (name->kind != SUM)
            continue;
        const double ends[] = {above->results[reduction], below.results[reduction]};
        reduction++;
        if (ends[0] != FAR && ends[1] != -FAR && known(ends[0]))
            return refuse(error,
                          "%s is assigned, but it is not a sum, a minimum or a maximum. If it is a "
                          "local variable, declare it: `float %s = ...`",
                          name->text, name->text);
        name->found = ends[0] < FAR ? MIN : ends[1] > -FAR ? MAX : SUM;
        if (name->found != SUM && draft->workload.scalar_count > 1 &&
            !check_extreme(draft, name, reduction - 1, error))
            return false;
    }
    EACH_NAME(name, draft)
    name->kind = name->kind == SUM ? name->found : name->kind;
    return true;
}

static double effort_of(const struct work *work) {
    return work_flops(work) + work_calls(work) + work->integers.ops + work->requested_bytes;
}

/* A name that has a meaning of its own gets that, or is refused. */
static bool settle_known_names(struct draft *draft, struct error *error) {
    static const struct {
        const char *name, *value;
    } constants[] = {{"pi", "3.141592653589793"},
                     {"two_pi", "6.283185307179586"},
                     {"twopi", "6.283185307179586"},
                     {"half_pi", "1.5707963267948966"}};
    static const char *const families[] = {"M_",      "FLT_",    "DBL_",   "INT_",
                                           "UINT_",   "LONG_",   "INT32_", "INT64_",
                                           "UINT32_", "UINT64_", "CUDART_"};
    EACH_NAME(name, draft) {
        if (!name->assumed)
            continue;
        if (text_is(name->text, "I") || text_is(name->text, "_Complex_I"))
            return refuse(error,
                          "I is C's imaginary unit. Name a complex type in the body, as in `real "
                          "complex z = ...`, or, if I is a real constant, add --set I=NUMBER");
        for (int i = 0; i < COUNT_OF(families); i++)
            if (text_starts(name->text, families[i]))
                return refuse(
                    error,
                    "the constant %s is not known here, so give it its value: --set %s=NUMBER",
                    name->text, name->text);
        for (int i = 0; i < COUNT_OF(constants); i++)
            if (strcasecmp(name->text, constants[i].name) == 0) {
                TEXT_SET(name->value, "%s", constants[i].value);
                name->assumed = false;
                name->is_known = true;
            }
    }
    return true;
}

/* A made-up value must not decide how much work there is. */
static bool check_assumed(struct draft *draft, const struct work *usual, struct error *error) {
    EACH_NAME(name, draft) {
        struct counts other;
        if (!name->assumed)
            continue;
        TEXT_SET(name->value, "%s", OTHER_VALUE);
        if (!count_draft(draft, 0, -1, &other, error) ||
            fabs(effort_of(&other.work) - effort_of(usual)) > 0.05 * usual->items)
            return refuse(error, "the work depends on %s, so give it a value: --set %s=NUMBER",
                          name->text, name->text);
        TEXT_SET(name->value, "%s", USUAL_VALUE);
    }
    return true;
}

static void say_assumed(struct draft *draft) {
    static const char *const uses[] = {
        [INPUT] = "is read", [OUTPUT] = "is written", [INOUT] = "is read and written",
        [SUM] = "is a sum",  [MIN] = "is a minimum",  [MAX] = "is a maximum"};
    struct inference *inference = draft->inference;
    TEXT_SET(inference->assumed, "Inferred: each array has n elements, random from 0 to 1");
    EACH_NAME(name, draft) {
        if (name->assumed || name->is_known)
            TEXT_ADD(inference->assumed, "; %s is taken as %s (see --set)", name->text,
                     name->value);
        else if (name->kind != PARAMETER)
            TEXT_ADD(inference->assumed, "; %s %s%s", name->text, uses[name->kind],
                     name->integers ? ", as shuffled integers below n" : "");
    }
    TEXT_ADD(inference->assumed, ".");
}

bool infer_workload(struct inference *inference, const char *folder, struct error *error) {
    static struct draft draft;
    struct counts counts;
    const int dtype = inference->overrides->dtype;
    draft.inference = inference;
    draft.folder = folder;
    if (strlen(inference->body) >= CODE_SIZE)
        return refuse(error, "it is longer than the limit of %d bytes", CODE_SIZE - 1);
    if (!code_check_carets(inference->body, error) || !find_names(&draft, error))
        return false;
    find_constants(&draft);
    EACH_NAME(name, &draft)
    if (name->integers && name->kind != OUTPUT && inference->size > LARGEST_SIZE)
        return refuse(error, "%s holds 32-bit indices, so n may be at most %g", name->text,
                      LARGEST_SIZE);
    bool has_result = false;
    EACH_NAME(name, &draft)
    has_result = has_result || (name->kind != INPUT && name->kind != PARAMETER);
    if (!has_result)
        return refuse(error,
                      "it keeps no result; assign one, as in `out[i] = ...` or `total += ...`");
    if (!settle_known_names(&draft, error) || !find_uses(&draft, &counts, error) ||
        !check_assumed(&draft, &counts.work, error))
        return false;
    say_assumed(&draft);
    write_file(&draft, dtype_ids[dtype == DTYPE_REAL ? DTYPE_F32 : dtype], "");
    return true;
}
