#include "base/units.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double scale;
};

static const struct unit amount_units[] = {{"", 1},     {"k", 1e3},  {"M", 1e6}, {"G", 1e9},
                                           {"T", 1e12}, {"P", 1e15}, {NULL, 0}};
static const struct unit byte_units[] = {
    {"", 1},      {"B", 1},     {"bytes", 1},      {"k", 1e3},  {"kB", 1e3},  {"M", 1e6},
    {"MB", 1e6},  {"G", 1e9},   {"GB", 1e9},       {"T", 1e12}, {"TB", 1e12}, {"KiB", KIB},
    {"MiB", MIB}, {"GiB", GIB}, {"TiB", KIB *GIB}, {NULL, 0}};
/* The micro sign and the Greek letter mu look the same and are different characters. */
static const struct unit time_units[] = {{"ns", 1e-9},      {"us", 1e-6},
                                         {"\u00b5s", 1e-6}, {"\u03bcs", 1e-6},
                                         {"usec", 1e-6},    {"ms", 1e-3},
                                         {"msec", 1e-3},    {"s", 1},
                                         {"sec", 1},        {"seconds", 1},
                                         {"nsec", 1e-9},    {"nanoseconds", 1e-9},
                                         {"usecs", 1e-6},   {"microseconds", 1e-6},
                                         {"msecs", 1e-3},   {"milliseconds", 1e-3},
                                         {"secs", 1},       {"second", 1},
                                         {"minutes", 60},   {"min", 60},
                                         {"h", 3600},       {NULL, 0}};

enum { LONGEST_NUMBER = 63 };

/* Far past any real job, and small enough that products of a few such numbers stay finite. */
static const double LARGEST_NUMBER = 1e30;

static bool is_digit(char c) {
    return isdigit((unsigned char)c);
}

/* "1,500 ms" is 1.5 ms to half the world, so a lone comma passes only in a bare whole number. */
static bool commas_group_thousands(const char *text, bool whole) {
    const char *rest = text + strspn(text, "0123456789");
    if (rest == text || rest - text > 3 || text[0] == '0')
        return false;
    int groups = 0;
    for (; *rest == ',' && strspn(rest + 1, "0123456789") == 3; rest += 4)
        groups++;
    return !strchr(rest, ',') && (groups > 1 || *rest == '.' || (whole && !*rest));
}

/* What spreadsheets put between thousands, by locale, besides commas and points. */
static const char *const spaces[] = {" ", "\u00a0", "\u2009", "\u202f", NULL};
static const char *const apostrophes[] = {"'", "\u2019", NULL};

/* The length of the mark that `text` starts with, or 0. */
static size_t mark_length(const char *text, const char *const *marks) {
    while (*marks && !text_starts(text, *marks))
        marks++;
    return *marks ? strlen(*marks) : 0;
}

static void drop_separators(const char *text, char *bare) {
    size_t digits = 0; /* In the run just before. */
    for (const char *c = text; *c;) {
        const size_t space = mark_length(c, spaces), gap = space + mark_length(c, apostrophes);
        const size_t next_digits = strspn(c + (gap ? gap : 1), "0123456789");
        const bool groups = digits >= 1 && digits <= 3 && next_digits == 3;
        const bool between_digits = digits > 0 && next_digits > 0;
        digits = is_digit(*c) ? digits + 1 : 0;
        if ((gap && groups) || (space && next_digits == 0))
            c += gap;
        else if (between_digits && strchr("_,", *c))
            c++;
        else
            *bare++ = *c++;
    }
    *bare = '\0';
}

static bool parse(const char *text, const struct unit *units, bool whole, const char *example,
                  double *value, struct error *error) {
    text += strspn(text, " \t");
    if (strlen(text) > LONGEST_NUMBER)
        return refuse(error, "a number may have at most %d characters", LONGEST_NUMBER);
    if (strchr(text, ',') && !commas_group_thousands(text, whole))
        return refuse(error, "the comma in '%s' is ambiguous; write it like %s", text, example);
    char bare[LONGEST_NUMBER + 1];
    drop_separators(text, bare);
    char *suffix = NULL;
    const double number = strtod(bare, &suffix);
    if (suffix == bare || strpbrk(bare, "xX"))
        return refuse(error, "'%s' is not a number; write it like %s", text, example);
    if (!isfinite(number))
        return refuse(error, "'%s' is not finite", text);
    if (signbit(number))
        return refuse(error, "'%s' is negative", text);
    while (units->name && strcasecmp(units->name, suffix) != 0)
        units++;
    if (!units->name)
        return refuse(error, "'%s' has %s unit; write it like %s", text,
                      *suffix ? "an unknown" : "no", example);
    *value = number * units->scale;
    if (*value > LARGEST_NUMBER || (*value > 0 && *value < 1 / LARGEST_NUMBER))
        return refuse(error, "'%s' is outside %g to %g", text, 1 / LARGEST_NUMBER, LARGEST_NUMBER);
    return true;
}

bool parse_amount(const char *text, double *value, struct error *error) {
    return parse(text, amount_units, false, "2.5, 1e6 or 10M", value, error);
}

bool parse_count(const char *text, double *value, struct error *error) {
    if (!parse(text, amount_units, true, "1000, 1e6 or 10M", value, error))
        return false;
    if (fabs(*value - round(*value)) > 1e-14 * *value)
        return refuse(error, "'%s' is not a whole number", text);
    *value = round(*value);
    return true;
}

bool spells_bits(const char *text) {
    for (const char *c = text; (c = strchr(c, 'b')); c++) {
        const char *prefix = c - (c > text && c[-1] == 'i') - 1;
        if (prefix >= text && strchr("KMGT", *prefix) && c[1] != 'y' &&
            (!isalpha((unsigned char)c[1]) || text_starts(c, "bps") || text_starts(c, "bit")))
            return true;
    }
    return false;
}

bool parse_bytes(const char *text, double *value, struct error *error) {
    if (spells_bits(text))
        return refuse(error, "'%s' may be bits or bytes; write bytes with a capital B", text);
    return parse(text, byte_units, true, "8e6, 352MB or 64MiB", value, error);
}

bool parse_time(const char *text, double *value, struct error *error) {
    return parse(text, time_units, false, "8us, 49ms or 1.5s", value, error);
}

/* The seconds in a number with one of `marks` after it, which `*text` moves past; or else 0. */
static double take_part(const char **text, const char *const *marks, double scale) {
    const size_t digits = strspn(*text, "0123456789");
    const size_t mark = digits > 0 && digits < 7 ? mark_length(*text + digits, marks) : 0;
    if (mark == 0)
        return 0;
    const char *rest = *text + digits + mark + strspn(*text + digits + mark, " ");
    if (!is_digit(*rest))
        return 0;
    const double seconds = scale * (double)strtol(*text, NULL, 10);
    *text = rest;
    return seconds;
}

bool parse_elapsed(const char *text, double *value, struct error *error) {
    const char *rest = text + strspn(text, " \t");
    const char *colon = strchr(rest, ':');
    const bool has_hours = colon != strrchr(rest, ':');
    double whole_s = take_part(&rest, (const char *[]){has_hours ? ":" : "h", NULL}, 3600);
    whole_s += take_part(&rest, (const char *[]){":", "min", "m", NULL}, 60);
    if (colon && rest[strspn(rest, "0123456789.")])
        return refuse(error, "'%s' is not a time; write it like 1:30.5, 1m30s or 49ms", text);
    const bool ok = (colon ? parse_amount : parse_time)(rest, value, error);
    *value += ok ? whole_s : 0;
    return ok;
}

static double to_three_digits(double value) {
    struct shown rounded;
    TEXT_SET(rounded.text, "%.2e", value);
    return strtod(rounded.text, NULL);
}

struct shown show_count(double value) {
    struct shown shown = {""};
    if (!(fabs(value) < 1e15)) {
        TEXT_SET(shown.text, "%.3g", value);
        return shown;
    }
    struct shown digits;
    TEXT_SET(digits.text, "%.0f", value);
    for (const char *c = digits.text; *c; c++) {
        const size_t left = strlen(c + 1);
        TEXT_ADD(shown.text, "%c%s", *c, is_digit(*c) && left && left % 3 == 0 ? "," : "");
    }
    return shown;
}

struct shown show_number(double value) {
    value = to_three_digits(value);
    if (fabs(value) >= 1000)
        return show_count(value);
    struct shown shown;
    TEXT_SET(shown.text, "%.3g", value);
    return shown;
}

/* `names` are the units for smallest, smallest x step, and so on. */
static struct shown show_scaled(double value, double smallest, double step,
                                const char *const *names, const char *unit) {
    struct shown shown = {"unknown"};
    if (!known(value))
        return shown;
    value /= smallest;
    for (; names[1] && to_three_digits(fabs(value)) >= 1000; names++)
        value /= step;
    TEXT_SET(shown.text, "%s %s%s", show_number(value).text, *names, unit);
    return shown;
}

struct shown show_time(double seconds) {
    static const char *const names[] = {"n", "u", "m", "", NULL};
    return seconds == 0 ? (struct shown){"0 s"} : show_scaled(seconds, 1e-9, 1000, names, "s");
}

struct shown show_si(double value, const char *unit) {
    static const char *const names[] = {"", "k", "M", "G", "T", "P", NULL};
    return text_is(unit, "s") ? show_time(value) : show_scaled(value, 1, 1000, names, unit);
}

struct shown show_bytes(double bytes) {
    return show_si(bytes, "B");
}

struct shown show_binary_bytes(double bytes) {
    static const char *const names[] = {"", "Ki", "Mi", "Gi", "Ti", NULL};
    return show_scaled(bytes, 1, KIB, names, "B");
}

struct shown show_percent(double fraction) {
    const double percent = 100 * fraction;
    const bool fine = fabs(percent) < 9.95 || (percent > 99 && percent < 99.95);
    struct shown shown;
    TEXT_SET(shown.text, "%.*f%%", fine ? 1 : 0, percent);
    return shown;
}
