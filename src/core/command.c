#include "core/command.h"

#include "base/files.h"
#include "base/strings.h"
#include "base/text.h"
#include "core/machine.h"

#include <string.h>

const char *command_text(char *const *argv) {
    char text[LONGEST_STRING] = "";
    for (char *const *word = argv; *word; word++) {
        const char *quote = **word && !strpbrk(*word, " '\"") ? ""
                            : strchr(*word, '\'')             ? "\""
                                                              : "'";
        TEXT_ADD(text, "%s%s%s%s", word > argv ? " " : "", quote, *word, quote);
    }
    return string_of("%s", text);
}

/* "" at the end, and for a word that may have been cut short, whose last part may be a folder. */
static const char *next_word(const char **rest, bool may_be_cut) {
    const char *start = *rest + strspn(*rest, " ");
    const bool is_quoted = *start == '\'' || *start == '"';
    const char *end = strstr(start + is_quoted, is_quoted ? string_of("%c ", *start) : " ");
    if (!end && may_be_cut)
        return *rest = "";
    end = end ? end : start + strlen(start) - (is_quoted && start[1]);
    *rest = end + (*end != '\0');
    return string_of("%.*s", (int)(end - start - is_quoted), start + is_quoted);
}

static bool is_interpreter(const char *name) {
    static const char *const names[] = {"python",  "pypy",  "ipython", "torchrun", "deepspeed",
                                        "Rscript", "julia", "bash",    "sh"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (text_starts(name, names[i]) &&
            !name[strlen(names[i]) + strspn(name + strlen(names[i]), "0123456789.t")])
            return true;
    return false;
}

static bool is_script(const char *word) {
    return word[0] != '-' && (text_ends(word, ".py") || text_ends(word, ".sh") ||
                              text_ends(word, ".jl") || text_ends(word, ".R"));
}

/* Only the word right after an interpreter is sure to be its script, and not a flag's value.
 * PyTorch names its traces after their host. */
const char *command_program(const char *text) {
    enum { LONGEST_CHARACTER = 4 };
    const bool may_be_cut = strlen(text) >= LONG_NAME_SIZE - LONGEST_CHARACTER;
    const char *word = next_word(&text, may_be_cut);
    if (text_is(path_name(word), "env") && text[0] != '-')
        while (strchr(word = next_word(&text, may_be_cut), '='))
            continue;
    const char *name = path_name(word);
    if (!name[0] || strstr(name, ".pt.trace.json"))
        return "a program";
    word = is_interpreter(name) ? next_word(&text, may_be_cut) : "";
    if (text_is(word, "-u"))
        word = next_word(&text, may_be_cut);
    if (text_is(word, "-m") && text_starts(name, "python"))
        return string_of("%s -m %s", name, next_word(&text, may_be_cut));
    return is_script(word) ? string_of("%s %s", name, path_name(word)) : string_of("%s", name);
}
