/* Draws a figure in the terminal, with Braille's dots for lines, digits for roofs and letters for
 * points. */
#include "report/figure/layout.h"

#include "base/text.h"
#include "report/terminal/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 24, MOST_COLUMNS = 100, LEFT = 13 };

struct screen {
    const struct figure *figure;
    int columns;
    struct cell {
        unsigned char dots;
        char letter;
    } cells[ROWS][MOST_COLUMNS];
};

/* In cells, from the top left. */
static struct spot cell_of(const struct screen *screen, struct spot spot) {
    const double x = fmax(0, fmin(0.9999, axis_along(&screen->figure->x, spot.x)));
    const double y = fmax(0, fmin(0.9999, 1 - axis_along(&screen->figure->y, spot.y)));
    return (struct spot){x * screen->columns, y * ROWS};
}

static void draw_line(struct screen *screen, struct spot from, struct spot to) {
    static const unsigned char bits[4][2] = {
        {0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    enum { STEPS = 4 * MOST_COLUMNS };
    for (int step = 0; step <= STEPS; step++) {
        const int x = (int)(2 * (from.x + (to.x - from.x) * step / STEPS));
        const int y = (int)(4 * (from.y + (to.y - from.y) * step / STEPS));
        screen->cells[y / 4][x / 2].dots |= bits[y % 4][x % 2];
    }
}

/* At the first free place along it, from the end that a label would take. */
static void number_roof(struct screen *screen, const struct label *label, int number) {
    enum { PLACES = 16 };
    const struct spot from = cell_of(screen, label->to);
    const struct spot to = cell_of(screen, label->at);
    char text[16];
    TEXT_SET(text, "[%d]", number);
    const int length = (int)strlen(text);
    for (int place = 1; place < PLACES; place++) {
        const int x =
            (int)fmin(screen->columns - length, from.x + (to.x - from.x) * place / PLACES);
        struct cell *cells = &screen->cells[(int)(from.y + (to.y - from.y) * place / PLACES)][x];
        bool clear = true;
        for (int i = 0; i < length; i++)
            clear = clear && !cells[i].letter;
        for (int i = 0; clear && i < length; i++)
            cells[i].letter = text[i];
        if (clear)
            return;
    }
}

/* Points in one cell share its letter. */
static char letter_point(struct screen *screen, const struct tip *tip, int *used) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ*";
    const struct spot at = cell_of(screen, tip->at);
    struct cell *cell = &screen->cells[(int)at.y][(int)at.x];
    if (!cell->letter) {
        cell->letter = letters[*used];
        *used += letters[*used + 1] != '\0';
    }
    return cell->letter;
}

static void print_rows(const struct screen *screen) {
    const struct figure *figure = screen->figure;
    struct tic tics[MAX_TICS];
    const int count = axis_tics(&figure->y, tics);
    for (int row = 0; row < ROWS; row++) {
        const char *tic = "";
        for (int i = 0; i < count; i++)
            if ((int)cell_of(screen, (struct spot){figure->x.low, tics[i].value}).y == row)
                tic = tics[i].text;
        printf("%*s%s", LEFT - 1, tic, *tic ? "┤" : "│");
        for (const struct cell *cell = screen->cells[row];
             cell < screen->cells[row] + screen->columns; cell++)
            if (cell->letter || !cell->dots)
                putchar(cell->letter ? cell->letter : ' ');
            else
                printf("\xE2%c%c", 0xA0 | cell->dots >> 6, 0x80 | (cell->dots & 0x3F));
        putchar('\n');
    }
}

static void print_x_axis(const struct screen *screen) {
    const struct figure *figure = screen->figure;
    struct tic tics[MAX_TICS];
    const int count = axis_tics(&figure->x, tics);
    char line[2 * MOST_COLUMNS] = "";
    printf("%*s└", LEFT - 1, "");
    for (int column = 0, next = 0; column < screen->columns; column++) {
        const bool here =
            next < count &&
            (int)cell_of(screen, (struct spot){tics[next].value, figure->y.low}).x <= column;
        fputs(here ? "┬" : "─", stdout);
        const int gap =
            here ? LEFT + column - (int)strlen(tics[next].text) / 2 - (int)strlen(line) : 0;
        if (gap > 0)
            TEXT_ADD(line, "%*s%s", gap, "", tics[next].text);
        next += here;
    }
    printf("\n%s\n%*s%s\n\n", line, LEFT, "", figure->x.title);
}

void figure_print(const struct figure *figure) {
    struct screen screen = {figure, (int)fmin(MOST_COLUMNS, terminal_columns() - LEFT - 3)};
    char *letters = memory_new((size_t)figure->tip_count);
    for (int i = 0, used = 0; i < figure->tip_count; i++)
        letters[i] = letter_point(&screen, &figure->tips[i], &used);
    EACH(label, figure->labels, figure->label_count)
        if (label->along && !label->is_spare) {
            draw_line(&screen, cell_of(&screen, label->at), cell_of(&screen, label->to));
            number_roof(&screen, label, label->layer);
        }
    print_heading("%s", figure->title);
    print_wrapped(0, 0, "%s", figure->subtitle);
    for (int i = 0; i < figure->series_count; i++)
        if (figure->series[i].style.kind == LINES && figure->series[i].key[0])
            print_wrapped(0, 2, "%s", figure->series[i].key);
    print_rows(&screen);
    print_x_axis(&screen);
    EACH(label, figure->labels, figure->label_count)
        if (label->along && !label->is_spare)
            printf("[%d] %s\n", label->layer, label->text);
    for (int i = 0; i < figure->tip_count; i++)
        printf(" %c  %s: %s\n", letters[i], figure->tips[i].name, figure->tips[i].figures);
    free(letters);
}
