/* What the code that torch.compile generates says of where its kernels came from. Before each
 * launch it has a comment with "Source Nodes: [a, b], Original ATen: [aten.add, aten.mul]". */
#pragma once

/* That comment for the launch on `line` of a file's `text`, with its lists cut short; "" if there
 * is none. It is from string_of(). */
const char *inductor_comment_at(const char *text, int line);

/* Each is from string_of(), or NULL if the comment lacks it. */
struct inductor_origin {
    const char *operators; /* "add, mul" */
    const char *source_nodes;
};
struct inductor_origin inductor_origin_of(const char *comment);
