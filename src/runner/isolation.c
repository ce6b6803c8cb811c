#include "runner/isolation.h"

#include "base/scratch.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char CANARY[] = "canary", CONTENT[] = "as it was";
static const double CHECK_LIMIT_S = 20;

static bool enter(const void *folder) {
    return chdir(folder) == 0;
}

/* Between them, these calls have a path as their first, second and fourth argument. */
static int count_changes(void) {
    const int file = openat(AT_FDCWD, CANARY, O_WRONLY | O_APPEND);
    return (file >= 0 && write(file, "!", 1) == 1) + (truncate(CANARY, 1) == 0) +
           (chmod(CANARY, S_IRWXU) == 0) + (renameat(AT_FDCWD, CANARY, AT_FDCWD, "moved") == 0);
}

static bool changes_all(UNUSED const void *folder) {
    return count_changes() == 4 && access(CANARY, F_OK) != 0;
}

static bool changes_nothing(UNUSED const void *folder) {
    return count_changes() == 0;
}

static bool works(enum isolation isolation) {
    struct path scratch = {""};
    struct path own;
    struct kept_ending ending = {0};
    struct stat after;
    struct error error;
    bool ok = scratch_make(NULL, &scratch, &error) && scratch_make(scratch.text, &own, &error);
    const struct path canary = path_join(scratch.text, CANARY);
    const struct kept_run run = {.isolation = isolation,
                                 .folder = own.text,
                                 .limit_s = CHECK_LIMIT_S,
                                 .prepare = enter,
                                 .act =
                                     isolation == ISOLATION_DENIED ? changes_nothing : changes_all,
                                 .context = scratch.text};
    ok = ok && file_write(canary.text, CONTENT, &error) && keeper_run(&run, &ending, &error) &&
         ending.status == 0 && !ending.stop && stat(canary.text, &after) == 0 &&
         after.st_size == (off_t)strlen(CONTENT) && !(after.st_mode & S_IXUSR) &&
         !path_is_file(path_join(scratch.text, "moved").text);
    scratch_remove(&scratch);
    /* The keeper has taken the signal that was meant for us. */
    if (ending.interrupted)
        raise(SIGINT);
    return ok;
}

enum isolation isolation_best(void) {
    return works(ISOLATION_REDIRECTED) ? ISOLATION_REDIRECTED
           : works(ISOLATION_DENIED)   ? ISOLATION_DENIED
                                       : ISOLATION_NONE;
}
