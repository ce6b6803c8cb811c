/* The table in which a function's samples meet its counts. */
#pragma once

#include "base/map.h"
#include "core/run.h"
#include "source/cpu_program/objects.h"

/* Scalar, and 128, 256 and 512 bits. */
enum { WIDTHS = 4 };

/* Callers are followed no further, since they may go round in a circle. */
enum { DEEPEST_CALLER = 32 };

struct entry {
    struct kernel function;
    struct object *object;
    const char *counted_symbol;
    double rounds;                  /* In which it was seen. */
    double first_round, last_round; /* From 1. */
    int in_round;
    double working_threads; /* Those at work anywhere, summed over its rounds. */
    int seen_threads;       /* Those that were ever in it. */
    int running_threads;    /* The most that ran anywhere in one of its rounds. */
    uint64_t busiest;       /* An address, by samples or, with none, by executions. */
    double busiest_count;
    double width_flops[WIDTHS], fused_flops;
    double evicted_bytes, write_missed_bytes;
    double integer_locals; /* Instructions that keep an integer in the stack frame. */
    double late_registers; /* Those that use r10 to r15, which compilers take last. */
    double pairs, sharing_pairs, same_address_pairs; /* Of its threads, seen in one round. */
    uint64_t lock_site;                              /* Where it takes the most of its locks. */
    double site_locks;
    double share;             /* Of all instructions. */
    double seen_instructions; /* Those that were counted, and not extrapolated. */
    bool has_regions;         /* Some of its code is of OpenMP's parallel regions. */
    bool keeps_regions_apart; /* Its serial code matters, so they get an entry of their own. */
    double regions;           /* Those that were started. */
    double barrier_calls;     /* By all of its threads. */
    struct opening {          /* What was counted before the first gap, with no weights. */
        double calls, regions, instructions;
    } opening;
    double inclusive; /* Instructions, with those of what it calls. */
    int caller;       /* From 1: the one that it does the most for. */
    double caller_instructions;
    bool is_called_in_region;                   /* One of that caller's. */
    uint64_t call_site;                         /* In that caller. */
    double window, last_window, window_squares; /* Its instructions, for the error of a sample. */
};

struct functions {
    struct objects objects;
    struct entry *entries;
    int count;
    struct map by_address, by_name;
    double clock_looks; /* The calls that asked for the time. */
};

/* The index of the function that holds `address`. Adding one may move the others. The parts and the
 * copies that compilers and libraries make of a function are one with it. */
int functions_at(struct functions *functions, struct object *object, uint64_t address);

/* Whether the compiler made the code at `address` of an OpenMP region. */
bool functions_is_region(struct functions *functions, struct object *object, uint64_t address);

/* To be called once some entries have been told to keep their regions apart. */
void functions_forget_addresses(struct functions *functions);
void functions_free(struct functions *functions);
