#include "probe/gpu/probes.h"

#include "base/text.h"
#include "base/units.h"
#include "core/encoding.h"
#include "cpu/team.h"
#include "format/catalogue.h"

#include <stdlib.h>
#include <string.h>

static const struct probe probes[] = {
    {"start", "gpu", probe_gpu_start, 0, "starting the driver and a context"},
    {"fp32", "gpu", probe_gpu_flops, ENCODING_FP32, "fused multiply-adds"},
    {"fp64", "gpu", probe_gpu_flops, ENCODING_FP64, "fused multiply-adds"},
    {"fp16", "gpu", probe_gpu_flops, ENCODING_FP16, "packed fused multiply-adds"},
    {"int32", "gpu", probe_gpu_flops, ENCODING_INT32, "integer multiply-adds"},
    {"nofma", "gpu", probe_gpu_unfused, 0, "separate multiplies and adds", .backend = "cuda"},
    {"l1", "gpu", probe_gpu_l1, 0, "L1 read bandwidth"},
    {"shared", "gpu", probe_gpu_shared, 0, "shared memory bandwidth"},
    {"l2", "gpu", probe_gpu_l2, 0, "L2 read bandwidth"},
    {"dram", "gpu", probe_gpu_dram, 0, "bandwidth: read, write, copy, triad"},
    {"working-set", "gpu", probe_gpu_working_sets, 0, "a plain copy kernel against size"},
    {"rereads", "gpu", probe_gpu_rereads, 0, "read bandwidth against working set, from L1 to DRAM",
     true, "cuda"},
    {"stride", "gpu", probe_gpu_strides, 0, "read bandwidth against stride", true},
    {"latency", "gpu", probe_gpu_latency, 0, "one thread's dependent loads from L2 and DRAM"},
    {"maths", "gpu", probe_gpu_maths, 0, "divide and eight functions"},
    {"launch", "gpu", probe_gpu_launch, 0, "a launch, alone and with a synchronize"},
    {"graph", "gpu", probe_gpu_graph, 0, "a kernel replayed from a graph", .backend = "cuda"},
    {"blocks", "gpu", probe_gpu_blocks, 0, "how fast blocks are scheduled"},
    {"allocation", "gpu", probe_gpu_allocation, 0, "allocating and freeing device memory"},
    {"compile", "gpu", probe_gpu_compile, 0, "compiling and loading a small kernel"},
    {"h2d-pinned", "transfer", probe_gpu_copies, COPY_PINNED, "copies to the GPU, by size"},
    {"d2h-pinned", "transfer", probe_gpu_copies, COPY_FROM_GPU | COPY_PINNED, "copies back"},
    {"h2d-pageable", "transfer", probe_gpu_copies, 0, "copies to the GPU from ordinary memory"},
    {"d2h-pageable", "transfer", probe_gpu_copies, COPY_FROM_GPU, "copies back to it"},
    {"h2d-mapped", "transfer", probe_gpu_copies, COPY_MAPPED, "copies into a buffer that is mapped",
     .backend = "opencl"},
    {"d2h-mapped", "transfer", probe_gpu_copies, COPY_FROM_GPU | COPY_MAPPED, "copies out of one",
     .backend = "opencl"},
    {"kernel-copies", "transfer", probe_gpu_kernel_copies, 0, "pinned copies that a kernel makes",
     .backend = "cuda"},
    {"duplex", "transfer", probe_gpu_duplex, 0, "pinned copies both ways at once"},
    {"round-trip", "transfer", probe_gpu_round_trip, 0, "4 bytes in, a launch, 4 bytes out"},
    {"pinning", "transfer", probe_gpu_pinning, 0, "pinning host memory", .backend = "cuda"},
    /* These come last because they heat the GPU, and the library changes the cost of other calls.
     */
    {"tensor-fp64", "gpu", probe_gpu_tensor, ENCODING_FP64, "tensor cores", .backend = "cuda"},
    {"tensor-tf32", "gpu", probe_gpu_tensor, ENCODING_TF32, "tensor cores", .backend = "cuda"},
    {"tensor-fp16", "gpu", probe_gpu_tensor, ENCODING_FP16, "tensor cores", .backend = "cuda"},
    {"tensor-fp8", "gpu", probe_gpu_tensor, ENCODING_FP8, "tensor cores", .backend = "cuda"},
    {"tensor-int8", "gpu", probe_gpu_tensor, ENCODING_INT8, "tensor cores", .backend = "cuda"},
    {"tensor-bf16", "gpu", probe_gpu_tensor, ENCODING_BF16, "tensor cores", .backend = "cuda"},
    {"gemm", "gpu", probe_gpu_gemm, 0, "cuBLAS's matrix products, if it is installed",
     .backend = "cuda"},
    {"tracing", "gpu", probe_gpu_tracing, 0, "what `roofline trace` adds to a launch",
     .backend = "cuda"},
    /* These open the other GPUs, which would change the cost of an allocation. */
    {"peers", "transfer", probe_gpu_peers, 0, "copies to each other GPU", .backend = "cuda"},
    {"host-links", "transfer", probe_gpu_host_links, 0, "pinned copies of all GPUs at once",
     .backend = "cuda"},
};

static struct device sheet; /* Of the open GPU; nameless if it has none. */

/* OpenCL gives neither the memory's clock nor, on most cards, the size of L2. */
static void take_sheet_whole(struct gpu *gpu, struct device *device) {
    gpu->pin_bandwidth = device_value(&sheet, "dram");
    gpu->l2_bytes = known_or(sheet.cache_bytes[1], gpu->l2_bytes);
    TEXT_SET(device->link, "%s", gpu->integrated ? "" : sheet.link);
}

/* What the driver gets wrong or does not say. NVML gives many a card of eight lanes sixteen. */
static void consult_data_sheet(struct gpu *gpu, struct device *device) {
    if (!gpu->is_cpu && catalogue_find_exact(gpu->name, gpu->multiprocessors, &sheet)) {
        if (gpu->conditions.is_unmonitored)
            take_sheet_whole(gpu, device);
        const char *width = strrchr(sheet.link, 'x');
        const int lanes = width ? (int)strtol(width + 1, NULL, 10) : 0;
        if (lanes > 0 && lanes < gpu->usable_link.lanes)
            gpu->usable_link.lanes = gpu->conditions.best_link.lanes = lanes;
        if (gpu->integrated)
            gpu->pin_bandwidth = device_value(&sheet, "dram");
        gpu->lacks_tensor_cores = gpu->capability == 75 && !device_ceiling(&sheet, "tensor-fp16");
    }
}

static void take_limit_from_sheet(const struct probing *probing, struct ceiling *ceiling) {
    if (probing->gpu->conditions.is_unmonitored && !known(ceiling->limit))
        ceiling->limit = device_value(&sheet, "%s", ceiling->id);
}

/* After a probe has failed, the GPU is opened again, and its recent use is then our own. */
static void start_record(struct gpu *gpu, struct node_record *record, bool is_reopened) {
    GPU(gpu, read_record, record);
    TEXT_SET(record->bus_id, "%s", gpu->bus_id);
    record->numa_node = topology_node_of("", gpu->bus_id);
    record->usable_link = gpu->usable_link;
    record->best_link = gpu->conditions.best_link;
    if (!is_reopened && !gpu->conditions.is_unmonitored)
        record->busy_share = gpu->conditions.busy_share;
    gpu->conditions.busy_share = record->busy_share;
}

bool gpu_move_near(const struct probing *probing, const struct gpu *gpu, struct error *error) {
    static struct crew near = {1};
    near.cpus[0] = topology_cpu_near(probing->topology, "", gpu->bus_id);
    return team_start(&near, error);
}

static bool open_gpu(struct probing *probing, struct error *error) {
    static struct gpu gpu;
    if (!gpu_open(&gpu, probing->entry, error))
        return false;
    struct device *device = probing->device;
    const bool is_reopened = device->name[0];
    probing->gpu = &gpu;
    TEXT_SET(device->name, "%s", gpu.name);
    TEXT_SET(device->architecture, "%s", gpu.architecture);
    TEXT_SET(device->backend, "%s", gpu.backend->id);
    device->cores = gpu.multiprocessors;
    device->threads = gpu.multiprocessors * gpu.threads_per_multiprocessor;
    device->blocks_per_core = gpu.blocks_per_multiprocessor;
    device->memory_bytes = gpu.memory_bytes;

    device->integrated = gpu.integrated;
    gpu.backend->start_monitor(&gpu);
    consult_data_sheet(&gpu, device);
    start_record(&gpu, &device->record, is_reopened);
    device->cache_bytes[1] = gpu.l2_bytes;
    if (gpu.is_cpu)
        TEXT_SET(device->note, "this is the CPU itself, through OpenCL, and not a GPU");
    else if (gpu.conditions.is_unmonitored)
        TEXT_SET(device->note, "OpenCL does not reach matrix units, so they are not measured; %s",
                 sheet.name[0] ? "limits are its data sheet's"
                               : "it has no limits, since it is not in the catalogue");
    return gpu_move_near(probing, &gpu, error);
}

static struct conditions conditions_seen(const struct probing *probing) {
    return probing->gpu->conditions;
}

static void finish_probe(struct probing *probing) {
    if (probing->gpu->kernels[0] && !text_starts(probing->gpu->kernels, "machine code"))
        TEXT_SET(probing->device->note, "its kernels were loaded as %s", probing->gpu->kernels);
    const struct conditions *seen = &probing->gpu->conditions;
    struct node_record *record = &probing->device->record;
    record->overheated |= seen->thermal_throttled;
    record->braked |= seen->braked;
    if (seen->link.generation * seen->link.lanes > record->link.generation * record->link.lanes)
        record->link = seen->link;
    probing->gpu->conditions.power_throttled = probing->gpu->conditions.thermal_throttled = false;
    gpu_release(probing->gpu);
}

const struct probe_table gpu_probes = {probes,          COUNT_OF(probes), open_gpu,
                                       conditions_seen, finish_probe,     take_limit_from_sheet,
                                       gpu_start_load,  gpu_run_load};
