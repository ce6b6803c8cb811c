/* The work of one x86-64 instruction, and what it does with registers and memory. */
#pragma once

#include "core/job.h"

#include <stddef.h>
#include <stdint.h>

/* The integer registers are numbered as they are encoded: rax, rcx, rdx, rbx, rsp, rbp and so on.
 */
enum {
    STACK_POINTER = 4,
    FRAME_POINTER = 5,
    REGISTERS = 16,
    PROGRAM_COUNTER = REGISTERS,
    NO_REGISTER
};

/* base + scale * index + offset. The program counter is that of the instruction itself. */
struct address {
    int base, index, scale;
    int64_t offset;
};

static inline unsigned address_registers(const struct address *address) {
    return (1U << address->base | 1U << address->index) & ((1U << REGISTERS) - 1);
}

struct instruction {
    enum precision precision;
    int flops, divides, roots;
    int vector_bits; /* Of its arithmetic; 0 for a scalar. */
    bool is_fused;
    int integer_ops; /* Multiplies, divides, shifts and logic. Most scalar adds make addresses. */
    int integer_divides;
    int memory_bytes;
    bool is_atomic;

    bool has_address, stores;
    struct address address;
    bool is_integer_local;      /* It is a scalar one whose address is in the stack frame. */
    unsigned named, overwrites; /* A bit for each integer register. */
    int64_t next;               /* How far on a loop goes from it; 0 if not known. */
};

/* All zero for one that is not understood. */
struct instruction instruction_decode(const uint8_t *code, size_t bytes);
