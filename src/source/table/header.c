#include "source/table/header.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_LOOKED_AT = 1000, MOST_LISTED = 30 };

const int recipes[RECIPES][4] = {{QUANTITY_FLOPS, QUANTITY_BYTES, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_INTENSITY, QUANTITY_RATE, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_FLOPS, QUANTITY_INTENSITY, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_RATE, QUANTITY_BYTES, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_RATE, QUANTITY_BANDWIDTH, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_FLOPS, QUANTITY_BANDWIDTH, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_INTENSITY, QUANTITY_BYTES, QUANTITY_TIME, FIGURES},
                                 {QUANTITY_INTENSITY, QUANTITY_RATE, FIGURES},
                                 {QUANTITY_FLOPS, QUANTITY_BYTES, QUANTITY_RATE, FIGURES},
                                 {QUANTITY_RATE, QUANTITY_BANDWIDTH, FIGURES}};

bool header_follows(const struct header *header, const int *recipe) {
    while (*recipe != FIGURES && header_has(header, *recipe))
        recipe++;
    return *recipe == FIGURES;
}

/* One item of a mapping. Its column is a heading or a number, and may have a unit after a colon. */
struct item {
    int quantity;
    const char *column;
    double scale;
};

static bool next_item(const char **mapping, struct item *item) {
    if (!*mapping || !*(*mapping += strspn(*mapping, ", ")))
        return false;
    const char *text = string_of("%.*s", (int)strcspn(*mapping, ","), *mapping);
    const size_t length = strcspn(text, "=");
    *mapping += strcspn(*mapping, ",");
    *item = (struct item){
        text[length] ? text_index(quantity_ids, string_of("%.*s", (int)length, text)) : -1,
        text + length + (text[length] != '\0')};
    const char *colon = strrchr(item->column, ':');
    if (colon && item->quantity >= 0 &&
        (item->scale = unit_scale(colon + 1, (enum quantity)item->quantity)) > 0)
        item->column = string_of("%.*s", (int)(colon - item->column), item->column);
    return true;
}

bool mapping_check(const char *mapping, struct error *error) {
    char choices[LONGEST_STRING];
    text_choices(choices, sizeof choices, quantity_ids);
    for (struct item item; next_item(&mapping, &item);)
        if (item.quantity < 0 || !item.column[0])
            return refuse(error,
                          "write it as WHAT=HEADING or WHAT=NUMBER, with any unit after a colon, "
                          "as in name=op,time=3:ms. WHAT is %s",
                          choices);
    return true;
}

/* False if the row lacks one of its columns. */
static bool apply(const char *mapping, const struct row *row, struct heading *headings, int count) {
    for (struct item item; next_item(&mapping, &item);) {
        int at = count - 1;
        while (at >= 0 && strcasecmp(row->cells[at], item.column) != 0)
            at--;
        if (at < 0 && !item.column[strspn(item.column, "0123456789")] &&
            strtol(item.column, NULL, 10) <= count)
            at = (int)strtol(item.column, NULL, 10) - 1;
        if (at < 0)
            return false;
        const struct heading own = headings[at];
        const bool is_same = (int)own.quantity == item.quantity ||
                             (own.quantity == QUANTITY_FLOPS && item.quantity == QUANTITY_RATE);
        const char *bracket = strpbrk(row->cells[at], "([");
        const char *ending = bracket ? bracket : strrchr(row->cells[at], '_');
        const bool is_plain_rate =
            own.quantity == QUANTITY_FLOPS && item.quantity == QUANTITY_RATE && own.scale == 0;
        const double scale = is_plain_rate ? 1
                             : is_same     ? own.scale
                             : ending      ? unit_scale(ending, (enum quantity)item.quantity)
                                           : 0;
        /* A multiply-accumulate is two FLOPs to some, and one to others. */
        const bool has_other_unit =
            !is_same && scale == 0 && item.quantity < FIGURES &&
            (bracket || (item.quantity == QUANTITY_FLOPS && strcasestr(row->cells[at], "mac")));
        headings[at] = (struct heading){(enum quantity)item.quantity,
                                        item.scale > 0   ? item.scale
                                        : has_other_unit ? (double)NAN
                                                         : scale,
                                        -1,
                                        own.is_total,
                                        is_same && own.is_ratio,
                                        .of_cpu = own.of_cpu};
    }
    return true;
}

static bool any(const struct heading *headings, int count, enum quantity quantity) {
    for (int i = 0; i < count; i++)
        if (headings[i].quantity == quantity)
            return true;
    return false;
}

/* "GFLOPS" is a rate beside a plain count, and where there would be too little for a point
 * otherwise. */
static void tell_rates_from_counts(const struct row *row, struct heading *headings, int count,
                                   struct header *header) {
    const bool has_rate = any(headings, count, QUANTITY_RATE);
    const bool has_time = any(headings, count, QUANTITY_TIME);
    const bool has_bytes = any(headings, count, QUANTITY_BYTES);
    for (int i = 0; i < count; i++) {
        struct heading *heading = &headings[i];
        bool has_count = false;
        if (heading->quantity != QUANTITY_FLOPS || !(heading->scale > 1) || heading->rank < 0)
            continue;
        for (int k = 0; k < count; k++)
            has_count |= k != i && headings[k].quantity == QUANTITY_FLOPS &&
                         (!(headings[k].scale > 1) || headings[k].rank < 0 ||
                          (heading->is_plural && !headings[k].is_plural) || k < i);
        if (has_count || (!has_rate && (!has_time || (heading->is_plural && !has_bytes &&
                                                      !strstr(row->cells[i], "FLOPs")))))
            heading->quantity = QUANTITY_RATE;
        else
            header->guessed_count = heading->is_plural && !has_rate;
    }
}

/* Beside "time (max)", "time (min)" is not in minutes. Among headings in small letters, "FLOPS" is
 * how many people write a rate. */
static void read_in_context(const struct row *row, struct heading *headings, int count,
                            struct header *header) {
    bool has_statistics = false;
    bool has_small_letters = false;
    for (int i = 0; i < count; i++) {
        has_statistics |= strcasestr(row->cells[i], "(max)") ||
                          strcasestr(row->cells[i], "(avg)") || strcasestr(row->cells[i], "(mean)");
        has_small_letters |= headings[i].quantity == QUANTITY_TIME &&
                             strcasestr(row->cells[i], "ime") && !strstr(row->cells[i], "IME");
    }
    for (int i = 0; i < count; i++) {
        if (has_statistics && headings[i].rank == 0 && strcasestr(row->cells[i], "(min)"))
            headings[i].quantity = QUANTITIES;
        header->guessed_count |= has_small_letters && headings[i].rank == 0 &&
                                 text_is(row->cells[i], "FLOPS") &&
                                 !any(headings, count, QUANTITY_RATE);
    }
}

static const char *describe(const struct row *row, const struct heading *headings, int count) {
    const char *text = "";
    for (int i = 0; i < count && i < MOST_LISTED; i++)
        STRING_ADD(text, "%s'%.30s'%s%s", i ? ", " : "", row->cells[i],
                   headings[i].quantity == QUANTITIES ? "" : " as ",
                   headings[i].quantity == QUANTITIES ? "" : quantity_ids[headings[i].quantity]);
    return count > MOST_LISTED ? string_of("%s and %d more", text, row->count - MOST_LISTED) : text;
}

static bool refuse_unit(const char *heading, int quantity, int column, struct error *error) {
    static const char *const examples[FIGURES] = {"GFLOP",   "MB",   "ms", "FLOP/B",
                                                  "GFLOP/s", "GB/s", "MB", "MB"};
    if (quantity != QUANTITY_TIME && may_be_bits(heading))
        return refuse(error,
                      "'%.80s' may be in bits or in bytes. If it is bytes, write a capital B. If "
                      "it is bits, divide the column by 8",
                      heading);
    return refuse(error,
                  "'%.80s' has no unit of %s that is known%s. Write its unit there, or after a "
                  "colon in --columns; for %s, that is --columns '%s=%d:%s'",
                  heading, quantity_ids[quantity],
                  text_is_utf8(heading) ? "" : ", and is not UTF-8", examples[quantity],
                  quantity_ids[quantity], column, examples[quantity]);
}

/* If only some figures are headed as totals, it matters whether a column counts the launches. */
static bool check_totals(const struct header *header, const struct row *row, const int *recipe,
                         struct error *error) {
    int total = -1;
    bool has_single = false;
    for (; *recipe != FIGURES; recipe++) {
        total = header->headings[*recipe].is_total ? *recipe : total;
        has_single |= *recipe <= QUANTITY_TIME && !header->headings[*recipe].is_total;
    }
    if (total < 0 || !has_single || header_has(header, QUANTITY_LAUNCHES) ||
        header->headings[total].rank < 0)
        return true;
    for (int i = 0; i < row->count; i++)
        if (heading_may_count_launches(row->cells[i]))
            return refuse(error,
                          "'%.80s' may be a total over the row's '%.40s'. If so, add --columns "
                          "'launches=%d'. If all of the figures are of the same work, add "
                          "--columns '%s=%d'",
                          row->cells[header->columns[total]], row->cells[i], i + 1,
                          quantity_ids[total], header->columns[total] + 1);
    return true;
}

/* Two columns for a figure that is not needed are both left out. */
static bool check(struct header *header, const struct row *row, const int *rivals,
                  struct error *error) {
    const int *recipe = NULL;
    for (int i = RECIPES - 1; i >= 0; i--)
        recipe = header_follows(header, recipes[i]) ? recipes[i] : recipe;
    for (const int *quantity = recipe; quantity && *quantity != FIGURES; quantity++) {
        const char *heading = row->cells[header->columns[*quantity]];
        if (!known(header->headings[*quantity].scale))
            return refuse_unit(heading, *quantity, header->columns[*quantity] + 1, error);
        if (rivals[*quantity] >= 0)
            return refuse(
                error,
                "two columns give the %s, '%.80s' and '%.80s'. Choose one, as in --columns '%s=%d'",
                quantity_ids[*quantity], heading, row->cells[rivals[*quantity]],
                quantity_ids[*quantity], header->columns[*quantity] + 1);
    }
    for (int quantity = 0; recipe && quantity < FIGURES; quantity++)
        if (rivals[quantity] >= 0 || !known(header->headings[quantity].scale))
            header->columns[quantity] = -1;
    return recipe && check_totals(header, row, recipe, error);
}

static void find_unit_columns(const struct row *row, struct heading *headings, int count,
                              struct header *header) {
    for (int quantity = 0; quantity <= FIGURES; quantity++)
        header->unit_columns[quantity] = -1;
    for (int i = 0, quantity = 0; i < count; i++)
        if (headings[i].rank >= 0 && heading_is_of_units(row->cells[i], &quantity) &&
            !strpbrk(row->cells[i], "([")) {
            header->unit_columns[quantity] = i;
            headings[i].quantity = QUANTITIES;
        }
}

bool header_read(const struct row *row, const char *mapping, struct header *header,
                 struct error *error) {
    struct heading headings[MOST_LOOKED_AT];
    const int count = row->count < MOST_LOOKED_AT ? row->count : MOST_LOOKED_AT;
    int rivals[QUANTITIES];
    *header = (struct header){.width = row->count};
    for (int i = 0; i < count; i++)
        headings[i] = heading_read(row->cells[i]);
    const bool is_mapped = apply(mapping, row, headings, count);
    tell_rates_from_counts(row, headings, count, header);
    read_in_context(row, headings, count, header);
    for (int quantity = 0; quantity < QUANTITIES; quantity++)
        header->columns[quantity] = rivals[quantity] = -1;
    find_unit_columns(row, headings, count, header);
    for (int i = 0; i < count; i++) {
        const enum quantity quantity = headings[i].quantity;
        header->score += 1 + (quantity == QUANTITIES ? 0 : MOST_LOOKED_AT);
        if (quantity == QUANTITIES || (header_has(header, (int)quantity) &&
                                       headings[i].rank > header->headings[quantity].rank))
            continue;
        rivals[quantity] =
            header_has(header, (int)quantity) && headings[i].rank == header->headings[quantity].rank
                ? i
                : -1;
        if (rivals[quantity] < 0) {
            header->columns[quantity] = i;
            header->headings[quantity] = headings[i];
        }
    }
    header->found = describe(row, headings, count);
    return is_mapped && check(header, row, rivals, error);
}
