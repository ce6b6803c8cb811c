#include "source/table/points.h"

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "source/table/row.h"
#include "source/table/summaries.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_HEADER_ROW = 100, MOST_ROWS = 1000000 };

/* Other columns that may tell rows of one name apart, and the longest cell that will do for that.
 */
enum { MOST_TAGS = 12, LONGEST_TAG = 24 };

struct sheet {
    char separator;
    const char *mapping;
    long header_row; /* 0 until it is found. With a row of units under it, that row. */
    struct header header, likeliest;
    long likeliest_row;
    const char *headings[FIGURES]; /* As the header has them. */
    bool has_data;
    struct marks marks;
    struct tag {
        int column;
        const char *heading;
    } tags[MOST_TAGS];
    int tag_count;
    const char **tag_cells; /* Of each point in turn. */
    size_t tag_cell_count;
    struct run *run; /* NULL while the table is only being looked over. */
};

static bool is_read(const struct header *header, int column) {
    for (int quantity = 0; quantity <= QUANTITY_NAME; quantity++)
        if (header->columns[quantity] == column)
            return true;
    return false;
}

static bool try_header(struct sheet *sheet, const struct row *row, struct error *error) {
    *error = (struct error){0};
    const bool is_header = header_read(row, sheet->mapping, &sheet->header, error);
    if (sheet->header.score > sheet->likeliest.score) {
        sheet->likeliest = sheet->header;
        sheet->likeliest_row = row->number;
    }
    sheet->header_row = is_header || error->status ? row->number : 0;
    for (int quantity = 0; is_header && quantity < FIGURES; quantity++)
        sheet->headings[quantity] = string_of("%s", row_cell(row, sheet->header.columns[quantity]));
    for (int i = 0; is_header && i < row->count && sheet->tag_count < MOST_TAGS; i++)
        if (!is_read(&sheet->header, i) && row->cells[i][0] &&
            heading_read(row->cells[i]).quantity > QUANTITY_LAUNCHES) {
            const char *colon = strrchr(row->cells[i], ':');
            sheet->tags[sheet->tag_count++] =
                (struct tag){i, string_of("%.*s", LONGEST_TAG,
                                          colon ? colon + 1 + (colon[1] == ' ') : row->cells[i])};
        }
    return !error->status || within(error, "row %ld", row->number);
}

/* Finds whether the row has only units, dashes and blanks where numbers go, and their scales. */
static bool holds_units(const struct header *header, const struct row *row,
                        double scales[FIGURES]) {
    for (int quantity = 0; quantity < FIGURES; quantity++) {
        const char *cell = row_cell(row, header->columns[quantity]);
        scales[quantity] = unit_scale(cell, (enum quantity)quantity);
        if (scales[quantity] == 0 && cell[strspn(cell, "-[]()")])
            return false;
    }
    return true;
}

static bool take_units(struct sheet *sheet, const struct row *row, const double scales[FIGURES],
                       struct error *error) {
    for (int quantity = 0; quantity < FIGURES; quantity++) {
        double *scale = &sheet->header.headings[quantity].scale;
        if (scales[quantity] == 0)
            continue;
        if (*scale > 0 && *scale != scales[quantity])
            return refuse(error, "row %ld: '%s' is not the unit that its heading gives",
                          row->number, row_cell(row, sheet->header.columns[quantity]));
        *scale = scales[quantity];
    }
    sheet->header_row = row->number;
    return true;
}

/* A fraction or a date is a result or a time stamp, and no setting. */
static void keep_tags(struct sheet *sheet, const struct row *row) {
    EACH(tag, sheet->tags, sheet->tag_count) {
        const char *cell = row_cell(row, tag->column);
        struct error fraction;
        double number = 0;
        const bool is_whole =
            parse_count(marks_settle(sheet->marks, cell).text, &number, &fraction);
        const bool suits =
            strlen(cell) <= LONGEST_TAG &&
            (is_whole || !(isdigit((unsigned char)cell[0]) && strpbrk(cell, ".,:-")));
        char text[NAME_SIZE];
        TEXT_SET(text, "%s", is_whole ? string_of("%s=%.0f", tag->heading, number) : cell);
        text_make_plain(text);
        *APPEND(sheet->tag_cells, sheet->tag_cell_count) = string_of("%s", suits ? text : "");
    }
}

/* Rows of one name get the cells in which they differ, a column at a time. */
static void tell_apart(const struct sheet *sheet) {
    enum { FIRST_ROW, DIFFERS };
    const struct region *region = &sheet->run->rest;
    const size_t stride = (size_t)sheet->tag_count;
    for (size_t tag = 0; sheet->tag_cells && tag < stride; tag++) {
        struct map names = {0};
        for (size_t i = 0; i < (size_t)region->kernel_count; i++) {
            uint32_t *first = map_at(&names, (uintptr_t)region->kernels[i].name, FIRST_ROW);
            *first = *first ? *first : (uint32_t)i + 1;
            if (sheet->tag_cells[(*first - 1) * stride + tag] != sheet->tag_cells[i * stride + tag])
                *map_at(&names, (uintptr_t)region->kernels[i].name, DIFFERS) = true;
        }
        for (size_t i = 0; i < (size_t)region->kernel_count; i++) {
            const char *cell = sheet->tag_cells[i * stride + tag];
            const char **name = &region->kernels[i].name;
            if (cell[0] && *map_at(&names, (uintptr_t)*name, DIFFERS) &&
                strlen(*name) + strlen(cell) + 1 < LONG_NAME_SIZE) {
                struct kernel *kernel = &region->kernels[i];
                kernel->listed.version_of =
                    kernel->listed.version_of ? kernel->listed.version_of : *name;
                STRING_ADD(*name, " %s", cell);
            }
        }
        map_free(&names);
    }
}

static bool has_same_headings(const struct sheet *sheet, const struct row *row) {
    for (int quantity = 0; quantity < FIGURES; quantity++) {
        const struct heading first = heading_read(sheet->headings[quantity]);
        const struct heading again = heading_read(row_cell(row, sheet->header.columns[quantity]));
        if (first.quantity != again.quantity || first.rank != again.rank ||
            first.of_cpu != again.of_cpu || known_or(first.scale, -1) != known_or(again.scale, -1))
            return false;
    }
    return true;
}

static bool take_row(void *context, const struct row *row, struct error *error) {
    struct sheet *sheet = context;
    const struct header *header = &sheet->header;
    if (sheet->header_row == 0)
        return row->number <= LAST_HEADER_ROW ? try_header(sheet, row, error)
                                              : refuse(error, "no header");
    if (row->number <= sheet->header_row)
        return true;
    if (row->number > sheet->header_row + MOST_ROWS)
        return refuse(error, "it has more than the limit of %s rows", show_count(MOST_ROWS).text);
    double scales[FIGURES];
    if (!sheet->has_data && holds_units(header, row, scales))
        return take_units(sheet, row, scales, error);
    sheet->has_data = true;
    bool empty = true;
    bool repeats_header = true;
    for (int quantity = 0; quantity < FIGURES; quantity++) {
        const char *cell = row_cell(row, header->columns[quantity]);
        if (!sheet->run && isdigit((unsigned char)cell[cell[0] == '.' || cell[0] == ',']))
            marks_look_at(&sheet->marks, cell);
        empty = empty && !cell[0];
        repeats_header =
            repeats_header &&
            (!header_has(header, quantity) ||
             (isalpha((unsigned char)cell[0]) && heading_read(cell).quantity < (int)FIGURES));
    }
    if (repeats_header && !has_same_headings(sheet, row))
        return refuse(error,
                      "row %ld is a second header, with other columns or units than the first. Put "
                      "each table in a file of its own",
                      row->number);
    if (empty || repeats_header || !sheet->run)
        return true;
    for (int i = header->width; i < row->count; i++)
        if (row->cells[i][0])
            return refuse(error,
                          "row %ld has more cells than the header; quote a name or a number that "
                          "has '%c' in it",
                          row->number, sheet->separator);
    keep_tags(sheet, row);
    return row_add_point(header, sheet->marks, row, sheet->run, error) ||
           within(error, "row %ld", row->number);
}

static bool read_points(const char *text, struct sheet *sheet, struct run *run,
                        struct error *error) {
    sheet->marks.doubts_points = sheet->separator == ';';
    run->source = SOURCE_IMPORTED;
    sheet->run = run;
    const bool ok =
        table_visit(text, sheet->separator, take_row, sheet, error) &&
        (run->rest.kernel_count > 0 || refuse(error, "there are no points under its header"));
    if (ok) {
        summaries_mark(&run->rest);
        tell_apart(sheet);
    }
    free(sheet->tag_cells);
    return ok;
}

bool points_read_as(const char *text, const char *mapping, struct run *run, struct error *error) {
    struct sheet best = {0};
    if (!mapping_check(mapping, error))
        return within(error, "--columns");
    for (const char *separator = ",;\t"; *separator; separator++) {
        struct sheet sheet = {*separator, mapping};
        const bool ok = table_visit(text, *separator, take_row, &sheet, error);
        if (sheet.header_row > 0)
            return ok && read_points(text, &sheet, run, error);
        best = sheet.likeliest.score > best.likeliest.score ? sheet : best;
    }
    error_set(
        error, STATUS_BAD_INPUT,
        "it is no profile or document that is known, and a table of points needs a header in its "
        "first %d rows, with name, flops, bytes and time, or with name, intensity and GFLOP/s",
        LAST_HEADER_ROW);
    if (best.likeliest.width > 1)
        TEXT_ADD(error->text,
                 ". Row %ld has %.1000s. --columns says which is which, as in --columns "
                 "'name=1,time=2:ms,flops=3,bytes=4'",
                 best.likeliest_row, best.likeliest.found);
    return false;
}

bool points_read(const char *text, struct run *run, struct error *error) {
    return points_read_as(text, NULL, run, error);
}

static char *cut_last(char *text) {
    char *comma = strrchr(text, ',');
    if (comma)
        *comma = '\0';
    return comma ? comma + 1 + strspn(comma + 1, " ") : NULL;
}

static bool starts_as_number(const char *text) {
    return isdigit((unsigned char)text[text[0] == '.']);
}

/* Puts one of the words after the time, with or without its key, into its cell. */
static bool take_word(char *word, char *cells[QUANTITIES]) {
    char *value = strchr(word, '=') ? strchr(word, '=') + 1 : word;
    const int named =
        value > word ? text_index(quantity_ids, string_of("%.*s", (int)(value - word - 1), word))
                     : -1;
    const int quantity = named == QUANTITY_L1 || named == QUANTITY_L2 || named >= QUANTITY_PRECISION
                             ? named
                         : precision_read(value) ? QUANTITY_PRECISION
                                                 : QUANTITY_DEVICE;
    const bool is_new = !cells[quantity][0];
    cells[quantity] = value;
    return is_new && (quantity != QUANTITY_PRECISION || precision_read(value));
}

/* The numbers are counted from the end, so that a name can have commas in it. */
bool point_parse(const char *text, struct run *run, struct error *error) {
    char copy[2 * LONG_NAME_SIZE];
    char none[] = "";
    char *cells[QUANTITIES];
    struct header header = {0};
    for (int quantity = 0; quantity < QUANTITIES; quantity++) {
        cells[quantity] = quantity == QUANTITY_NAME ? copy : none;
        header.columns[quantity] =
            quantity > QUANTITY_TIME && quantity < QUANTITY_L1 ? -1 : quantity;
    }
    for (int quantity = 0; quantity <= FIGURES; quantity++)
        header.unit_columns[quantity] = -1;
    TEXT_SET(copy, "%s", text);
    char *last = cut_last(copy);
    for (; last && isalpha((unsigned char)last[0]); last = cut_last(copy))
        if (!take_word(last, cells))
            return refuse(error,
                          "after the time come one device, such as cpu or gpu, and one precision, "
                          "such as fp32 or bf16; and any of series=NAME, l1=BYTES and l2=BYTES");
    for (int quantity = QUANTITY_TIME; quantity >= QUANTITY_FLOPS; quantity--) {
        cells[quantity] = quantity == QUANTITY_TIME ? last : cut_last(copy);
        if (!cells[quantity] || strlen(text) >= sizeof copy)
            return refuse(error, "write it as 'name,flops,bytes,time', such as 'mine,2e9,1GB,3ms'");
        if (cells[quantity][0] == '0' && isdigit((unsigned char)cells[quantity][1]))
            return refuse(error, "leave out the commas within a number");
    }
    const char *tail = strrchr(copy, ',');
    struct error no_number;
    if (tail && starts_as_number(tail + 1) && parse_bytes(tail + 1, &(double){0}, &no_number))
        return refuse(error, "it has more than three numbers, so a comma can be read in two ways; "
                             "write decimals with a point");
    run->source = SOURCE_TYPED;
    return row_add_point(&header, (struct marks){.points = true},
                         &(struct row){0, QUANTITIES, cells}, run, error);
}
