/* Nsight Systems: its SQLite export, its reports, and the tables of `nsys stats`. */
#pragma once

#include "base/input.h"
#include "timeline/events.h"

/* An export or a report. */
bool nsys_recognise(const char *path, const struct head *head);

/* Reads the one path into events that are all zero and a run that has nothing yet. Release
 * both even after a failure. */
bool nsys_read(const char *const *paths, int count, struct events *events, struct run *run,
               struct error *error);

bool nsys_stats_recognise(const char *text);

/* A trace of the GPU becomes a timeline. Failing that, a summary becomes a kernel for each row. */
bool nsys_stats_read(const char *text, struct events *events, struct run *run, struct error *error);
