/* What a frame of a call stack is, as far as its file and its function can tell. The tracer links
 * this too, so it allocates nothing. */
#pragma once

#include <stdbool.h>

/* What the host is doing at a place. Recordings hold these numbers. */
enum activity {
    ACTIVITY_OWN = 0,
    ACTIVITY_LOADING = 1,         /* A data loader prepares a batch in this process. */
    ACTIVITY_AWAITING_LOADER = 2, /* Its workers do, and are behind. */
    ACTIVITY_COMPILING = 3,
    ACTIVITY_IMPORTING = 4,
    ACTIVITY_COMMUNICATING = 5,
    ACTIVITY_SAVING = 6,
    ACTIVITY_OPERATOR = 7, /* A numerical library computes on the CPU. */
    ACTIVITY_ASLEEP = 8,
    ACTIVITY_BACKWARD = 9, /* It waits while another thread launches a backward pass. */
    ACTIVITIES
};

/* A stack's place is the innermost of the frames that are most the user's. */
enum ownership { OWNER_FRAMEWORK, OWNER_NAMELESS, OWNER_PACKAGE, OWNER_USER };

enum ownership python_frame_owner(const char *file);
enum activity python_frame_activity(const char *file, const char *function);

/* `file` and `function` are "" if they are not known. */
enum ownership native_frame_owner(const char *library, const char *file, const char *function);
enum activity library_activity(const char *library);
