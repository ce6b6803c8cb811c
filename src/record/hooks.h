/* The tracer's hooks into Python and PyTorch. Recordings hold these numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum hook { HOOK_PYTHON = 0, HOOK_AUTOGRAD = 1, HOOK_OPERATORS = 2, HOOK_MODULES = 3, HOOKS };
static const char *const hook_ids[HOOKS + 1] = {"python", "autograd", "operators", "modules", NULL};

enum hook_state {
    HOOK_ATTACHED = 0,
    HOOK_SWITCHED_OFF = 1,
    HOOK_UNSUPPORTED = 2,
    HOOK_FAILED = 3, /* Its own test did. */
    HOOK_STATES
};

/* It lists the ids of those that are to stay off. */
#define HOOKS_OFF_VARIABLE "ROOFLINE_HOOKS_OFF"

/* The tracer exports this, as `void (void)`. It tries each hook with no GPU, and writes a part. */
#define CHECK_HOOKS_FUNCTION "roofline_check_hooks"
