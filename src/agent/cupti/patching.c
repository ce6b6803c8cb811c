/* A second run, which counts the accesses of a few launches by the Compute Sanitizer's patching,
 * and ends the process once it has. That needs no permission, unlike the hardware's counters. The
 * library's headers are not in every toolkit, so the little that is used is declared here. */
#include "agent/runtime/agent.h"

#include "record/patching.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DOMAIN_LAUNCH = 5, LAUNCH_BEGINS = 1, LAUNCH_ENDS = 3 };
enum { AT_GLOBAL_ACCESS = 3, AT_SHARED_ACCESS = 4, AT_LOCAL_ACCESS = 5, AT_ASYNCHRONOUS_COPY = 14 };
enum { SAMPLED_BLOCKS = 256, NEWEST_CAPABILITY = 200, OLDEST_CAPABILITY = 70 };

/* The start of Sanitizer_LaunchData. */
struct launch {
    void *context, *stream, *handle, *module, *function;
    const char *name;
    uint32_t grid[3], block[3];
};

typedef void subscriber(void *unused, int domain, uint32_t id, const void *data);

#define SANITIZER_FUNCTIONS(X)                                                                     \
    X(Subscribe, void **handle, subscriber *callback, void *data)                                  \
    X(EnableDomain, uint32_t enable, void *handle, int domain)                                     \
    X(GetResultString, int result, const char **text)                                              \
    X(AddPatchesFromFile, const char *path, void *context)                                         \
    X(PatchInstructions, int instructions, void *module, const char *patch)                        \
    X(PatchModule, void *module)                                                                   \
    X(UnpatchModule, void *module)                                                                 \
    X(GetFunctionPcAndSize, void *module, const char *name, uint64_t *address, uint64_t *bytes)    \
    X(SetCallbackData, void *function, const void *data)                                           \
    X(Alloc, void *context, void **memory, size_t bytes)                                           \
    X(AllocHost, void *context, void **memory, size_t bytes)                                       \
    X(MemcpyHostToDeviceAsync, void *to, void *from, size_t bytes, void *stream)                   \
    X(MemcpyDeviceToHost, void *to, void *from, size_t bytes, void *stream)                        \
    X(StreamSynchronize, void *stream)
#define SANITIZER_FIELD(name, ...) int (*(name))(__VA_ARGS__);
#define SANITIZER_SYMBOL(name, ...) {"sanitizer" #name, offsetof(struct sanitizer, name)},
static struct sanitizer { SANITIZER_FUNCTIONS(SANITIZER_FIELD) } sanitizer;

static char folder[PATH_MAX];
static struct wanted_launch wanted[MOST_WANTED];
static bool seen[MOST_WANTED];
static int wanted_count;

/* One launch is patched at a time, in the first context that has one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *context, *on_gpu, *on_host;
static _Thread_local const struct wanted_launch *patched, *timed;
static _Thread_local int64_t timed_from_ns;
static int64_t unpatched_ns[MOST_WANTED];

static void save(const char *name, const void *bytes, size_t count) {
    char path[PATH_MAX];
    char fresh[PATH_MAX];
    TEXT_SET(path, "%s/%s", folder, name);
    TEXT_SET(fresh, "%s.XXXXXX", path);
    const int file = mkostemp(fresh, O_CLOEXEC);
    if (file >= 0 && write(file, bytes, count) == (ssize_t)count)
        rename(fresh, path);
    if (file >= 0)
        close(file);
}

/* The run has no other purpose, and its exit handlers might save half-finished work. */
static void stop(void) {
    save(PATCHING_DONE_FILE, "", 0);
    kill(getpid(), SIGKILL);
}

static void give_up(const char *why) {
    save(PATCHING_FAULT_FILE, why, strlen(why));
    stop();
}

static const char *text_of(int result) {
    const char *text = "an unknown error";
    sanitizer.GetResultString(result, &text);
    return text;
}

static bool check(int result) {
    if (result != 0)
        give_up(text_of(result));
    return result == 0;
}

/* The driver refuses machine code that is not for this GPU. */
static bool prepare(const struct launch *launch) {
    char path[PATH_MAX];
    int result = -1;
    if (context)
        return context == launch->context;
    context = launch->context;
    for (int capability = NEWEST_CAPABILITY; result != 0 && capability >= OLDEST_CAPABILITY;
         capability--) {
        TEXT_SET(path, "%s/" PATCHES_FILE, folder, capability);
        result = access(path, R_OK) == 0 ? sanitizer.AddPatchesFromFile(path, context) : result;
    }
    return check(result) && check(sanitizer.Alloc(context, &on_gpu, sizeof(struct patch_counts))) &&
           check(sanitizer.AllocHost(context, &on_host, sizeof(struct patched_launch)));
}

/* An odd stride does not keep step with a grid's rows. */
static bool patch(const struct launch *launch, int64_t blocks) {
    struct patch_counts *counts = on_host;
    uint64_t entry = 0;
    if (sanitizer.PatchInstructions(AT_GLOBAL_ACCESS, launch->module, "on_global") != 0 ||
        sanitizer.PatchInstructions(AT_SHARED_ACCESS, launch->module, "on_shared") != 0 ||
        sanitizer.PatchInstructions(AT_LOCAL_ACCESS, launch->module, "on_local") != 0 ||
        sanitizer.PatchInstructions(AT_ASYNCHRONOUS_COPY, launch->module, "on_copy") != 0 ||
        sanitizer.PatchModule(launch->module) != 0)
        return false;
    sanitizer.GetFunctionPcAndSize(launch->module, launch->name, &entry, &(uint64_t){0});
    memset(counts, 0, sizeof *counts);
    counts->entry = entry;
    counts->block_stride = (uint64_t)blocks / SAMPLED_BLOCKS | 1;
    return check(
               sanitizer.MemcpyHostToDeviceAsync(on_gpu, counts, sizeof *counts, launch->handle)) &&
           check(sanitizer.SetCallbackData(launch->function, on_gpu));
}

static void stop_if_done(void) {
    if (!memchr(seen, false, (size_t)wanted_count))
        stop();
}

static void begin(const struct launch *launch) {
    const int64_t blocks = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    const int64_t threads = (int64_t)launch->block[0] * launch->block[1] * launch->block[2];
    int found = -1;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < wanted_count; i++) {
        if (seen[i] || !text_is(wanted[i].name, launch->name))
            continue;
        const bool is_due = wanted[i].earlier-- <= 0;
        if (wanted[i].blocks == blocks && wanted[i].block_threads == threads) {
            found = is_due ? i : found;
            timed = is_due ? timed : &wanted[i];
        }
    }
    if (timed && check(sanitizer.StreamSynchronize(launch->handle)))
        timed_from_ns = clock_now_ns();
    if (found >= 0 && prepare(launch)) {
        seen[found] = true;
        patched = patch(launch, blocks) ? &wanted[found] : NULL;
    }
    if (patched)
        return;
    stop_if_done();
    pthread_mutex_unlock(&lock);
}

static void end(const struct launch *launch) {
    char name[NAME_MAX];
    TEXT_SET(name, PATCHED_FILE, (int)(patched - wanted));
    ((struct patched_launch *)on_host)->unpatched_ns = unpatched_ns[patched - wanted];
    patched = NULL;
    if (check(sanitizer.StreamSynchronize(launch->handle)) &&
        check(sanitizer.MemcpyDeviceToHost(on_host, on_gpu, sizeof(struct patch_counts),
                                           launch->handle)) &&
        check(sanitizer.StreamSynchronize(launch->handle)))
        save(name, on_host, sizeof(struct patched_launch));
    stop_if_done();
    sanitizer.SetCallbackData(launch->function, NULL);
    sanitizer.UnpatchModule(launch->module);
    pthread_mutex_unlock(&lock);
}

static void end_timing(const struct launch *launch) {
    if (check(sanitizer.StreamSynchronize(launch->handle)))
        unpatched_ns[timed - wanted] = clock_now_ns() - timed_from_ns;
    timed = NULL;
}

static void on_callback(UNUSED void *unused, int domain, uint32_t id, const void *data) {
    const struct launch *launch = data;
    if (domain == DOMAIN_LAUNCH && id == LAUNCH_BEGINS && launch->name && !patched)
        begin(launch);
    else if (domain == DOMAIN_LAUNCH && id == LAUNCH_ENDS && patched)
        end(launch);
    else if (domain == DOMAIN_LAUNCH && id == LAUNCH_ENDS && timed)
        end_timing(launch);
}

bool patching_attach(const char *given_folder) {
    static const struct symbol symbols[] = {SANITIZER_FUNCTIONS(SANITIZER_SYMBOL){NULL, 0}};
    char path[PATH_MAX];
    struct error error;
    void *handle = NULL;
    TEXT_SET(folder, "%s", given_folder);
    TEXT_SET(path, "%s/" WANTED_FILE, folder);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    wanted_count = (int)fread(wanted, sizeof *wanted, MOST_WANTED, file);
    fclose(file);
    char list[4 * PATH_MAX];
    TEXT_SET(list, "%s", getenv(PATCHING_VARIABLE));
    for (char *rest = list; rest;) {
        void *library = library_open((const char *[]){strsep(&rest, ":"), NULL}, &error);
        if (!library || !library_bind(library, symbols, &sanitizer, &error))
            continue;
        const int result = sanitizer.Subscribe(&handle, on_callback, NULL);
        if (result == 0)
            return check(sanitizer.EnableDomain(1, handle, DOMAIN_LAUNCH));
        error_set(&error, STATUS_FAILED, "%s", text_of(result));
    }
    give_up(error.text);
    return false;
}
