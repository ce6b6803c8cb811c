/* Who wins, how surely, and the sentence that says so. */
#pragma once

#include "diagnose/breakdown.h"

/* For a job, or for two times alone. The first comes before the rules, and the second after. */
void verdict_open(const struct breakdown *breakdown, struct result *result);
void verdict_close(const struct breakdown *breakdown, struct result *result);

/* For a timeline: its findings by region, and where its time went. The result gets its profile. */
void verdict_on_program(struct breakdown start, struct profile *profile, struct result *result);
