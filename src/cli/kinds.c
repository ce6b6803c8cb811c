#include "cli/kinds.h"

#include "base/text.h"
#include "source/cupti/reader.h"
#include "source/kineto/kineto.h"
#include "source/nsys/nsys.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

static bool is_folder(const char *path, UNUSED const struct head *head) {
    return path_is_folder(path);
}

static bool is_recording(UNUSED const char *path, const struct head *head) {
    return recording_recognise(head);
}

static bool is_kineto(UNUSED const char *path, const struct head *head) {
    return kineto_recognise(head);
}

/* A name that is no file may be that of a bundled machine. */
static bool is_document(const char *path, const struct head *head) {
    const char *start = head->text + strspn(head->text, "\xEF\xBB\xBF \t\r\n");
    return !path_is_file(path) || text_ends(path, ".json") ||
           (start[0] == '{' && !strstr(start, "==PROF==") && !strstr(start, "\"Kernel Name\""));
}

static bool is_ncu_report(const char *path, const struct head *head) {
    return text_ends(path, ".ncu-rep") || text_ends(path, ".ncu-repz") ||
           (head->bytes > 4 && text_is(head->text, "NVR"));
}

/* The first that recognises a file has it. */
static const struct {
    enum file_kind kind;
    bool (*recognise)(const char *path, const struct head *head);
    timeline_reader *read; /* NULL unless it is a timeline. */
} formats[] = {{FILE_FOLDER, is_folder},
               {FILE_RECORDING, is_recording, recordings_read},
               {FILE_KINETO, is_kineto, kineto_read},
               {FILE_NSYS, nsys_recognise, nsys_read},
               {FILE_DOCUMENT, is_document},
               {FILE_NCU_REPORT, is_ncu_report}};

enum file_kind file_kind_of(const char *path) {
    struct head head;
    input_head(path, &head);
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].recognise(path, &head))
            return formats[i].kind;
    return FILE_TEXT;
}

timeline_reader *timeline_reader_of(enum file_kind kind) {
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].kind == kind)
            return formats[i].read;
    return NULL;
}

bool files_are_one_job(const char *const *paths, int count) {
    const enum file_kind kind = count > 1 ? file_kind_of(paths[0]) : FILE_TEXT;
    if (kind != FILE_KINETO)
        return kind == FILE_RECORDING && recordings_are_one_job(paths, count);
    struct map ranks = {0};
    struct head head;
    bool together = true;
    for (int i = 0; together && i < count; i++) {
        input_head(paths[i], &head);
        together = kineto_recognise(&head) && kineto_rank(&head) >= 0 &&
                   ++*map_at(&ranks, (uint64_t)kineto_rank(&head), 0) == 1;
    }
    map_free(&ranks);
    return together;
}

/* A report of Nsight Systems is passed over where its export lies beside it. */
const char **timelines_in(const char *folder, int *count) {
    struct dirent **entries = NULL;
    const char **paths = NULL;
    const int listed = scandir(folder, &entries, NULL, versionsort);
    *count = 0;
    for (int i = 0; i < listed; i++) {
        const char *path = string_of("%s", path_join(folder, entries[i]->d_name).text);
        const bool is_exported =
            text_ends(path, ".nsys-rep") &&
            path_is_file(string_of("%.*ssqlite", (int)(strlen(path) - strlen("nsys-rep")), path));
        if (entries[i]->d_name[0] != '.' && !is_exported && timeline_reader_of(file_kind_of(path)))
            *APPEND(paths, *count) = path;
        free(entries[i]);
    }
    free(entries);
    return paths;
}
