#include "knowledge/kernel_name.h"

#include "base/strings.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* NULL for a name that is not C++'s, or on a system without its library. */
static char *demangle(const char *name) {
    static char *(*function)(const char *, char *, size_t *, int *);
    if (!text_starts(name, "_Z"))
        return NULL;
    if (!function) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        void *address = library ? dlsym(library, "__cxa_demangle") : NULL;
        memcpy(&function, &address, sizeof address);
    }
    return function ? function(name, NULL, NULL, NULL) : NULL;
}

static const char *end_before_parameters(const char *name) {
    const char *end = name + strlen(name) - (text_ends(name, ") const") ? strlen(" const") : 0);
    while (end > name && end[-1] == ' ')
        end--;
    int depth = 0;
    for (const char *c = end - 1; end > name && end[-1] == ')' && c > name; c--) {
        depth += (*c == ')') - (*c == '(');
        if (depth == 0)
            return c;
    }
    return end;
}

static const char *without(const char *name, const char *const *noise) {
    char *demangled = demangle(name);
    const char *from = demangled ? demangled : name + strspn(name, " ");
    const char *end = end_before_parameters(from);
    from += text_starts(from, "void ") ? strlen("void ") : 0;
    if (text_starts(from, "std::enable_if<") && strstr(from, ">::type ") &&
        strstr(from, ">::type ") < end)
        from = strstr(from, ">::type ") + strlen(">::type ");
    char kept[LONGEST_STRING];
    size_t length = 0;
    while (from < end && length < sizeof kept - 1) {
        size_t skipped = 0;
        for (const char *const *word = noise; *word; word++)
            if (text_starts(from, *word))
                skipped = strlen(*word);
        if ((text_starts(from, "[abi:") || text_starts(from, "[v1,")) && strchr(from, ']'))
            skipped = (size_t)(strchr(from, ']') + 1 - from);
        if (skipped == 0)
            kept[length++] = *from++;
        from += skipped;
    }
    kept[length] = '\0';
    text_make_plain(kept);
    free(demangled);
    return string_of("%s", kept);
}

const char *function_name_of(const char *symbol) {
    const char *name = without(symbol, (const char *const[]){"(anonymous namespace)::", NULL});
    const char *start = name;
    int depth = 0;
    for (const char *c = name; *c && !text_starts(c, "operator"); c++) {
        depth += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
        start = depth == 0 && *c == ' ' ? c + 1 : start;
    }
    return string_of("%s", start);
}

const char *kernel_name_whole(const char *name) {
    static const char *const noise[] = {
        "(anonymous namespace)::", "<unnamed>::", "unnamed>::", "at::native::", "__main__::", NULL};
    const char *whole = without(name, noise);
    return whole[0] ? whole : string_of("unnamed");
}

const char *kernel_name_of(const char *name) {
    char text[LONG_NAME_SIZE];
    text_shorten(text, sizeof text, kernel_name_whole(name), (int)(sizeof text - sizeof "…"));
    return string_of("%s", text);
}

bool kernel_name_matches(const char *name, const char *wanted) {
    const char *whole = kernel_name_whole(name);
    const size_t length = strcspn(whole, "<");
    const char *plain = string_of("%.*s", (int)length, whole);
    return text_is(name, wanted) || text_is(whole, wanted) ||
           text_is(kernel_name_brief(name), wanted) || text_is(plain, wanted) ||
           text_ends(plain, string_of("::%s", wanted));
}
