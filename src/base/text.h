/* Text in arrays of a fixed size. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    ID_SIZE = 40,
    NAME_SIZE = 128,
    LONG_NAME_SIZE = 512, /* Of a kernel or a command. */
    SENTENCE_SIZE = 400,
};

/* For a parameter that a function has only because a table's type has it. */
#define UNUSED __attribute__((unused))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* As snprintf, but text that does not fit is cut between UTF-8 characters. */
void text_vformat(char *text, size_t size, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));
void text_format(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void text_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define TEXT_SET(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_ADD(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

/* In a function whose last named parameter is `format`, declares `name` as the formatted text. */
#define FORMATTED(name, size, format)                                                              \
    char name[size];                                                                               \
    va_list name##_args;                                                                           \
    va_start(name##_args, format);                                                                 \
    text_vformat(name, size, format, name##_args);                                                 \
    va_end(name##_args)

bool text_is(const char *a, const char *b);
bool text_starts(const char *text, const char *start);
bool text_ends(const char *text, const char *end);

/* Whether any of `parts`, which end with NULL, is in `text`. */
bool text_has_any(const char *text, const char *const *parts);

/* The position of `name`, in any letter case, in a list that ends with NULL; -1 if absent. */
int text_index(const char *const *names, const char *name);

/* Writes such a list as "a, b or c". */
void text_choices(char *text, size_t size, const char *const *names);

/* Characters, not bytes. */
int text_length(const char *text);

/* Copies `from`, with its middle left out if it has more than `most` characters. */
void text_shorten(char *text, size_t size, const char *from, int most);

/* The same, but what is around the byte `kept` stays. */
void text_shorten_around(char *text, size_t size, const char *from, size_t kept, int most);

/* Writes `word` so that a shell reads it back as one word, and runs nothing in it. */
void text_quote(char *text, size_t size, const char *word);

bool text_is_utf8(const char *text);

/* Replaces control characters with spaces, so that a name cannot steer a terminal or a script. Text
 * that is not UTF-8 keeps only its ASCII. */
void text_make_plain(char *text);
