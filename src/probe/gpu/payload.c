#include "probe/gpu/payload.h"

#include "base/random.h"

#include <string.h>

/* It repeats, so that it is made and checked at memory's speed. An odd period shows a piece that
 * has landed in the wrong place. */
enum { PERIOD_WORDS = 8191, PERIOD_BYTES = PERIOD_WORDS * sizeof(uint64_t) };

static const uint64_t *period(void) {
    static uint64_t words[PERIOD_WORDS];
    if (!words[0])
        for (uint64_t i = 0; i < PERIOD_WORDS; i++)
            words[i] = random_bits(i);
    return words;
}

static size_t piece_bytes(size_t left) {
    return left < PERIOD_BYTES ? left : PERIOD_BYTES;
}

void payload_fill(void *host, size_t bytes) {
    for (size_t at = 0; at < bytes; at += PERIOD_BYTES)
        memcpy((char *)host + at, period(), piece_bytes(bytes - at));
}

bool payload_check(const void *host, size_t bytes, struct error *error) {
    for (size_t at = 0; at < bytes; at += PERIOD_BYTES)
        if (memcmp((const char *)host + at, period(), piece_bytes(bytes - at)) != 0)
            return fail(error, "the data that arrived is not the data that was sent");
    return true;
}
