#include "base/memory.h"

#include "base/units.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void (*memory_last_words)(void);

static void *or_exit(void *memory) {
    if (memory)
        return memory;
    fputs("roofline: out of memory. Give it a smaller input, or more memory\n", stderr);
    if (memory_last_words)
        memory_last_words();
    _exit(STATUS_FAILED);
}

void *memory_new(size_t bytes) {
    return or_exit(calloc(1, bytes ? bytes : 1));
}

void *memory_uncleared(size_t bytes) {
    return or_exit(malloc(bytes ? bytes : 1));
}

void *memory_copy(const void *items, size_t bytes) {
    return bytes > 0 ? memcpy(memory_uncleared(bytes), items, bytes) : NULL;
}

void *memory_grow(void *items, size_t count, size_t item_bytes) {
    const bool full = (count & (count - 1)) == 0;
    return or_exit(full ? realloc(items, (count ? 2 * count : 1) * item_bytes) : items);
}

static int by_falling_member(const void *a, const void *b, void *offset) {
    const double left = *(const double *)((const char *)a + *(size_t *)offset);
    const double right = *(const double *)((const char *)b + *(size_t *)offset);
    return (left < right) - (left > right);
}

void sort_falling(void *items, size_t count, size_t item_bytes, size_t member_offset) {
    if (count > 0)
        qsort_r(items, count, item_bytes, by_falling_member, &member_offset);
}

bool pages_map(struct pages *pages, size_t bytes, struct error *error) {
    const size_t padded = bytes + 2 * (size_t)HUGE_PAGE_BYTES;
    char *mapping = mmap(NULL, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return fail(error, "cannot allocate %s: %s", show_bytes((double)bytes).text,
                    strerror(errno));
    madvise(mapping, padded, MADV_HUGEPAGE);
    /* Or starting a compiler would make every page copy-on-write, and split the huge ones. */
    madvise(mapping, padded, MADV_DONTFORK);
    const size_t to_boundary = -(uintptr_t)mapping % HUGE_PAGE_BYTES;
    *pages = (struct pages){mapping + to_boundary, mapping, padded};
    return true;
}

void pages_unmap(struct pages *pages) {
    if (pages->mapping)
        munmap(pages->mapping, pages->mapping_bytes);
    *pages = (struct pages){0};
}
