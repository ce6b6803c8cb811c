#include "format/redact.h"

#include "base/files.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char ELLIPSIS[] = "\u2026";

static void cut(char *from, const char *to) {
    memmove(from, to, strlen(to) + 1);
}

/* Two slashes with no third are a comment or a division. */
static bool starts_path(const char *text, const char *c) {
    const bool is_code =
        text_starts(c, "/*") || (text_starts(c, "//") && c[2 + strcspn(c + 2, "/ ")] != '/');
    const bool rooted =
        (*c == '/' && !is_code) || *c == '~' || text_starts(c, "./") || text_starts(c, "../");
    return rooted && (c == text || strchr(" '\"`=:(,", c[-1]));
}

/* The last part of a home folder's own path is a person's name. */
static char *drop_folders(char *path) {
    char *end = path + strcspn(path, " '\"`:,)");
    char *slash = memrchr(path, '/', (size_t)(end - path));
    if (!slash || slash == path)
        return end;
    if (slash == path + strlen("/home") && text_starts(path, "/home/")) {
        *path = '~';
        cut(path + 1, end);
        return path + 1;
    }
    cut(path, slash + 1);
    return end - (slash + 1 - path);
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '-' || c == '_';
}

static void drop_word(char *text, const char *word) {
    const size_t length = strlen(word);
    const char *mark = length >= strlen(ELLIPSIS) ? ELLIPSIS : "?";
    for (char *c = text; length > 1 && (c = strstr(c, word)); c++)
        if ((c == text || !is_in_word(c[-1])) && !is_in_word(c[length]))
            cut(mempcpy(c, mark, strlen(mark)), c + length);
}

void redact_text(char *text) {
    char host[HOST_NAME_MAX + 1] = "";
    for (char *c = text; *c;)
        c = starts_path(text, c) ? drop_folders(c) : c + 1;
    gethostname(host, sizeof host - 1);
    drop_word(text, host);
    host[strcspn(host, ".")] = '\0';
    drop_word(text, host);
}

void redact_source(char *line) {
    char *c = line;
    while (*c && !strchr("'\"#!", *c) && !text_starts(c, "//") && !text_starts(c, "/*"))
        c++;
    redact_text(c);
}

/* A point's name may have slashes, as a layer's does in ONNX. */
static bool is_label(const char *name) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    return name && !strstr(name, "/home/") && !strstr(name, "/Users/") && !strstr(name, "~/") &&
           !strstr(name, host);
}

/* Ids and choices are ours, even on a host that is called "gpu". */
static void redact_document(json_t *value, const char *key) {
    static const char *const free_text[] = {
        "name",  "question",  "skipped", "verdict",       "about", "note",   "evidence",
        "text",  "origin",    "reason",  "no_gpu_reason", "label", "method", "remark",
        "range", "full_name", "series",  "version_of",    "file",  "code",   NULL};
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach(value, name, member)
        if (!(text_is(name, "name") && json_object_get(value, "point") &&
              is_label(json_string_value(member))))
            redact_document(member,
                            text_is(key, "where") && text_is(name, "source") ? "code" : name);
    for (size_t i = 0; i < json_array_size(value); i++)
        redact_document(json_array_get(value, i), key);
    if (json_is_string(value) && text_index(free_text, key) >= 0) {
        char text[LONGEST_STRING];
        const char *whole = json_string_value(value);
        TEXT_SET(text, "%s", text_is(key, "file") ? path_name(whole) : whole);
        (text_is(key, "code") ? redact_source : redact_text)(text);
        json_string_set(value, text);
    }
}

void redact_machine(const struct machine *from, struct machine *to) {
    struct error impossible;
    json_t *document = machine_to_json(from);
    redact_document(document, "");
    machine_from_json(document, to, &impossible);
    json_decref(document);
}

void redact_results(const struct results *from, struct results *to) {
    json_t *document = results_to_json(from);
    redact_document(document, "");
    results_restore(document, to);
    json_decref(document);
}
