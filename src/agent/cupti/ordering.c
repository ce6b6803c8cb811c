/* Records what orders the GPU's work across streams, and what each wait of the host is for. */
#include "agent/cupti/cupti.h"

#include <string.h>

enum { NO_ARGUMENT = -1 };

/* Each function's stream and event are its first arguments, in either order. */
static const struct ordering_call {
    const char *start; /* Of its name. */
    enum ordering_kind kind;
    int stream_at, event_at;
} ordering_calls[] = {{"cuEventRecord", ORDERING_EVENT_RECORDED, 1, 0},
                      {"cuStreamWaitEvent", ORDERING_STREAM_AWAITS_EVENT, 0, 1},
                      {"cuEventSynchronize", ORDERING_HOST_AWAITS_EVENT, NO_ARGUMENT, 0},
                      {"cuStreamSynchronize", ORDERING_HOST_AWAITS_STREAM, 0, NO_ARGUMENT}};

const struct ordering_call *ordering_call_named(const char *name) {
    for (int i = 0; i < COUNT_OF(ordering_calls); i++)
        if (text_starts(name, ordering_calls[i].start))
            return &ordering_calls[i];
    return NULL;
}

void ordering_record(const struct ordering_call *known, const CUpti_CallbackData *call,
                     int64_t start_ns) {
    void *const *arguments = call->functionParams;
    const bool is_per_thread = text_ends(call->functionName, "_ptsz");
    uint32_t stream = 0;
    if (known->stream_at != NO_ARGUMENT &&
        cupti.GetStreamIdEx(call->context, arguments[known->stream_at], is_per_thread, &stream) !=
            CUPTI_SUCCESS)
        return;
    sink_put((struct record){
        .value = known->event_at == NO_ARGUMENT ? 0 : (uintptr_t)arguments[known->event_at],
        .start_ns = start_ns,
        .end_ns = start_ns,
        .lane = (uint16_t)stream,
        .kind = RECORD_ORDERING,
        .detail = (uint8_t)known->kind});
}
