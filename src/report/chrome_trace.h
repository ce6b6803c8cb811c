/* Every event, in the Trace Event Format that Perfetto and chrome://tracing open. */
#pragma once

#include "timeline/events.h"

#include <stdio.h>

/* The events have been observed, and `profile` is what came of that. */
void chrome_trace_write(const struct events *events, const struct run *profile, FILE *out);
