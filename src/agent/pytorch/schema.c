/* The names of an operator's inputs, from its c10::FunctionSchema. Releases move arguments, but
 * keep their names. */
#include "agent/pytorch/pytorch.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 48 };

/* Any word may be tried as an address here, so the kernel does the reading. */
static uintptr_t foreign_word(uintptr_t object, size_t word) {
    return peek_word(PEEK_FOREIGN, object + word * sizeof(uintptr_t));
}

/* A schema starts with its name, and a std::string with the address of its characters. */
static uintptr_t schema_of(const void *function) {
    const uintptr_t name = (uintptr_t)pytorch.name(function);
    for (size_t word = pytorch.sequence_word; word-- > 0;) {
        const uintptr_t schema = word_of((uintptr_t)function, word);
        if (schema && foreign_word(schema, 0) == name)
            return schema;
    }
    return 0;
}

static bool read_name(uintptr_t argument, char name[LONGEST_NAME]) {
    const uintptr_t characters = word_of(argument, 0);
    for (size_t i = 0; i < LONGEST_NAME && peek(PEEK_HELD, &name[i], characters + i, 1); i++)
        if (!isalnum((unsigned char)name[i]) && name[i] != '_')
            return i > 0 && name[i] == '\0';
    return false;
}

/* The vector of arguments follows two strings. One of libstdc++'s is four words, of which the
 * second is its length, or one word in the older ABI that PyTorch's wheels have before 2.6. An
 * argument starts with its name too. */
void schema_add_names(const void *function, char *text, size_t size) {
    const uintptr_t schema = schema_of(function);
    const size_t count = word_of((uintptr_t)function, pytorch.inputs_word + 1);
    if (!schema || count == 0)
        return;
    const size_t string_words = word_of(schema, 1) == strlen(pytorch.name(function)) ? 4 : 1;
    const uintptr_t first = word_of(schema, 2 * string_words);
    const size_t bytes = word_of(schema, 2 * string_words + 1) - first;
    const size_t start = strlen(text);
    for (size_t i = 0; bytes % (count * sizeof first) == 0 && i < count; i++) {
        char name[LONGEST_NAME];
        if (!read_name(first + i * (bytes / count), name)) {
            text[start] = '\0';
            return;
        }
        text_append(text, size, "%c%s", i == 0 ? '\n' : ' ', name);
    }
}
