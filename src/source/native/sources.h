/* The text of lines in the user's source files, each of which is read once. All zero is a start. */
#pragma once

#include "base/map.h"

struct sources {
    struct map indices;
    char **texts; /* NULL for a file that cannot be read. */
    size_t count;
};

/* All of a file; NULL if it is not to be had. */
const char *sources_text(struct sources *sources, const char *file);

/* From string_of(), without its indentation. "" if it is not to be had. */
const char *sources_line(struct sources *sources, const char *file, int line);
void sources_free(struct sources *sources);
