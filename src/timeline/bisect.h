/* Finds a time in an array that is sorted by one of its int64_t fields. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct sorted_times {
    const void *items;
    size_t count, item_bytes, offset;
};

#define TIMES_OF(array, length, field)                                                             \
    ((struct sorted_times){.items = (array),                                                       \
                           .count = (length),                                                      \
                           .item_bytes = sizeof *(array),                                          \
                           .offset = offsetof(__typeof__(*(array)), field)})

static inline size_t bisect_times(struct sorted_times times, int64_t ns, bool counts_equal) {
    size_t low = 0;
    for (size_t high = times.count; low < high;) {
        const size_t middle = (low + high) / 2;
        int64_t at_ns = 0;
        memcpy(&at_ns, (const char *)times.items + middle * times.item_bytes + times.offset,
               sizeof at_ns);
        if (at_ns < ns || (counts_equal && at_ns == ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline size_t count_before(struct sorted_times times, int64_t ns) {
    return bisect_times(times, ns, false);
}

static inline size_t count_through(struct sorted_times times, int64_t ns) {
    return bisect_times(times, ns, true);
}
