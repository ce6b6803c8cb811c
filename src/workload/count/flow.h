/* What each basic block of a body does besides floating-point arithmetic. It is read from GCC's
 * dump of the unoptimised build, in which each operation that was written is one statement. */
#pragma once

#include "core/job.h"

struct block {
    int statements;
    int instructions;             /* About as many as optimised code for a GPU would have. */
    struct integer_work integers; /* Each time that it runs. */
    struct integer_work hoisted; /* These depend on the item alone, so they are done once for it. */
    int multiply_adds;           /* In floating point. */
    int chain_cycles; /* If it heads a loop: how long each turn must wait for the one before. */
};

struct flow {
    struct block *blocks; /* In the order of their calls for coverage, which start them. */
    int block_count;
    bool is_blank; /* Nothing is known of them. */
};

/* What the compiler must be given to write the dump to FLOW_FILE. */
#define FLOW_FILE "flow.txt"
#define FLOW_FLAGS "-fsanitize-coverage=trace-pc -fdump-tree-optimized-raw-blocks=" FLOW_FILE
#define FLOW_CALL "__sanitizer_cov_trace_pc"

/* Takes `dump` apart. Release the blocks with free(). */
struct flow flow_read(char *dump);
