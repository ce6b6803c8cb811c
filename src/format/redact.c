#include "format/redact.h"

#include "base/files.h"
#include "base/text.h"
#include "core/command.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char ELLIPSIS[] = "\u2026";
static const char PATH_ENDS[] = " '\"`:,)";

static void cut(char *from, const char *to) {
    memmove(from, to, strlen(to) + 1);
}

/* Replaces the text up to `end` with a mark that is no longer, and gives what follows. */
static char *elide(char *from, const char *end) {
    const char *mark = end - from >= (long)strlen(ELLIPSIS) ? ELLIPSIS : end > from ? "?" : "";
    char *rest = mempcpy(from, mark, strlen(mark));
    cut(rest, end);
    return rest;
}

/* Two slashes with no third are a comment or a division. A path may be joined to a flag. */
static bool starts_path(const char *text, const char *c) {
    const bool is_code =
        text_starts(c, "/*") || (text_starts(c, "//") && c[2 + strcspn(c + 2, "/ ")] != '/');
    const bool rooted = (*c == '/' && !is_code) || text_starts(c, "~/") || text_starts(c, "./") ||
                        text_starts(c, "../");
    const bool follows_flag = c - text >= 2 && c[-2] == '-' && isalpha((unsigned char)c[-1]);
    return rooted && (c == text || strchr(" '\"`=:(,@[<>", c[-1]) || follows_flag);
}

/* A folder's name may have spaces in it, so a path goes on as long as a slash comes within a few
 * words. A unit such as GB/s is no part of one. */
static char *end_of_path(char *path) {
    enum { MOST_SPACES = 3 };
    char *end = path + strcspn(path, PATH_ENDS);
    char *word = end;
    for (int spaces = 0; *word == ' ' && spaces < MOST_SPACES && !starts_path(path, word + 1);) {
        char *next = word + 1 + strcspn(word + 1, PATH_ENDS);
        const bool goes_on = memchr(word, '/', (size_t)(next - word)) && word[1] != '-' &&
                             !text_starts(next - strlen("/s"), "/s");
        spaces = goes_on ? 0 : spaces + 1;
        end = goes_on ? next : end;
        word = next;
    }
    return end;
}

static bool has_extension(const char *name, const char *end) {
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    return dot && dot > name && dot + 1 < end;
}

/* A last part with no extension may be a folder too. */
static char *drop_folders(char *path) {
    char *end = end_of_path(path);
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    if (slash == path)
        return end;
    if (!has_extension(slash + 1, end))
        return elide(path, end);
    cut(path, slash + 1);
    return end - (slash + 1 - path);
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '-' || c == '_';
}

static void drop_word(char *text, const char *word) {
    const size_t length = strlen(word);
    for (char *c = text; length > 1 && (c = strstr(c, word)); c++)
        if ((c == text || !is_in_word(c[-1])) && !is_in_word(c[length]))
            elide(c, c + length);
}

static const char *host_name(void) {
    static char host[HOST_NAME_MAX + 1];
    if (!host[0])
        gethostname(host, sizeof host - 1);
    return host;
}

static const char *short_host_name(void) {
    return string_of("%.*s", (int)strcspn(host_name(), "."), host_name());
}

void redact_text(char *text) {
    for (char *c = text; *c;)
        c = starts_path(text, c) ? drop_folders(c) : c + 1;
    drop_word(text, host_name());
    drop_word(text, short_host_name());
}

/* Short words, such as "cuda:0" or "reduce-overhead", with no run of letters and digits that could
 * be a key. */
static bool is_plain_literal(const char *text, const char *end) {
    enum { LONGEST = 24, LONGEST_WITH_DIGITS = 8 };
    bool has_digit = false;
    if (end - text > LONGEST)
        return false;
    for (const char *c = text, *word = text; c < end; c++) {
        if (!isalnum((unsigned char)*c) && !strchr(" _-.,:>", *c))
            return false;
        word = isalnum((unsigned char)*c) ? word : c + 1;
        has_digit = word <= c && (has_digit || isdigit((unsigned char)*c));
        if (has_digit && c + 1 - word > LONGEST_WITH_DIGITS)
            return false;
    }
    return true;
}

/* Keeps a plain string, or the plain name of a file, and gives what follows its closing quote. */
static char *redact_literal(char *quote) {
    char *text = quote + 1;
    char *end = text;
    while (*end && *end != *quote)
        end += 1 + (end[0] == '\\' && end[1]);
    const char *slash = memrchr(text, '/', (size_t)(end - text));
    if (slash && has_extension(slash + 1, end) && is_plain_literal(slash + 1, end)) {
        cut(text, slash + 1);
        end -= slash + 1 - text;
    } else if (!is_plain_literal(text, end)) {
        end = elide(text, end);
    }
    return end + (*end != '\0');
}

void redact_source(char *line) {
    char *c = line;
    char *comment = NULL;
    while (*c) {
        if (!comment && (strchr("#!", *c) || text_starts(c, "//") || text_starts(c, "/*")))
            comment = c;
        const bool is_apostrophe = comment && *c == '\'' && !strchr(c + 1, '\'');
        c = strchr("'\"", *c) && !is_apostrophe ? redact_literal(c) : c + 1;
    }
    if (comment)
        redact_text(comment);
    drop_word(line, host_name());
}

/* A point's name may have slashes, as a layer's does in ONNX. */
static bool is_label(const char *name) {
    return name && !strstr(name, "/home/") && !strstr(name, "/Users/") && !strstr(name, "~/") &&
           !strstr(name, short_host_name());
}

/* A program's whole command, and what stands for it. Both are NULL in any other document. */
struct names {
    const char *command, *program;
};

static void redact_string(json_t *value, const char *key, struct names names) {
    /* These hold our own ids and choices, even on a host that is called "gpu". */
    static const char *const ours[] = {
        "format", "id",   "unit",  "source", "hardware", "confidence", "winner",       "variant",
        "device", "roof", "dtype", "cause",  "stage",    "backend",    "framework",    "finding",
        "cpu",    "gpu",  "over",  "to",     "date",     "link",       "architecture", NULL};
    const char *whole = json_string_value(value);
    const char *command = names.command ? strstr(whole, names.command) : NULL;
    char text[LONGEST_STRING];
    if (text_index(ours, key) >= 0)
        return;
    TEXT_SET(text, "%s", text_is(key, "file") ? path_name(whole) : whole);
    if (command && text_is(key, "text"))
        TEXT_SET(text, "%.*s%s %s", (int)(command - whole), whole, names.program, ELLIPSIS);
    (text_is(key, "code") ? redact_source : redact_text)(text);
    json_string_set(value, text);
}

static void redact_document(json_t *value, const char *key, struct names names) {
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach(value, name, member)
        if (!(text_is(name, "name") && json_object_get(value, "point") &&
              is_label(json_string_value(member))))
            redact_document(
                member, text_is(key, "where") && text_is(name, "source") ? "code" : name, names);
    for (size_t i = 0; i < json_array_size(value); i++)
        redact_document(json_array_get(value, i), key, names);
    if (json_is_string(value))
        redact_string(value, key, names);
}

void redact_machine(const struct machine *from, struct machine *to) {
    struct error impossible;
    json_t *document = machine_to_json(from);
    redact_document(document, "", (struct names){0});
    machine_from_json(document, to, &impossible);
    json_decref(document);
}

/* One at a time, since a long table would take gigabytes as JSON. A note that quotes the command
 * ends with it. */
void redact_results(const struct results *from, struct results *to) {
    EACH(result, from->results, from->count) {
        struct result renamed = *result;
        struct names names = {0};
        if (result_is_trace(result) || result->porting.is_program) {
            renamed.name = command_program(result->name);
            names.command = text_is(renamed.name, result->name) ? NULL : result->name;
            names.program = renamed.name;
        }
        json_t *document = results_to_json(&(struct results){1, &renamed});
        redact_document(document, "", names);
        results_restore(document, to);
        json_decref(document);
    }
}
