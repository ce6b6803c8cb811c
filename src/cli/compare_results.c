#include "cli/compare_results.h"

#include "base/input.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/kinds.h"
#include "format/changes_file.h"
#include "format/redact.h"
#include "report/terminal/terminal.h"

#include <stdlib.h>

bool holds_results(const char *path) {
    struct error error;
    const enum file_kind kind = file_kind_of(path);
    int count = 0;
    if (kind == FILE_FOLDER) {
        free(timelines_in(path, &count));
        return !path_is_file(path_join(path, "machine.json").text) &&
               (count > 0 || path_is_file(path_join(path, "results.json").text));
    }
    if (kind != FILE_DOCUMENT) {
        struct head head;
        input_head(path, &head);
        return head.bytes > 0;
    }
    json_t *document = path_is_file(path) ? document_load(path, &error) : NULL;
    const bool has_results = document_is(document, RESULT_FORMAT);
    json_decref(document);
    return has_results;
}

static bool show(const struct options *options, const struct changes *changes,
                 struct error *error) {
    if (options->values[FLAG_JSON])
        document_print(changes_to_json(changes), stdout);
    else if (options->values[FLAG_CSV])
        changes_export(stdout, changes);
    else
        print_changes(changes);
    fflush(stdout);
    if (changes->regressions > 0)
        error_set(error, STATUS_FALLS_SHORT, "%d of the times %s not within %s of what %s before",
                  changes->regressions, changes->regressions > 1 ? "are" : "is",
                  show_percent(changes->tolerance).text,
                  changes->regressions > 1 ? "they were" : "it was");
    return changes->regressions == 0;
}

bool compare_results(const struct options *options, double tolerance, struct error *error) {
    char *const *paths = options->operands;
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (options->values[flag] && !((TAKES(TOLERANCE) | TAKES_DOCUMENTS) >> flag & 1))
            return refuse(error, "%s is for comparing machines, and these are results",
                          flag_name((enum flag)flag).text);
    struct inputs inputs;
    struct changes changes = {0};
    struct results shared = {0};
    bool ok = inputs_start(&inputs, options, FORM_TEXT, error) &&
              inputs_add_path(&inputs, paths[0], error);
    const int count = ok ? inputs.setup->results.count : 0;
    ok = ok && inputs_add_path(&inputs, paths[1], error) &&
         (inputs.content.machine_count == 0 ||
          refuse(error, "a machine cannot be compared with results; give two of one kind"));
    const bool is_shared = options->values[FLAG_CSV] && !options->values[FLAG_KEEP_PATHS];
    if (ok && is_shared)
        redact_results(&inputs.setup->results, &shared);
    if (ok) {
        const struct results *both = is_shared ? &shared : &inputs.setup->results;
        const struct results after = {both->count - count,
                                      both->results ? both->results + count : NULL};
        ok = (changes_find(&(struct results){count, both->results}, &after, tolerance, &changes,
                           error) ||
              within(error, "%s and %s", paths[0], paths[1])) &&
             show(options, &changes, error);
    }
    changes_free(&changes);
    results_keep(&shared, 0);
    inputs_close(&inputs);
    return ok;
}
