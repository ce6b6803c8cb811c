/* A library's kernel is one template for many operators. What tells them apart is the name of a
 * functor, or of the function around a lambda, somewhere among its arguments. */
#include "knowledge/kernel_name.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { SHORT_ENOUGH = 48, LONGEST_BRIEF = 72, MOST_WORDS = 2, WORD_SIZE = 256 };

struct brief {
    char base[WORD_SIZE], words[WORD_SIZE];
    int word_count;
    const char *type;
};

static bool in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (in_word(text[length]))
        length++;
    return length;
}

static bool matches_any(const char *word, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, word, 0) != 0)
        patterns++;
    return *patterns;
}

static const char *type_of(const char *word) {
    static const char *const types[][2] = {
        {"float", "float"},        {"double", "double"},   {"BFloat16", "bf16"},
        {"__nv_bfloat16", "bf16"}, {"bfloat16_t", "bf16"}, {"Half", "half"},
        {"__half", "half"},        {"half_t", "half"},     {"complex", "complex"},
        {"long", "long"},          {"bool", "bool"}};
    for (int i = 0; i < COUNT_OF(types); i++)
        if (text_is(word, types[i][0]))
            return types[i][1];
    return NULL;
}

/* Beside such a type, float is only what sums are kept in. */
static bool is_narrow(const char *type) {
    return text_is(type, "bf16") || text_is(type, "half");
}

static bool is_plumbing(const char *word) {
    static const char *const patterns[] = {"[0-9]*",
                                           "gpu_kernel*",
                                           "*Iterator*",
                                           "lambda",
                                           "operator",
                                           "[Aa]rray",
                                           "*naryFunctor",
                                           "ReduceOp",
                                           "*wrapper*",
                                           "*[Pp]olicy*",
                                           "*OffsetCalculator*",
                                           "*With*Cast",
                                           "*Metadata*",
                                           "*[Tt]raits*",
                                           "*[Pp]arams*",
                                           "*Shape",
                                           "*Impl",
                                           "*_t",
                                           "Opaque*",
                                           "const",
                                           "void",
                                           "char",
                                           "short",
                                           "int",
                                           "unsigned",
                                           "signed",
                                           "true",
                                           "false",
                                           "auto",
                                           "tuple",
                                           "pair",
                                           "C",
                                           "CU*_[0-9]*",
                                           "_GLOBAL_*",
                                           "float[24]",
                                           "*_and_transform",
                                           "*nullary*",
                                           "for_each_f",
                                           "*_agent",
                                           "*Agent",
                                           NULL};
    return matches_any(word, patterns);
}

static void trim(char *word) {
    static const char *const starts[] = {"CUDAFunctorOnSelf_", "CUDAFunctorOnOther_",
                                         "CUDAFunctor_", "launch_"};
    static const char *const ends[] = {"_cuda",          "_impl",   "_kernel",
                                       "CUDAKernelImpl", "Functor", "_functor"};
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (text_starts(word, starts[i]) && word[strlen(starts[i])])
            memmove(word, word + strlen(starts[i]), strlen(word) - strlen(starts[i]) + 1);
    for (int i = 0; i < COUNT_OF(ends); i++)
        if (text_ends(word, ends[i]) && strlen(word) > strlen(ends[i]))
            word[strlen(word) - strlen(ends[i])] = '\0';
}

/* CUTLASS's entry point says nothing, and its argument is the kernel. */
static void take_word(struct brief *brief, char *word, bool is_parameter) {
    static const char *const entries[] = {"Kernel", "Kernel2", "device_kernel", "_kernel_agent",
                                          NULL};
    if (type_of(word))
        brief->type = brief->type && !(text_is(brief->type, "float") && is_narrow(type_of(word)))
                          ? brief->type
                          : type_of(word);
    else if (!brief->base[0] || (matches_any(brief->base, entries) && !is_plumbing(word)))
        TEXT_SET(brief->base, "%s", word);
    else if (!is_parameter && !is_plumbing(word) && brief->word_count < MOST_WORDS) {
        trim(word);
        if (!strstr(brief->words, word))
            TEXT_ADD(brief->words, "%s%s", brief->word_count++ ? ", " : "", word);
    }
}

static void take_demangled(struct brief *brief, const char *name) {
    int depth = 0;
    for (const char *c = name; *c;) {
        char word[WORD_SIZE];
        const size_t length = word_length(c);
        TEXT_SET(word, "%.*s", (int)length, c);
        depth += (*c == '(') - (*c == ')');
        c += length ? length : 1;
        /* Some demanglers write a number with a cast, as in (unsigned long)4. */
        if (length > 0 && !text_starts(c, "::") && !(c[0] == ')' && isdigit((unsigned char)c[1])))
            take_word(brief, word, depth > 0);
    }
}

/* The demangler gives up on very long names. Each word there follows its length, and the kernel's
 * own is the first that has arguments. */
static void take_mangled(struct brief *brief, const char *name) {
    for (const char *c = name; *c && !brief->base[0];) {
        char *word = NULL;
        const size_t length = isdigit((unsigned char)*c) ? strtoul(c, &word, 10) : 0;
        c = length > 0 && length <= strlen(word) ? word + length : c + 1;
        if (length > 0 && c == word + length && (*c == 'I' || *c == 'E'))
            TEXT_SET(brief->base, "%.*s", (int)length, word);
    }
}

/* cuBLAS and cuDNN put how a kernel is scheduled after what it does and its tile. */
static void drop_schedule(char *name) {
    static const char *const starts[] = {"_warpgroupsize", "_stage", "_knob_", "__5x_"};
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (strstr(name, starts[i]))
            *strstr(name, starts[i]) = '\0';
}

const char *kernel_name_brief(const char *name) {
    const char *whole = kernel_name_whole(name);
    struct brief brief = {0};
    char text[3 * WORD_SIZE];
    char shortened[LONG_NAME_SIZE];
    if (strlen(whole) <= SHORT_ENOUGH)
        return whole;
    if (text_starts(whole, "_Z"))
        take_mangled(&brief, whole);
    else if (strpbrk(whole, "<:"))
        take_demangled(&brief, whole);
    TEXT_SET(text, "%s", brief.base[0] ? brief.base : whole);
    drop_schedule(text);
    if (brief.type)
        TEXT_ADD(brief.words, "%s%s", brief.word_count ? ", " : "", brief.type);
    if (brief.words[0])
        TEXT_ADD(text, "<%s>", brief.words);
    text_shorten(shortened, sizeof shortened, text, LONGEST_BRIEF);
    return string_of("%s", shortened);
}

static int by_names(const void *a, const void *b) {
    const struct kernel_names *left = *(struct kernel_names *const *)a;
    const struct kernel_names *right = *(struct kernel_names *const *)b;
    const int order = strcmp(left->brief, right->brief);
    return order ? order : strcmp(left->full, right->full);
}

/* Each gets its word at the first place where any two of them differ, or else a number. */
static void mark(struct kernel_names **alike, size_t count, bool by_number) {
    const char *first = alike[0]->full;
    size_t shared = 0;
    while (first[shared] && first[shared] == alike[count - 1]->full[shared])
        shared++;
    while (shared > 0 && isalnum((unsigned char)first[shared - 1]))
        shared--;
    for (size_t i = 0, number = 0; i < count; i++) {
        const char *word = alike[i]->full + shared;
        int length = 0;
        while (length < SHORT_ENOUGH / 2 && isalnum((unsigned char)word[length]))
            length++;
        number += i == 0 || alike[i]->full != alike[i - 1]->full;
        if (by_number)
            STRING_ADD(alike[i]->brief, " #%zu", number);
        else if (length > 0)
            STRING_ADD(alike[i]->brief, " [%.*s]", length, word);
    }
}

void kernel_names_tell_apart(struct kernel_names *names, size_t count) {
    struct kernel_names **sorted = memory_new(count * sizeof(struct kernel_names *));
    for (size_t i = 0; i < count; i++) {
        names[i] = (struct kernel_names){kernel_name_whole(names[i].full),
                                         kernel_name_brief(names[i].full)};
        sorted[i] = &names[i];
    }
    for (int pass = 0; pass < 2; pass++) {
        qsort(sorted, count, sizeof(struct kernel_names *), by_names);
        for (size_t first = 0, next = 0; first < count; first = next) {
            while (next < count && sorted[next]->brief == sorted[first]->brief)
                next++;
            if (sorted[first]->full != sorted[next - 1]->full)
                mark(sorted + first, next - first, pass > 0);
        }
    }
    free(sorted);
}

void kernel_names_tell_overloads_apart(struct kernel_names *names, size_t count) {
    enum { FIRST_GIVEN, IS_OVERLOADED };
    const char **given = memory_new(count * sizeof *given);
    struct map seen = {0};
    for (size_t i = 0; i < count; i++)
        given[i] = string_of("%s", names[i].full);
    kernel_names_tell_apart(names, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t *first = map_at(&seen, (uintptr_t)names[i].brief, FIRST_GIVEN);
        const bool differs = given[(*first = *first ? *first : (uint32_t)i + 1) - 1] != given[i];
        *map_at(&seen, (uintptr_t)names[i].brief, IS_OVERLOADED) |= differs;
    }
    for (size_t i = 0; i < count; i++) {
        const char *parameters = strrchr(given[i], '(');
        char text[LONGEST_BRIEF];
        text_shorten(text, sizeof text, parameters ? parameters : given[i], SHORT_ENOUGH);
        if (*map_at(&seen, (uintptr_t)names[i].brief, IS_OVERLOADED))
            STRING_ADD(names[i].brief, "%s%s", parameters ? "" : " ", text);
    }
    map_free(&seen);
    free(given);
}
