#include "runner/lookup.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* As in the kernel. */
enum { MOST_LINKS = 40 };

struct walk {
    const struct shadow *shadow;
    const struct access *access;
    struct node *node; /* What has been reached. Its path is "" for the root. */
    char rest[3 * PATH_MAX];
    const char *next; /* In `rest`. */
    int links;
};

bool path_is_within(const char *path, const char *folder) {
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

bool link_is_nameless(const char *target) {
    return target[0] == '/' ? text_ends(target, " (deleted)") : strchr(target, ':') != NULL;
}

struct path shadow_path(const struct shadow *shadow, const char *path) {
    struct path copy;
    TEXT_SET(copy.text, "%s%s",
             shadow->roots[path_is_within(path, "/dev/shm") ? IN_MEMORY : ON_DISK].text, path);
    return copy;
}

static bool is_direct(const struct shadow *shadow, const char *path) {
    return path_is_within(path, shadow->own[ON_DISK].text) ||
           path_is_within(path, shadow->own[IN_MEMORY].text) ||
           (text_starts(path, "/proc/") && isdigit((unsigned char)path[strlen("/proc/")]));
}

/* Sets the kind and the status from the path. 0, or an errno other than ENOENT. */
static int classify(const struct shadow *shadow, struct node *node) {
    const char *path = node->path.text[0] ? node->path.text : "/";
    const bool direct = is_direct(shadow, path);
    const bool has_shadow = !direct && lstat(shadow_path(shadow, path).text, &node->status) == 0;
    if (has_shadow && (!shadow_is_marked(&node->status) || S_ISDIR(node->status.st_mode))) {
        node->kind = shadow_is_marked(&node->status) ? NODE_MERGED : NODE_COPY;
        node->is_diverted |= node->kind == NODE_COPY;
        return 0;
    }
    const bool is_gone = !has_shadow && !direct &&
                         (node->is_hidden || inventory_of(shadow->inventory, path) == PAST_ABSENT);
    node->is_diverted |= is_gone;
    const int failure = is_gone ? ENOENT : lstat(path, &node->status) == 0 ? 0 : errno;
    node->kind = direct ? NODE_DIRECT : failure ? NODE_ABSENT : NODE_REAL;
    if (failure)
        node->status.st_mode = 0;
    return failure == ENOENT ? 0 : failure;
}

/* Goes on from the root, with `start` before what is left. */
static int restart(struct walk *walk, const char *start) {
    char rest[sizeof walk->rest];
    TEXT_SET(rest, "%s%s", start, walk->next);
    walk->next = strcpy(walk->rest, rest); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    walk->node->path.text[0] = '\0';
    walk->node->is_hidden = false;
    return strlen(rest) < PATH_MAX ? classify(walk->shadow, walk->node) : ENAMETOOLONG;
}

/* /proc/self has to lead to the thread that asked, and not to this process. */
static int follow(struct walk *walk) {
    struct node *node = walk->node;
    const char *path = node->path.text;
    struct path target = {""};
    struct path start;
    if (++walk->links > MOST_LINKS)
        return ELOOP;
    if (text_is(path, "/proc/self") || text_is(path, "/proc/thread-self"))
        TEXT_SET(target.text, "%d", walk->access->thread);
    else if (readlink(node->kind == NODE_COPY ? shadow_path(walk->shadow, path).text : path,
                      target.text, sizeof target.text - 1) < 0)
        return errno;
    if (text_starts(path, "/proc/") && link_is_nameless(target.text))
        return walk->next[strspn(walk->next, "/")] ? ENOENT : 0;
    start = target.text[0] == '/' ? target : path_join(path_folder(path).text, target.text);
    return restart(walk, start.text);
}

static int step(struct walk *walk, const char *name, int length) {
    const struct shadow *shadow = walk->shadow;
    struct node *node = walk->node;
    char *path = node->path.text;
    if (!S_ISDIR(node->status.st_mode))
        return node->status.st_mode ? ENOTDIR : ENOENT;
    if (length == 1 && name[0] == '.')
        return 0;
    if (length == 2 && text_starts(name, ".."))
        return restart(walk, path[0] ? path_folder(path).text : "");
    /* A path that was cut to fit would name another file. */
    if (strlen(shadow->roots[ON_DISK].text) + strlen(shadow->roots[IN_MEMORY].text) + strlen(path) +
            (size_t)length + 1 >=
        PATH_MAX)
        return ENAMETOOLONG;
    node->is_hidden = node->kind == NODE_COPY;
    text_append(path, PATH_MAX, "/%.*s", length, name);
    /* A program learns such a path from getcwd(), or from one of its descriptors. */
    if (text_is(path, shadow->roots[ON_DISK].text) ||
        text_is(path, shadow->roots[IN_MEMORY].text)) {
        node->is_diverted = true;
        return restart(walk, "");
    }
    const int failure = classify(shadow, node);
    const bool follows = walk->next[0] || walk->access->follows;
    return !failure && follows && S_ISLNK(node->status.st_mode) ? follow(walk) : failure;
}

int node_find(const struct shadow *shadow, const struct access *access, struct node *node) {
    struct walk walk = {.shadow = shadow, .access = access, .node = node, .next = access->path};
    char start[64] = "";
    if (access->path[0] != '/' && access->folder == AT_FDCWD)
        TEXT_SET(start, "/proc/%d/cwd/", access->thread);
    else if (access->path[0] != '/')
        TEXT_SET(start, "/proc/%d/fd/%d/", access->thread, access->folder);
    node->is_diverted = false;
    int failure = restart(&walk, start);
    while (!failure && *(walk.next += strspn(walk.next, "/"))) {
        const char *name = walk.next;
        walk.next += strcspn(name, "/");
        failure = step(&walk, name, (int)(walk.next - name));
    }
    if (!node->path.text[0])
        TEXT_SET(node->path.text, "/");
    return failure;
}
