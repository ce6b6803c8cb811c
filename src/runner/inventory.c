#include "runner/inventory.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* A data set must not hold up the start, on a slow file system either. */
enum { MOST_IN_FOLDER = 5000, MOST_NAMES = 50000 };
static const double LONGEST_S = 0.3;

/* The value of a path. That of a folder whose entries are all known adds their number. */
enum { IS_PRESENT = 1, IS_LISTED };

struct queue {
    const char **folders;
    int count;
};

static uint32_t value_of(const struct inventory *inventory, const char *path) {
    return map_find_bytes(&inventory->names, path, strlen(path));
}

static const struct dirent *next_entry(DIR *entries) {
    const struct dirent *entry = NULL;
    while (entries && (entry = readdir(entries)) &&
           (text_is(entry->d_name, ".") || text_is(entry->d_name, "..")))
        continue;
    return entry;
}

/* Hidden folders hold histories, environments and caches, which are better left as they are. */
static void list(struct inventory *inventory, const char *folder, struct queue *queue) {
    DIR *entries = opendir(folder);
    uint32_t count = 0;
    for (const struct dirent *entry; count < MOST_IN_FOLDER && (entry = next_entry(entries));
         count++) {
        const struct path path = path_join(folder, entry->d_name);
        struct stat status;
        *map_at_bytes(&inventory->names, path.text, strlen(path.text)) = IS_PRESENT;
        if (entry->d_name[0] != '.' &&
            (entry->d_type == DT_DIR ||
             (entry->d_type == DT_UNKNOWN && lstat(path.text, &status) == 0 &&
              S_ISDIR(status.st_mode))))
            *APPEND(queue->folders, queue->count) = string_of("%s", path.text);
    }
    if (entries && count < MOST_IN_FOLDER)
        *map_at_bytes(&inventory->names, folder, strlen(folder)) = IS_LISTED + count;
    if (entries)
        closedir(entries);
}

/* From the root, it would go on into /proc and /dev. */
void inventory_take(struct inventory *inventory) {
    const double end_s = clock_now_s() + LONGEST_S;
    struct queue queue = {0};
    struct path here;
    *inventory = (struct inventory){0};
    if (realpath(".", here.text) && !text_is(here.text, "/"))
        *APPEND(queue.folders, queue.count) = here.text;
    for (int i = 0; i < queue.count && inventory->names.count < MOST_NAMES && clock_now_s() < end_s;
         i++)
        list(inventory, queue.folders[i], &queue);
    free(queue.folders);
    clock_gettime(CLOCK_REALTIME_COARSE, &inventory->start);
}

void inventory_free(struct inventory *inventory) {
    map_free(&inventory->names);
}

enum past inventory_of(const struct inventory *inventory, const char *path) {
    if (value_of(inventory, path))
        return PAST_PRESENT;
    return value_of(inventory, path_folder(path).text) >= IS_LISTED ? PAST_ABSENT : PAST_UNKNOWN;
}

/* Some file systems keep whole seconds. */
bool inventory_predates(const struct inventory *inventory, const struct stat *status) {
    const struct timespec at = status->st_ctim;
    return at.tv_sec != inventory->start.tv_sec
               ? at.tv_sec > inventory->start.tv_sec
               : at.tv_nsec == 0 || at.tv_nsec >= inventory->start.tv_nsec;
}

bool inventory_is_whole(const struct inventory *inventory, const char *folder) {
    DIR *entries = value_of(inventory, folder) >= IS_LISTED ? opendir(folder) : NULL;
    uint32_t count = 0;
    if (!entries)
        return false;
    for (const struct dirent *entry; (entry = next_entry(entries));)
        count += value_of(inventory, path_join(folder, entry->d_name).text) != 0;
    closedir(entries);
    return value_of(inventory, folder) == IS_LISTED + count;
}
