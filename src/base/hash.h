#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* It only chooses where to look in a table. Equal hashes never stand for equal keys. */
static inline uint64_t hash_of(const void *bytes, size_t count) {
    uint64_t hash = count;
    uint64_t word = 0;
    size_t done = 0;
    for (; done + sizeof word <= count; done += sizeof word) {
        memcpy(&word, (const char *)bytes + done, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 29;
    }
    for (; done < count; done++)
        hash = (hash ^ ((const unsigned char *)bytes)[done]) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}
