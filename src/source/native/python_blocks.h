/* The loops and conditions around a line of Python, from the indentation of its source. */
#pragma once

/* Those within the line's own function, as a frame's `blocks`. From string_of(). `text` is the
 * whole file, or NULL. */
const char *python_blocks_around(const char *text, int line);
