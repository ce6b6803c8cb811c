#include "source/cpu_program/windows.h"

#include "base/files.h"
#include "base/input.h"
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "source/cpu_program/callgrind.h"
#include "source/cpu_program/valgrind.h"

#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_LOG_BYTES = 64 << 20 };

/* A part of one process's run. */
struct stretch {
    bool was_counted;
    double blocks;
    double trust;      /* Its blocks, less towards the edges of its window. */
    double gap_blocks; /* Of the gaps, that it stands for. */
};

struct stretches {
    struct stretch *stretches;
    int count;
};

static double number_with_commas(const char *text) {
    double number = 0;
    for (; isdigit((unsigned char)*text) || *text == ','; text++)
        number = *text == ',' ? number : 10 * number + (*text - '0');
    return number;
}

static struct stretches read_log(char *log, struct windows *windows) {
    static const char BLOCKS[] = "scheduler: ", UNKNOWN[] = "unhandled instruction bytes: ";
    struct stretches read = {0};
    double before = 0;
    char *rest = NULL;
    for (const char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *blocks = strstr(line, BLOCKS);
        if (blocks && strstr(line, "event checks")) {
            const double all = number_with_commas(blocks + strlen(BLOCKS));
            *APPEND(read.stretches, read.count) = (struct stretch){.blocks = all - before};
            before = all;
        }
        windows->met_unknown = windows->met_unknown || strstr(line, UNKNOWN);
        windows->met_avx512 = windows->met_avx512 || strstr(line, "bytes: 0x62") ||
                              strstr(line, "bytes: 0xC5 0xF") || strstr(line, "bytes: 0xC4 0xE1");
        if (!windows->complaint &&
            (text_starts(line, "valgrind: ") || text_starts(line, "Callgrind: ")))
            windows->complaint = string_of("%.200s", line);
    }
    return read;
}

/* The first stretch is a window by itself. */
static bool ends_window(const struct stretches *read, int index) {
    return index == 0 || index + 1 == read->count || !read->stretches[index].was_counted ||
           !read->stretches[index + 1].was_counted;
}

/* An edge cuts a turn of the program's loop at a chance place. Fading in and out evens that out. */
static void taper(const struct stretches *read) {
    for (int first = 0, last = 0; last < read->count; last++) {
        if (!ends_window(read, last))
            continue;
        for (int i = first; i <= last && read->stretches[i].was_counted; i++)
            read->stretches[i].trust =
                read->stretches[i].blocks * sin(M_PI * (i - first + 0.5) / (last - first + 1));
        first = last + 1;
    }
}

/* A gap goes to the windows on each side of it, or to all but the first, by their trust. */
static void share_gaps(const struct stretches *read, struct windows *windows) {
    EACH(gap, read->stretches, read->count) {
        struct stretch *last = read->stretches + read->count - 1;
        struct stretch *from = gap;
        struct stretch *to = gap;
        double length = 0;
        windows->blocks += gap->blocks;
        windows->counted_blocks += gap->was_counted ? gap->blocks : 0;
        if (gap->was_counted)
            continue;
        while (from > read->stretches &&
               (!from->was_counted || (windows->is_steady && from > read->stretches + 1)))
            from--;
        while (to < last && (!to->was_counted || windows->is_steady))
            to++;
        for (const struct stretch *window = from; window <= to; window++)
            length += window->trust;
        for (struct stretch *window = from; length > 0 && window <= to; window++)
            window->gap_blocks += gap->blocks * window->trust / length;
    }
}

/* Callgrind makes up a call of the function that a window starts in, which is each by its share. */
static void drop_made_up_calls(struct functions *functions, double weight) {
    double instructions = 1;
    EACH(entry, functions->entries, functions->count)
        instructions += entry->window;
    EACH(entry, functions->entries, functions->count) {
        const double made_up = weight * entry->window / instructions;
        entry->regions = fmax(entry->regions > 0, entry->regions - made_up);
        entry->function.cpu->calls =
            fmax(entry->function.cpu->calls > 0, entry->function.cpu->calls - made_up);
    }
}

/* How much a function's part changes from one window to the next stands for its scatter. */
static void end_window(struct functions *functions, const struct stretch *stretch, bool follows) {
    EACH(entry, functions->entries,
         stretch->was_counted && stretch->blocks > 0 ? functions->count : 0) {
        const double density = entry->window / stretch->blocks;
        const double doubt = follows ? (density - entry->last_window) * stretch->gap_blocks : 0;
        entry->window_squares += doubt * doubt / 2;
        entry->last_window = density;
        entry->window = 0;
    }
}

static int by_version(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct dump {
    const char *path;
    int stretch;
};

struct dumps {
    struct dump *dumps;
    int count;
};

/* A command's dump ends a stretch. Its range of blocks is empty if nothing was counted. */
static void add_dump(const char *path, struct dumps *dumps, struct stretches *read, int *at) {
    enum { STRAY_BLOCKS = 100 };
    static const char RANGE[] = "Timerange: Basic block ";
    static struct head head;
    input_head(path, &head);
    char *range = strstr(head.text, RANGE);
    const double first = range ? strtod(range + strlen(RANGE), &range) : 0;
    const double counted = range ? strtod(range + strspn(range, " -"), NULL) - first : 0;
    if (*at == read->count)
        *APPEND(read->stretches, read->count) = (struct stretch){.blocks = counted};
    struct stretch *stretch = &read->stretches[*at];
    stretch->was_counted = stretch->was_counted || counted > STRAY_BLOCKS;
    /* A forked process's count starts with its parent's. */
    if (*at == 0)
        stretch->blocks = counted + (dumps->count > 0 ? stretch->blocks : 0);
    *APPEND(dumps->dumps, dumps->count) = (struct dump){string_of("%s", path), *at};
    *at += strstr(head.text, "desc: Trigger: dump") != NULL;
}

/* The last has no number. */
static struct dumps find_dumps(const char *last, struct stretches *read) {
    struct dumps dumps = {0};
    glob_t parts = {0};
    int at = 0;
    if (glob(string_of("%s.*", last), 0, NULL, &parts) == 0)
        qsort(parts.gl_pathv, parts.gl_pathc, sizeof *parts.gl_pathv, by_version);
    for (size_t i = 0; i < parts.gl_pathc + path_is_file(last); i++)
        add_dump(i < parts.gl_pathc ? parts.gl_pathv[i] : last, &dumps, read, &at);
    globfree(&parts);
    return dumps;
}

static bool read_process(const char *last, struct stretches *read, struct functions *functions,
                         struct windows *windows, struct error *error) {
    const struct dumps dumps = find_dumps(last, read);
    bool ok = true;
    bool follows = false;
    bool is_opening = true;
    struct stretch window = {0};
    double first_weight = 0; /* Of a window that follows a gap. */
    taper(read);
    share_gaps(read, windows);
    EACH(dump, dumps.dumps, read->stretches ? dumps.count : 0) {
        const struct stretch *stretch = &read->stretches[dump->stretch];
        const double weight = 1 + stretch->gap_blocks / fmax(1, stretch->blocks);
        is_opening = is_opening && stretch->was_counted;
        ok = ok && callgrind_read(dump->path, weight, is_opening, functions, error);
        if (dump + 1 < dumps.dumps + dumps.count && dump[1].stretch == dump->stretch)
            continue;
        first_weight = dump->stretch > 0 && !stretch[-1].was_counted ? weight : first_weight;
        window = (struct stretch){stretch->was_counted, window.blocks + stretch->blocks,
                                  .gap_blocks = window.gap_blocks + stretch->gap_blocks};
        if (!ends_window(read, dump->stretch))
            continue;
        drop_made_up_calls(functions, first_weight);
        end_window(functions, &window, follows);
        follows = follows || window.gap_blocks > 0;
        window = (struct stretch){0};
        first_weight = 0;
    }
    free(dumps.dumps);
    return ok;
}

bool windows_read(const char *folder, struct functions *functions, struct windows *windows,
                  struct error *error) {
    glob_t logs = {0};
    bool ok = true;
    glob(string_of("%s/" LOG_FILE "*", folder), 0, NULL, &logs);
    for (size_t i = 0; ok && i < logs.gl_pathc; i++) {
        char *log = file_read(logs.gl_pathv[i], LARGEST_LOG_BYTES, error);
        struct stretches read = log ? read_log(log, windows) : (struct stretches){0};
        ok = log && read_process(string_of("%s/" COUNTS_FILE "%s", folder,
                                           path_name(logs.gl_pathv[i]) + strlen(LOG_FILE)),
                                 &read, functions, windows, error);
        free(log);
        free(read.stretches);
    }
    globfree(&logs);
    return ok;
}

double windows_blocks(const char *folder, const char *name) {
    glob_t logs = {0};
    double blocks = 0;
    glob(string_of("%s/%s*", folder, name), 0, NULL, &logs);
    for (size_t i = 0; i < logs.gl_pathc; i++) {
        struct error unread;
        char *log = file_read(logs.gl_pathv[i], LARGEST_LOG_BYTES, &unread);
        const struct stretches read =
            log ? read_log(log, &(struct windows){0}) : (struct stretches){0};
        EACH(stretch, read.stretches, read.count)
            blocks += stretch->blocks;
        free(read.stretches);
        free(log);
    }
    globfree(&logs);
    return blocks;
}
