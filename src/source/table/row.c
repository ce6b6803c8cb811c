#include "source/table/row.h"

#include "base/text.h"
#include "base/units.h"
#include "knowledge/kernel_name.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* A mean of rates is not the rate of the means, but is closer to it than this. */
static const double DISAGREES = 1.5;

struct cells {
    const struct header *header;
    struct marks marks;
    const struct row *row;
    bool time_has_no_unit;
    bool is_on_cpu; /* A heading says so. */
};

bool cell_is_blank(const char *text) {
    return text_index((const char *[]){"", "-", "nan", "n/a", "na", "null", "none", NULL}, text) >=
           0;
}

static const char *cell_of(const struct cells *cells, int quantity) {
    return row_cell(cells->row, cells->header->columns[quantity]);
}

/* The heading's unit, or the one that the row gives in a column of units. */
static bool find_scale(const struct cells *cells, int quantity, double *scale,
                       struct error *error) {
    const struct header *header = cells->header;
    const bool has_own = header->unit_columns[quantity] >= 0;
    const char *unit = row_cell(cells->row, header->unit_columns[has_own ? quantity : FIGURES]);
    const double given = unit_scale(unit, (enum quantity)quantity);
    bool suits_any = false;
    for (int other = 0; other < FIGURES; other++)
        suits_any |= header_has(header, other) && unit_scale(unit, (enum quantity)other) > 0;
    *scale = header->headings[quantity].scale;
    if (given == 0 && !cell_is_blank(unit) && (has_own || (is_unit(unit) && !suits_any)))
        return refuse(error, "the unit '%.40s' suits no column that is read", unit);
    if (given > 0 && *scale > (quantity == QUANTITY_TIME ? 0 : 1) && *scale != given)
        return refuse(error, "the unit '%.40s' is not the one that the heading gives", unit);
    *scale = given > 0 ? given : *scale;
    return true;
}

/* Where no other number shows what the mark in 1,500 is, a whole count still does. */
static bool settle(const struct cells *cells, const char *number, bool is_whole,
                   struct settled *settled, struct error *error) {
    const char mark = marks_in_doubt(cells->marks, number);
    *settled = marks_settle(mark ? (struct marks){mark == '.', mark == ','} : cells->marks, number);
    return !mark || is_whole ||
           refuse(error,
                  "the mark in '%.40s' may be a decimal one, or stand between thousands. Leave it "
                  "out, or write a fourth decimal",
                  number);
}

static bool read_figure(struct cells *cells, int quantity, double *value, struct error *error) {
    const char *text = cell_of(cells, quantity);
    struct settled settled;
    double scale = 0;
    if (!find_scale(cells, quantity, &scale, error))
        return false;
    const bool bare = !text[0] || !isalpha((unsigned char)text[strlen(text) - 1]);
    const bool counts = (quantity == QUANTITY_FLOPS && bare && isdigit((unsigned char)text[0])) ||
                        quantity == QUANTITY_BYTES ||
                        (quantity >= QUANTITY_L1 && !cells->header->headings[quantity].is_ratio);
    if (!settle(cells, text, counts && bare && scale <= 1, &settled, error))
        return within(error, "%s", quantity_ids[quantity]);
    text = settled.text;
    if (!bare && scale > 1 && quantity != QUANTITY_TIME && strchr("kKMGT", text[strlen(text) - 1]))
        return refuse(error, "%s: '%.40s' has a prefix, and so has its heading; keep one of them",
                      quantity_ids[quantity], text);
    if (quantity == QUANTITY_INTENSITY &&
        text_index((const char *[]){"inf", "infinity", "#DIV/0!", NULL}, text) >= 0) {
        *value = INFINITY;
        return true;
    }
    cells->time_has_no_unit |= quantity == QUANTITY_TIME && bare && scale == 0;
    if (scale == 0 && (quantity == QUANTITY_RATE || quantity == QUANTITY_BANDWIDTH))
        return refuse(error, "the heading of column %d needs a unit, such as %s",
                      cells->header->columns[quantity] + 1,
                      quantity == QUANTITY_RATE ? "GFLOP/s" : "GB/s");
    const bool ok = quantity == QUANTITY_TIME && (!bare || strchr(text, ':'))
                        ? parse_time(text, value, error)
                    : counts && (!bare || scale <= 1) ? parse_bytes(text, value, error)
                                                      : parse_amount(text, value, error);
    if (ok && bare && scale > 0)
        *value *= scale;
    return (ok &&
            (*value > 0 || quantity != QUANTITY_TIME || refuse(error, "it must be more than 0"))) ||
           within(error, "%s", quantity_ids[quantity]);
}

/* The first whose cells are all filled or else, for the message, the first that has its columns. */
static const int *recipe_for(const struct cells *cells) {
    const int *possible = NULL;
    for (int i = 0; i < RECIPES; i++) {
        const int *quantity = recipes[i];
        while (*quantity != FIGURES && !cell_is_blank(cell_of(cells, *quantity)))
            quantity++;
        if (*quantity == FIGURES)
            return recipes[i];
        possible = !possible && header_follows(cells->header, recipes[i]) ? recipes[i] : possible;
    }
    return possible;
}

static void fill(double *figure, double value) {
    *figure = known(*figure) || isinf(value) ? *figure : value;
}

static void complete(double *figures) {
    double *flops = &figures[QUANTITY_FLOPS];
    double *bytes = &figures[QUANTITY_BYTES];
    fill(&figures[QUANTITY_TIME], *flops > 0 ? *flops / figures[QUANTITY_RATE] : (double)NAN);
    fill(flops, figures[QUANTITY_RATE] * figures[QUANTITY_TIME]);
    fill(flops, figures[QUANTITY_INTENSITY] * *bytes);
    fill(bytes, figures[QUANTITY_BANDWIDTH] * figures[QUANTITY_TIME]);
    fill(bytes, *flops / figures[QUANTITY_INTENSITY]);
    fill(&figures[QUANTITY_INTENSITY], figures[QUANTITY_RATE] / figures[QUANTITY_BANDWIDTH]);
}

/* A figure that the point did not need; NAN if there is none that can be read. */
static double spare(struct cells *cells, const double *figures, int quantity) {
    struct error unread;
    double value = NAN;
    return !known(figures[quantity]) && !cell_is_blank(cell_of(cells, quantity)) &&
                   read_figure(cells, quantity, &value, &unread) && value > 0 && isfinite(value)
               ? value
               : (double)NAN;
}

static const char *word_in(const char *text) {
    char plain[NAME_SIZE];
    TEXT_SET(plain, "%s", text);
    text_make_plain(plain);
    return cell_is_blank(plain) ? NULL : string_of("%s", plain);
}

static bool is_named_by_user(const struct cells *cells, int quantity) {
    return header_has(cells->header, quantity) && cells->header->headings[quantity].rank < 0;
}

/* The table's own rates show whether its units were understood, and nothing else settles what a
 * heading leaves open. An "MB" may be 2^20 bytes. */
static bool cross_check(struct cells *cells, double *figures, struct error *error) {
    const int *columns = cells->header->columns;
    const double binary =
        pow(KIB / 1000, round(log10(fmax(1, cells->header->headings[QUANTITY_BYTES].scale)) / 3));
    const double of_intensity = figures[QUANTITY_FLOPS] / figures[QUANTITY_BYTES] /
                                spare(cells, figures, QUANTITY_INTENSITY);
    const double of_rate =
        figures[QUANTITY_FLOPS] / figures[QUANTITY_TIME] / spare(cells, figures, QUANTITY_RATE);
    const double of_bandwidth = figures[QUANTITY_BYTES] / figures[QUANTITY_TIME] /
                                spare(cells, figures, QUANTITY_BANDWIDTH);
    if (fabs(of_intensity / binary - 1) < 0.002)
        figures[QUANTITY_BYTES] *= binary;
    if (cells->time_has_no_unit && !(fabs(log(known_or(of_rate, of_bandwidth))) < log(DISAGREES)))
        return cells->row->number == 0
                   ? refuse(error, "its time has no unit; write it like 3ms")
                   : refuse(
                         error,
                         "its time has no unit. Head the column as in time_ms, or give the unit, "
                         "as in --columns 'time=%d:s'",
                         columns[QUANTITY_TIME] + 1);
    if (cells->header->guessed_count && !(fabs(log(of_intensity)) < log(DISAGREES)))
        return refuse(error,
                      "a heading such as FLOPS or GFLOPS may mean a count or a rate. End it in "
                      "FLOP or FLOP/s, "
                      "or say which, with --columns 'flops=%d' or --columns 'rate=%d'",
                      columns[QUANTITY_FLOPS] + 1, columns[QUANTITY_FLOPS] + 1);
    const bool by_rate = fabs(log(of_rate)) > log(DISAGREES);
    if ((by_rate || fabs(log(of_intensity)) > log(DISAGREES)) &&
        !is_named_by_user(cells, QUANTITY_FLOPS))
        return refuse(
            error,
            "its FLOPs and its %s give %s times its own %s, so a unit is not what it seems. "
            "Correct the heading, or have the FLOPs used as they are, with --columns 'flops=%d'",
            by_rate ? "time" : "bytes", show_number(by_rate ? of_rate : of_intensity).text,
            by_rate ? "rate" : "intensity", columns[QUANTITY_FLOPS] + 1);
    return !(fabs(log(of_bandwidth)) > log(DISAGREES)) || is_named_by_user(cells, QUANTITY_BYTES) ||
           is_named_by_user(cells, QUANTITY_FLOPS) ||
           refuse(error,
                  "its bytes and its time give %s times its own bandwidth, so a unit is not what "
                  "it seems. Correct the heading, or have the bytes used as they are, with "
                  "--columns 'bytes=%d'",
                  show_number(of_bandwidth).text, columns[QUANTITY_BYTES] + 1);
}

/* A time or a rate that is headed as the CPU's is not set against a GPU's roof. */
static bool read_device(const struct cells *cells, const char **device, struct error *error) {
    *device = word_in(cell_of(cells, QUANTITY_DEVICE));
    if (cells->is_on_cpu && !*device)
        *device = string_of("cpu");
    return !cells->is_on_cpu || strcasecmp(*device, "cpu") == 0 ||
           is_named_by_user(cells, QUANTITY_TIME) ||
           refuse(error,
                  "a column is headed as the CPU's, but the device is '%.40s'. Name the column of "
                  "that device's time, as in --columns 'time=%d'",
                  *device, cells->header->columns[QUANTITY_TIME] + 1);
}

/* That quote keeps a spreadsheet from running the name. */
static bool read_name(const struct cells *cells, const char **name, struct error *error) {
    const char *given =
        header_has(cells->header, QUANTITY_NAME) ? cell_of(cells, QUANTITY_NAME) : "point";
    char plain[LONG_NAME_SIZE];
    if (!given[0])
        return refuse(error, "the name is missing");
    if (!text_is_utf8(given))
        return refuse(error, "the name is not UTF-8; save the table as \"CSV UTF-8\"");
    given = strlen(given) < sizeof plain ? given : kernel_name_brief(given);
    TEXT_SET(plain, "%s", given + (given[0] == '\'' && given[1] && strchr("=+-@", given[1])));
    text_make_plain(plain);
    *name = string_of("%s", plain);
    return true;
}

static bool read_launches(const struct cells *cells, double *launches, struct error *error) {
    const char *text = cell_of(cells, QUANTITY_LAUNCHES);
    struct settled settled;
    return cell_is_blank(text) ||
           (settle(cells, text, true, &settled, error) &&
            parse_count(settled.text, launches, error) && *launches >= 1 && *launches < 1e9) ||
           refuse(error, "'%.40s' is not a count of launches", text);
}

static bool read_cache(struct cells *cells, int quantity, double flops, double launches,
                       double *intensity, struct error *error) {
    const struct heading *heading = &cells->header->headings[quantity];
    double value = 0;
    if (cell_is_blank(cell_of(cells, quantity)))
        return true;
    if (!read_figure(cells, quantity, &value, error))
        return false;
    *intensity = heading->is_ratio ? value
                 : value > 0       ? known_or(flops * (heading->is_total ? launches : 1) / value, 0)
                                   : 0;
    return true;
}

bool row_add_point(const struct header *header, struct marks marks, const struct row *row,
                   struct run *run, struct error *error) {
    struct cells cells = {header, marks, row};
    double figures[FIGURES] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    double launches = 1;
    const char *name = NULL;
    const char *device = NULL;
    if (!read_name(&cells, &name, error) || !read_launches(&cells, &launches, error))
        return false;
    for (const int *quantity = recipe_for(&cells); quantity && *quantity != FIGURES; quantity++) {
        if (!read_figure(&cells, *quantity, &figures[*quantity], error))
            return false;
        cells.is_on_cpu |= header->headings[*quantity].of_cpu;
        figures[*quantity] /=
            header->headings[*quantity].is_total && *quantity <= QUANTITY_TIME ? launches : 1;
    }
    if (!cross_check(&cells, figures, error) || !read_device(&cells, &device, error))
        return false;
    complete(figures);
    struct kernel *kernel = run_add_kernel(run, name);
    struct list_entry *listed = &kernel->listed;
    kernel_set_launches(kernel, launches, figures[QUANTITY_TIME], figures[QUANTITY_FLOPS],
                        figures[QUANTITY_BYTES]);
    kernel->work_source = WORK_TYPED;
    kernel->unit = precision_read(cell_of(&cells, QUANTITY_PRECISION));
    *listed = (struct list_entry){
        .has_only_rates = !known(figures[QUANTITY_TIME]),
        .rate = known_or(figures[QUANTITY_RATE], 0),
        .intensity = isfinite(figures[QUANTITY_INTENSITY]) ? figures[QUANTITY_INTENSITY] : 0,
        .series = word_in(cell_of(&cells, QUANTITY_SERIES)),
        .device = device};
    return read_cache(&cells, QUANTITY_L1, figures[QUANTITY_FLOPS], launches, &listed->l1_intensity,
                      error) &&
           read_cache(&cells, QUANTITY_L2, figures[QUANTITY_FLOPS], launches, &listed->l2_intensity,
                      error);
}
