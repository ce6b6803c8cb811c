/* A trial's GPU side. */
#pragma once

#include "backend/gpu.h"
#include "workload/run/stopwatch.h"
#include "workload/run/trial.h"

/* Fails if the GPU cannot be used. If only NVRTC is missing, `*gpu` is NULL and `error` says so. */
bool offload_open(const struct gpu_entry *entry, struct gpu **gpu, struct error *error);

/* Why this GPU cannot run the trial at all, or NULL. */
const char *offload_obstacle(const struct gpu *gpu, const struct trial *trial);

/* How it runs it otherwise than was asked, or NULL. */
const char *offload_difference(const struct gpu *gpu, const struct trial *trial);

/* Times the trial's round trip, sets the run's phases and resources, and leaves the results of a
 * single trip in `data`. */
bool offload_measure(const struct session *session, const struct trial *trial, struct data *data,
                     struct summary *seconds, struct variant_run *run, struct loop_shares *shares,
                     struct error *error);

/* Adds the GPU's readings, and leaves the results in `data`. */
bool offload_read_timers(const struct session *session, const struct trial *trial,
                         struct data *data, struct timers *timers, struct error *error);
