#include "source/native/python_blocks.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "core/where.h"

#include <ctype.h>
#include <string.h>

/* Python allows 100 levels of indentation. Continued lines add a few, which are not needed. */
enum { DEEPEST = 100 };

enum block_kind { PLAIN, FUNCTION, LOOP, CONDITION };

/* Every line opens one, which ends at the next line that is indented no further. */
struct block {
    enum block_kind kind;
    size_t indent;
    int line;
    bool is_left_early; /* So the rest of it may be skipped. */
};

struct blocks {
    struct block at[DEEPEST];
    int count;
};

static bool starts_with_word(const char *code, const char *word) {
    const size_t length = strlen(word);
    return strncmp(code, word, length) == 0 && !isalnum((unsigned char)code[length]) &&
           code[length] != '_';
}

static bool has_word(const char *code, const char *word) {
    for (const char *at = code; *at && *at != '\n' && *at != '#'; at++)
        if ((at == code || at[-1] == ' ') && starts_with_word(at, word))
            return true;
    return false;
}

static enum block_kind kind_of(const char *code) {
    static const struct {
        const char *word;
        enum block_kind kind;
    } keywords[] = {{"def", FUNCTION},   {"async def", FUNCTION}, {"class", FUNCTION},
                    {"for", LOOP},       {"async for", LOOP},     {"while", LOOP},
                    {"if", CONDITION},   {"elif", CONDITION},     {"else", CONDITION},
                    {"case", CONDITION}, {"except", CONDITION}};
    EACH(keyword, keywords, COUNT_OF(keywords))
        if (starts_with_word(code, keyword->word))
            return keyword->kind;
    return PLAIN;
}

/* `continue` skips the rest of a loop's body. `return` skips the rest of a function, but within a
 * loop it only ends that. */
static void note_exit(struct blocks *blocks, const char *code) {
    const bool continues = has_word(code, "continue");
    if (!continues && !has_word(code, "return"))
        return;
    for (int i = blocks->count - 1; i >= 0; i--)
        if (blocks->at[i].kind == LOOP || blocks->at[i].kind == FUNCTION) {
            blocks->at[i].is_left_early |= continues == (blocks->at[i].kind == LOOP);
            return;
        }
}

/* A line that starts by closing a bracket belongs to the one that opened it. */
static void take_line(struct blocks *blocks, const char *text, int line) {
    const size_t indent = strspn(text, " \t");
    if (strchr("#)]}\r\n", text[indent]))
        return;
    while (blocks->count > 0 && blocks->at[blocks->count - 1].indent >= indent)
        blocks->count--;
    if (blocks->count < DEEPEST)
        blocks->at[blocks->count++] =
            (struct block){.kind = kind_of(text + indent), .indent = indent, .line = line};
}

const char *python_blocks_around(const char *text, int line) {
    struct blocks blocks = {.count = 0};
    char around[LONG_NAME_SIZE] = "";
    for (int number = 1; text && number < line; number++) {
        take_line(&blocks, text, number);
        note_exit(&blocks, text);
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    if (!text || line < 1)
        return string_of("%s", "");
    take_line(&blocks, text, line);
    EACH(block, blocks.at, blocks.count) {
        if (block->kind == FUNCTION)
            around[0] = '\0';
        if (block->kind == LOOP)
            TEXT_ADD(around, "%d%c", block->line, BLOCK_LOOP);
        if (block->kind == CONDITION || block->is_left_early)
            TEXT_ADD(around, "%c", BLOCK_CONDITION);
    }
    /* A comprehension or a conditional expression is a block within the line. */
    const char *code = text + strspn(text, " \t");
    if (kind_of(code) == PLAIN && has_word(code, "for"))
        TEXT_ADD(around, "%d%c", line, BLOCK_LOOP);
    if (kind_of(code) == PLAIN && has_word(code, "if"))
        TEXT_ADD(around, "%c", BLOCK_CONDITION);
    return string_of("%s", around);
}
