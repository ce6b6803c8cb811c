/* Which probes are wanted. `only` has groups and probes as `--only` takes them, or is NULL for all.
 */
#pragma once

#include "probe/probe.h"

/* Refuses a list that names something unknown. */
bool selection_check(const char *only, struct error *error);

bool selection_has(const char *only, const struct probe *probe);
bool selection_has_any(const char *only, const struct probe_table *table);

/* Whether it names this very probe, and whether it names cpu, gpu or transfer. */
bool selection_names(const char *only, const struct probe *probe);
bool selection_names_group(const char *only);
