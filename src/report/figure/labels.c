/* Places labels. What is drawn is marked on a grid, and each label takes the nearest free place. */
#include "report/figure/layout.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum { CELL_PIXELS = 2, TEXT_PIXELS = 13, SYMBOL_PIXELS = 6, ROW_GAP_PIXELS = 7 };

/* The cost of covering a cell. Crossing a line is a blemish; covering text makes both unreadable.
 */
enum { ON_LINE = 4, ON_SYMBOL = 20, ON_TEXT = 255 };
static const double FORBIDDEN = 1e9;

/* Words may cross a line, but give way to a number before they lie along one or hide a point. */
static const double MOST_WORDS_COST = 400;

static const double BESIDE_PIXELS = TEXT_PIXELS / 2.0 + 4;

/* A label further than this from its point is tied to it by a line. */
static const double LEADER_PIXELS = 16;

struct canvas {
    const struct figure *figure;
    struct frame frame;
    int columns;
    unsigned char *cells;
};

struct rectangle {
    struct spot centre;
    double width, height, radians;
};

static struct spot to_pixels(const struct canvas *canvas, struct spot spot) {
    return frame_pixels(&canvas->frame, canvas->figure, spot);
}

/* Returns the cost of the cells under `area`, and raises each to `cost`. */
static double cover(struct canvas *canvas, struct rectangle area, unsigned char cost) {
    const struct frame *frame = &canvas->frame;
    const int lengthwise = (int)fmin(area.width, 4 * frame->width) / CELL_PIXELS + 1;
    const int crosswise = (int)fmin(area.height, 4 * frame->height) / CELL_PIXELS + 1;
    const struct spot unit = {cos(area.radians), sin(area.radians)};
    double total = 0;
    for (int i = 0; i <= lengthwise; i++)
        for (int j = 0; j <= crosswise; j++) {
            const double u = area.width * ((double)i / lengthwise - 0.5);
            const double v = area.height * ((double)j / crosswise - 0.5);
            const double x = area.centre.x + u * unit.x - v * unit.y;
            const double y = area.centre.y + u * unit.y + v * unit.x;
            if (!(x > frame->left && x < frame->width - 2 && y > frame->bottom &&
                  y < frame->top + 6)) {
                total += FORBIDDEN;
                continue;
            }
            unsigned char *cell =
                &canvas->cells[(int)y / CELL_PIXELS * canvas->columns + (int)x / CELL_PIXELS];
            total += *cell == ON_TEXT ? FORBIDDEN : *cell;
            *cell = *cell > cost ? *cell : cost;
        }
    return total;
}

static struct rectangle between(struct spot a, struct spot b, double thickness) {
    return (struct rectangle){{(a.x + b.x) / 2, (a.y + b.y) / 2},
                              hypot(b.x - a.x, b.y - a.y),
                              thickness,
                              atan2(b.y - a.y, b.x - a.x)};
}

/* Text may stand inside a ring of time, but should not cross it. */
static void cover_ring(struct canvas *canvas, struct spot centre, double radius) {
    enum { SIDES = 16 };
    struct spot from = {centre.x + radius, centre.y};
    for (int side = 1; side <= SIDES; side++) {
        const double radians = 2 * M_PI * side / SIDES;
        const struct spot to = {centre.x + radius * cos(radians), centre.y + radius * sin(radians)};
        cover(canvas, between(from, to, 2), ON_LINE);
        from = to;
    }
}

static void cover_series(struct canvas *canvas, const struct series *series) {
    const struct mark *marks = &canvas->figure->marks[series->first];
    const enum series_kind kind = series->style.kind;
    const bool is_hollow = series->style.pattern % 2 == 0;
    const double radius = SYMBOL_PIXELS * fmax(1, 0.8 * series->style.size);
    const double side = 2 * (is_hollow ? SYMBOL_PIXELS : radius);
    for (int i = 0; i < series->count; i++) {
        const struct spot at = to_pixels(canvas, marks[i].at);
        const struct spot to = to_pixels(canvas, marks[i].to);
        if (kind == BOXES)
            cover(canvas,
                  (struct rectangle){between(at, to, 0).centre, fabs(to.x - at.x),
                                     fabs(to.y - at.y), 0},
                  ON_SYMBOL);
        if (kind == POINTS || kind == MARKED_LINES)
            cover(canvas, (struct rectangle){at, side, side, 0}, ON_SYMBOL);
        if (kind == POINTS && is_hollow && radius > SYMBOL_PIXELS)
            cover_ring(canvas, at, radius);
        if ((kind == LINES || kind == MARKED_LINES) && i > 0)
            cover(canvas, between(to_pixels(canvas, marks[i - 1].at), at, 2), ON_LINE);
    }
}

struct choice {
    struct rectangle area;
    double cost, gap;
    struct spot edge; /* Where a leader would meet the text. */
};

static void consider(struct canvas *canvas, struct choice candidate, struct choice *best) {
    if (candidate.cost < best->cost)
        candidate.cost += cover(canvas, candidate.area, 0);
    if (candidate.cost < best->cost)
        *best = candidate;
}

/* The way that text runs along a line, so that it is never upside down. */
static double upright(double radians) {
    return fabs(radians) > M_PI_2 + 1e-6 ? radians + M_PI : radians;
}

/* From the line's centre. A positive offset is above it. */
static struct spot beside(struct rectangle line, double along, double offset) {
    const double radians = upright(line.radians);
    return (struct spot){line.centre.x + along * cos(line.radians) - offset * sin(radians),
                         line.centre.y + along * sin(line.radians) + offset * cos(radians)};
}

/* Above the line if it can be, and toward its second end. A line that is hemmed in on both sides is
 * continued by its label. */
static struct choice choose_along(struct canvas *canvas, const struct label *label, double width) {
    enum { PLACES = 40, BELOW_COST = 60, RAISED_COST = 90, BEYOND_COST = 100, MARGIN_PIXELS = 8 };
    const struct rectangle line =
        between(to_pixels(canvas, label->at), to_pixels(canvas, label->to), 0);
    const double radians = upright(line.radians);
    const double slack = fmax(0, line.width - width - 2 * MARGIN_PIXELS);
    const double beyond = (line.width + width) / 2 + MARGIN_PIXELS;
    const struct {
        double first, last, offset, cost;
    } rows[] = {{slack / 2, -slack / 2, BESIDE_PIXELS, 0},
                {slack / 2, -slack / 2, -BESIDE_PIXELS, BELOW_COST},
                {slack / 2, -slack / 2, BESIDE_PIXELS + SYMBOL_PIXELS, RAISED_COST},
                {beyond, beyond + MARGIN_PIXELS, 0, BEYOND_COST},
                {-beyond, -beyond - MARGIN_PIXELS, 0, BEYOND_COST}};
    struct choice best = {.cost = INFINITY};
    for (int row = 0; row < COUNT_OF(rows); row++)
        for (int place = 0; place <= PLACES; place++) {
            const double along =
                rows[row].first + (rows[row].last - rows[row].first) * place / PLACES;
            const struct spot centre = beside(line, along, rows[row].offset);
            consider(canvas,
                     (struct choice){{centre, width, TEXT_PIXELS, radians}, place + rows[row].cost},
                     &best);
        }
    return best;
}

/* Near the middle of its line, clear of all that is drawn. */
static struct choice choose_spare(struct canvas *canvas, const struct label *label, double width) {
    enum { PLACES = 10, BELOW_COST = 3 };
    const struct rectangle line =
        between(to_pixels(canvas, label->at), to_pixels(canvas, label->to), 0);
    const double radians = upright(line.radians);
    struct choice best = {.cost = INFINITY};
    for (int place = -PLACES; line.width > width && place <= PLACES; place++)
        for (int side = -1; side <= 1; side += 2) {
            const struct rectangle area = {
                beside(line, (line.width - width) / 2 * place / PLACES, side * BESIDE_PIXELS),
                width, TEXT_PIXELS, radians};
            if (cover(canvas, area, 0) == 0)
                consider(canvas, (struct choice){area, abs(place) + (side < 0) * BELOW_COST},
                         &best);
        }
    return best;
}

/* A leader through other points could be taken to lead to them. */
static double leader_cost(struct canvas *canvas, struct spot at, struct spot edge, double gap) {
    static const double MOST_COST = 300;
    const double own = 1.5 * SYMBOL_PIXELS / gap;
    const struct spot start = {at.x + own * (edge.x - at.x), at.y + own * (edge.y - at.y)};
    return gap > LEADER_PIXELS ? fmin(MOST_COST, cover(canvas, between(start, edge, 1), 0)) : 0;
}

static struct choice choose_around(struct canvas *canvas, const struct label *label, double width) {
    static const struct spot directions[] = {{1, 0}, {-1, 0}, {0, 1},  {0, -1},
                                             {1, 1}, {1, -1}, {-1, 1}, {-1, -1}};
    enum { RINGS = 14, RING_PIXELS = 9 };
    const struct spot at = to_pixels(canvas, label->at);
    struct choice best = {.cost = INFINITY};
    for (int ring = 0; ring < (canvas->frame.is_tight ? RINGS / 2 : RINGS); ring++)
        for (size_t i = 0; i < sizeof directions / sizeof *directions; i++) {
            const struct spot way = directions[i];
            const double gap = SYMBOL_PIXELS + 3 + ring * RING_PIXELS;
            const struct spot edge = {at.x + way.x * gap / hypot(way.x, way.y),
                                      at.y + way.y * gap / hypot(way.x, way.y)};
            const struct spot centre = {edge.x + way.x * width / 2,
                                        edge.y + way.y * TEXT_PIXELS / 2};
            const double cost = 25.0 * ring + (double)i;
            if (cost < best.cost)
                consider(canvas,
                         (struct choice){{centre, width, TEXT_PIXELS, 0},
                                         cost + leader_cost(canvas, at, edge, gap),
                                         gap,
                                         edge},
                         &best);
        }
    return best;
}

/* Anywhere but in its own row, it would be read as another's. */
static struct choice choose_in_row(struct canvas *canvas, const struct label *label, double width) {
    struct spot centre = to_pixels(canvas, label->at);
    struct choice best = {.cost = INFINITY};
    centre.x += ROW_GAP_PIXELS + width / 2;
    consider(canvas, (struct choice){{centre, width, TEXT_PIXELS, 0}}, &best);
    return best;
}

/* Lengthens the x axis until each row's label fits after its bar. One that would leave too little
 * of the bars becomes a number. */
static void make_room_in_rows(struct figure *figure) {
    static const double LEAST_BARS_SHARE = 0.3;
    enum { EDGE_PIXELS = 6 };
    struct axis *x = &figure->x;
    x->high = x->data_high = x->data_high > 0 ? x->data_high : x->high;
    const struct frame frame = figure_frame(figure);
    double share = 1;
    EACH(label, figure->labels, figure->label_count) {
        const double room =
            frame.width - EDGE_PIXELS - ROW_GAP_PIXELS - text_pixels(label->text) - frame.left;
        const double fitting = room / ((frame.right - frame.left) * axis_along(x, label->at.x));
        if (fitting >= LEAST_BARS_SHARE)
            share = fmin(share, fitting);
    }
    x->high =
        x->unit ? x->low * pow(x->high / x->low, 1 / share) : x->low + (x->high - x->low) / share;
}

static void start_canvas(struct canvas *canvas, const struct figure *figure) {
    *canvas = (struct canvas){figure, figure_frame(figure)};
    canvas->columns = (int)canvas->frame.width / CELL_PIXELS + 1;
    canvas->cells =
        memory_new((size_t)canvas->columns * ((size_t)canvas->frame.height / CELL_PIXELS + 8));
    EACH(series, figure->series, figure->series_count)
        cover_series(canvas, series);
    EACH(arrow, figure->arrows, figure->arrow_count)
        cover(canvas, between(to_pixels(canvas, arrow->at), to_pixels(canvas, arrow->to), 3),
              ON_SYMBOL);
    const struct mark key = frame_key_box(&canvas->frame);
    if (canvas->frame.key_is_inside)
        cover(canvas,
              (struct rectangle){between(key.at, key.to, 0).centre, key.to.x - key.at.x,
                                 key.to.y - key.at.y, 0},
              ON_TEXT);
}

/* False, with nothing covered, if there is no room for it in its present form. */
static bool place(struct canvas *canvas, struct label *label) {
    if (label->form == LABEL_NUMBER)
        TEXT_SET(label->shown, "%d", label->footnote);
    else
        TEXT_SET(label->shown, "%s", label->form == LABEL_BRIEF ? label->brief : label->text);
    const double width = text_pixels(label->shown) + 2;
    const struct choice choice = label->is_spare ? choose_spare(canvas, label, width)
                                 : label->along  ? choose_along(canvas, label, width)
                                 : canvas->figure->row_count > 0
                                     ? choose_in_row(canvas, label, width)
                                     : choose_around(canvas, label, width);
    if (choice.cost >= (label->form == LABEL_NUMBER ? FORBIDDEN : MOST_WORDS_COST))
        return false;
    cover(canvas, choice.area, ON_TEXT);
    label->placed = choice.area.centre;
    label->degrees = remainder(choice.area.radians * 180 / M_PI, 360);
    label->has_leader = choice.gap > LEADER_PIXELS;
    label->leader = choice.edge;
    if (label->has_leader)
        cover(canvas, between(to_pixels(canvas, label->at), choice.edge, 1), ON_SYMBOL);
    return true;
}

static bool has_room(const struct figure *figure) {
    const struct frame frame = figure_frame(figure);
    return frame_has_room(&frame, figure);
}

static bool add_footnote(struct figure *figure, struct label *label) {
    *APPEND(figure->footnotes, figure->footnote_count) = string_of("%s", label->text);
    const bool fits = has_room(figure);
    figure->footnote_count -= !fits;
    label->footnote = fits ? figure->footnote_count : 0;
    return fits;
}

static void place_all(struct figure *figure, bool may_add_footnotes) {
    struct canvas canvas;
    start_canvas(&canvas, figure);
    EACH(label, figure->labels, figure->label_count) {
        if (label->is_spare)
            continue;
        label->form = label->footnote > figure->footnote_count ? LABEL_LEFT_OUT
                      : label->footnote                        ? LABEL_NUMBER
                                                               : LABEL_WHOLE;
        for (; label->form < LABEL_LEFT_OUT; label->form++)
            if ((label->form != LABEL_BRIEF || label->brief[0]) &&
                (label->form != LABEL_NUMBER || label->footnote ||
                 (may_add_footnotes && add_footnote(figure, label))) &&
                place(&canvas, label))
                break;
    }
    EACH(label, figure->labels, figure->label_count)
        if (label->is_spare) {
            label->form = LABEL_WHOLE;
            label->form = place(&canvas, label) ? LABEL_WHOLE : LABEL_LEFT_OUT;
        }
    free(canvas.cells);
}

/* A new footnote takes room from the plot, so the labels are then placed again. */
int figure_place_labels(struct figure *figure) {
    enum { MOST_ROUNDS = 5 };
    if (figure->row_count > 0)
        make_room_in_rows(figure);
    EACH(label, figure->labels, figure->label_count)
        label->footnote = label->footnote > figure->listed_count ? 0 : label->footnote;
    figure->footnote_count = figure->listed_count;
    while (figure->footnote_count > 0 && !has_room(figure))
        figure->footnote_count--;
    for (int round = 1, before = -1; before != figure->footnote_count; round++) {
        before = figure->footnote_count;
        place_all(figure, round < MOST_ROUNDS && figure->footnote_count >= figure->listed_count);
    }
    int left_out = 0;
    EACH(label, figure->labels, figure->label_count)
        left_out += label->form == LABEL_LEFT_OUT && !label->is_spare;
    return left_out;
}
