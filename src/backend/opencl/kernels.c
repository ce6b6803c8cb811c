/* Builds programs, and launches their kernels. */
#include "backend/opencl/state.h"

#include "base/assets.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 32 };

struct gpu_kernel {
    char name[ID_SIZE];
    cl_handle handle;
    bool takes_any_group; /* A probe's, which is written so that its groups may be made smaller. */
    size_t most_threads;
    uint32_t argument_count;
    size_t argument_bytes[MAX_ARGUMENTS]; /* 0 for a buffer. */
    struct gpu_kernel *next;
};

struct gpu_module {
    const char *file;
    cl_handle program;
    struct gpu_kernel *kernels;
    struct gpu_module *next;
};

static bool tell_log(const struct opencl_state *state, cl_handle program, struct error *error) {
    size_t bytes = 0;
    cl.GetProgramBuildInfo(program, state->device, OCL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = memory_new(bytes + 1);
    cl.GetProgramBuildInfo(program, state->device, OCL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    /* NVIDIA's starts with a warning for each kernel, whatever it is asked. */
    const char *start = log + strspn(log, "\n");
    while (text_starts(start, "(): Warning") && strchr(start, '\n'))
        start = strchr(start, '\n') + 1;
    error_set(error, STATUS_BAD_INPUT, "OpenCL's compiler does not take it:\n%s", start);
    free(log);
    return false;
}

/* Compilers also count their errors and warnings on standard error, which would garble ours. */
static int build_quietly(const struct opencl_state *state, cl_handle program) {
    const int kept = dup(STDERR_FILENO);
    const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(sink, STDERR_FILENO);
    const int status = cl.BuildProgram(program, 1, &state->device, state->options, NULL, NULL);
    dup2(kept, STDERR_FILENO);
    close(kept);
    close(sink);
    return status;
}

static bool build(struct gpu *gpu, const char **sources, uint32_t count, struct gpu_module **module,
                  struct error *error) {
    const struct opencl_state *state = opencl_of(gpu);
    int status = OCL_SUCCESS;
    cl_handle program = cl.CreateProgramWithSource(state->context, count, sources, NULL, &status);
    if (!opencl_check(status, "clCreateProgramWithSource", error))
        return false;
    status = build_quietly(state, program);
    if (status == OCL_BUILD_PROGRAM_FAILURE ? !tell_log(state, program, error)
                                            : !opencl_check(status, "clBuildProgram", error)) {
        cl.ReleaseProgram(program);
        return false;
    }
    *module = memory_new(sizeof **module);
    (*module)->program = program;
    return true;
}

/* Our kernels take pointers, ints and longs, and nothing else. */
static bool read_signature(const struct gpu *gpu, struct gpu_kernel *kernel, struct error *error) {
    bool ok = OPENCL(error, GetKernelInfo, kernel->handle, OCL_KERNEL_NUM_ARGS,
                     sizeof kernel->argument_count, &kernel->argument_count, NULL) &&
              OPENCL(error, GetKernelWorkGroupInfo, kernel->handle, opencl_of(gpu)->device,
                     OCL_KERNEL_WORK_GROUP_SIZE, sizeof kernel->most_threads, &kernel->most_threads,
                     NULL) &&
              (kernel->argument_count <= MAX_ARGUMENTS ||
               fail(error, "the kernel has more than %d arguments", MAX_ARGUMENTS));
    for (uint32_t i = 0; ok && i < kernel->argument_count; i++) {
        char type[LONG_NAME_SIZE] = "";
        ok = OPENCL(error, GetKernelArgInfo, kernel->handle, i, OCL_KERNEL_ARG_TYPE_NAME,
                    sizeof type - 1, type, NULL);
        kernel->argument_bytes[i] = strchr(type, '*')      ? 0
                                    : strstr(type, "long") ? sizeof(int64_t)
                                                           : sizeof(int32_t);
    }
    return ok;
}

static bool take_kernel(struct gpu *gpu, struct gpu_module *module, const char *name,
                        struct gpu_kernel **kernel, struct error *error) {
    for (*kernel = module->kernels; *kernel; *kernel = (*kernel)->next)
        if (text_is((*kernel)->name, name))
            return true;
    int status = OCL_SUCCESS;
    cl_handle handle = cl.CreateKernel(module->program, name, &status);
    if (!opencl_check(status, "clCreateKernel", error))
        return false;
    *kernel = memory_new(sizeof **kernel);
    **kernel = (struct gpu_kernel){
        .handle = handle, .takes_any_group = module->file, .next = module->kernels};
    TEXT_SET((*kernel)->name, "%s", name);
    module->kernels = *kernel;
    return read_signature(gpu, *kernel, error);
}

bool opencl_find_kernel(struct gpu *gpu, const char *file, const char *name,
                        struct gpu_kernel **kernel, struct error *error) {
    struct opencl_state *state = opencl_of(gpu);
    const char *sources[] = {asset_find("kernels/contract.h"),
                             asset_find("kernels/opencl/%s.cl", file)};
    struct gpu_module *module = state->files;
    while (module && !text_is(module->file, file))
        module = module->next;
    *kernel = NULL;
    if (!module && sources[1]) {
        if (!build(gpu, sources, COUNT_OF(sources), &module, error))
            return within(error, "%s.cl", file);
        module->file = file;
        module->next = state->files;
        state->files = module;
    }
    return !module || take_kernel(gpu, module, name, kernel, error);
}

bool opencl_compile(struct gpu *gpu, const char *source, const char *name,
                    struct gpu_module **module, struct gpu_kernel **kernel, struct error *error) {
    return build(gpu, &source, 1, module, error) && take_kernel(gpu, *module, name, kernel, error);
}

void opencl_unload(UNUSED struct gpu *gpu, struct gpu_module *module) {
    while (module->kernels) {
        struct gpu_kernel *kernel = module->kernels;
        module->kernels = kernel->next;
        cl.ReleaseKernel(kernel->handle);
        free(kernel);
    }
    cl.ReleaseProgram(module->program);
    free(module);
}

/* OpenCL does not tell of registers, and drivers differ in what they count as private memory. */
bool opencl_describe_kernel(UNUSED struct gpu *gpu, struct gpu_kernel *kernel,
                            struct kernel_facts *facts, UNUSED struct error *error) {
    *facts = (struct kernel_facts){.most_block_threads = (int)kernel->most_threads};
    return true;
}

static bool set_arguments(struct gpu *gpu, const struct gpu_kernel *kernel, void **arguments,
                          struct error *error) {
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
        cl_handle memory = NULL;
        const size_t bytes = kernel->argument_bytes[i];
        if ((bytes == 0 &&
             !opencl_argument(gpu, *(const gpu_address *)arguments[i], &memory, error)) ||
            !OPENCL(error, SetKernelArg, kernel->handle, i, bytes ? bytes : sizeof memory,
                    bytes ? arguments[i] : &memory))
            return false;
    }
    return true;
}

bool opencl_launch(struct gpu *gpu, struct gpu_kernel *kernel, const unsigned grid[3],
                   const unsigned block[3], void **arguments, struct error *error) {
    size_t local[] = {block[0], block[1], block[2]};
    const size_t global[] = {grid[0] * local[0], grid[1] * local[1], grid[2] * local[2]};
    while (kernel->takes_any_group && local[0] > kernel->most_threads && local[0] % 2 == 0)
        local[0] /= 2;
    return set_arguments(gpu, kernel, arguments, error) &&
           OPENCL(error, EnqueueNDRangeKernel, main_queue(gpu), kernel->handle,
                  global[1] * global[2] > 1 ? 3 : 1, NULL, global, local, 0, NULL, NULL);
}

bool opencl_queue_marker(struct gpu *gpu, cl_handle *event, struct error *error) {
    static const size_t one = 1;
    static const int32_t unused = 0;
    struct gpu_kernel **marker = &opencl_of(gpu)->marker;
    if (!*marker && !(opencl_find_kernel(gpu, "overhead", "mark", marker, error) && *marker &&
                      OPENCL(error, SetKernelArg, (*marker)->handle, 0, sizeof unused, &unused)))
        return false;
    return OPENCL(error, EnqueueNDRangeKernel, main_queue(gpu), (*marker)->handle, 1, NULL, &one,
                  &one, 0, NULL, event);
}
