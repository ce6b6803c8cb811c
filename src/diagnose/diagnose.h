/* Turns a run into results, and changes nothing in it. Every command's verdict is this. */
#pragma once

#include "core/result.h"
#include "predict/hardware.h"

/* Adds a result for the run as a whole, unless it is only a list of kernels, and then one for each
 * kernel that matters. With a list, `hardware` may be NULL, and the kernels then get no roofs. */
void diagnose(const struct run *run, const struct hardware *hardware, struct results *results);

/* The same for a job, into a result that has been started. A fix that one of that result's variants
 * has tried gets the variant's time. */
void diagnose_job(const struct run *run, const struct hardware *hardware, struct result *result);

/* Gives the result of several kernels the findings from inside one of them that matter to it. */
void diagnose_adopt(const struct result *kernel, struct result *whole);

/* Gives a point from a table its share of the roof of the device that it names. */
void diagnose_point_on(const struct device *device, struct result *result);
