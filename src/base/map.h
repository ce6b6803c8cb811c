/* A hash table to numbers, which compares whole keys. All zero is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot *slots;
    size_t size, count;
};

/* The value of a key, which starts as 0. The pointer lasts until the next call. */
uint32_t *map_at(struct map *map, uint64_t first_key, uint64_t second_key);

/* The same for a key of any length, which is copied. It must have no padding. */
uint32_t *map_at_bytes(struct map *map, const void *bytes, size_t count);

/* 0 for a key that it lacks, which is not added. */
uint32_t map_find_bytes(const struct map *map, const void *bytes, size_t count);

void map_free(struct map *map);
