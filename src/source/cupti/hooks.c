#include "source/cupti/hooks.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "record/hooks.h"
#include "source/cupti/reading.h"

static const char *detail_of(enum hook_state state, const char *text) {
    if (state == HOOK_ATTACHED)
        return string_of("%s", text);
    if (state == HOOK_SWITCHED_OFF)
        return "switched off";
    return state == HOOK_UNSUPPORTED
               ? string_of("it does not know %s", text)
               : string_of("its self-test failed%s%s", text[0] ? ": " : "", text);
}

void hooks_add(struct run *run, const struct record *record, const char *text) {
    struct hook_total *total = NULL;
    if (record->lane >= HOOKS || record->detail >= HOOK_STATES)
        return;
    EACH(hook, run->hooks, run->hook_count)
        total = text_is(hook->id, hook_ids[record->lane]) ? hook : total;
    if (total && !total->attached)
        return;
    total = total ? total : APPEND(run->hooks, run->hook_count);
    *total = (struct hook_total){.id = hook_ids[record->lane],
                                 .attached = record->detail == HOOK_ATTACHED,
                                 .detail = detail_of(record->detail, text)};
}

void hooks_read_part(struct run *run, const char *path) {
    FILE *part = fopen(path, "re");
    char text[LONGEST_RECORD_TEXT + 1];
    struct error error;
    for (struct record record;
         part && recording_bytes(part, &record, sizeof record, &error) &&
         (record.kind < RECORD_COMMAND || recording_text(part, &record, text, &error));)
        if (record.kind == RECORD_HOOK)
            hooks_add(run, &record, text);
    if (part)
        fclose(part);
}

const char *show_hooks(const struct run *run, bool attached) {
    const char *text = "";
    for (const char *const *id = hook_ids; *id; id++)
        EACH(hook, run->hooks, run->hook_count)
            if (hook->attached == attached && text_is(hook->id, *id))
                STRING_ADD(text, "%s%s%s", text[0] ? ", " : "", hook->id,
                           hook->detail[0] ? string_of(" (%s)", hook->detail) : "");
    return text;
}
