/* The registers and the memory of a thread that ptrace has stopped in a system call. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

enum { CALL_ARGUMENTS = 6 };

/* How ptrace marks a stop at a system call, and an event that old headers lack. */
enum { AFTER_CALL = SIGTRAP | 0x80, EVENT_STOP = 128 };

struct tracee {
    int thread;
    struct user_regs_struct registers;
    long number; /* Of the call. */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t free_stack; /* The memory below this address is not in use. */
};

/* False if the thread has been killed meanwhile. */
bool tracee_get(struct tracee *tracee, int thread);

/* Before the call: has it made with the tracee's arguments, or skipped with this result. */
bool tracee_set_arguments(struct tracee *tracee);
bool tracee_skip(struct tracee *tracee, long result);

/* After the call: puts back the arguments that it was made with, which the program may still use.
 */
void tracee_restore(int thread, const uint64_t arguments[CALL_ARGUMENTS]);

/* With `is_text`, reading ends at a NUL, and fails if there is none. */
bool tracee_read(const struct tracee *tracee, uint64_t address, void *to, size_t bytes,
                 bool is_text);

/* Copies bytes to the free part of its stack. Gives their address, or 0. */
uint64_t tracee_push(struct tracee *tracee, const void *from, size_t bytes);
