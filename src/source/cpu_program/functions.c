#include "source/cpu_program/functions.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "source/native/symbols.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A library has a copy of a function for each kind of CPU, and Valgrind's is not the real one. */
static bool names_a_cpu(const char *word) {
    static const char *const starts[] = {
        "avx",         "sse",     "ssse",     "evex",   "fma",        "erms",     "unaligned",
        "rtm",         "x86",     "skylake",  "skx",    "cooperlake", "sapphire", "haswell",
        "sandybridge", "nehalem", "prescott", "katmai", "zen",        "baseline"};
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(word, starts[i], strlen(starts[i])) == 0)
            return true;
    return text_index((const char *[]){"v2", "v3", "v4", NULL}, word) >= 0;
}

static const char *without_cpu(const char *name) {
    char words[LONG_NAME_SIZE];
    char *rest = NULL;
    const char *kept = "";
    bool dropped = false;
    TEXT_SET(words, "%s", name);
    for (const char *word = strtok_r(words, "_", &rest); word; word = strtok_r(NULL, "_", &rest))
        if (kept[0] && names_a_cpu(word))
            dropped = true;
        else
            STRING_ADD(kept, "%s%s", kept[0] ? "_" : "", word);
    return dropped ? kept : name;
}

/* Clang may not name the parent of a region, and gfortran calls the main program MAIN__. */
static const char *name_of(const struct object *object, const char *symbol) {
    const char *name = !symbol ? "" : symbol[0] == '.' ? symbol : function_of(symbol);
    if (!name[0])
        return object_name(object)[0] && !text_is(object_name(object), "???")
                   ? string_of("%s (no symbols)", object_name(object))
                   : string_of("generated code");
    name += text_starts(name, "__ieee754_") ? strlen("__ieee754_") : 0;
    return object_is_library(object) ? without_cpu(name) : string_of("%s", name);
}

static int entry_named(struct functions *functions, struct object *object, const char *key,
                       const char *name) {
    uint32_t *index = map_at(&functions->by_name, (uintptr_t)object, (uintptr_t)key);
    if (!*index) {
        const struct cpu_metrics cpu = {.library =
                                            object_is_library(object) ? object_name(object) : NULL,
                                        .is_runtime = object_is_runtime(object),
                                        .is_interpreter = object_is_interpreter(object)};
        struct entry *entry = APPEND(functions->entries, functions->count);
        *entry = (struct entry){.function = kernel_named(name, SOURCE_MEASURED), .object = object};
        entry->function.cpu = COPY_OF(&cpu, 1);
        *index = (uint32_t)functions->count;
    }
    return (int)*index - 1;
}

/* Twice the entry's number from 1, and one more for the code of a region. */
static uint32_t look_up(struct functions *functions, struct object *object, uint64_t address) {
    uint32_t *known = map_at(&functions->by_address, (uintptr_t)object, address);
    if (*known)
        return *known;
    const char *symbol = object_symbol(object, address);
    const char *name = name_of(object, symbol);
    const bool is_region = symbol && (strstr(symbol, "._omp_fn") || strstr(symbol, "omp_outlined"));
    int index = entry_named(functions, object, name, name);
    if (is_region && functions->entries[index].keeps_regions_apart) {
        functions->entries[index].function.name = string_of("%s (serial part)", name);
        functions->entries[index].has_regions = false;
        index = entry_named(functions, object, string_of("%s (regions)", name), name);
    }
    functions->entries[index].has_regions |= is_region;
    *known = 2 * ((uint32_t)index + 1) + is_region;
    return *known;
}

int functions_at(struct functions *functions, struct object *object, uint64_t address) {
    return (int)(look_up(functions, object, address) / 2) - 1;
}

bool functions_is_region(struct functions *functions, struct object *object, uint64_t address) {
    return look_up(functions, object, address) % 2;
}

void functions_forget_addresses(struct functions *functions) {
    map_free(&functions->by_address);
}

void functions_free(struct functions *functions) {
    objects_free(&functions->objects);
    EACH(entry, functions->entries, functions->count)
        free(entry->function.cpu);
    free(functions->entries);
    map_free(&functions->by_address);
    map_free(&functions->by_name);
}
