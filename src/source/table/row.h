/* One row of a table, as a point. */
#pragma once

#include "base/marks.h"
#include "core/run.h"
#include "source/table/header.h"

/* A cell such as "-" or "nan". */
bool cell_is_blank(const char *text);

bool row_add_point(const struct header *header, struct marks marks, const struct row *row,
                   struct run *run, struct error *error);
