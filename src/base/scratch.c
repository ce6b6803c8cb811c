#include "base/scratch.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char **spared;
static size_t spared_count;

/* The folders that this process has made and not removed. A free place starts with a NUL. */
enum { MOST_LIVE = 16 };
static struct path live[MOST_LIVE];
static pid_t owners[MOST_LIVE];

static void replace_live(const char *old, const char *fresh) {
    for (int i = 0; i < MOST_LIVE; i++)
        if (text_is(live[i].text, old)) {
            TEXT_SET(live[i].text, "%s", fresh);
            owners[i] = getpid();
            return;
        }
}

bool scratch_make(const char *parent, struct path *scratch, struct error *error) {
    if (!parent) {
        const char *chosen = getenv("TMPDIR");
        parent = chosen && *chosen ? chosen : P_tmpdir;
    }
    /* Root could rename a file over /dev/null. */
    if (text_is(parent, "/dev"))
        return refuse(error, "cannot write in /dev: output goes in ordinary files");
    *scratch = path_join(parent, SCRATCH_PREFIX "XXXXXX");
    if (mkdtemp(scratch->text)) {
        replace_live("", scratch->text);
        return true;
    }
    scratch->text[0] = '\0';
    return fail(error, "cannot write in %s: %s", parent, strerror(errno));
}

static int is_entry(const struct dirent *entry) {
    return !text_is(entry->d_name, ".") && !text_is(entry->d_name, "..");
}

void scratch_spare(const char *path) {
    if (path && path_is_file(path))
        *APPEND(spared, spared_count) = path;
}

bool scratch_may_replace(const char *path, struct error *error) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (stat(path, &status) != 0)
        return refuse(error, "%s is a link that leads nowhere", path);
    if (!S_ISREG(status.st_mode))
        return refuse(error, "%s is not an ordinary file, so it is left as it is", path);
    EACH(input, spared, spared_count)
        if (path_is_same_file(*input, path))
            return refuse(error, "%s is also an input, and would be lost", path);
    return access(path, W_OK) == 0 || fail(error, "cannot write %s: %s", path, strerror(errno));
}

/* A file that was private stays so. */
static bool replace(const char *from, const char *to, struct error *error) {
    char target[PATH_MAX];
    struct stat old;
    const bool exists = realpath(to, target) && stat(target, &old) == 0;
    if (exists)
        chmod(from, old.st_mode & ACCESSPERMS);
    return rename(from, exists ? target : to) == 0 ||
           fail(error, "cannot write %s: %s", to,
                errno == EXDEV ? "it is a link to another file system" : strerror(errno));
}

bool scratch_publish(const struct path *scratch, struct error *error) {
    const struct path destination = path_folder(scratch->text);
    struct dirent **entries = NULL;
    sigset_t all;
    sigset_t before;
    const int count = scandir(scratch->text, &entries, is_entry, alphasort);
    bool ok = count >= 0 || fail(error, "cannot list %s: %s", scratch->text, strerror(errno));
    for (int i = 0; ok && i < count; i++)
        ok = scratch_may_replace(path_join(destination.text, entries[i]->d_name).text, error);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (int i = 0; i < count; i++) {
        ok = ok && replace(path_join(scratch->text, entries[i]->d_name).text,
                           path_join(destination.text, entries[i]->d_name).text, error);
        free(entries[i]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(entries);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

enum { OPEN_FOLDERS = 8 };

/* A user's program may have left folders that cannot be read or written. */
static int open_up(const char *path, UNUSED const struct stat *status, int kind,
                   UNUSED struct FTW *walk) {
    if ((kind == FTW_D || kind == FTW_DNR) && chmod(path, S_IRWXU) == 0 && kind == FTW_DNR &&
        access(path, R_OK) == 0)
        nftw(path, open_up, OPEN_FOLDERS, FTW_PHYS);
    return 0;
}

void scratch_remove(struct path *scratch) {
    if (scratch->text[0]) {
        nftw(scratch->text, open_up, OPEN_FOLDERS, FTW_PHYS);
        nftw(scratch->text, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
        replace_live(scratch->text, "");
    }
    scratch->text[0] = '\0';
}

/* Walking a folder here would need memory, so another program does it. */
void scratch_abandon(void) {
    for (int i = 0; i < MOST_LIVE; i++) {
        const char *const argv[] = {"rm", "-rf", "--", live[i].text, NULL};
        pid_t remover = 0;
        if (live[i].text[0] && owners[i] == getpid() &&
            posix_spawn(&remover, "/bin/rm", NULL, NULL, (char *const *)argv, environ) == 0)
            waitpid(remover, NULL, 0);
    }
}
