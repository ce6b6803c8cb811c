/* Which findings are worth the reader's time, and in what order, whatever their source. */
#pragma once

#include "diagnose/breakdown.h"

/* Drops those of the breakdown's findings, from `first` on, that are small beside the whole run. */
void findings_drop_small(const struct breakdown *breakdown, struct result *result, int first);

/* Those that lead come first, then those that recur, and each of these by what it saves. */
void findings_rank(struct result *result);

/* A cost that is paid once must not pass for the cause of a slow loop. It leads if it would still
 * dominate a real run, follows the loops' own findings, or is left to a note if they have none. */
void findings_weigh_one_time_costs(const struct run *run, struct result *result);
