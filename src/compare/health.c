#include "compare/health.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

static const double CLOCK_SHORTFALL = 0.95;
static const double NOISY_SPREAD = 0.1;

/* Tensor cores at full rate pull a healthy H100 or H200 down to 83% of its clock. */
static const double TENSOR_CLOCK_SHORTFALL = 0.75;

/* A desktop keeps a GPU under the first. Past the second, the threads of a CPU are sharing it. */
static const double BUSY_GPU_SHARE = 0.3;
static const double BUSY_CPU_SHARE = 0.1;

/* A data sheet is for one clock, and healthy devices are measured at 55% to 130% of theirs. */
static const double LEAST_OF_SHEET = 0.5;
static const double MOST_OF_SHEET = 1.35;

/* The share of its limit under which a ceiling needs a reason. */
static double expected_share(const struct ceiling *ceiling) {
    /* The host's memcpy sets the pace of pageable copies, and older tensor instructions are slower
     * by design. A library's matmul is not meant to be at the limit either. */
    if (strstr(ceiling->id, "pageable") || strstr(ceiling->id, "mapped") ||
        text_ends(ceiling->id, "-mma") || text_starts(ceiling->id, "gemm-"))
        return 0;
    /* Packet headers take an eighth, and both ways at once, healthy hosts reach 41% to 78%. */
    if (strstr(ceiling->id, "pinned"))
        return text_starts(ceiling->id, "duplex") ? 0.35 : HEALTHY_LINK_SHARE;
    /* The adds share the registers' ports with the multiply-adds. */
    if (strstr(ceiling->method, METHOD_WITH_ADDS))
        return 0.75;
    return text_starts(ceiling->id, "dram") ? HEALTHY_DRAM_SHARE : 0.9;
}

#define BECAUSE(id, ...) (ceiling->cause = (id), TEXT_SET(ceiling->remark, __VA_ARGS__))

static void judge_gpu(struct ceiling *ceiling, const struct conditions *seen, bool is_short) {
    const bool on_tensor_cores = text_starts(ceiling->id, "tensor-") && !seen->thermal_throttled;
    const bool slowed =
        ceiling->clock_hz <
        (on_tensor_cores ? TENSOR_CLOCK_SHORTFALL : CLOCK_SHORTFALL) * seen->rated_clock_hz;
    const struct pcie_link link = seen->link;
    if (strstr(ceiling->id, "pinned") && link.generation > 0 &&
        (link.generation < seen->best_link.generation || link.lanes < seen->best_link.lanes))
        BECAUSE(CAUSE_SLOW_LINK,
                "under load the link is PCIe %d.0 x%d, and the card can do %d.0 x%d",
                link.generation, link.lanes, seen->best_link.generation, seen->best_link.lanes);
    else if (!is_short && !slowed)
        return;
    else if (is_short && (seen->other_processes > 0 || seen->busy_share > BUSY_GPU_SHARE))
        BECAUSE(CAUSE_OTHER_PROCESS, "another process is using the GPU");
    else if (seen->mig)
        BECAUSE(CAUSE_MIG, "this is a MIG slice of a GPU");
    else if (seen->thermal_throttled || seen->power_throttled)
        BECAUSE(seen->thermal_throttled ? CAUSE_THERMAL : CAUSE_POWER,
                "%s throttling holds the clock under its %s",
                seen->thermal_throttled ? "thermal" : "power",
                show_si(seen->rated_clock_hz, "Hz").text);
    else if (slowed)
        BECAUSE(CAUSE_LOW_CLOCK,
                "this load pulls the clock under its %s, with no throttling reported",
                show_si(seen->rated_clock_hz, "Hz").text);
}

static void judge_cpu(const struct device *cpu, struct ceiling *ceiling,
                      const struct conditions *seen, bool is_short) {
    const bool on_all = !text_ends(ceiling->id, "-1core");
    if (on_all && seen->quota_cores > 0 && known(ceiling->limit))
        BECAUSE(CAUSE_QUOTA, "a CPU quota allows only %.3g cores", seen->quota_cores);
    else if (is_short && seen->busy_share > BUSY_CPU_SHARE)
        BECAUSE(CAUSE_OTHER_PROCESS, "other processes are using the CPU");
    else if (is_short && seen->is_virtual && cpu->threads == cpu->cores)
        BECAUSE(
            CAUSE_SHARED_CORES,
            "this is a virtual machine, whose CPUs may share cores with each other or with others");
}

void health_judge(const struct device *device, struct ceiling *ceiling,
                  const struct conditions *conditions) {
    const bool is_rough = conditions->is_unmonitored && !text_starts(ceiling->id, "dram");
    const bool is_short =
        ceiling->value < (conditions->is_unmonitored ? fmin(LEAST_OF_SHEET, expected_share(ceiling))
                                                     : expected_share(ceiling)) *
                             ceiling->limit;
    BECAUSE(CAUSE_NONE, "%s", "");
    if (ceiling->value > (is_rough ? MOST_OF_SHEET : ABOVE_LIMIT) * ceiling->limit)
        BECAUSE(CAUSE_ABOVE_LIMIT, "ABOVE ITS LIMIT: either the figure or the limit is wrong");
    else if (device_is_gpu(device))
        judge_gpu(ceiling, conditions, is_short);
    else
        judge_cpu(device, ceiling, conditions, is_short);
    if (ceiling->cause == CAUSE_NONE && ceiling->unstable && ceiling->spread > NOISY_SPREAD &&
        expected_share(ceiling) > 0)
        BECAUSE(CAUSE_NOISE, "the machine is noisy: the samples did not settle");
    if (ceiling->cause == CAUSE_NONE && is_short)
        BECAUSE(CAUSE_UNKNOWN, "short of its limit, and no cause is visible");
}

bool health_was_busy(const struct device *device) {
    if (!device_is_gpu(device))
        return device->record.busy_share > BUSY_CPU_SHARE;
    /* Use alone proves nothing, since a driver that is starting scrubs the memory. Nor does a
     * process that may be idle. */
    const struct ceiling *const plain[] = {device_ceiling(device, "fp32"),
                                           device_ceiling(device, "dram")};
    bool busy = device->record.other_processes > 0 && device->record.busy_share > BUSY_GPU_SHARE;
    for (int i = 0; i < COUNT_OF(plain); i++)
        busy = busy || (plain[i] && plain[i]->cause == CAUSE_OTHER_PROCESS);
    return busy;
}

const struct device *health_busy_device(const struct machine *machine) {
    EACH(device, machine->devices + 0, machine->device_count)
        if (health_was_busy(device))
            return device;
    return NULL;
}
