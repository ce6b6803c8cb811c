#include "probe/selection.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

static const char SEPARATORS[] = ", ;";

/* A word is a group, a probe on any device, or `group:probe`. `tensor` stands for `tensor-bf16` and
 * the rest of its family. */
static bool word_names(const char *word, const struct probe *probe) {
    char qualified[2 * ID_SIZE];
    char family[2 * ID_SIZE];
    TEXT_SET(qualified, "%s:%s", probe->group, probe->id);
    TEXT_SET(family, "%.*s", (int)strcspn(qualified, "-"), qualified);
    return text_index((const char *[]){probe->id, qualified, family, strchr(family, ':') + 1, NULL},
                      word) >= 0;
}

/* Copies the next word of `*list` and moves past it. False at the end. */
static bool next_word(const char **list, char word[NAME_SIZE]) {
    *list += strspn(*list, SEPARATORS);
    const size_t length = strcspn(*list, SEPARATORS);
    text_format(word, NAME_SIZE, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

static bool is_listed(const char *only, const struct probe *probe, bool by_group) {
    char word[NAME_SIZE];
    while (only && next_word(&only, word))
        if (word_names(word, probe) || (by_group && strcasecmp(word, probe->group) == 0))
            return true;
    return false;
}

bool selection_has(const char *only, const struct probe *probe) {
    return !only || is_listed(only, probe, true);
}

bool selection_names_group(const char *only) {
    char word[NAME_SIZE];
    while (next_word(&only, word))
        if (text_index((const char *[]){"cpu", "gpu", "transfer", NULL}, word) >= 0)
            return true;
    return false;
}

bool selection_has_any(const char *only, const struct probe_table *table) {
    for (int i = 0; i < table->count; i++)
        if (selection_has(only, &table->probes[i]))
            return true;
    return false;
}

bool selection_check(const char *only, struct error *error) {
    char word[NAME_SIZE];
    if (only && !only[strspn(only, SEPARATORS)])
        return refuse(error, "--only: the list is empty");
    while (only && next_word(&only, word)) {
        if (!selection_has_any(word, &cpu_probes) && !selection_has_any(word, &gpu_probes))
            return refuse(error,
                          "--only: '%s' is not cpu, gpu, transfer or a probe; "
                          "`roofline list probes` names them",
                          word);
    }
    return true;
}

bool selection_names(const char *only, const struct probe *probe) {
    return is_listed(only, probe, false);
}
