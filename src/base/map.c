#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

/* A key of bytes has their hash and their count as its numbers. */
struct map_slot {
    uint64_t first_key, second_key;
    void *bytes;
    uint32_t value;
    bool used;
};

static struct map_slot *slot_of(const struct map *map, uint64_t first_key, uint64_t second_key,
                                const void *bytes) {
    for (size_t at = random_bits(first_key + 0x9E3779B97F4A7C15U * second_key);; at++) {
        struct map_slot *slot = &map->slots[at & (map->size - 1)];
        if (!slot->used || (slot->first_key == first_key && slot->second_key == second_key &&
                            (bytes && slot->bytes ? memcmp(slot->bytes, bytes, second_key) == 0
                                                  : slot->bytes == bytes)))
            return slot;
    }
}

static void grow(struct map *map) {
    const struct map old = *map;
    map->size = old.size ? 2 * old.size : 64;
    map->slots = memory_new(map->size * sizeof *map->slots);
    EACH(slot, old.slots, old.size)
        if (slot->used)
            *slot_of(map, slot->first_key, slot->second_key, slot->bytes) = *slot;
    free(old.slots);
}

static uint32_t *value_of(struct map *map, uint64_t first_key, uint64_t second_key,
                          const void *bytes) {
    if (2 * map->count >= map->size)
        grow(map);
    struct map_slot *slot = slot_of(map, first_key, second_key, bytes);
    if (!slot->used) {
        *slot = (struct map_slot){.first_key = first_key,
                                  .second_key = second_key,
                                  .bytes = bytes ? memcpy(memory_new(second_key), bytes, second_key)
                                                 : NULL,
                                  .used = true};
        map->count++;
    }
    return &slot->value;
}

uint32_t *map_at(struct map *map, uint64_t first_key, uint64_t second_key) {
    return value_of(map, first_key, second_key, NULL);
}

uint32_t *map_at_bytes(struct map *map, const void *bytes, size_t count) {
    return value_of(map, hash_of(bytes, count), count, bytes);
}

uint32_t map_find_bytes(const struct map *map, const void *bytes, size_t count) {
    return map->size ? slot_of(map, hash_of(bytes, count), count, bytes)->value : 0;
}

void map_free(struct map *map) {
    EACH(slot, map->slots, map->size)
        free(slot->bytes);
    free(map->slots);
    *map = (struct map){0};
}
