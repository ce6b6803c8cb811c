/* The sentences of each finding, which are templates over its facts.
 *
 * {key} shows a fact in the unit that its key ends with. {?key} and {!key} show nothing, and ask
 * that the finding has that fact, or lacks it. {@pytorch} asks for a framework, and {~word} for a
 * word in the fact "callee". {standing} is the result's own. A template holds if all that it asks
 * for and shows is there. The evidence is every template that holds, in order, and the fix is the
 * first. */
#pragma once

#include "core/result.h"

struct wording {
    const char *id;
    const char *const *evidence;
    const char *const *fixes;
};

#define TEMPLATES(...)                                                                             \
    (const char *const[]) {                                                                        \
        __VA_ARGS__, NULL                                                                          \
    }

/* "120 ms (80% of the loop)", or outside a loop "120 ms of 2 s". */
#define PART "{time_s} ({share} of {whole})"
#define OF_WHOLE " {time_s}", " ({share} of {whole})", " of {whole_s}"

/* Each list ends with a NULL id. */
extern const struct wording figure_wordings[], host_wordings[], kernel_wordings[], cpu_wordings[];

/* NULL if there is none. */
const struct wording *wording_of(const char *id);

/* Gives evidence and a fix to each of the result's findings that has none yet. */
void findings_word(struct result *result, const char *framework);
