#include "knowledge/inductor.h"

#include "base/strings.h"
#include "base/text.h"

#include <string.h>

static const char NODES[] = "Source Nodes: [";
static const char OPERATORS[] = "Original ATen: [";

/* A fused kernel may come from hundreds of nodes. */
enum { LONGEST_LIST = 120 };

/* The list after `key` in the first line of `text`, with no namespaces. */
static const char *list_after(const char *text, const char *key) {
    const char *at = memmem(text, strcspn(text, "\n"), key, strlen(key));
    char list[LONG_NAME_SIZE] = "";
    for (at = at ? at + strlen(key) : ""; *at && !strchr("]\n", *at); at += strspn(at, ", ")) {
        const size_t length = strcspn(at, ",]\n");
        const char *dot = text_starts(at, "...") ? NULL : memrchr(at, '.', length);
        const char *name = dot ? dot + 1 : at;
        at += length;
        const bool fits = strlen(list) + (size_t)(at - name) <= LONGEST_LIST;
        TEXT_ADD(list, "%s%.*s", list[0] ? ", " : "", fits ? (int)(at - name) : 3,
                 fits ? name : "...");
        if (!fits)
            break;
    }
    return string_of("%s", list);
}

static bool line_has(const char *line, const char *part) {
    return memmem(line, strcspn(line, "\n"), part, strlen(part));
}

/* A comment holds until the launch that follows it. The kernels' definitions have such comments
 * too, but are not indented. */
const char *inductor_comment_at(const char *text, int line) {
    const char *comment = NULL;
    for (; text && line > 1; line--) {
        const char *code = text + strspn(text, " ");
        if (*code == '#')
            comment = code > text && line_has(code, NODES) ? code : comment;
        else if (line_has(code, ".run(") || line_has(code, "extern_kernels.") ||
                 line_has(code, "= torch.ops.") || text_starts(code, "torch.ops.") ||
                 text_starts(code, "def "))
            comment = NULL;
        text = strchr(code, '\n');
        text = text ? text + 1 : NULL;
    }
    return text && comment ? string_of("%s%s], %s%s]", NODES, list_after(comment, NODES), OPERATORS,
                                       list_after(comment, OPERATORS))
                           : string_of("%s", "");
}

struct inductor_origin inductor_origin_of(const char *comment) {
    const char *operators = list_after(comment, OPERATORS);
    const char *nodes = list_after(comment, NODES);
    return (struct inductor_origin){.operators = operators[0] ? operators : NULL,
                                    .source_nodes = nodes[0] ? nodes : NULL};
}
