/* The stack of a thread that runs machine code.
 *
 * Unwinding takes longer than a launch, so it is done once for each stack. A return address fixes
 * the size of its frame, and so where the next one lies. The cache holds those steps as a tree. An
 * entry and the next address are the key of the next entry, which has the position of the address
 * after that, or at the end the place. */
#include "agent/runtime/places.h"

#include <string.h>
#include <unwind.h>

enum { IS_PLACE = 1 << 23 };
_Static_assert((int)MOST_RECORDED_PLACES < (int)IS_PLACE, "a place and its mark fit in the cache");

static struct cache steps;

struct unwinding {
    struct native_stack stack;
    const uintptr_t *base;
    uint32_t positions[MOST_NATIVE_FRAMES]; /* In words from the base, plus 1. */
    int count;
    uintptr_t below; /* Where the last frame ended. */
    bool repeatable;
};

/* x86-64 keeps a return address at the top of the frame that it returns from, and Arm lower down.
 */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *data) {
    struct unwinding *unwinding = data;
    const uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t top = _Unwind_GetCFA(context);
    const uintptr_t base = (uintptr_t)unwinding->base;
    if (top <= base)
        return _URC_NO_REASON;
    if (!address || top <= unwinding->below || (top - base) / sizeof address >= IS_PLACE)
        return _URC_END_OF_STACK;
    size_t position = (top - base) / sizeof address;
    const size_t lowest = (unwinding->below - base) / sizeof address;
    while (position > lowest && unwinding->base[position - 1] != address)
        position--;
    unwinding->repeatable = unwinding->repeatable && position > lowest;
    unwinding->positions[unwinding->count] = (uint32_t)position;
    unwinding->stack.returns[unwinding->count++] = address;
    unwinding->below = top;
    return unwinding->count < MOST_NATIVE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct cache_entry *step_after(const struct cache_entry *step, uintptr_t address,
                                      bool adds) {
    const uintptr_t key[] = {(uintptr_t)step, address};
    return (adds ? cache_add : cache_find)(&steps, key, sizeof key);
}

__attribute__((noinline)) static uint32_t unwind(const uintptr_t *base, struct cache_entry *step) {
    static struct cache stacks;
    struct unwinding unwinding = {.base = base, .below = (uintptr_t)base, .repeatable = true};
    _Unwind_Backtrace(take_frame, &unwinding);
    TEXT_SET(unwinding.stack.ranges, "%s", ranges_text());
    const uint32_t place = place_for(&stacks, &unwinding.stack, sizeof unwinding.stack,
                                     &(struct place_record){.record.kind = RECORD_STACK,
                                                            .content = &unwinding.stack,
                                                            .bytes = sizeof unwinding.stack});
    for (int i = 0; unwinding.repeatable && step && i <= unwinding.count; i++) {
        step->value = i < unwinding.count ? unwinding.positions[i] : place | IS_PLACE;
        step = i < unwinding.count ? step_after(step, unwinding.stack.returns[i], true) : NULL;
    }
    return place;
}

/* The first key has the thread, whose stack is sure to reach as far as it did before. */
__attribute__((noinline)) uint32_t native_place(void) {
    const uintptr_t *base = __builtin_frame_address(0);
    const uintptr_t key[] = {(uintptr_t)ranges_text(), (uintptr_t)base, caller_lane(caller_here())};
    struct cache_entry *first = cache_add(&steps, key, sizeof key);
    uint32_t next = first ? first->value : 0;
    for (const struct cache_entry *step = first; next && !(next & IS_PLACE);
         next = step ? step->value : 0)
        step = step_after(step, base[next - 1], false);
    /* A tail call would give this frame up. */
    volatile uint32_t place = next ? next & ~(uint32_t)IS_PLACE : unwind(base, first);
    return place;
}
