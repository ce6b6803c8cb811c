/* Puts the frames and the modules that a profile names on the capture's tree of stacks. */
#include "source/capture/capture.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Past this, a new frame has its caller's number. */
enum { MOST_FRAMES = 1 << 20 };

/* PyTorch's profiler adds a class and a number, as in "Linear_3". The hooks that give each layer an
 * NVTX range, as vLLM's do, add a path. */
static const char NUMBERED_MODULE[] = "nn.Module: ";
static const char NAMED_MODULE[] = "{'Module': '";

/* The profiler drops the folders of Python's path, so an installed file looks like a script's. */
static const char *path_as_installed(const char *file) {
    static const char *const pythons[] = {"abc",
                                          "asyncio",
                                          "collections",
                                          "concurrent",
                                          "contextlib",
                                          "copy",
                                          "dataclasses",
                                          "enum",
                                          "functools",
                                          "importlib",
                                          "inspect",
                                          "json",
                                          "logging",
                                          "multiprocessing",
                                          "os",
                                          "pathlib",
                                          "pickle",
                                          "posixpath",
                                          "queue",
                                          "random",
                                          "re",
                                          "runpy",
                                          "selectors",
                                          "socket",
                                          "threading",
                                          "traceback",
                                          "types",
                                          "typing",
                                          "typing_extensions",
                                          "warnings",
                                          "weakref",
                                          "_weakrefset",
                                          NULL};
    static const char *const libraries[] = {
        "accelerate", "deepspeed",       "diffusers",    "lightning", "peft", "pytorch_lightning",
        "timm",       "torch_geometric", "transformers", "trl",       "vllm", NULL};
    if (file[0] == '/' || file[0] == '<')
        return file;
    const char *package = string_of("%.*s", (int)strcspn(file, "./"), file);
    const char *installed = string_of("/site-packages/%s", file);
    if (text_index(pythons, package) >= 0)
        return string_of("/lib/python3/%s", file);
    return text_index(libraries, package) >= 0 || python_frame_owner(installed) == OWNER_FRAMEWORK
               ? installed
               : file;
}

static uint32_t add_code(struct capture *capture, uint32_t caller, const char *text) {
    const char *end = strstr(text, "): ");
    const char *start = end ? memrchr(text, '(', (size_t)(end - text)) : NULL;
    if (!start)
        return caller;
    const long line = strtol(start + 1, NULL, 10);
    const struct code_frame frame = {.file = string_of("%.*s", (int)(start - text), text),
                                     .function = string_of("%s", end + strlen("): ")),
                                     .source = string_of("%s", ""),
                                     .line = line > 0 && line < INT_MAX ? (int)line : 0};
    return stacks_add_as(&capture->stacks, caller, frame, path_as_installed(frame.file));
}

/* Its path is the classes that it is under, from below the model. It keeps the first that it has,
 * since a checkpoint calls it again from the backward pass. */
static struct module_name numbered_module(struct capture *capture, uint32_t caller,
                                          const char *text) {
    const char *name = text + strlen(NUMBERED_MODULE);
    const char *number = strrchr(name, '_');
    const char *class_name =
        string_of("%.*s", (int)(number ? (size_t)(number - name) : strlen(name)), name);
    const uint32_t first = *map_at(&capture->module_frames, (uintptr_t)text, 0);
    const struct module_name outer = stacks_module(&capture->stacks, caller);
    if (first)
        return stacks_module(&capture->stacks, first);
    return (struct module_name){.class_name = class_name,
                                .path = outer.path ? string_of("%s.%s", outer.path, class_name)
                                        : outer.class_name ? class_name
                                                           : NULL};
}

static uint32_t add_module(struct capture *capture, uint32_t caller, const char *text) {
    const bool is_named = text_starts(text, NAMED_MODULE);
    const char *path = text + (is_named ? strlen(NAMED_MODULE) : 0);
    const struct module_name module =
        is_named ? (struct module_name){.class_name = string_of("Module"),
                                        .path = string_of("%.*s", (int)strcspn(path, "'"), path)}
                 : numbered_module(capture, caller, text);
    const struct code_frame frame = {.file = string_of("<nn.Module>"),
                                     .function = module.class_name,
                                     .source = string_of("%s", "")};
    const uint32_t number = stacks_add(&capture->stacks, caller, frame, module);
    uint32_t *first = map_at(&capture->module_frames, (uintptr_t)text, 0);
    *first = *first ? *first : number;
    return number;
}

bool capture_names_module(const char *text) {
    return text_starts(text, NUMBERED_MODULE) || text_starts(text, NAMED_MODULE);
}

uint32_t capture_frame(struct capture *capture, uint32_t caller, const char *text) {
    uint32_t *number = map_at(&capture->known_frames, (uintptr_t)text, caller);
    if (*number == 0 && capture->stacks.count < MOST_FRAMES)
        *number = (capture_names_module(text) ? add_module : add_code)(capture, caller, text);
    return *number ? *number : caller;
}
