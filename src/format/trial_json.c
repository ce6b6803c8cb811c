#include "format/trial_json.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/document.h"

/* json_real() gives NULL for what is not finite, and "o?" makes that null. */
static json_t *trial_to_json(const struct trial *trial) {
    json_t *ids = json_array();
    for (int i = 0; i < trial->fixes.count; i++)
        json_array_append_new(ids, json_string(trial->fixes.ids[i]));
    return json_pack("{s:o, s:s, s:o?, s:o?, s:b, s:o?, s:o?, s:o?, s:i}", "fix_ids", ids, "title",
                     trial->title, "predicted_step_s", json_real(trial->predicted_step_s), "step_s",
                     json_real(trial->step_s), "kept", trial->kept, "reason",
                     json_string(trial->reason), "drift", json_real(trial->drift), "allowed_drift",
                     json_real(trial->allowed_drift), "checked_steps", trial->checked_steps);
}

json_t *trials_to_json(const struct trials *trials) {
    const struct {
        const char *key;
        json_t *value;
    } members[] = {{"command", json_string(trials->command)},
                   {"against", json_string(trials->against)},
                   {"whole_runs", json_boolean(trials->times_whole_runs)},
                   {"gains", json_boolean(trials->gains)},
                   {"before_step_s", json_real(trials->before_step_s)},
                   {"after_step_s", json_real(trials->after_step_s)},
                   {"speedup", json_real(trials->speedup)},
                   {"least_speedup", json_real(trials->least_speedup)},
                   {"most_speedup", json_real(trials->most_speedup)},
                   {"runs_before", json_integer(trials->runs_before)},
                   {"runs_after", json_integer(trials->runs_after)},
                   {"repaid_steps", json_real(trials->repaid_steps)},
                   {"before_peak_bytes", json_real(trials->before_peak_bytes)},
                   {"after_peak_bytes", json_real(trials->after_peak_bytes)},
                   {"patch", json_string(trials->patch)},
                   {"ending", json_string(trials->ending)},
                   {"trials", json_array()}};
    json_t *document = document_new(TRIAL_FORMAT);
    EACH(member, members + 0, COUNT_OF(members))
        json_object_set_new(document, member->key, member->value ? member->value : json_null());
    EACH(trial, trials->all, trials->count)
        json_array_append_new(json_object_get(document, "trials"), trial_to_json(trial));
    return document;
}
