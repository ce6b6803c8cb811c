/* Resolves a path as a thread sees it through the shadow. */
#pragma once

#include "runner/shadow.h"

#include <sys/stat.h>

struct node {
    enum {
        NODE_ABSENT,
        NODE_REAL,
        NODE_MERGED, /* A folder in the shadow that shows the real one's entries too. */
        NODE_COPY,   /* It is in the shadow alone. */
        NODE_DIRECT, /* It is in the run's own folders, or is a process's entry in /proc. */
    } kind;
    struct path path;   /* With no links in it. */
    struct stat status; /* Unless it is absent or direct. */
    bool is_hidden;     /* Its folder shows nothing of the real one. */
    bool is_diverted;   /* The path that was given may not lead the kernel to it. */
};

/* 0, or the errno with which a folder on the way could not be passed. */
int node_find(const struct shadow *shadow, const struct access *access, struct node *node);

struct path shadow_path(const struct shadow *shadow, const char *path);

bool path_is_within(const char *path, const char *folder);

/* Whether the target of a link in /proc stands for a pipe, a socket or a deleted file. */
bool link_is_nameless(const char *target);

static inline bool shadow_is_marked(const struct stat *status) {
    return status->st_mode & S_ISVTX && (S_ISDIR(status->st_mode) || status->st_size == 0);
}
