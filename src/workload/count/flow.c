#include "workload/count/flow.h"

#include "base/memory.h"
#include "base/text.h"
#include "workload/count/statements.h"

#include <stdlib.h>
#include <string.h>

/* Following chains takes time that grows with the square of this. */
enum { MOST_CHAINED_STATEMENTS = 20000 };

/* Cycles until a result can be used, as on the cores of the last ten years. */
enum { LOAD_CYCLES = 5, CALL_CYCLES = 40, ROOT_CYCLES = 16, DIVIDE_CYCLES = 16 };
enum { CALL_INSTRUCTIONS = 20 };

enum effect {
    MOVES,    /* It is no work, and passes on what it is given. */
    LINEAR,   /* It is work unless its result is only an address, or only counts a loop. */
    MIXES,    /* It is work wherever its result goes. */
    DIVIDES,  /* So is this, and it is slow unless the divisor is a constant. */
    CONVERTS, /* It is no work, and its operand is wanted. */
};

static const struct operation {
    const char *code;
    enum effect effect;
    int integer_cycles, real_cycles;
} operations[] = {{"plus_expr", LINEAR, 1, 4},
                  {"minus_expr", LINEAR, 1, 4},
                  {"negate_expr", LINEAR, 1, 1},
                  {"mult_expr", LINEAR, 3, 4},
                  {"rdiv_expr", LINEAR, 0, 14},
                  {"abs_expr", LINEAR, 1, 1},
                  {"trunc_div_expr", DIVIDES, 4},
                  {"trunc_mod_expr", DIVIDES, 6},
                  {"lshift_expr", MIXES, 1},
                  {"rshift_expr", MIXES, 1},
                  {"lrotate_expr", MIXES, 1},
                  {"rrotate_expr", MIXES, 1},
                  {"bit_and_expr", MIXES, 1},
                  {"bit_ior_expr", MIXES, 1},
                  {"bit_xor_expr", MIXES, 1},
                  {"bit_not_expr", MIXES, 1},
                  {"float_expr", CONVERTS, 4, 4},
                  {"fix_trunc_expr", CONVERTS, 4, 4},
                  {"", MOVES}};

struct facts {
    const struct operation *operation;
    enum variation variation;
    bool is_wanted; /* Its result is more than an address. */
    int cycles;     /* From the phi that is being followed, or negative if it is not from that. */
    int followed;   /* One more than that phi. */
};

struct graph {
    struct statements read;
    struct facts *facts;
};

#define EACH_OPERAND(operand, graph, statement)                                                    \
    EACH(operand, (graph)->read.operands + (statement)->first_operand, (statement)->operand_count)

static struct value *operand_of(const struct graph *graph, const struct statement *statement,
                                int which) {
    return &graph->read.values[graph->read.operands[statement->first_operand + which].value];
}

static bool is_integer(const struct graph *graph, const struct statement *statement) {
    return statement->result >= 0 && graph->read.values[statement->result].number >= NUMBER_NARROW;
}

static enum variation variation_of(const struct graph *graph, const struct value *value) {
    return value->statement < 0 ? value->variation : graph->facts[value->statement].variation;
}

/* What is assigned further on comes through a phi, which always varies. */
static void describe(struct graph *graph, int index) {
    const struct statement *statement = &graph->read.statements[index];
    struct facts *facts = &graph->facts[index];
    facts->operation = operations;
    while (facts->operation->code[0] && !text_is(facts->operation->code, statement->code))
        facts->operation++;
    if (statement->kind != STATEMENT_OPERATION || statement->result < 0)
        return;
    struct value *result = &graph->read.values[statement->result];
    enum variation variation = VARIES_NEVER;
    enum number number = NUMBER_UNKNOWN;
    for (int i = 0; i < statement->operand_count; i++) {
        const struct value *operand = operand_of(graph, statement, i);
        variation =
            variation_of(graph, operand) > variation ? variation_of(graph, operand) : variation;
        number = operand->number > number ? operand->number : number;
    }
    facts->variation = variation;
    if (result->number == NUMBER_UNKNOWN && facts->operation->effect != CONVERTS)
        result->number = number;
}

/* Whether it adds a fixed step to the value that it becomes in the loop's next turn. */
static bool counts_loop(const struct graph *graph, const struct statement *statement) {
    if (statement->operand_count != 2 || !is_integer(graph, statement) ||
        !(text_is(statement->code, "plus_expr") || text_is(statement->code, "minus_expr")))
        return false;
    for (int i = 0; i < 2; i++) {
        const int source = operand_of(graph, statement, i)->statement;
        if (source < 0 || variation_of(graph, operand_of(graph, statement, 1 - i)) != VARIES_NEVER)
            continue;
        EACH_OPERAND(operand, graph, &graph->read.statements[source])
        if (operand->loops && operand->value == statement->result)
            return true;
    }
    return false;
}

static bool wants_operands(const struct graph *graph, int index) {
    const struct statement *statement = &graph->read.statements[index];
    const struct facts *facts = &graph->facts[index];
    if (statement->kind == STATEMENT_LOAD || text_is(statement->code, "pointer_plus_expr"))
        return false;
    return statement->result < 0 || facts->is_wanted || facts->operation->effect >= MIXES;
}

static void find_wanted(struct graph *graph) {
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = graph->read.count - 1; i >= 0; i--)
            for (int k = 0; wants_operands(graph, i) && k < graph->read.statements[i].operand_count;
                 k++) {
                const int source = operand_of(graph, &graph->read.statements[i], k)->statement;
                if (source >= 0 && !graph->facts[source].is_wanted)
                    changed = graph->facts[source].is_wanted = true;
            }
    }
}

static bool is_slow_divide(const struct graph *graph, int index) {
    const struct statement *statement = &graph->read.statements[index];
    return graph->facts[index].operation->effect == DIVIDES && statement->operand_count == 2 &&
           !operand_of(graph, statement, 1)->is_literal;
}

/* An add that waits for a product is fused with it. */
static int cycles_of(const struct graph *graph, int index, int source) {
    const struct statement *statement = &graph->read.statements[index];
    const struct operation *operation = graph->facts[index].operation;
    if (statement->kind == STATEMENT_CALL)
        return text_starts(statement->code, "fma") || text_starts(statement->code, "fabs") ? 4
               : text_starts(statement->code, "sqrt") ? ROOT_CYCLES
               : operand_of(graph, statement, statement->operand_count - 1)->statement >= 0
                   ? LOAD_CYCLES
                   : CALL_CYCLES;
    if (statement->kind == STATEMENT_LOAD)
        return LOAD_CYCLES;
    if (is_integer(graph, statement))
        return is_slow_divide(graph, index) ? DIVIDE_CYCLES : operation->integer_cycles;
    const bool adds =
        text_is(operation->code, "plus_expr") || text_is(operation->code, "minus_expr");
    return adds && text_is(graph->read.statements[source].code, "mult_expr")
               ? 0
               : operation->real_cycles;
}

/* The longest way from `phi` to a statement, within one turn of every loop. */
// NOLINTNEXTLINE(misc-no-recursion): MOST_CHAINED_STATEMENTS bounds it.
static int follow(struct graph *graph, int phi, int index) {
    if (index < 0 || index == phi)
        return index < 0 ? -1 : 0;
    struct facts *facts = &graph->facts[index];
    if (facts->followed == phi + 1)
        return facts->cycles;
    facts->followed = phi + 1;
    facts->cycles = -1;
    EACH_OPERAND(operand, graph, &graph->read.statements[index]) {
        const int source = graph->read.values[operand->value].statement;
        const int before = operand->loops ? -1 : follow(graph, phi, source);
        if (before >= 0 && before + cycles_of(graph, index, source) > facts->cycles)
            facts->cycles = before + cycles_of(graph, index, source);
    }
    return facts->cycles;
}

static void add_chain(struct graph *graph, int phi, struct block *block) {
    EACH_OPERAND(operand, graph, &graph->read.statements[phi]) {
        const int source = graph->read.values[operand->value].statement;
        if (!operand->loops || source < 0 || counts_loop(graph, &graph->read.statements[source]))
            continue;
        const int cycles = follow(graph, phi, source);
        block->chain_cycles = cycles > block->chain_cycles ? cycles : block->chain_cycles;
    }
}

static bool adds_product(const struct graph *graph, const struct statement *statement) {
    if (!text_is(statement->code, "plus_expr") && !text_is(statement->code, "minus_expr"))
        return false;
    for (int i = 0; i < statement->operand_count; i++) {
        const int source = operand_of(graph, statement, i)->statement;
        if (source >= 0 && text_is(graph->read.statements[source].code, "mult_expr"))
            return true;
    }
    return false;
}

static void add_operation(const struct graph *graph, int index, struct block *block) {
    const struct statement *statement = &graph->read.statements[index];
    const struct facts *facts = &graph->facts[index];
    const enum effect effect = facts->operation->effect;
    if (!is_integer(graph, statement)) {
        block->instructions += effect == LINEAR;
        block->multiply_adds += adds_product(graph, statement);
        return;
    }
    if (effect == MOVES || effect == CONVERTS || facts->variation == VARIES_NEVER ||
        (effect == LINEAR && (!facts->is_wanted || counts_loop(graph, statement))))
        return;
    struct integer_work *work =
        facts->variation == VARIES_BY_ITEM ? &block->hoisted : &block->integers;
    block->instructions++;
    work->ops++;
    work->wide_ops += graph->read.values[statement->result].number == NUMBER_WIDE;
    work->divides += is_slow_divide(graph, index);
    work->multiplies += text_is(statement->code, "mult_expr");
}

static void add_statement(struct graph *graph, int index, struct block *block) {
    const struct statement *statement = &graph->read.statements[index];
    block->statements++;
    block->multiply_adds += statement->kind == STATEMENT_CALL &&
                            (text_is(statement->code, "fma") || text_is(statement->code, "fmaf"));
    if (statement->kind == STATEMENT_OPERATION)
        add_operation(graph, index, block);
    else if (statement->kind == STATEMENT_PHI && graph->read.count <= MOST_CHAINED_STATEMENTS)
        add_chain(graph, index, block);
    else if (statement->kind == STATEMENT_CALL)
        block->instructions +=
            cycles_of(graph, index, index) >= ROOT_CYCLES ? CALL_INSTRUCTIONS : 1;
    else
        block->instructions += statement->kind == STATEMENT_ACCESS;
}

struct flow flow_read(char *dump) {
    struct graph graph = {statements_read(dump)};
    const int count = graph.read.count;
    const struct flow flow = {
        memory_new(((size_t)graph.read.block_count + 1) * sizeof *flow.blocks),
        graph.read.block_count};
    graph.facts = memory_new(((size_t)count + 1) * sizeof *graph.facts);
    for (int i = 0; i < count; i++)
        graph.facts[i].variation = VARIES_ALWAYS;
    for (int i = 0; i < count; i++)
        describe(&graph, i);
    find_wanted(&graph);
    for (int i = 0; i < count; i++)
        if (graph.read.statements[i].block >= 0)
            add_statement(&graph, i, &flow.blocks[graph.read.statements[i].block]);
    free(graph.facts);
    statements_free(&graph.read);
    return flow;
}
