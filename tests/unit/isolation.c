/* Random work on files, in isolation and for real, must give the same answers. */
#include "tests/unit/support.h"

#include "base/input.h"
#include "base/scratch.h"
#include "runner/isolation.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEEDS = 40, STEPS = 250, LARGEST_LOG_BYTES = 1 << 20 };

struct play {
    struct path tree, log;
    uint64_t seed;
    int steps;
};

/* Few names, so that the calls meet each other's files. */
static const char *random_name(struct dice *dice) {
    static const char *const names[] = {"a", "b", "c", "d"};
    return names[roll(dice, COUNT_OF(names))];
}

static struct path random_path(struct dice *dice, const struct play *play) {
    struct path path = {""};
    if (roll(dice, 3) == 0)
        TEXT_SET(path.text, "%s/", play->tree.text);
    for (int depth = roll(dice, 3); depth > 0; depth--)
        TEXT_ADD(path.text, "%s/", roll(dice, 8) ? random_name(dice) : ".");
    TEXT_ADD(path.text, "%s", random_name(dice));
    return path;
}

static int write_to(const char *path, int flags, struct dice *dice) {
    const int file = open(path, flags, 0644);
    const char letter = (char)('a' + roll(dice, 26));
    if (file < 0)
        return -1;
    const bool ok = write(file, &letter, 1) == 1;
    return close(file) == 0 && ok ? 0 : -1;
}

static int remove_within(const char *folder, const char *name) {
    const int opened = open(folder, O_RDONLY | O_DIRECTORY);
    const int result = opened < 0 ? -1 : unlinkat(opened, name, 0);
    if (opened >= 0)
        close(opened);
    return result;
}

/* Hard links are left out: two names of one real file get a private copy each. */
static int act_once(struct dice *dice, const struct play *play) {
    const struct path one = random_path(dice, play);
    const struct path other = random_path(dice, play);
    static const int openings[] = {O_WRONLY | O_CREAT | O_TRUNC, O_WRONLY | O_CREAT | O_APPEND,
                                   O_WRONLY | O_CREAT | O_EXCL, O_RDWR, O_WRONLY | O_NOFOLLOW};
    switch (roll(dice, 12)) {
    case 0:
        return unlink(one.text);
    case 1:
        return rmdir(one.text);
    case 2:
        return rename(one.text, other.text);
    case 3:
        return symlink(other.text, one.text);
    case 4:
        return truncate(one.text, roll(dice, 3));
    case 5:
        return chmod(one.text, roll(dice, 2) ? 0700 : 0755);
    case 6:
        return remove_within(one.text, path_name(other.text));
    case 7:
    case 8:
        return mkdir(one.text, 0755);
    default:
        return write_to(one.text, openings[roll(dice, COUNT_OF(openings))], dice);
    }
}

/* Links that hold the tree's own path are shown without it. */
static void describe(FILE *out, const char *path, const struct play *play) {
    struct path content = {""};
    struct dirent **entries = NULL;
    struct stat status;
    if (lstat(path, &status) != 0) {
        fprintf(out, "%s is listed, but missing\n", path_name(path));
        return;
    }
    const int file = S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
    if (file >= 0 && read(file, content.text, NAME_MAX) >= 0)
        close(file);
    const bool is_absolute = readlink(path, content.text, PATH_MAX - 1) > 0 && *content.text == '/';
    fprintf(out, "%s %o %s\n", path == play->tree.text ? "" : path_name(path), status.st_mode,
            content.text + (is_absolute ? strlen(play->tree.text) : 0));
    const int count = S_ISDIR(status.st_mode) ? scandir(path, &entries, NULL, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            describe(out, path_join(path, entries[i]->d_name).text, play);
        free(entries[i]);
    }
    free(entries);
}

static bool enter_tree(const void *context) {
    return chdir(((const struct play *)context)->tree.text) == 0;
}

static bool act(const void *context) {
    const struct play *play = context;
    struct dice dice = {play->seed};
    FILE *out = fopen(play->log.text, "w");
    for (int step = 0; out && step < play->steps; step++)
        fprintf(out, "%d %s\n", step, act_once(&dice, play) == 0 ? "done" : "failed");
    if (out)
        describe(out, play->tree.text, play);
    return out && fclose(out) == 0;
}

static struct inventory inventory;

/* What it did, and the tree as it then saw it. */
static char *played(enum isolation isolation, const char *folder, const char *tree, uint64_t seed,
                    int steps) {
    const struct path own = path_join(folder, "own");
    const struct play play = {path_join(folder, tree), path_join(own.text, "log"), seed, steps};
    const struct kept_run run = {.isolation = isolation,
                                 .folder = own.text,
                                 .inventory = inventory,
                                 .limit_s = 60,
                                 .prepare = enter_tree,
                                 .act = act,
                                 .context = &play};
    struct kept_ending ending;
    struct error error;
    assert_true(folder_make(own.text, &error) && folder_make(play.tree.text, &error));
    assert_true(keeper_run(&run, &ending, &error));
    assert_int_equal(ending.status, 0);
    char *log = file_read(play.log.text, LARGEST_LOG_BYTES, &error);
    assert_non_null(log);
    return log;
}

static void assert_same(char *a, char *b) {
    assert_string_equal(a, b);
    free(a);
    free(b);
}

TEST(a_run_sees_its_own_changes_and_the_real_files_keep_none) {
    if (isolation_best() != ISOLATION_REDIRECTED)
        skip();
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const uint64_t first = seed << 32;
        const uint64_t second = first + (1U << 24);
        struct path scratch;
        struct error error;
        assert_true(scratch_make(seed % 4 ? NULL : "/dev/shm", &scratch, &error));
        const char *folder = scratch.text;
        assert_same(played(ISOLATION_NONE, folder, "real", first, STEPS),
                    played(ISOLATION_NONE, folder, "twin", first, STEPS));
        char *before = played(ISOLATION_NONE, folder, "real", 0, 0);
        assert_same(played(ISOLATION_REDIRECTED, folder, "real", second, STEPS),
                    played(ISOLATION_NONE, folder, "twin", second, STEPS));
        assert_same(before, played(ISOLATION_NONE, folder, "real", 0, 0));
        scratch_remove(&scratch);
    }
}

static void add_files(const char *tree, uint64_t seed) {
    struct dice dice = {seed};
    for (int step = 0; step < STEPS; step++) {
        const struct path path = path_join(tree, roll(&dice, 2) ? "." : random_name(&dice));
        const struct path added = path_join(path.text, random_name(&dice));
        struct stat status;
        if (lstat(path.text, &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        if (roll(&dice, 2))
            mkdir(added.text, 0755);
        else
            mknod(added.text, S_IFREG | 0644, 0);
    }
}

TEST(a_run_does_not_see_the_files_that_the_first_run_made) {
    if (isolation_best() != ISOLATION_REDIRECTED)
        skip();
    struct path home;
    assert_non_null(getcwd(home.text, sizeof home.text));
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const uint64_t first = seed << 32;
        const uint64_t second = first + (1U << 24);
        struct path scratch;
        struct error error;
        assert_true(scratch_make(NULL, &scratch, &error));
        const char *folder = scratch.text;
        assert_same(played(ISOLATION_NONE, folder, "real", first, STEPS / 4),
                    played(ISOLATION_NONE, folder, "twin", first, STEPS / 4));
        assert_int_equal(chdir(path_join(folder, "real").text), 0);
        inventory_take(&inventory);
        assert_int_equal(chdir(home.text), 0);
        add_files(path_join(folder, "real").text, seed);
        char *before = played(ISOLATION_NONE, folder, "real", 0, 0);
        assert_same(played(ISOLATION_REDIRECTED, folder, "real", second, STEPS),
                    played(ISOLATION_NONE, folder, "twin", second, STEPS));
        assert_same(before, played(ISOLATION_NONE, folder, "real", 0, 0));
        inventory_free(&inventory);
        scratch_remove(&scratch);
    }
}

int test_isolation(void) {
    const struct CMUnitTest isolation[] = {
        CASE(a_run_sees_its_own_changes_and_the_real_files_keep_none),
        CASE(a_run_does_not_see_the_files_that_the_first_run_made)};
    return cmocka_run_group_tests(isolation, NULL, NULL);
}
