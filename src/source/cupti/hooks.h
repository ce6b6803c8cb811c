/* What became of the tracer's hooks. */
#pragma once

#include "core/run.h"
#include "record/record.h"

/* Takes a RECORD_HOOK. Of several processes, one in which the hook stayed off is the one told of.
 */
void hooks_add(struct run *run, const struct record *record, const char *text);

/* Adds those of a part that a process has written. */
void hooks_read_part(struct run *run, const char *path);

/* "python (Python 3.12.3), autograd" of those that attached, or the same with reasons of those that
 * did not. */
const char *show_hooks(const struct run *run, bool attached);
