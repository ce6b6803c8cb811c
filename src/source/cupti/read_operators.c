/* A part's operators, whose values record.h describes. */
#include "source/cupti/reading.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* By PyTorch's numbers. */
static const struct {
    int bytes;
    enum element_type element;
} types[] = {{1, ELEMENT_I8},
             {1, ELEMENT_I8},
             {2},
             {4},
             {8},
             {2, ELEMENT_FP16},
             {4, ELEMENT_FP32},
             {8, ELEMENT_FP64},
             {4, ELEMENT_COMPLEX_FP16},
             {8, ELEMENT_COMPLEX_FP32},
             {16, ELEMENT_COMPLEX_FP64},
             {1},
             {1, ELEMENT_I8},
             {1, ELEMENT_I8},
             {4},
             {2, ELEMENT_BF16},
             [23] = {1, ELEMENT_FP8},
             {1, ELEMENT_FP8},
             {1, ELEMENT_FP8},
             {1, ELEMENT_FP8},
             {2},
             {4},
             {8},
             [45] = {1, ELEMENT_FP4_PAIR}};

static int read_axes(char **text, char opening, double axes[MOST_AXES]) {
    int count = 0;
    if (**text != opening)
        return 0;
    do {
        char *start = *text + 1;
        const double number = (double)strtoull(start, text, 10);
        if (*text > start)
            axes[count++] = fmin(number, MOST_TENSOR_ELEMENTS);
    } while (count < MOST_AXES && **text == ',');
    *text += **text != '\0';
    return count;
}

static struct argument argument_of(char *word) {
    if (word[0] != 't') {
        char *end = NULL;
        const double number = (double)strtoll(word, &end, 10);
        return (struct argument){.number = number, .is_number = end > word};
    }
    const unsigned long type = strtoul(word + 1, &word, 10);
    struct argument tensor = {.element_bytes = 1};
    if (type < (size_t)COUNT_OF(types) && types[type].bytes)
        tensor = (struct argument){types[type].element, types[type].bytes};
    tensor.rank = read_axes(&word, '[', tensor.sizes);
    double elements = 1;
    for (int axis = tensor.rank - 1; axis >= 0; elements *= tensor.sizes[axis--])
        tensor.strides[axis] = elements;
    read_axes(&word, '{', tensor.strides);
    if (*word == '+')
        tensor.index_bytes = fmin(MOST_TENSOR_ELEMENTS, (double)strtoull(word + 1, &word, 10));
    tensor.recency = *word == '^'   ? USED_JUST_NOW
                     : *word == '~' ? USED_BEFORE_A_PRODUCT
                                    : USED_LONG_AGO;
    if (strchr(word, '='))
        tensor.same = (int)(strtoul(strchr(word, '=') + 1, NULL, 10) % MOST_ARGUMENTS) + 1;
    return elements <= MOST_TENSOR_ELEMENTS ? tensor : (struct argument){0};
}

static void read_arguments(const char *given, struct arguments *arguments) {
    char text[LONGEST_STRING];
    char *rest = text;
    TEXT_SET(text, "%.*s", (int)strcspn(given, "\n"), given);
    *arguments = (struct arguments){0};
    while (rest && arguments->count < MOST_ARGUMENTS)
        arguments->at[arguments->count++] = argument_of(strsep(&rest, " "));
}

struct operation operator_parse(const char *name, const char *inputs, const char *outputs) {
    struct arguments taken;
    struct arguments given;
    struct gemm gemm = {0};
    if (text_is(name, LOGGED_MATMUL) && gemm_parse(inputs, &gemm))
        return gemm_operation(&gemm);
    read_arguments(text_is(name, LOGGED_MATMUL) ? "" : inputs, &taken);
    read_arguments(outputs, &given);
    taken.names = strchr(outputs, '\n') ? strchr(outputs, '\n') + 1 : NULL;
    return operation_of(name, &taken, &given);
}

uint32_t reading_add_operation(struct reading *reading, struct place place,
                               struct operation operation) {
    struct run *run = reading->run;
    *APPEND(run->operations, run->operation_count) = operation;
    place.operation = (uint32_t)run->operation_count;
    return events_add_place(reading->events, place);
}

/* Its operation is worked out again when its outputs come. */
void places_add_operator(struct part_places *places, const struct record *record, char *text,
                         struct reading *reading) {
    const uint32_t known = places_entry(places, (uint64_t)record->start_ns);
    struct place place = *events_place(reading->events, known / ACTIVITIES);
    char *name = strsep(&text, "\n");
    uint32_t number = 0;
    if (reading->events->place_count >= MOST_PLACES)
        return;
    if (text) {
        text_make_plain(name);
        if (!has_text(place.where.operator_name) && !text_starts(name, "cupy::") &&
            !text_is(name, LOGGED_MATMUL))
            place.where.operator_name = string_of("%s", name);
        place.continues = false;
        number = reading_add_operation(reading, place, operator_parse(name, text, ""));
        *APPEND(places->operators, places->operator_count) = (struct open_call){
            string_of("%s", name), string_of("%s", text), reading->run->operation_count - 1};
        *map_at(&places->calls, record->correlation, 0) = (uint32_t)places->operator_count;
    } else {
        place.continues = true;
        number = events_add_place(reading->events, place);
    }
    *map_at(&places->numbers, record->correlation, 0) = number * ACTIVITIES + known % ACTIVITIES;
}

void places_add_outputs(struct part_places *places, const struct record *record, const char *text,
                        struct reading *reading) {
    const uint32_t index = *map_at(&places->calls, record->correlation, 0);
    const struct open_call *call = index ? &places->operators[index - 1] : NULL;
    if (call)
        reading->run->operations[call->operation] = operator_parse(call->name, call->inputs, text);
}
