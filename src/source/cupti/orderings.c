#include "source/cupti/orderings.h"

#include <stdlib.h>

void orderings_add(struct part_orderings *orderings, const struct record *record, int64_t at_ns) {
    struct ordering ordering = {.until_ns = at_ns, .awaited = record->lane};
    uint32_t *index = map_at(&orderings->indices, record->value, 0);
    if (record->detail == ORDERING_EVENT_RECORDED) {
        if (*index == 0 || !orderings->recordings) {
            *APPEND(orderings->recordings, orderings->recording_count) = ordering;
            *index = (uint32_t)orderings->recording_count;
        }
        orderings->recordings[*index - 1] = ordering;
        return;
    }
    const bool awaits_event = record->detail != ORDERING_HOST_AWAITS_STREAM;
    if (record->detail >= ORDERING_KINDS || (awaits_event && *index == 0))
        return;
    if (awaits_event)
        ordering = orderings->recordings[*index - 1];
    ordering.at_ns = at_ns;
    ordering.host_waits = record->detail != ORDERING_STREAM_AWAITS_EVENT;
    ordering.waiter = ordering.host_waits ? ordering.awaited : record->lane;
    *APPEND(orderings->at, orderings->count) = ordering;
}

void orderings_finish(const struct part_orderings *orderings, const uint32_t *lanes,
                      struct events *events) {
    EACH(own, orderings->at, orderings->count) {
        struct ordering ordering = *own;
        if (lanes[own->waiter] == 0 || lanes[own->awaited] == 0)
            continue;
        ordering.waiter = (uint16_t)(lanes[own->waiter] - 1);
        ordering.awaited = (uint16_t)(lanes[own->awaited] - 1);
        *APPEND(events->orderings, events->ordering_count) = ordering;
    }
}

void orderings_free(struct part_orderings *orderings) {
    free(orderings->at);
    free(orderings->recordings);
    map_free(&orderings->indices);
}
