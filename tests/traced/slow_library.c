/* A library with thread-local storage, which the loader takes TURNS to relocate. */
#ifndef TURNS
#define TURNS 0
#endif
_Thread_local int own_variable;

static int answer(void) {
    return own_variable;
}

static int (*choose(void))(void) {
    for (volatile int turn = 0; turn < TURNS;)
        turn = turn + 1;
    return answer;
}

static int chosen(void) __attribute__((ifunc("choose")));
int (*volatile entry)(void) = chosen;
