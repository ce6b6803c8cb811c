#include "workload/spec/code.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char SPACE[] = " \t\r\n";

static bool is_word_part(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* What follows `word` at `at`, past any blanks; NULL if it is not there. */
static const char *after(const char *at, const char *word) {
    if (!at || !text_starts(at, word) || (is_word_part(word[0]) && is_word_part(at[strlen(word)])))
        return NULL;
    at += strlen(word);
    return at + strspn(at, " \t");
}

/* Moves past a comment, a name, or one character. */
static const char *next_token(const char *at) {
    if (text_starts(at, "//"))
        return at + strcspn(at, "\n");
    if (text_starts(at, "/*"))
        return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
    while (is_word_part(at[0]) && is_word_part(at[1]))
        at++;
    return at + 1;
}

bool code_has_word(const char *code, const char *word) {
    for (const char *at = code; *at; at = next_token(at))
        if (after(at, word))
            return true;
    return false;
}

/* The end of a complex type that starts at `at`, or NULL. */
static const char *match_complex(const char *at, const char **part) {
    static const char *const parts[] = {"float", "double", "real"};
    static const char *const marks[] = {"complex", "_Complex"};
    for (int i = 0; i < COUNT_OF(parts) * COUNT_OF(marks); i++) {
        const char *mark = marks[i % COUNT_OF(marks)];
        *part = parts[i / COUNT_OF(marks)];
        if (after(after(at, *part), mark))
            return after(after(at, *part), mark);
        if (after(after(at, mark), *part))
            return after(after(at, mark), *part);
    }
    return NULL;
}

bool code_has_complex(const char *code) {
    const char *part = NULL;
    for (const char *at = code; *at; at = next_token(at))
        if (match_complex(at, &part))
            return true;
    return false;
}

static const char *match_atomic(const char *at) {
    return after(after(after(after(at, "#"), "pragma"), "omp"), "atomic");
}

/* A statement such as `bins[b]++;` or `x[k] -= 2 * w;`. */
struct update {
    const char *start, *target, *target_end, *amount, *end;
    char sign;
};

static bool is_step(const char *at) {
    return text_starts(at, "++") || text_starts(at, "--");
}

static bool read_update(const char *clauses, struct update *update) {
    const char *at = after(clauses, "update") ? after(clauses, "update") : clauses;
    if (!strchr("\r\n/", *at))
        return false;
    at += strcspn(at, "\n");
    at += strspn(at, SPACE);
    *update = (struct update){at, at, .end = strchr(at, ';')};
    if (update->end && is_step(at)) {
        *update = (struct update){at, at + 2, update->end, NULL, update->end, *at};
        return true;
    }
    for (int depth = 0; update->end && at < update->end; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth > 0 || !(is_step(at) || text_starts(at, "+=") || text_starts(at, "-=")))
            continue;
        update->target_end = at;
        update->amount = is_step(at) ? NULL : at + 2;
        update->sign = *at;
        return update->amount || at + 2 + strspn(at + 2, SPACE) == update->end;
    }
    return false;
}

bool code_check_pragmas(const char *code, struct error *error) {
    struct update update;
    for (const char *at = code; *at; at = next_token(at))
        if (match_atomic(at) && !read_update(match_atomic(at), &update))
            return refuse(
                error,
                "`#pragma omp atomic` must have a line of its own, before a statement with +=, -=, "
                "++ or --. For anything else, call atomicAdd, atomicMin or atomicMax");
    return true;
}

bool code_check_calls(const char *code, struct error *error) {
    for (const char *at = code; *at; at = next_token(at))
        if (after(after(at, "rand"), "("))
            return refuse(error, "rand() has one state for all items, so they would wait for each "
                                 "other, and a GPU lacks it. Read random numbers from an array, as "
                                 "in r[i], or give each item a generator that is seeded from i");
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the call that it makes has no pragma before it.
static const char *write_update(FILE *out, const char *at, const struct update *update,
                                enum code_form form) {
    char *call = NULL;
    for (; at < update->start; at++)
        if (*at == '\n')
            fputc('\n', out);
    if (asprintf(&call, "atomicAdd(&(%.*s), %s(%.*s))", (int)(update->target_end - update->target),
                 update->target, update->sign == '-' ? "-" : "",
                 update->amount ? (int)(update->end - update->amount) : 1,
                 update->amount ? update->amount : "1") < 0)
        abort();
    code_write(out, call, form == CODE_OPENCL_GLOBALS ? CODE_OPENCL : form);
    free(call);
    return update->end;
}

const struct code_function code_functions[] = {
    {"sqrt", 1},   {"cbrt", 1},   {"exp", 1},   {"exp2", 1},      {"expm1", 1},    {"log", 1},
    {"log2", 1},   {"log10", 1},  {"log1p", 1}, {"pow", 2},       {"sin", 1},      {"cos", 1},
    {"tan", 1},    {"asin", 1},   {"acos", 1},  {"atan", 1},      {"atan2", 2},    {"sinh", 1},
    {"cosh", 1},   {"tanh", 1},   {"asinh", 1}, {"acosh", 1},     {"atanh", 1},    {"erf", 1},
    {"erfc", 1},   {"hypot", 2},  {"fabs", 1},  {"floor", 1},     {"ceil", 1},     {"round", 1},
    {"trunc", 1},  {"rint", 1},   {"fmod", 2},  {"fma", 3},       {"copysign", 2}, {"rsqrt", 1},
    {"tgamma", 1}, {"lgamma", 1}, {"fdim", 2},  {"remainder", 2}, {NULL, 0}};

static bool is_function_call(const char *at) {
    for (const struct code_function *function = code_functions; function->name; function++) {
        const char *end = text_starts(at, function->name) ? at + strlen(function->name) : NULL;
        end = end ? end + (*end == 'f') : NULL;
        if (end && end[strspn(end, SPACE)] == '(')
            return true;
    }
    return false;
}

/* Its keywords, and those of its types and functions that a C program is likely to have its own of.
 */
static bool is_kept_by_opencl(const char *at) {
    static const char *const words[] = {
        "global",    "local",    "constant", "private", "generic",    "kernel",
        "pipe",      "half",     "uniform",  "quad",    "uint",       "ulong",
        "uchar",     "ushort",   "dot",      "cross",   "length",     "distance",
        "normalize", "mix",      "clamp",    "step",    "smoothstep", "sign",
        "select",    "rotate",   "shuffle",  "mad",     "fract",      "degrees",
        "radians",   "popcount", "any",      "all",     "barrier",    "prefetch"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (after(at, words[i]))
            return true;
    return false;
}

/* Writes one token, or two that are to be one. `depth` is of braces and brackets. */
static const char *write_for_opencl(FILE *out, const char *at, int depth) {
    const char *end = next_token(at);
    const bool is_constant = after(at, "const") || after(after(at, "static"), "const");
    if (after(after(at, "long"), "long") || (depth > 0 && is_constant && *at == 's'))
        return end;
    if (depth == 0 && after(at, "const") && at[strcspn(at, "(=;[")] != '(') {
        fputs("__constant", out);
        return end;
    }
    if (is_function_call(at) || is_kept_by_opencl(at))
        fputs("rl_c_", out);
    for (const char *c = at; c < end; c++)
        if (!(isdigit((unsigned char)*at) && tolower((unsigned char)*c) == 'l' && c[1] == *c))
            fputc(*c, out);
    return end;
}

// NOLINTNEXTLINE(misc-no-recursion)
void code_write(FILE *out, const char *code, enum code_form form) {
    int depth = form != CODE_OPENCL_GLOBALS;
    for (const char *at = code; *at;) {
        struct update update;
        const char *part = NULL;
        const char *end = form == CODE_CUDA ? match_complex(at, &part) : NULL;
        depth += (*at == '{' || *at == '(') - (*at == '}' || *at == ')');
        if (end) {
            fprintf(out, "RL_COMPLEX(%s) ", part);
        } else if (match_atomic(at) && read_update(match_atomic(at), &update)) {
            end = write_update(out, at, &update, form);
        } else if (form != CODE_CUDA && text_starts(at, "__") && is_function_call(at + 2)) {
            fputs("  ", out);
            end = at + 2;
        } else if (form >= CODE_OPENCL) {
            end = write_for_opencl(out, at, depth);
        } else {
            end = next_token(at);
            fwrite(at, 1, (size_t)(end - at), out);
        }
        at = end;
    }
}

/* An exponent, as in x^2 or x^0.5, or a base, as in 2^k or 10^k. */
static bool has_power_number(const char *code, const char *caret) {
    const char *after = caret + 1 + strspn(caret + 1, " (-");
    const size_t digits = strspn(after, "0123456789");
    const char *before = caret;
    while (before > code && before[-1] == ' ')
        before--;
    while (before > code && (isalnum((unsigned char)before[-1]) || strchr("._", before[-1])))
        before--;
    const size_t base = strspn(before, "0123456789");
    return (digits > 0 && after[digits] == '.') ||
           (digits == 1 && after[0] >= '2' && !isalpha((unsigned char)after[1])) ||
           (strchr(" ^", before[base]) &&
            ((base == 1 && before[0] == '2') || (base == 2 && text_starts(before, "10"))));
}

bool code_check_carets(const char *code, struct error *error) {
    static const char *const bitwise[] = {
        "<<", ">>", "~", "0x", "^=", "(int", "uint", "unsigned", NULL};
    bool works_on_bits = text_has_any(code, bitwise);
    for (const char *c = code; (c = strpbrk(c, "&|")); c += 1 + (c[1] == c[0]))
        works_on_bits = works_on_bits || c[1] != c[0];
    for (const char *caret = code; (caret = strchr(caret, '^')); caret++)
        if (caret[1] != '=' && (!works_on_bits || has_power_number(code, caret)))
            return refuse(error,
                          "in C, ^ is not a power but an exclusive or. For a power, write x * x or "
                          "powf(x, y). For an exclusive or, write ^= or (unsigned)x ^ y, with "
                          "any number as 0x2");
    return true;
}
