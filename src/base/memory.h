#pragma once

#include "base/error.h"

#include <stddef.h>

#define KIB 1024.0
#define MIB (1024.0 * KIB)
#define GIB (1024.0 * MIB)

/* Zeroed memory for bookkeeping, released with free(). If even that is not to be had, the process
 * ends with a message, after calling `memory_last_words` if that is set. */
extern void (*memory_last_words)(void);
void *memory_new(size_t bytes) __attribute__((returns_nonnull, malloc));

/* The same, for a large buffer of which little may be used. */
void *memory_uncleared(size_t bytes) __attribute__((returns_nonnull, malloc));

/* The same, as a copy of an array that will not grow. It is NULL if there are no items. */
void *memory_copy(const void *items, size_t bytes);
#define COPY_OF(items, count) memory_copy(items, (size_t)(count) * sizeof *(items))

/* Makes room for item `count` of an array that starts as NULL and grows one item at a time. The new
 * item is not zeroed. It ends the process likewise. */
void *memory_grow(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
#define APPEND(items, count)                                                                       \
    ((items) = memory_grow(items, (size_t)(count), sizeof *(items)), &(items)[(count)++])

/* Runs `item` over the `count` items of an array, which is NULL if there are none. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is declared.
#define EACH(item, items, count)                                                                   \
    for (__typeof__((items)[0]) *item = (items); (item) && (item) < (items) + (count); (item)++)
// NOLINTEND(bugprone-macro-parentheses)

/* Sorts an array by one of its members, a double, with the largest first. */
void sort_falling(void *items, size_t count, size_t item_bytes, size_t member_offset);
#define SORT_FALLING(items, count, member)                                                         \
    sort_falling(items, (size_t)(count), sizeof *(items), offsetof(__typeof__(*(items)), member))

/* A data array. Its pages are untouched, so each lands on the NUMA node of the thread that first
 * writes it, and huge where the kernel allows. Unmapping a zeroed struct does nothing. */
struct pages {
    void *start;
    void *mapping;
    size_t mapping_bytes;
};

bool pages_map(struct pages *pages, size_t bytes, struct error *error);
void pages_unmap(struct pages *pages);
