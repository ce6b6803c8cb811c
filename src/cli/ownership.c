#include "cli/ownership.h"

#include "base/input.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "base/strings.h"
#include "base/text.h"
#include "report/figure/figure.h"

#include <dirent.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

static bool has_mark(const char *path, const char *mark) {
    struct head head;
    input_head(path, &head);
    return strstr(head.text, mark);
}

static const char *const documents[][2] = {
    {"machine.json", "\"roofline-machine\""},
    {"results.json", "\"roofline-result\""},
    {"report.html", "content=\"default-src 'none'; style-src 'unsafe-inline'"}};

bool document_is_ours(const char *folder, const char *name) {
    const struct path path = path_join(folder, name);
    for (int i = 0; i < COUNT_OF(documents); i++)
        if (text_is(name, documents[i][0]) && has_mark(path.text, documents[i][1]))
            return true;
    return !path_is_file(path.text);
}

bool documents_are_ours(const char *folder, struct error *error) {
    for (int i = 0; i < COUNT_OF(documents); i++)
        if (!document_is_ours(folder, documents[i][0]))
            return refuse(
                error,
                "roofline did not write %s, and will not replace it; name another folder with -o",
                path_join(folder, documents[i][0]).text);
    return true;
}

/* The files of one picture, with its script first. */
static const char *const endings[] = {"gp", "dat", "svg", "png", "pdf"};
static const char SCRIPT_MARK[] = "# Drawn by roofline.";
static const char SEAL[] = "# Checksums, by which roofline tells that nothing was edited:";
enum { MEMBER_SVG = 2, LARGEST_SCRIPT_BYTES = 1 << 30 };

static struct path member_of(const char *folder, const char *script, const char *ending) {
    struct path path = path_join(folder, script);
    path.text[strlen(path.text) - strlen("gp")] = '\0';
    TEXT_ADD(path.text, "%s", ending);
    return path;
}

/* " gp=1a2b3c4d", of the file's first bytes; "" if it is absent. */
static const char *checksum_of(const char *folder, const char *script, int member, size_t most) {
    FILE *file = fopen(member_of(folder, script, endings[member]).text, "re");
    unsigned char piece[BUFSIZ];
    unsigned long sum = 0;
    for (size_t count = 0;
         file && (count = fread(piece, 1, most < sizeof piece ? most : sizeof piece, file)) > 0;
         most -= count)
        sum = crc32(sum, piece, (unsigned)count);
    if (file)
        fclose(file);
    return file ? string_of(" %s=%08lx", endings[member], sum) : "";
}

/* The last line of the script in `folder` if that is its seal and nothing before it has changed;
 * otherwise NULL. */
static const char *seal_in(const char *folder, const char *script) {
    struct error unread;
    char *text = file_read(path_join(folder, script).text, LARGEST_SCRIPT_BYTES, &unread);
    const char *last = text && text[0] ? memrchr(text, '\n', strlen(text) - 1) : NULL;
    const char *seal =
        last && text_starts(last + 1, SEAL) &&
                strstr(last, checksum_of(folder, script, 0, (size_t)(last + 1 - text)))
            ? string_of("%s", last + 1)
            : NULL;
    free(text);
    return seal;
}

/* A file that is not written this time keeps its checksum. */
static void add_seal(const char *scratch, const char *script, const char *old_seal) {
    const char *seal = SEAL;
    for (int i = 0; i < COUNT_OF(endings); i++) {
        const char *sum = checksum_of(scratch, script, i, SIZE_MAX);
        const char *old = old_seal ? strstr(old_seal, string_of(" %s=", endings[i])) : NULL;
        STRING_ADD(seal, "%s",
                   sum[0] || !old ? sum : string_of("%.*s", (int)strcspn(old + 1, " \n") + 1, old));
    }
    FILE *file = fopen(path_join(scratch, script).text, "ae");
    if (file) {
        fprintf(file, "%s\n", seal);
        fclose(file);
    }
}

/* Those that gnuplot drew have no mark of ours, but their scripts do. */
static bool svg_is_ours(const char *path) {
    const struct path folder = path_folder(path);
    const char *name = path_name(path);
    const char *script = string_of("%.*s.gp", (int)(strlen(name) - strlen(".svg")), name);
    const char *seal = seal_in(folder.text, script);
    return seal && strstr(seal, " svg=")
               ? strstr(seal, checksum_of(folder.text, script, MEMBER_SVG, SIZE_MAX)) != NULL
               : has_mark(path, SVG_MARK) ||
                     (!seal && has_mark(path_join(folder.text, script).text, SCRIPT_MARK));
}

bool may_replace_unasked(const char *path, struct error *error) {
    return document_is_ours(path_folder(path).text, path_name(path)) ||
           (text_ends(path, ".svg") && svg_is_ours(path)) ||
           refuse(error, "%s is not roofline's to replace; move it, or use -o", path);
}

static bool move_aside(const char *folder, const char *script) {
    const char *stem = string_of("%.*s", (int)(strlen(script) - strlen(".gp")), script);
    struct path kept;
    int number = 1;
    do
        kept = path_join(folder, string_of("edited-%s-%d", stem, number++));
    while (mkdir(kept.text, ACCESSPERMS) != 0 && errno == EEXIST);
    bool ok = true;
    for (int i = 0; ok && i < COUNT_OF(endings); i++)
        ok = rename(member_of(folder, script, endings[i]).text,
                    member_of(kept.text, script, endings[i]).text) == 0 ||
             !path_is_file(member_of(folder, script, endings[i]).text);
    if (ok)
        notice("the picture %s may have been edited, so its files are kept in %s", stem, kept.text);
    return ok;
}

/* A picture's script vouches for the files that share its name. */
static void give_way(const char *scratch, const char *folder, const char *script,
                     const char *named) {
    const bool ours = has_mark(path_join(folder, script).text, SCRIPT_MARK);
    const char *seal = ours ? seal_in(folder, script) : NULL;
    struct path obstacle = {""};
    struct path edited = {""};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        const struct path old = member_of(folder, script, endings[i]);
        struct error reason;
        if (text_is(path_name(old.text), named) || !path_is_file(old.text) ||
            !path_is_file(member_of(scratch, script, endings[i]).text))
            continue;
        if (!(ours && scratch_may_replace(old.text, &reason)))
            obstacle = old;
        else if (!edited.text[0] &&
                 (!seal || (i > 0 && !strstr(seal, checksum_of(folder, script, i, SIZE_MAX)))))
            edited = old;
    }
    if (!obstacle.text[0] && (!edited.text[0] || (!named[0] && move_aside(folder, script)))) {
        add_seal(scratch, script, edited.text[0] ? NULL : seal);
        return;
    }
    notice("%s %s, so %s not written", obstacle.text[0] ? obstacle.text : edited.text,
           obstacle.text[0] ? "is not roofline's to replace" : "may have been edited",
           named[0] ? "the picture's script and data are" : "that picture is");
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (!text_is(path_name(member_of(scratch, script, endings[i]).text), named))
            remove(member_of(scratch, script, endings[i]).text);
}

static int is_script(const struct dirent *entry) {
    return text_ends(entry->d_name, ".gp");
}

void pictures_give_way(const char *scratch, const char *folder, const char *named) {
    struct dirent **scripts = NULL;
    const int count = scandir(scratch, &scripts, is_script, alphasort);
    for (int i = 0; i < count; i++) {
        give_way(scratch, folder, scripts[i]->d_name, named);
        free(scripts[i]);
    }
    free(scripts);
}
