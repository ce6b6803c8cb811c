/* A file that the user has not named is replaced only if this program wrote it, and nobody has
 * changed it since. */
#pragma once

#include "base/error.h"

/* Whether a document of this name may be written in a folder of ours. */
bool document_is_ours(const char *folder, const char *name);

/* Refuses a folder in which another's file has the name of one of our documents. */
bool documents_are_ours(const char *folder, struct error *error);

/* Takes out of `scratch` the pictures, scripts and data that would replace another's file in
 * `folder`, or one that has been edited, with a notice. The file that is `named` stays. If none is,
 * all of the folder's pictures must be new, so edited ones are moved to a folder inside it. */
void pictures_give_way(const char *scratch, const char *folder, const char *named);

/* Refuses a page or an SVG under its default name if another's file, or an edited one, is there. */
bool may_replace_unasked(const char *path, struct error *error);
