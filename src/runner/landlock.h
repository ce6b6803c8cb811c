/* Has the kernel deny writes, with Landlock, which needs no privilege. */
#pragma once

#include "runner/shadow.h"

/* 0 without Landlock. Before version 2, it also denies moving a file to another folder. */
int landlock_version(void);

/* From now on, the calling process and all that it starts can write only to devices and in the
 * shadow's own folders. */
bool landlock_restrict(const struct shadow *shadow);
