#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

static inline bool system_is_wsl(void) {
    struct utsname system;
    return uname(&system) == 0 && strcasestr(system.release, "microsoft");
}

/* WSL steers CLOCK_MONOTONIC by several percent. The raw clock is not steered, but on old kernels
 * it takes a system call, so it is used only there. */
static inline int64_t clock_now_ns(void) {
    static _Atomic clockid_t clock = -1;
    struct timespec now;
    if (clock < 0)
        clock = system_is_wsl() ? CLOCK_MONOTONIC_RAW : CLOCK_MONOTONIC;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline double clock_now_s(void) {
    return 1e-9 * (double)clock_now_ns();
}
