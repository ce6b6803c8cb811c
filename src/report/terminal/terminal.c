#include "report/terminal/terminal.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDEST = 100, NARROWEST = 40, BAR_CELLS = 30, PARAGRAPH_SIZE = 2048 };

bool terminal_is_verbose;

int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= NARROWEST &&
                   size.ws_col < WIDEST
               ? size.ws_col
               : WIDEST;
}

/* A number stays on one line with the word after it, which is often its unit. */
static int unbroken_length(const char *word, const char *next) {
    const bool is_number = isdigit((unsigned char)word[*word == '(']) &&
                           isdigit((unsigned char)word[strlen(word) - 1]);
    return text_length(word) + (is_number && next ? 1 + text_length(next) : 0);
}

static void wrap(int first, int rest, char *text) {
    int column = printf("%*s", first, "");
    char *more = NULL;
    const char *gap = "";
    const char *next = NULL;
    for (const char *word = strtok_r(text, " ", &more); word; word = next) {
        next = strtok_r(NULL, " ", &more);
        if (*gap && column + 1 + unbroken_length(word, next) > terminal_columns())
            column = printf("\n%*s", rest, "") - 1;
        else
            column += printf("%s", gap);
        fputs(word, stdout);
        column += text_length(word);
        gap = " ";
    }
}

void print_wrapped(int first, int rest, const char *format, ...) {
    FORMATTED(text, PARAGRAPH_SIZE, format);
    wrap(first, rest, text);
    putchar('\n');
}

void print_heading(const char *format, ...) {
    FORMATTED(text, PARAGRAPH_SIZE, format);
    const char *no_colour = getenv("NO_COLOR");
    const bool bold = isatty(STDOUT_FILENO) && !(no_colour && *no_colour);
    fputs(bold ? "\033[1m" : "", stdout);
    wrap(0, 0, text);
    puts(bold ? "\033[0m" : "");
}

void print_padded(const char *text, int columns) {
    printf("%s%*s", text, columns > text_length(text) ? columns - text_length(text) : 0, "");
}

void print_bar(double fraction) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const int length = (int)fmax(1, round(fmin(1, fraction) * BAR_CELLS * 8));
    for (int cell = 0; cell < length / 8; cell++)
        fputs("█", stdout);
    fputs(eighths[length % 8], stdout);
}
