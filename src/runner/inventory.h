/* What the files were like before a program's first run, so that later runs can start alike. Only
 * names are kept, and only those in and below the current folder. */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>

/* All zero knows nothing. */
struct inventory {
    struct timespec start; /* By the calendar. */
    struct map names;
};

void inventory_take(struct inventory *inventory);
void inventory_free(struct inventory *inventory);

/* The paths here are absolute, with no links in them. */
enum past { PAST_UNKNOWN, PAST_ABSENT, PAST_PRESENT };
enum past inventory_of(const struct inventory *inventory, const char *path);

/* Whether the file with this status has been changed since. */
bool inventory_predates(const struct inventory *inventory, const struct stat *status);

/* Whether all of the folder's entries are known, and it still has each of them. */
bool inventory_is_whole(const struct inventory *inventory, const char *folder);
