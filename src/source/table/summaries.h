#pragma once

#include "core/run.h"

/* Marks the rows that total or average those above them, which must not be added up with them. */
void summaries_mark(struct region *table);
