/* The three formats of a line table, as CPython's Objects/lnotab_notes.txt and locations.md give
 * them. The interpreter's own decoder needs the code object, which may have been freed. */
#include "agent/python/interpreter.h"

/* Pairs of steps, in bytes and in lines, to the first instruction of each line. */
static int line_in_3_9(const unsigned char *table, size_t count, int line, int offset) {
    for (size_t i = 0; i + 1 < count && (offset -= table[i]) >= 0; i += 2)
        line += (signed char)table[i + 1];
    return line;
}

/* Pairs of a run's length in bytes, and the step to its line. */
static int line_in_3_10(const unsigned char *table, size_t count, int line, int offset) {
    enum { NO_LINE = 0x80 };
    for (size_t i = 0; i + 1 < count; i += 2) {
        line += table[i + 1] == NO_LINE ? 0 : (signed char)table[i + 1];
        if ((offset -= table[i]) < 0)
            return table[i + 1] == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, the lowest first, with the sign in the lowest of all. */
static int signed_number(const unsigned char *bytes, size_t count) {
    enum { BITS = 6, MORE = 1 << BITS, MOST_BYTES = 4 };
    int number = 0;
    for (size_t i = 0; i < count && i < MOST_BYTES && (i == 0 || bytes[i - 1] & MORE); i++)
        number |= (bytes[i] & (MORE - 1)) << BITS * i;
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Only an entry's first byte has its top bit set. It holds the form, and the length in words. */
static int line_since_3_11(const unsigned char *table, size_t count, int first_line, int offset) {
    enum { STARTS = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15 };
    unsigned line = (unsigned)first_line;
    for (size_t i = 0; i < count; i++) {
        const int form = table[i] >> 3 & 15;
        if (!(table[i] & STARTS))
            continue;
        if (form >= SAME_LINE && form != NO_LINE)
            line += (unsigned)(form < NO_COLUMNS ? form - SAME_LINE
                                                 : signed_number(table + i + 1, count - i - 1));
        if ((offset -= 2 * ((table[i] & 7) + 1)) < 0)
            return form == NO_LINE ? 0 : (int)line;
    }
    return 0;
}

int python_line(const struct python_code *code, int offset) {
    const int minor = python.layout.minor;
    const int line =
        offset < 0
            ? code->first_line
            : (minor == 9    ? line_in_3_9
               : minor == 10 ? line_in_3_10
                             : line_since_3_11)((const unsigned char *)code->line_table.at,
                                                code->line_table.count, code->first_line, offset);
    return line > 0 ? line : 0;
}
