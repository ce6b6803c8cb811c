#include "base/strings.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static json_t *kept; /* The strings are its keys. */

const char *string_of(const char *format, ...) {
    FORMATTED(text, LONGEST_STRING, format);
    if (!kept)
        kept = json_object();
    json_object_set_new_nocheck(kept, text, json_null());
    return json_object_iter_key(json_object_iter_at(kept, text));
}

const char *string_extend(const char *start, const char *format, ...) {
    FORMATTED(more, LONGEST_STRING, format);
    return string_of("%s%s", start, more);
}

static struct map copy_numbers;
static void **copies;
static size_t copy_count;

const void *lasting_copy(const void *bytes, size_t count) {
    uint32_t *number = count > 0 ? map_at_bytes(&copy_numbers, bytes, count) : NULL;
    if (number && *number == 0) {
        *APPEND(copies, copy_count) = memcpy(memory_uncleared(count), bytes, count);
        *number = (uint32_t)copy_count;
    }
    return number ? copies[*number - 1] : NULL;
}

void strings_release(void) {
    while (copy_count > 0)
        free(copies[--copy_count]);
    free(copies);
    copies = NULL;
    map_free(&copy_numbers);
    copy_numbers = (struct map){0};
    json_object_clear(kept);
}
