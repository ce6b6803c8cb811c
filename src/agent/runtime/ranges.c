/* The named ranges that a thread is in, and NVTX as a source of them. NVTX loads this library by
 * itself, perhaps before CUDA starts and in processes that never use it, so nothing is recorded
 * until tracing is on. */
#include "agent/runtime/places.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MOST_RANGES = 16, RANGE_NAME_SIZE = 64 };

static _Thread_local struct ranges {
    struct range {
        const void *key;
        char name[RANGE_NAME_SIZE];
    } open[MOST_RANGES];
    int count, too_deep;
    const char *text; /* NULL if they have changed since it was made. */
} ranges;

/* "step 17" and "step_18" are one range, but "conv1" and "conv2" are two. */
static void copy_without_counters(char *to, const char *from) {
    static const char SEPARATORS[] = " _-#:=/.,";
    size_t used = 0;
    for (const char *c = from; *c && used + 1 < RANGE_NAME_SIZE; c++) {
        const bool counts =
            isdigit((unsigned char)*c) && (used == 0 || strchr(SEPARATORS, to[used - 1]));
        if (!counts)
            to[used++] = (char)((unsigned char)*c < ' ' ? ' ' : *c);
        else if (used > 0 && !isdigit((unsigned char)c[1]) && (!c[1] || strchr(SEPARATORS, c[1])))
            used--;
    }
    while (used > 0 && strchr(SEPARATORS, to[used - 1]))
        used--;
    to[used] = '\0';
}

void range_open(const void *key, const char *name) {
    struct ranges *own = &ranges;
    if (own->count == MOST_RANGES) {
        own->too_deep++;
        return;
    }
    struct range *range = &own->open[own->count++];
    copy_without_counters(range->name, name ? name : "");
    range->key = key;
    own->text = NULL;
    mark_record(MARK_RANGE);
}

void range_close(const void *key) {
    struct ranges *own = &ranges;
    if (own->too_deep > 0) {
        own->too_deep--;
        return;
    }
    for (int i = own->count - 1; i >= 0; i--)
        if (own->open[i].key == key) {
            own->text = NULL;
            memmove(&own->open[i], &own->open[i + 1],
                    (size_t)(--own->count - i) * sizeof *own->open);
            return;
        }
}

const char *ranges_text(void) {
    struct ranges *own = &ranges;
    char text[RANGES_SIZE];
    if (own->text)
        return own->text;
    text[0] = '\0';
    for (int i = 0; i < own->count && strlen(text) + RANGE_NAME_SIZE < RANGES_SIZE; i++)
        if (own->open[i].name[0])
            TEXT_ADD(text, "%s\t", own->open[i].name);
    return own->text = text[0] ? cache_text(text) : "";
}

/* NVTX's interface to tools, which is declared here since its headers are a package of their own.
 */
enum { NVTX_CALLBACKS = 1, NVTX_CORE = 1, NVTX_DOMAINS = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE = 2, MESSAGE_REGISTERED = 3 };

struct nvtx_event {
    char colour_and_payload[32];
    int32_t message_type;
    const void *message;
};

typedef void nvtx_function(void);
struct nvtx_callbacks {
    size_t size;
    int (*get_table)(int module, nvtx_function ****table, unsigned *size);
};

/* The default domain is NULL. */
static const char USERS_DOMAIN, LIBRARYS_DOMAIN;

/* XLA annotates every operation if it is given a domain, which would slow it. */
static const void *create_domain(const char *name) {
    static const char *const libraries[] = {"CCCL",   "NCCL",     "cuBLAS",   "cuDNN",
                                            "cuFFT",  "cuSPARSE", "cuSOLVER", "libcudf",
                                            "librmm", "NVSHMEM",  "TensorRT", NULL};
    if (name && (text_is(name, "TSL") || text_is(name, "XLA")))
        return NULL;
    return name && text_index(libraries, name) >= 0 ? &LIBRARYS_DOMAIN : &USERS_DOMAIN;
}

static const char *register_string(UNUSED const void *domain, const char *text) {
    return text ? strndup(text, RANGE_NAME_SIZE) : NULL;
}

static int push_text(const char *name) {
    range_open(NULL, name);
    return ranges.count - 1;
}

static int push_wide(const wchar_t *name) {
    char text[RANGE_NAME_SIZE] = "";
    for (size_t i = 0; name && name[i] && i + 1 < sizeof text; i++)
        text[i] = (char)(name[i] < 0x80 ? name[i] : '?');
    return push_text(text);
}

static int push_event(const struct nvtx_event *event) {
    const int type = event ? event->message_type : 0;
    return type == MESSAGE_WIDE
               ? push_wide(event->message)
               : push_text(type == MESSAGE_ASCII || type == MESSAGE_REGISTERED ? event->message
                                                                               : NULL);
}

static int pop(void) {
    range_close(NULL);
    return ranges.count;
}

static int push_in_domain(const void *domain, const struct nvtx_event *event) {
    return domain == &LIBRARYS_DOMAIN ? 0 : push_event(event);
}

static int pop_in_domain(const void *domain) {
    return domain == &LIBRARYS_DOMAIN ? 0 : pop();
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t));
int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t)) {
    static const struct {
        int module;
        unsigned id;
        nvtx_function *function;
    } hooks[] = {{NVTX_CORE, 8, (nvtx_function *)push_event},
                 {NVTX_CORE, 9, (nvtx_function *)push_text},
                 {NVTX_CORE, 10, (nvtx_function *)push_wide},
                 {NVTX_CORE, 11, (nvtx_function *)pop},
                 {NVTX_DOMAINS, 4, (nvtx_function *)push_in_domain},
                 {NVTX_DOMAINS, 5, (nvtx_function *)pop_in_domain},
                 {NVTX_DOMAINS, 10, (nvtx_function *)register_string},
                 {NVTX_DOMAINS, 12, (nvtx_function *)create_domain}};
    const struct nvtx_callbacks *callbacks = get_exports(NVTX_CALLBACKS);
    for (int i = 0; callbacks && i < COUNT_OF(hooks); i++) {
        nvtx_function ***table = NULL;
        unsigned size = 0;
        if (callbacks->get_table(hooks[i].module, &table, &size) && hooks[i].id < size &&
            table[hooks[i].id])
            *table[hooks[i].id] = hooks[i].function;
    }
    return callbacks != NULL;
}
