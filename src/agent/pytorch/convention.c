/* An observer's start returns a C++ object of one word, which C cannot declare. Its caller passes
 * the address for it: as a first argument on x86-64, and in x8 under the AAPCS64. All else that the
 * tracer passes to PyTorch is declared in C as it is in C++, and so suits both. */
#include "agent/pytorch/pytorch.h"

#ifdef __aarch64__

#define THUNKS 32
#define THUNK_BYTES 32
#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)

typedef void *starter(void **context, const void *function);

/* Thunk i moves x8 and x0 to x0 and x1, and jumps to entry i of the table. `hint 34` is the landing
 * pad that branch target identification asks for. */
__attribute__((used)) starter *_Atomic convention_starters[THUNKS];
__attribute__((visibility("hidden"))) void convention_thunks(void);
// clang-format off
__asm__(".pushsection .text\n"
        ".balign " TEXT_OF(THUNK_BYTES) "\n"
        ".globl convention_thunks\n"
        ".hidden convention_thunks\n"
        ".type convention_thunks, %function\n"
        "convention_thunks:\n"
        ".set .Lentry, 0\n"
        ".rept " TEXT_OF(THUNKS) "\n"
        "    hint 34\n"
        "    mov x1, x0\n"
        "    mov x0, x8\n"
        "    adrp x16, convention_starters + .Lentry\n"
        "    ldr x16, [x16, :lo12:convention_starters + .Lentry]\n"
        "    br x16\n"
        "    .balign " TEXT_OF(THUNK_BYTES) "\n"
        "    .set .Lentry, .Lentry + 8\n"
        ".endr\n"
        ".popsection\n");
// clang-format on

static struct pytorch bound;

/* With no thunk left it observes nothing, which its hook's test finds. */
static struct observer with_thunk(struct observer observer) {
    for (uintptr_t i = 0; observer.start && i < THUNKS; i++) {
        starter *held = NULL;
        if (atomic_compare_exchange_strong(&convention_starters[i], &held, observer.start) ||
            held == observer.start) {
            observer.start = (starter *)((uintptr_t)convention_thunks + i * THUNK_BYTES);
            return observer;
        }
    }
    return observer.start ? (struct observer){.probability = 1} : observer;
}

static uint64_t observe(struct observer observer) {
    return bound.observe(with_thunk(observer));
}

static uint64_t observe_this_thread(struct observer observer) {
    return bound.observe_this_thread(with_thunk(observer));
}

bool convention_adapt(void) {
    bound = pytorch;
    pytorch.observe = observe;
    pytorch.observe_this_thread = observe_this_thread;
    return true;
}

#else

bool convention_adapt(void) {
#ifdef __x86_64__
    return true;
#else
    return false;
#endif
}

#endif
