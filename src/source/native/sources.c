#include "source/native/sources.h"

#include "base/files.h"
#include "base/input.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_SOURCE_BYTES = 16 << 20, QUOTE_SIZE = 200 };

/* A script may have come through a pipe, which would wait for ever. */
const char *sources_text(struct sources *sources, const char *file) {
    uint32_t *index = map_at(&sources->indices, (uintptr_t)string_of("%s", file), 0);
    struct stat status;
    struct error error;
    if (*index == 0) {
        *APPEND(sources->texts, sources->count) =
            stat(file, &status) == 0 && S_ISREG(status.st_mode)
                ? file_read(file, LARGEST_SOURCE_BYTES, &error)
                : NULL;
        *index = (uint32_t)sources->count;
    }
    return sources->texts[*index - 1];
}

const char *sources_line(struct sources *sources, const char *file, int line) {
    const char *text = line > 0 ? sources_text(sources, file) : NULL;
    char quote[QUOTE_SIZE];
    while (text && --line > 0 && (text = strchr(text, '\n')))
        text++;
    text = text ? text + strspn(text, " \t") : "";
    TEXT_SET(quote, "%.*s", (int)strcspn(text, "\r\n"), text);
    return string_of("%s", quote);
}

void sources_free(struct sources *sources) {
    EACH(text, sources->texts, sources->count)
        free(*text);
    free(sources->texts);
    map_free(&sources->indices);
}
