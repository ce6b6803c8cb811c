/* Output is written to a private folder inside its destination, and published by rename when it is
 * complete, so a failure leaves earlier output as it was. */
#pragma once

#include "base/files.h"

#define SCRATCH_PREFIX ".roofline-"

/* With NULL, it is inside the system's temporary folder. Removing a zeroed path does nothing. */
bool scratch_make(const char *parent, struct path *scratch, struct error *error);
void scratch_remove(struct path *scratch);

/* Removes all of them, in a signal's handler or with no memory left, just before the process ends.
 */
void scratch_abandon(void);

/* Moves each file to the folder above. None moves unless all may. A link there is followed. */
bool scratch_publish(const struct path *scratch, struct error *error);

/* Nothing will be published over this file, under whatever name. `path` must last. */
void scratch_spare(const char *path);

/* Refuses a file that is spared, is read-only or is not an ordinary one. */
bool scratch_may_replace(const char *path, struct error *error);
