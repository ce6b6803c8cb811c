#include "runner/tracee.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* A function may keep data this far below the stack pointer. */
enum { RED_ZONE_BYTES = 128 };

static bool transfer(enum __ptrace_request request, int thread, long set, void *at, size_t bytes) {
    return ptrace(request, thread, set, &(struct iovec){at, bytes}) == 0;
}

static bool put_registers(struct tracee *tracee) {
    return transfer(PTRACE_SETREGSET, tracee->thread, NT_PRSTATUS, &tracee->registers,
                    sizeof tracee->registers);
}

#ifdef __x86_64__
enum { FIRST_PRESERVED = 0 };

static unsigned long long *argument_in(struct user_regs_struct *registers, int index) {
    unsigned long long *const all[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                       &registers->r10, &registers->r8,  &registers->r9};
    return all[index];
}

static void take_call(struct tracee *tracee) {
    tracee->number = (long)tracee->registers.orig_rax;
    tracee->free_stack = tracee->registers.rsp - RED_ZONE_BYTES;
}

bool tracee_skip(struct tracee *tracee, long result) {
    tracee->registers.orig_rax = ~0ULL;
    tracee->registers.rax = (unsigned long long)result;
    return put_registers(tracee);
}
#else
/* The first argument's register gets the result. */
enum { FIRST_PRESERVED = 1, NUMBER_REGISTER = 8, SYSTEM_CALL_SET = 0x404 };

static unsigned long long *argument_in(struct user_regs_struct *registers, int index) {
    return &registers->regs[index];
}

static void take_call(struct tracee *tracee) {
    tracee->number = (long)tracee->registers.regs[NUMBER_REGISTER];
    tracee->free_stack = tracee->registers.sp - RED_ZONE_BYTES;
}

bool tracee_skip(struct tracee *tracee, long result) {
    tracee->registers.regs[0] = (unsigned long long)result;
    return put_registers(tracee) &&
           transfer(PTRACE_SETREGSET, tracee->thread, SYSTEM_CALL_SET, &(int){-1}, sizeof(int));
}
#endif

bool tracee_get(struct tracee *tracee, int thread) {
    tracee->thread = thread;
    if (!transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, &tracee->registers,
                  sizeof tracee->registers))
        return false;
    take_call(tracee);
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        tracee->arguments[i] = *argument_in(&tracee->registers, i);
    return true;
}

bool tracee_set_arguments(struct tracee *tracee) {
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        *argument_in(&tracee->registers, i) = tracee->arguments[i];
    return put_registers(tracee);
}

void tracee_restore(int thread, const uint64_t arguments[CALL_ARGUMENTS]) {
    struct tracee tracee;
    if (!tracee_get(&tracee, thread))
        return;
    for (int i = FIRST_PRESERVED; i < CALL_ARGUMENTS; i++)
        tracee.arguments[i] = arguments[i];
    tracee_set_arguments(&tracee);
}

/* Whole aligned words are read, since those never reach into another page. */
bool tracee_read(const struct tracee *tracee, uint64_t address, void *to, size_t bytes,
                 bool is_text) {
    for (size_t done = 0; done < bytes;) {
        const size_t skipped = (address + done) % sizeof(long);
        const size_t left = bytes - done;
        const size_t count = sizeof(long) - skipped < left ? sizeof(long) - skipped : left;
        errno = 0;
        const long word = ptrace(PTRACE_PEEKDATA, tracee->thread, address + done - skipped, NULL);
        if (errno)
            return false;
        memcpy((char *)to + done, (const char *)&word + skipped, count);
        if (is_text && memchr((char *)to + done, '\0', count))
            return true;
        done += count;
    }
    return !is_text;
}

uint64_t tracee_push(struct tracee *tracee, const void *from, size_t bytes) {
    tracee->free_stack = (tracee->free_stack - bytes) / sizeof(long) * sizeof(long) - sizeof(long);
    for (size_t done = 0; done < bytes; done += sizeof(long)) {
        long word = 0;
        memcpy(&word, (const char *)from + done,
               bytes - done < sizeof word ? bytes - done : sizeof word);
        if (ptrace(PTRACE_POKEDATA, tracee->thread, tracee->free_stack + done, word) != 0)
            return 0;
    }
    return tracee->free_stack;
}
