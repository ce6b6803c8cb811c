/* A set of fixes, as edited copies of a program's files. */
#pragma once

#include "core/trial.h"
#include "trial/sample.h"

struct patch {
    const char *obstacle; /* Why there is none, as a clause; or NULL. */
    struct substitute *substitutes;
    char *diff;
};

/* Keeps what the latest sample says of the program. Call it after one of the unchanged program. */
bool patches_prepare(const struct rerun *rerun, struct error *error);

/* The copies last until the rerun's folder is removed. */
struct patch patch_make(const struct rerun *rerun, const char *python, const struct fix_set *fixes,
                        int workers);
void patch_free(struct patch *patch);
