/* Finds OpenCL's drivers, and opens its loader. */
#include "backend/opencl/state.h"

#include "base/library.h"
#include "base/scratch.h"
#include "base/strings.h"
#include "base/text.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct opencl cl;

#define OPENCL_SYMBOL(result, name, ...) {"cl" #name, offsetof(struct opencl, name)},
static const struct symbol symbols[] = {OPENCL_FUNCTIONS(OPENCL_SYMBOL){NULL, 0}};

static const char *advice(int status) {
    switch (status) {
    case OCL_MEM_OBJECT_ALLOCATION_FAILURE:
    case OCL_OUT_OF_HOST_MEMORY:
        return "the device's memory is full";
    case OCL_INVALID_BUFFER_SIZE:
        return "the buffer is larger than this device allows";
    case OCL_OUT_OF_RESOURCES:
        return "a kernel went out of bounds, was stopped by a display's watchdog, or needs more "
               "than the device has";
    case OCL_INVALID_WORK_GROUP_SIZE:
        return "a work group is larger than this device allows";
    default:
        return NULL;
    }
}

bool opencl_check(int status, const char *call, struct error *error) {
    if (status == OCL_SUCCESS)
        return true;
    return advice(status) ? fail(error, "%s (%s)", advice(status), call)
                          : fail(error, "%s failed with OpenCL's error %d", call, status);
}

static const char *variable_or(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && value[0] ? value : otherwise;
}

static void add_drivers(const char *names, char drivers[MAX_DRIVERS][DRIVER_SIZE], int *count) {
    for (names += strspn(names, ":"); *names && *count < MAX_DRIVERS; names += strspn(names, ":")) {
        const size_t length = strcspn(names, ":");
        text_format(drivers[(*count)++], DRIVER_SIZE, "%.*s", (int)length, names);
        names += length;
    }
}

/* A driver is a library, or a file that names one. These are the places where loaders look. */
int opencl_list_drivers(char drivers[MAX_DRIVERS][DRIVER_SIZE]) {
    const char *folder = variable_or("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
    const char *chosen = variable_or("OCL_ICD_VENDORS", folder);
    int count = 0;
    add_drivers(variable_or("OCL_ICD_FILENAMES", ""), drivers, &count);
    if (chosen != folder && !path_is_folder(chosen)) {
        const struct path in_folder = path_join(folder, chosen);
        add_drivers(path_is_file(in_folder.text) ? in_folder.text : chosen, drivers, &count);
        return count;
    }
    glob_t found = {0};
    glob(path_join(chosen, "*.icd").text, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && count < MAX_DRIVERS; i++)
        text_format(drivers[count++], DRIVER_SIZE, "%s", found.gl_pathv[i]);
    globfree(&found);
    return count;
}

/* A loader reads its folder of drivers at the first call. A folder is the one form that all loaders
 * take. */
static bool confine(const char *driver, struct path *folder, struct error *error) {
    if (!scratch_make(NULL, folder, error))
        return false;
    const struct path entry = path_join(folder->text, "only.icd");
    struct path whole;
    if (!text_ends(driver, ".icd")) {
        if (!file_write(entry.text, string_of("%s\n", driver), error))
            return false;
    } else if (!realpath(driver, whole.text) || symlink(whole.text, entry.text) != 0) {
        return fail(error, "cannot use %s: %s", driver, strerror(errno));
    }
    unsetenv("OCL_ICD_FILENAMES");
    return setenv("OCL_ICD_VENDORS", path_join(folder->text, "").text, 1) == 0;
}

bool opencl_start(const char *driver, cl_handle platforms[MAX_PLATFORMS], uint32_t *count,
                  struct error *error) {
    struct path folder = {""};
    *count = 0;
    bool ok = confine(driver, &folder, error);
    void *library = ok ? library_open((const char *[]){"libOpenCL.so.1", NULL}, error) : NULL;
    ok = ok && (!library || library_bind(library, symbols, &cl, error) ||
                within(error, "the loader is older than OpenCL 1.2"));
    if (ok && library && cl.GetPlatformIDs(MAX_PLATFORMS, platforms, count) != OCL_SUCCESS)
        *count = 0;
    if (ok)
        error_set(error, STATUS_FAILED, "%s",
                  library ? "it offers no device" : "the loader, libOpenCL.so.1, was not found");
    *count = *count < MAX_PLATFORMS ? *count : MAX_PLATFORMS;
    scratch_remove(&folder);
    return ok;
}
