#include "source/cpu_program/objects.h"

#include "base/files.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "source/native/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct object {
    const char *path;
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    GElf_Phdr *segments;
    int segment_count;
    struct symbols *symbols;
};

static void read_segments(struct object *object) {
    size_t count = 0;
    const int file = open(object->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    elf_version(EV_CURRENT);
    object->elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    object->bytes = (const uint8_t *)elf_rawfile(object->elf, &object->size);
    elf_getphdrnum(object->elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; object->bytes && i < count; i++)
        if (gelf_getphdr(object->elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
            segment.p_flags & PF_X)
            *APPEND(object->segments, object->segment_count) = segment;
    close(file);
}

struct object *objects_find(struct objects *objects, const char *path) {
    EACH(object, objects->objects, objects->count)
        if (text_is((*object)->path, path))
            return *object;
    struct object *object = memory_new(sizeof *object);
    object->path = string_of("%s", path);
    object->symbols = symbols_new();
    read_segments(object);
    if (object->segment_count > 0)
        symbols_add_library(object->symbols, path, 0);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers.
    *APPEND(objects->objects, objects->count) = object;
    return object;
}

void objects_free(struct objects *objects) {
    EACH(object, objects->objects, objects->count) {
        symbols_free((*object)->symbols);
        elf_end((*object)->elf);
        free((*object)->segments);
        free(*object);
    }
    free(objects->objects);
}

const char *object_name(const struct object *object) {
    return path_name(object->path);
}

bool object_is_library(const struct object *object) {
    return strstr(object_name(object), ".so");
}

static bool starts_with_any(const struct object *object, const char *const *starts) {
    for (; *starts; starts++)
        if (text_starts(object_name(object), *starts))
            return true;
    return false;
}

bool object_is_openmp(const struct object *object) {
    return starts_with_any(object, (const char *const[]){"libgomp", "libomp", "libiomp", NULL});
}

bool object_is_maths(const struct object *object) {
    return starts_with_any(object, (const char *const[]){"libm.", "libm-", NULL});
}

bool object_is_interpreter(const struct object *object) {
    static const char *const programs[] = {"python", "perl", "ruby", "sh",
                                           "bash",   "dash", "node", NULL};
    const char *name = object_name(object);
    return starts_with_any(object, (const char *const[]){"libpython", "libperl", "libR.", NULL}) ||
           text_index(programs, string_of("%.*s", (int)strcspn(name, "0123456789"), name)) >= 0;
}

bool object_is_runtime(const struct object *object) {
    static const char *const starts[] = {"libc.",     "libc-",    "ld-",         "libpthread",
                                         "libstdc++", "libgcc_s", "libgfortran", "libmpi",
                                         "libopen-",  "libjvm",   "vgpreload",   NULL};
    return starts_with_any(object, starts) || object_is_openmp(object) ||
           object_is_interpreter(object);
}

uint64_t object_address(const struct object *object, uint64_t offset) {
    EACH(segment, object->segments, object->segment_count)
        if (offset - segment->p_offset < segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    return 0;
}

const char *object_symbol(struct object *object, uint64_t address) {
    const char *symbol = symbols_name_at(object->symbols, address);
    return symbol ? string_of("%s", symbol) : NULL;
}

struct where object_where(struct object *object, uint64_t address) {
    return symbols_of_stack(object->symbols, &(struct native_stack){.returns = {address + 1}})
        .where;
}

struct instruction object_instruction(const struct object *object, uint64_t address) {
    EACH(segment, object->segments, object->segment_count) {
        const uint64_t offset = address - segment->p_vaddr + segment->p_offset;
        if (address - segment->p_vaddr < segment->p_filesz && offset < object->size)
            return instruction_decode(object->bytes + offset, object->size - offset);
    }
    return (struct instruction){0};
}
