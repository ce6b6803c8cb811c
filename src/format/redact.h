/* Takes folders and this host's name out of what is to be shared. */
#pragma once

#include "format/machine_json.h"
#include "format/result_json.h"

/* A path keeps its last part. The text never grows. */
void redact_text(char *text);

/* The same for a line of a program, whose code stays as it is up to its first string or comment. */
void redact_source(char *line);

void redact_machine(const struct machine *from, struct machine *to);
void redact_results(const struct results *from, struct results *to);
