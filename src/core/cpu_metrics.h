/* What was sampled and counted of a program that ran on the CPU alone, and of each of its
 * functions. */
#pragma once

#include "core/job.h"
#include "core/where.h"

/* How much of the run its work covers. */
enum coverage { COUNTED_NONE, COUNTED_PART, COUNTED_WHOLE };

/* A line of the program that calls a standard library. Its callee is NULL if it is not known. */
struct call {
    struct where where;
    const char *callee;
};

/* A function is a kernel whose line is its busiest, whose time is its part of the wall time, and
 * whose launches are the calls of the loop that it is, or is a small part of. These figures are
 * over all of its calls, and leave out the functions that it calls. */
struct cpu_metrics {
    const char *library; /* The name of its file, unless that is the program; or NULL. */
    struct call call;    /* Of a standard library: the one that it does the most for. */
    bool is_runtime; /* It is of the C library, an interpreter or OpenMP, and no loop to port. */
    bool is_interpreter;
    bool is_parallel;  /* It has an OpenMP region, or shares out a loop within its caller's. */
    bool is_in_region; /* One calls it, on several threads if the program has them. */

    double samples;
    double fault_s; /* The part of its time in which the system gave it new pages. */
    double lock_s;  /* The part in which it took and released locks, or waited for them. */
    double sharing; /* Of the moments with two threads in it, those when both wrote one line. */
    bool shares_address; /* And mostly the same place in that line. */
    int threads;         /* The most that were in it at once. */
    double busy_threads; /* Their mean. */

    enum coverage coverage;
    struct work work;               /* Its bytes are those that pass the simulated cache. */
    double l1_bytes, l1_read_bytes; /* Those that the L1 cache fetches, and fetches for loads. */
    double stored_bytes;
    double indirect_bytes; /* Those of the read whose addresses it had to load first. */
    double instructions, atomics, locks;
    double calls;
    double barriers;    /* Those within its regions, each of which would end a kernel. */
    double vector_bits; /* The width that most of its FLOPs have; 0 for scalars. */
    double unoptimised; /* If it was built so, the share of its instructions that only keep integers
                           in its frame; else 0. */
    bool was_other_code; /* Its library chose other code for the CPU that the count emulates. */
};

/* With fewer samples than this, a time says too little to be set against a roof. */
enum { FEW_SAMPLES = 10 };

/* With fewer rounds of samples than this, a program is too short to time well. */
enum { FEW_ROUNDS = 50 };

/* A cause that takes less of a function's time than this is not worth naming. */
#define NOTABLE_IN_FUNCTION 0.1

struct cpu_program {
    double wall_s, cpu_s;
    double rounds;           /* How often its threads were sampled; 0 if they could not be. */
    double waiting_s;        /* With no thread running. */
    double parallel_regions; /* That OpenMP started; 0 if they were not counted. */
    double barriers;         /* That their threads met within them. */
    double fork_join_s;      /* Spent on starting and joining those, with no thread at work. */
    double release_s;        /* Spent on handing pages back to the system. */
    double peak_bytes;       /* Of its largest process. */
    double held_bytes;       /* The sum of that over all of them. */
    double mapped_bytes;     /* Of the pages that it was given, as often as it was given them. */
    double cache_bytes;      /* Of the one that is simulated. */
    int threads;             /* The most that were at work at once. */
    int started_threads;     /* The most that one of its processes had. */
    enum coverage coverage;
};
