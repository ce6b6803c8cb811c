/* Sets a ceiling against its limit, and names the cause of a shortfall where one is visible. */
#pragma once

#include "core/conditions.h"
#include "core/machine.h"

/* A limit is only as good as the observed clock, so a figure is above it past this factor. */
#define ABOVE_LIMIT 1.02

/* The least of their limits that healthy hardware reaches. GDDR with ECC on gives up an eighth. */
#define HEALTHY_DRAM_SHARE 0.7
#define HEALTHY_LINK_SHARE 0.6

/* Whether other processes were using it while it was measured. The second gives the first such, or
 * NULL. */
bool health_was_busy(const struct device *device);
const struct device *health_busy_device(const struct machine *machine);

void health_judge(const struct device *device, struct ceiling *ceiling,
                  const struct conditions *conditions);
