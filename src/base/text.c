#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0U) == 0x80U;
}

static void drop_last_wide_character(char *text, size_t length) {
    while (length > 0 && continues_character(text[length - 1]))
        length--;
    if (length > 0 && (unsigned char)text[length - 1] >= 0xC0U)
        text[length - 1] = '\0';
}

void text_vformat(char *text, size_t size, const char *format, va_list args) {
    const int needed = vsnprintf(text, size, format, args);
    if (needed > 0 && (size_t)needed >= size)
        drop_last_wide_character(text, size - 1);
}

void text_format(char *text, size_t size, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vformat(text, size, format, args);
    va_end(args);
}

void text_append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    text_vformat(text + used, size - used, format, args);
    va_end(args);
}

bool text_is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_has_any(const char *text, const char *const *parts) {
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool text_ends(const char *text, const char *end) {
    const size_t length = strlen(text);
    return length >= strlen(end) && text_is(text + length - strlen(end), end);
}

int text_index(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], name) == 0)
            return i;
    return -1;
}

void text_choices(char *text, size_t size, const char *const *names) {
    text[0] = '\0';
    for (int i = 0; names[i]; i++) {
        const char *separator = names[i + 1] ? ", " : " or ";
        text_append(text, size, "%s%s", text[0] ? separator : "", names[i]);
    }
}

int text_length(const char *text) {
    int length = 0;
    for (; *text; text++)
        length += !continues_character(*text);
    return length;
}

static int bytes_of_first(const char *text, int characters) {
    int bytes = 0;
    while (text[bytes] && (((unsigned char)text[bytes] & 0xC0) == 0x80 || characters-- > 0))
        bytes++;
    return bytes;
}

void text_shorten(char *text, size_t size, const char *from, int most) {
    const int length = text_length(from);
    const int tail = most / 3;
    if (length <= most)
        text_format(text, size, "%s", from);
    else
        text_format(text, size, "%.*s\u2026%s", bytes_of_first(from, most - tail - 1), from,
                    from + bytes_of_first(from, length - tail));
}

void text_shorten_around(char *text, size_t size, const char *from, size_t kept, int most) {
    const int length = text_length(from);
    const int place = length - text_length(from + kept);
    const int head = most / 3;
    const int shown = most - head - 2;
    const int first = place - shown / 3;
    if (length <= most || first <= head || place >= length - head) {
        text_shorten(text, size, from, most);
        return;
    }
    const char *middle = from + bytes_of_first(from, first);
    const int bytes = bytes_of_first(middle, shown);
    text_format(text, size, "%.*s\u2026%.*s%s", bytes_of_first(from, head), from, bytes, middle,
                middle[bytes] ? "\u2026" : "");
}

void text_quote(char *text, size_t size, const char *word) {
    static const char SAFE[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
    const char *quote = word[0] && !word[strspn(word, SAFE)] ? "" : "'";
    text_format(text, size, "%s", quote);
    for (const char *c = word; *c; c++)
        text_append(text, size, "%.*s", *c == '\'' ? 4 : 1, *c == '\'' ? "'\\''" : c);
    text_append(text, size, "%s", quote);
}
