/* Text that lasts until the process ends. Equal texts share one copy, so whatever holds one owns
 * nothing, and two can be compared by their address. */
#pragma once

#include <stddef.h>

enum { LONGEST_STRING = 4096 }; /* With its NUL. More is cut off. */

const char *string_of(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull));
const char *string_extend(const char *start, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
#define STRING_ADD(string, ...) ((string) = string_extend(string, __VA_ARGS__))

/* The same for any bytes, which must have no padding that differs. NULL if there are none. */
const void *lasting_copy(const void *bytes, size_t count);

/* Releases them all, for a process that reads input after input. */
void strings_release(void);
