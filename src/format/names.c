#include "format/names.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 128 };

/* The letters and digits that tell one model from another, and where each word starts in them. */
struct key {
    char text[LONGEST_NAME];
    bool starts_word[LONGEST_NAME];
};

static const char *const makers_words[] = {
    "nvidia", "geforce",   "tesla", "amd",    "intel",    "r",   "tm",         "cpu",    "gpu",
    "core",   "processor", "with",  "radeon", "graphics", "gen", "generation", "design", NULL};

/* Words that all mean a GPU for laptops. */
static const char *const laptop_words[] = {"mobile", "notebook", "max-q", "maxq", NULL};

static struct key key_of(const char *name) {
    struct key key = {"", {false}};
    for (const char *c = name; *c && *c != '@' && !text_starts(c, "w/");) {
        int length = 0;
        while (isalnum((unsigned char)c[length]))
            length++;
        length += strncasecmp(c, "max-q", strlen("max-q")) == 0 ? (int)strlen("-q") : 0;
        char word[LONGEST_NAME];
        TEXT_SET(word, "%.*s", length, c);
        c += length ? length : 1;
        /* As in "13th Gen" and "8-Core Processor". */
        const bool is_count = text_starts(c, " Gen ") || text_starts(c, "-Core");
        if (length == 0 || is_count || text_index(makers_words, word) >= 0)
            continue;
        if (text_index(laptop_words, word) >= 0)
            TEXT_SET(word, "laptop");
        key.starts_word[strlen(key.text)] = true;
        for (const char *letter = word; *letter; letter++)
            TEXT_ADD(key.text, "%c", tolower((unsigned char)*letter));
    }
    return key;
}

static int edit_distance(const char *a, const char *b) {
    const int length = (int)strlen(b);
    int row[LONGEST_NAME];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; a[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            const int replaced = diagonal + (a[i] != b[j - 1]);
            const int gapped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < gapped ? replaced : gapped;
        }
    }
    return row[length];
}

int name_distance(const char *typed, const char *name) {
    const struct key a = key_of(typed);
    const struct key b = key_of(name);
    if (!a.text[0]) /* A maker's words alone, as in "Tesla". */
        return strcasestr(name, typed) ? NAME_INSIDE : NAME_EDITED + (int)strlen(b.text);
    if (text_is(a.text, b.text))
        return NAME_SAME;
    if (text_ends(b.text, a.text) && b.starts_word[strlen(b.text) - strlen(a.text)])
        return NAME_SHORTENED;
    return strstr(b.text, a.text) ? NAME_INSIDE : NAME_EDITED + edit_distance(a.text, b.text);
}
