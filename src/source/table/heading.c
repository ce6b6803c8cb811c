#include "source/table/heading.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"
#include "core/machine.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_HEADING = 80 };

const char *const quantity_ids[QUANTITIES + 1] = {
    "flops", "bytes",    "time", "intensity", "rate",      "bandwidth", "l1",
    "l2",    "launches", "name", "device",    "precision", "series"};

/* Each is a whole heading, and the better ones come first. */
static const char *const labels[QUANTITIES - FIGURES][20] = {
    {"launches", "calls", "instances", "invocations", "ncalls", "numcalls", "namecount",
     "occurrences"},
    {"name", "kernelname", "kernel", "label", "function", "workload", "opname", "operator", "op",
     "operation", "layer", "benchmark", "routine", "case", "test", "model", "implementation",
     "method", "variant"},
    {"device", "gpu", "processor"},
    {"precision", "dtype", "datatype", "computespec", "prec"},
    {"series", "group", "category"}};

/* These words say which figure of several it is. One with no rank is never read. */
enum { RANK_QUALIFIED = 1, RANK_TOTAL = 4 };
static const struct {
    const char *word;
    int rank;
} qualifiers[] = {{"kernel", 1},       {"gpu", 1},       {"cpu", 1},
                  {"cuda", 1},         {"device", 1},    {"exec", 1},
                  {"execution", 1},    {"wall", 1},      {"all", 1},
                  {"num", 1},          {"achieved", 1},  {"attained", 1},
                  {"measured", 1},     {"sustained", 1}, {"effective", 1},
                  {"dram", 1},         {"hbm", 1},       {"ddr", 1},
                  {"global", 1},       {"data", 1},      {"moved", 1},
                  {"transferred", 1},  {"accessed", 1},  {"mean", 2},
                  {"avg", 2},          {"average", 2},   {"first", 2},
                  {"theoretical", 3},  {"estimated", 3}, {"median", 3},
                  {"med", 3},          {"p50", 3},       {"total", RANK_TOTAL},
                  {"sum", RANK_TOTAL}, {"min", 5},       {"best", 5}};

/* A heading is one of these words, a unit, or both. */
static const struct {
    const char *word;
    enum quantity quantity;
} words[] = {{"flopcount", QUANTITY_FLOPS},
             {"work", QUANTITY_FLOPS},
             {"flops", QUANTITY_FLOPS},
             {"bytes", QUANTITY_BYTES},
             {"bytesmoved", QUANTITY_BYTES},
             {"drambytes", QUANTITY_BYTES},
             {"traffic", QUANTITY_BYTES},
             {"memorytraffic", QUANTITY_BYTES},
             {"memorybytes", QUANTITY_BYTES},
             {"time", QUANTITY_TIME},
             {"latency", QUANTITY_TIME},
             {"elapsedtime", QUANTITY_TIME},
             {"walltime", QUANTITY_TIME},
             {"runtime", QUANTITY_TIME},
             {"duration", QUANTITY_TIME},
             {"elapsed", QUANTITY_TIME},
             {"intensity", QUANTITY_INTENSITY},
             {"arithmeticintensity", QUANTITY_INTENSITY},
             {"operationalintensity", QUANTITY_INTENSITY},
             {"ai", QUANTITY_INTENSITY},
             {"oi", QUANTITY_INTENSITY},
             {"performance", QUANTITY_RATE},
             {"rate", QUANTITY_RATE},
             {"throughput", QUANTITY_RATE},
             {"perf", QUANTITY_RATE},
             {"bandwidth", QUANTITY_BANDWIDTH},
             {"memorybandwidth", QUANTITY_BANDWIDTH},
             {"bw", QUANTITY_BANDWIDTH},
             {"throughput", QUANTITY_BANDWIDTH}};

static bool is_micro(const char *c) {
    return text_starts(c, "\u00b5") || text_starts(c, "\u03bc");
}

static bool is_in_word(const char *c) {
    return isalnum((unsigned char)*c) || (unsigned char)*c >= 0x80 || *c == '%' || *c == '/';
}

/* "GFLOP/s" becomes "gfloppers". What is neither a letter of ours nor punctuation becomes "?". */
static void squeeze(char key[LONGEST_HEADING], const char *text, size_t length) {
    for (const char *c = text; c < text + length && c < text + LONGEST_HEADING; c++)
        if (*c == '/' || is_micro(c))
            text_append(key, LONGEST_HEADING, "%s", *c == '/' ? "per" : (c++, "u"));
        else if (is_in_word(c))
            text_append(key, LONGEST_HEADING, "%c",
                        isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '?');
}

/* A word also ends where a capital follows a small letter. */
static size_t word_length(const char *text) {
    size_t length = 1;
    while (is_in_word(text + length) &&
           !(islower((unsigned char)text[length - 1]) && isupper((unsigned char)text[length])))
        length++;
    return length;
}

/* Squeezes the heading without its qualifiers, and gives their rank. In brackets, "min" is a unit.
 */
static int squeeze_bare(char key[LONGEST_HEADING], const char *text) {
    int rank = 0;
    for (const char *c = text; *c && c < text + LONGEST_HEADING;) {
        const size_t length = is_in_word(c) ? word_length(c) : 1;
        const bool is_unit = c > text && strchr("([", c[-1]) && strncasecmp(c, "min", length) == 0;
        int own = 0;
        for (int i = 0; i < COUNT_OF(qualifiers) && !is_unit; i++)
            if (strlen(qualifiers[i].word) == length &&
                strncasecmp(qualifiers[i].word, c, length) == 0)
                own = qualifiers[i].rank;
        rank = own > rank ? own : rank;
        if (!own)
            squeeze(key, c, length);
        c += length;
    }
    return rank;
}

static struct heading of_flops(const char *unit) {
    static const char prefixes[] = "kmgtp";
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    const double scale = prefix ? pow(1000, (double)(prefix - prefixes + 1)) : 1;
    unit += prefix != NULL;
    if (!text_starts(unit, "flop"))
        return (struct heading){QUANTITIES};
    unit += strlen("flop");
    const bool is_plural = *unit == 's';
    unit += is_plural;
    if (text_index((const char *[]){"pers", "persec", "persecond", "s", NULL}, unit) >= 0)
        return (struct heading){QUANTITY_RATE, scale};
    if (text_index((const char *[]){"perb", "perbyte", "perbytes", NULL}, unit) >= 0)
        return (struct heading){QUANTITY_INTENSITY, scale};
    return (struct heading){*unit ? QUANTITIES : QUANTITY_FLOPS, scale, .is_plural = is_plural};
}

static struct heading of_unit(const char *unit) {
    char one[LONGEST_HEADING + 1];
    struct error other;
    double scale = 0;
    unit += text_starts(unit, "in") ? strlen("in") : 0;
    TEXT_SET(one, "1%s", unit);
    if (isalpha((unsigned char)*unit) && parse_time(one, &scale, &other))
        return (struct heading){QUANTITY_TIME, scale};
    const char *const seconds[] = {"persecond", "persec", "pers", "ps", "s"};
    bool is_rate = false;
    for (int i = 0; i < COUNT_OF(seconds) && !is_rate && !text_ends(one, "bytes"); i++)
        if ((is_rate = text_ends(one, seconds[i])))
            one[strlen(one) - strlen(seconds[i])] = '\0';
    if (text_ends(one, "byte") || text_ends(one, "bytes"))
        strstr(one, "byte")[1] = '\0';
    if (isalpha((unsigned char)*unit) && text_ends(one, "b") && parse_bytes(one, &scale, &other))
        return (struct heading){is_rate ? QUANTITY_BANDWIDTH : QUANTITY_BYTES, scale};
    return of_flops(unit);
}

/* "Performance (GFLOPS)" is a rate. */
static bool suits(struct heading unit, enum quantity quantity) {
    return unit.quantity == quantity ||
           (unit.quantity == QUANTITY_BYTES &&
            (quantity == QUANTITY_L1 || quantity == QUANTITY_L2)) ||
           (unit.quantity == QUANTITY_FLOPS && quantity == QUANTITY_RATE);
}

/* A count may also be in plain thousands or millions. 0 if the unit does not suit the quantity. */
static double scale_of(const char *key, enum quantity quantity) {
    static const char *const multiples[][5] = {{"k", "thousands", "1e3", "x1e3"},
                                               {"m", "millions", "1e6", "x1e6"},
                                               {"g", "billions", "1e9", "x1e9"},
                                               {"t", "trillions", "1e12", "x1e12"}};
    const struct heading unit = of_unit(key);
    for (int i = 0; i < COUNT_OF(multiples) && quantity <= QUANTITY_BYTES; i++)
        if (text_index(multiples[i], key) >= 0)
            return pow(1000, i + 1);
    return suits(unit, quantity) ? unit.scale : 0;
}

bool may_be_bits(const char *text) {
    return spells_bits(text) || (strcasestr(text, "bps") && !strstr(text, "Bps"));
}

double unit_scale(const char *text, enum quantity quantity) {
    char key[LONGEST_HEADING] = "";
    squeeze(key, text, strlen(text));
    return may_be_bits(text) ? 0 : scale_of(key, quantity);
}

bool is_unit(const char *text) {
    char key[LONGEST_HEADING] = "";
    squeeze(key, text, strlen(text));
    return of_unit(key).quantity != QUANTITIES;
}

bool heading_may_count_launches(const char *text) {
    static const char *const counts[] = {"iterations", "iters",       "niter", "reps",
                                         "repeats",    "repetitions", "runs",  "steps",
                                         "count",      "trials",      NULL};
    char key[LONGEST_HEADING] = "";
    squeeze_bare(key, text);
    return text_index(counts, key) >= 0 || (key[0] == 'n' && text_index(counts, key + 1) >= 0);
}

bool heading_is_of_units(const char *given, int *quantity) {
    char rest[LONGEST_HEADING];
    TEXT_SET(rest, "%s", given);
    char *word = strcasestr(rest, "unit");
    if (!word ||
        isalpha((unsigned char)word[strlen("unit") + (tolower((unsigned char)word[4]) == 's')]))
        return false;
    *word = '\0';
    *quantity =
        heading_read(rest).quantity < (int)FIGURES ? (int)heading_read(rest).quantity : FIGURES;
    return true;
}

/* With `has_unit`, whatever follows the word is meant as one. */
static struct heading of_key(const char *key, bool has_unit) {
    struct heading unknown = {QUANTITIES};
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (!text_starts(key, words[i].word))
            continue;
        const char *rest = key + strlen(words[i].word);
        const double scale = *rest ? scale_of(rest, words[i].quantity) : 0;
        /* In "flops_m", the letter may be a matrix's side. */
        if (!*rest || (scale > 0 && (has_unit || suits(of_unit(rest), words[i].quantity))))
            return (struct heading){words[i].quantity, scale};
        if (has_unit && words[i].quantity == QUANTITY_TIME)
            unknown = (struct heading){QUANTITY_TIME, NAN, INT_MAX};
    }
    /* A lone letter is more likely the size of a problem than a unit. */
    return strlen(key) > 1 && of_unit(key).quantity != QUANTITIES ? of_unit(key) : unknown;
}

/* Spreadsheets leave in a byte order mark, and spaces that do not break. */
static void blank_out(char *text) {
    static const char *const blanks[] = {"\uFEFF", "\u00a0", "\u202f"};
    for (int i = 0; i < COUNT_OF(blanks); i++)
        for (char *at = text; (at = strstr(at, blanks[i]));)
            memset(at, ' ', strlen(blanks[i]));
}

/* Every figure is taken to be for one launch, unless it is headed as a total. */
static void drop_per_launch(char *text) {
    static const char *const launches[] = {"call", "launch", "iteration", "iter", "run", NULL};
    char *per = strcasestr(text, "per");
    char *word = per ? per + strlen("per") + strspn(per + strlen("per"), " _") : NULL;
    size_t length = 0;
    while (word && isalpha((unsigned char)word[length]))
        length++;
    if (word && text_index(launches, string_of("%.*s", (int)length, word)) >= 0)
        memset(per, ' ', (size_t)(word + length - per));
}

/* Blanks the name of a cache, as in "L2 bytes" or "ai_l1", and gives its quantity; or else
 * QUANTITIES. */
static enum quantity take_cache(char *text) {
    for (char *c = text; *c; c++)
        if (tolower((unsigned char)*c) == 'l' && (c[1] == '1' || c[1] == '2') &&
            !isdigit((unsigned char)c[2]) && (c == text || !isalnum((unsigned char)c[-1]))) {
            const enum quantity level = c[1] == '1' ? QUANTITY_L1 : QUANTITY_L2;
            c[0] = c[1] = ' ';
            return level;
        }
    return QUANTITIES;
}

struct heading heading_read(const char *given) {
    char text[2 * LONGEST_HEADING];
    TEXT_SET(text, "%s", given);
    blank_out(text);
    drop_per_launch(text);
    char whole[LONGEST_HEADING] = "";
    char bare[LONGEST_HEADING] = "";
    squeeze(whole, text, strlen(text));
    for (int i = 0; i < COUNT_OF(labels); i++)
        if (text_index(labels[i], whole) >= 0)
            return (struct heading){(enum quantity)(FIGURES + i),
                                    .rank = text_index(labels[i], whole)};
    const enum quantity cache = take_cache(text);
    const int rank = squeeze_bare(bare, text);
    struct heading heading = of_key(bare, strpbrk(text, "([") || strchr(bare, '?'));
    heading.rank = heading.rank > rank ? heading.rank : rank;
    heading.is_total = rank == RANK_TOTAL;
    heading.of_cpu = strcasestr(text, "cpu");
    if ((heading.quantity == QUANTITY_BYTES || heading.quantity == QUANTITY_BANDWIDTH) &&
        may_be_bits(text))
        heading.scale = NAN;
    if (cache != QUANTITIES) {
        heading.is_ratio = heading.quantity == QUANTITY_INTENSITY;
        heading.quantity =
            heading.is_ratio || heading.quantity == QUANTITY_BYTES ? cache : QUANTITIES;
        return heading;
    }
    if (heading.is_plural && heading.scale > 1 &&
        (strcasestr(text, "achiev") || strcasestr(text, "attain") || strcasestr(text, "sustain")))
        heading.quantity = QUANTITY_RATE;
    if (heading.quantity >= QUANTITY_RATE && heading.quantity < (int)FIGURES &&
        strcasestr(text, "theor"))
        heading.quantity = QUANTITIES;
    return heading;
}

const char *precision_read(const char *text) {
    static const char *const names[][8] = {{"tensor-bf16", "bf16", "bfloat16"},
                                           {"tensor-tf32", "tf32", "tfloat32"},
                                           {"tensor-fp8", "fp8", "float8", "e4m3", "e5m2"},
                                           {"tensor-int8", "int8"},
                                           {"fp64", "f64", "float64", "double", "dp"},
                                           {"fp16", "f16", "float16", "half", "hp"},
                                           {"fp32", "f32", "float32", "float", "single", "sp"}};
    static const char *const tensor[] = {"tensor", "matrix", "tc", NULL};
    const char *id = NULL;
    bool on_tensor_cores = false;
    for (const char *c = text; *c; c += *c != '\0') {
        const char *start = c;
        while (isalnum((unsigned char)*c))
            c++;
        char word[ID_SIZE];
        TEXT_SET(word, "%.*s", (int)(c - start), start);
        on_tensor_cores |= text_index(tensor, word) >= 0;
        for (int i = 0; i < COUNT_OF(names) && !id; i++)
            id = text_index(names[i], word) >= 0 ? names[i][0] : NULL;
    }
    if (id && on_tensor_cores && !text_starts(id, "tensor-"))
        return text_is(id, "fp64") ? "tensor-fp64" : text_is(id, "fp16") ? "tensor-fp16" : id;
    return id;
}
