#include "agent/runtime/places.h"

#include "agent/python/python.h"
#include "base/random.h"

#include <string.h>

static atomic_uint place_count;
static atomic_bool seen_python;

/* All that a Python thread's place is made of. It is a key, so it has no padding. */
struct call_site {
    const struct python_code *code; /* The frame that has the line; NULL for none. */
    const char *function, *node, *ranges;
    int64_t offset;
    uint32_t activity, forward;
};

uint32_t place_new(void) {
    const uint32_t place = place_count < MOST_RECORDED_PLACES ? ++place_count : 0;
    return place < MOST_RECORDED_PLACES ? place : 0;
}

/* Another thread may use the place as soon as it is in the cache, so it is recorded first. */
uint32_t place_for(struct cache *cache, const void *key, size_t bytes,
                   struct place_record *definition) {
    struct cache_entry *entry = cache_add(cache, key, bytes);
    const uint32_t known = entry ? entry->value : 0;
    const uint32_t place = known ? known : place_new();
    definition->is_written = place != known;
    if (!definition->is_written)
        return place;
    definition->record.correlation = place;
    sink_put_bytes(definition->record, definition->content, definition->bytes);
    if (entry)
        entry->value = place;
    return place;
}

bool places_are_pythons(void) {
    return seen_python;
}

/* What called backward() says less than the forward operator does. */
static bool starts_backward(const char *file) {
    return text_ends(file, "/torch/autograd/graph.py") ||
           text_ends(file, "/torch/autograd/__init__.py");
}

static bool is_unnamed(const char *function) {
    return function[0] == '<' && (text_is(function, "<genexpr>") || text_ends(function, "comp>"));
}

/* A comprehension has no name, so it takes that of the function around it. The outermost activity
 * holds, since a compiler imports and a loader compiles, but for the two ways of loading. Gives a
 * digest of the whole stack. */
static uint64_t choose_frame(struct python_walk *walk, bool in_backward, struct call_site *site) {
    enum ownership best = OWNER_FRAMEWORK;
    uint64_t digest = 0;
    while (python_next(walk) && !(in_backward && starts_backward(walk->code->file))) {
        const struct python_code *code = walk->code;
        digest = random_bits(digest + (uintptr_t)code) + (uint64_t)walk->offset;
        if (code->activity != ACTIVITY_OWN && site->activity != ACTIVITY_AWAITING_LOADER &&
            !(code->activity == ACTIVITY_IMPORTING && best == OWNER_USER))
            site->activity = code->activity;
        if (code->owner > best ||
            (site->code && is_unnamed(site->function) && code->file == site->code->file))
            site->function = code->function;
        if (code->owner > best) {
            site->code = code;
            site->offset = walk->offset;
            best = code->owner;
        }
    }
    if (in_backward && best < OWNER_USER) {
        site->code = NULL;
        site->function = "";
        site->offset = 0;
    }
    return digest;
}

/* The instructions of one line share a record. */
static uint32_t record_site(const struct call_site *site) {
    static struct cache lines;
    const char *file = site->code ? site->code->file : "";
    const int line = site->code ? python_line(site->code, (int)site->offset) : 0;
    const uint64_t key[] = {(uintptr_t)file,       (uintptr_t)site->function,
                            (uintptr_t)site->node, (uintptr_t)site->ranges,
                            (uint64_t)line,        site->activity,
                            site->forward};
    char text[LONGEST_RECORD_TEXT / 2];
    TEXT_SET(text, "%s\n%s\n%s\n%s\n", file, site->function, site->node, site->ranges);
    const struct record record = {.start_ns = line,
                                  .end_ns = site->forward,
                                  .kind = RECORD_PLACE,
                                  .detail = (uint8_t)site->activity};
    return place_for(
        &lines, key, sizeof key,
        &(struct place_record){.record = record, .content = text, .bytes = strlen(text)});
}

static uint32_t known_place(const struct call_site *site) {
    static struct cache sites;
    struct cache_entry *entry = cache_add(&sites, site, sizeof *site);
    const uint32_t place = entry && entry->value ? entry->value : record_site(site);
    if (entry && !entry->value)
        entry->value = place;
    return place;
}

/* A new stack under a known line may run new operators. Its digest only decides when those are
 * looked at, and never what is recorded. */
static void note_stack(uint64_t digest, uint32_t place) {
    static struct cache stacks;
    const uint64_t key[] = {digest, place};
    if (!cache_find(&stacks, key, sizeof key) && cache_add(&stacks, key, sizeof key))
        operators_wake(NEW_STACK);
}

/* A stack that breaks off may lack the user's own frame, so it has no place. */
static uint32_t place_of(struct python_walk walk, const struct backward *backward) {
    struct call_site site = {.function = "",
                             .node = backward ? backward->name : "",
                             .ranges = walk.tenure == PEEK_HELD ? ranges_text() : "",
                             .forward = backward ? backward->forward : 0};
    const uint64_t digest = choose_frame(&walk, backward, &site);
    if (walk.is_broken)
        return 0;
    const uint32_t place = known_place(&site);
    if (walk.tenure == PEEK_HELD)
        note_stack(digest, place);
    return place;
}

static bool has_frames(struct python_walk walk) {
    return python_next(&walk) || walk.is_broken;
}

uint32_t place_in_python(void) {
    const struct python_walk walk = python_walk_of(python_state(), PEEK_HELD);
    return has_frames(walk) ? place_of(walk, NULL) : 0;
}

/* A range of the program's own is known by its name, and PyTorch's by the line that opened it. */
void mark_record(enum mark_kind kind) {
    if (tracer_phase != TRACER_ON)
        return;
    const struct call_site named = {.function = "", .node = "", .ranges = ranges_text()};
    const int64_t now_ns = clock_now_ns();
    sink_put(
        (struct record){.start_ns = now_ns,
                        .end_ns = now_ns,
                        .correlation = kind == MARK_RANGE ? known_place(&named) : place_in_python(),
                        .kind = RECORD_MARK,
                        .detail = (uint8_t)kind});
}

/* PyTorch's backward threads and JAX's work for a Python thread, and have no frames of their own.
 */
uint32_t place_here(enum call_kind kind) {
    const struct python_walk walk = python_walk_of(python_state(), PEEK_HELD);
    const struct backward *backward = pytorch_backward();
    const bool in_python = has_frames(walk);
    if (backward->forward && (backward->depth > 0 || !in_python))
        return place_of(walk, backward);
    if (!in_python)
        return seen_python ? callers_latest_place(kind == CALL_COPY || kind == CALL_WAIT)
                           : native_place();
    if (!seen_python)
        seen_python = true;
    const uint32_t place = place_of(walk, NULL);
    pytorch_note_forward(place);
    return place;
}

uint32_t place_of_python_thread(const void *state) {
    const struct python_walk walk = python_walk_of(state, PEEK_FOREIGN);
    return has_frames(walk) ? place_of(walk, NULL) : 0;
}
