#include "source/cpu_program/callgrind.h"

#include "base/input.h"
#include "base/memory.h"
#include "base/text.h"
#include "runner/shadow.h"
#include "source/cpu_program/locks.h"
#include "source/cpu_program/regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum event {
    EXECUTED,
    READS,
    WRITES,
    L1_READ_MISSES,
    L1_WRITE_MISSES,
    READ_MISSES,
    WRITE_MISSES,
    READ_EVICTIONS,
    WRITE_EVICTIONS,
    EVENTS
};
static const char *const event_names[EVENTS + 1] = {"Ir",   "Dr",   "Dw",    "D1mr", "D1mw",
                                                    "DLmr", "DLmw", "DLdmr", "DLdmw"};

enum { MOST_COLUMNS = 24, FIRST_LATE_REGISTER = 10 };

/* Looking up a name takes longer than so few instructions are worth. */
enum { FEWEST_INSTRUCTIONS = 5000 };

/* A line of the dump is an instruction's own cost or, with a callee, that of its calls. */
struct cost_line {
    uint64_t address;
    double events[EVENTS];
    struct object *callee_object;
    uint64_t callee;
    double calls;
};

struct reader {
    struct functions *functions;
    double weight;
    bool is_opening;
    int columns[MOST_COLUMNS], column_count;
    struct object *object, *callee_object;
    bool calls_clock;
    bool starts_regions; /* The function is OpenMP's, and is called once for a parallel region. */
    struct cost_line call, *costs;
    int cost_count;
};

static void add_instruction(const struct reader *reader, struct entry *entry,
                            const struct cost_line *cost) {
    const double weight = reader->weight;
    const struct instruction instruction = object_instruction(entry->object, cost->address);
    const double times = weight * cost->events[EXECUTED];
    const double bytes =
        weight * (instruction.memory_bytes ? instruction.memory_bytes : (int)sizeof(uint64_t));
    struct kernel *function = &entry->function;
    struct work *work = &function->cpu->work;
    function->cpu->instructions += times;
    function->cpu->atomics += times * instruction.is_atomic;
    function->cpu->l1_bytes +=
        weight * LINE_BYTES * (cost->events[L1_READ_MISSES] + cost->events[L1_WRITE_MISSES]);
    work->flops[instruction.precision] += times * instruction.flops;
    work->calls[instruction.precision][MATHS_DIV] += times * instruction.divides;
    work->calls[instruction.precision][MATHS_SQRT] += times * instruction.roots;
    work->integers.ops += times * instruction.integer_ops;
    work->integers.divides += times * instruction.integer_divides;
    work->requested_bytes += bytes * (cost->events[READS] + cost->events[WRITES]);
    work->read_bytes += weight * LINE_BYTES * cost->events[READ_MISSES];
    entry->write_missed_bytes += weight * LINE_BYTES * cost->events[WRITE_MISSES];
    entry->integer_locals += times * instruction.is_integer_local;
    entry->late_registers += instruction.named >> FIRST_LATE_REGISTER ? times : 0;
    entry->evicted_bytes +=
        weight * LINE_BYTES * (cost->events[READ_EVICTIONS] + cost->events[WRITE_EVICTIONS]);
    function->cpu->stored_bytes += bytes * cost->events[WRITES];
    function->cpu->l1_read_bytes += weight * LINE_BYTES * cost->events[L1_READ_MISSES];
    entry
        ->width_flops[instruction.vector_bits < 512 ? instruction.vector_bits / 128 : WIDTHS - 1] +=
        times * instruction.flops;
    entry->fused_flops += instruction.is_fused ? times * instruction.flops : 0;
    entry->window += cost->events[EXECUTED];
    entry->seen_instructions += cost->events[EXECUTED];
    entry->opening.instructions += reader->is_opening * cost->events[EXECUTED];
    if (entry->rounds == 0 && times * (1 + instruction.flops) > entry->busiest_count) {
        entry->busiest_count = times * (1 + instruction.flops);
        entry->busiest = cost->address;
    }
}

static void add_call(const struct reader *reader, int caller, const struct cost_line *cost) {
    const int callee = functions_at(reader->functions, cost->callee_object, cost->callee);
    const bool is_in_region =
        functions_is_region(reader->functions, reader->object, reader->costs->address);
    struct entry *entry = &reader->functions->entries[callee];
    const double instructions = reader->weight * cost->events[EXECUTED];
    if (callee == caller)
        return;
    const double calls = reader->weight * cost->calls;
    if (reader->starts_regions) {
        entry->regions += calls;
        entry->opening.regions += reader->is_opening * cost->calls;
    }
    if (object_is_openmp(reader->object))
        return;
    entry->function.cpu->calls += calls;
    entry->opening.calls += reader->is_opening * cost->calls;
    entry->inclusive += instructions;
    locks_note_call(&reader->functions->entries[caller], entry, cost->address, calls);
    regions_note_call(&reader->functions->entries[caller], entry, calls);
    if (instructions > entry->caller_instructions) {
        entry->caller_instructions = instructions;
        entry->caller = caller + 1;
        entry->is_called_in_region = is_in_region;
        entry->call_site = cost->address;
    }
}

static bool loads_register(const struct instruction *instruction) {
    return instruction->has_address && !instruction->stores && !instruction->is_integer_local &&
           instruction->address.base != STACK_POINTER &&
           instruction->address.base != PROGRAM_COUNTER;
}

/* The registers that its busy instructions load, or work out from what they have loaded. */
static unsigned loaded_registers(const struct reader *reader, double least_executions) {
    enum { DEEPEST = 3 };
    unsigned loaded = 0;
    for (int pass = 0; pass < DEEPEST; pass++)
        EACH(cost, reader->costs, reader->cost_count)
            if (!cost->callee_object && cost->events[EXECUTED] >= least_executions) {
                const struct instruction instruction =
                    object_instruction(reader->object, cost->address);
                loaded |= loads_register(&instruction) || instruction.named & loaded
                              ? instruction.overwrites
                              : 0;
            }
    return loaded;
}

/* Its misses at addresses that it had to load first. */
static double indirect_misses(const struct reader *reader) {
    enum { FEWEST_MISSES = 1000 };
    double most = 0;
    double misses = 0;
    EACH(cost, reader->costs, reader->cost_count)
        most = cost->callee_object ? most : fmax(most, cost->events[READ_MISSES]);
    const unsigned loaded = most >= FEWEST_MISSES ? loaded_registers(reader, most / 4) : 0;
    EACH(cost, reader->costs, loaded ? reader->cost_count : 0)
        if (!cost->callee_object && cost->events[READ_MISSES] > 0) {
            const struct instruction instruction =
                object_instruction(reader->object, cost->address);
            misses += instruction.has_address && address_registers(&instruction.address) & loaded
                          ? cost->events[READ_MISSES]
                          : 0;
        }
    return misses;
}

static void end_function(struct reader *reader) {
    double instructions = 0;
    EACH(cost, reader->costs, reader->cost_count)
        instructions += cost->events[EXECUTED];
    if (reader->costs && reader->object && instructions >= FEWEST_INSTRUCTIONS) {
        const int index = functions_at(reader->functions, reader->object, reader->costs->address);
        struct entry *entry = &reader->functions->entries[index];
        if (!entry->counted_symbol)
            entry->counted_symbol = object_symbol(reader->object, reader->costs->address);
        entry->function.cpu->indirect_bytes +=
            reader->weight * LINE_BYTES * indirect_misses(reader);
        EACH(cost, reader->costs, reader->cost_count)
            if (!cost->callee_object)
                add_instruction(reader, &reader->functions->entries[index], cost);
            else if (cost->events[EXECUTED] >= FEWEST_INSTRUCTIONS ||
                     object_is_openmp(cost->callee_object))
                add_call(reader, index, cost);
    }
    free(reader->costs);
    reader->costs = NULL;
    reader->cost_count = 0;
}

static void read_cost(struct reader *reader, char *line) {
    struct cost_line cost = reader->call;
    cost.address = strtoull(line, &line, 16);
    for (int i = 0; i < reader->column_count; i++) {
        const double count = (double)strtoll(line, &line, 10);
        if (reader->columns[i] >= 0 && count > 0)
            cost.events[reader->columns[i]] = count;
    }
    *APPEND(reader->costs, reader->cost_count) = cost;
    reader->call = (struct cost_line){0};
}

static void read_events(struct reader *reader, char *names) {
    char *rest = NULL;
    reader->column_count = 0;
    for (const char *name = strtok_r(names, " ", &rest);
         name && reader->column_count < MOST_COLUMNS; name = strtok_r(NULL, " ", &rest))
        reader->columns[reader->column_count++] = text_index(event_names, name);
}

static void read_line(struct reader *reader, char *line) {
    char *value = line + strcspn(line, "=:");
    value += *value != '\0';
    if (text_starts(line, "0x")) {
        read_cost(reader, line);
    } else if (text_starts(line, "ob=")) {
        end_function(reader);
        reader->object = objects_find(&reader->functions->objects, shadow_unveil(value));
    } else if (text_starts(line, "fn=")) {
        end_function(reader);
        reader->starts_regions = text_starts(value, "GOMP_parallel");
    } else if (text_starts(line, "cob=")) {
        reader->callee_object = objects_find(&reader->functions->objects, shadow_unveil(value));
    } else if (text_starts(line, "cfn=")) {
        reader->calls_clock = strstr(value, "clock_gettime") || strstr(value, "gettimeofday") ||
                              text_is(value, "time") || text_ends(value, "time_syscall");
    } else if (text_starts(line, "calls=")) {
        reader->call.calls = (double)strtoll(value, &value, 10);
        reader->functions->clock_looks += reader->calls_clock ? reader->call.calls : 0;
        reader->call.callee = strtoull(value, NULL, 16);
        reader->call.callee_object = reader->callee_object ? reader->callee_object : reader->object;
        reader->callee_object = NULL;
    } else if (text_starts(line, "events:")) {
        read_events(reader, value);
    }
}

bool callgrind_read(const char *path, double weight, bool is_opening, struct functions *functions,
                    struct error *error) {
    struct reader reader = {functions, weight, is_opening};
    FILE *file = input_open(path, error);
    char *line = NULL;
    size_t size = 0;
    while (file && getline(&line, &size, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        read_line(&reader, line);
    }
    end_function(&reader);
    free(line);
    if (file)
        fclose(file);
    return file;
}
