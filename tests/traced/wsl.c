/* Preloaded, this plays WSL, whose CLOCK_MONOTONIC here runs at twice the true rate. */
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library names them.
int uname(struct utsname *system) {
    const long result = syscall(SYS_uname, system);
    snprintf(system->release, sizeof system->release, "6.6.87.2-microsoft-standard-WSL2");
    return (int)result;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    const long result = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_MONOTONIC)
        *now = (struct timespec){2 * now->tv_sec + now->tv_nsec / 500000000,
                                 now->tv_nsec % 500000000 * 2};
    return (int)result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
