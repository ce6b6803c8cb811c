#include "format/comparison_file.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/export.h"
#include "format/machine_json.h"

/* jansson gives NULL for a number that is not finite, which "o?" writes as null. */
static json_t *difference_to_json(const struct difference *difference) {
    const struct gauge *gauge = &difference->gauge;
    return json_pack("{s:s, s:s, s:s, s:s, s:o?, s:f, s:o?, s:f, s:s, s:s*, s:o*}", "machine",
                     difference->member->name, "device", gauge->device, "id",
                     headline_ids[gauge->id], "unit", gauge->unit, "value", json_real(gauge->value),
                     "reference", difference->reference, "ratio",
                     json_real(gauge->value / difference->reference), "margin", difference->margin,
                     "standing", shift_ids[difference->shift], "remark",
                     gauge->remark[0] ? gauge->remark : NULL, "healthy_share",
                     difference->healthy_share > 0 ? json_real(difference->healthy_share) : NULL);
}

static json_t *differences_of(const struct group *group) {
    json_t *list = json_array();
    for (size_t i = 0; i < group->difference_count; i++)
        json_array_append_new(list, difference_to_json(&group->differences[i]));
    return list;
}

static json_t *member_to_json(const struct member *member) {
    return json_pack("{s:s, s:s, s:s}", "name", member->name, "hardware", member->hardware,
                     "source", source_ids[member->source]);
}

static json_t *reasons_of(const struct comparison *comparison) {
    json_t *list = json_array();
    EACH(objection, comparison->objections, comparison->objection_count)
        json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:b, s:s}", "machine",
                                              objection->member->name, "device", objection->device,
                                              "id", objection->id, "fails", objection->failures > 0,
                                              "text", objection->text));
    return list;
}

json_t *comparison_to_json(const struct comparison *comparison) {
    json_t *document = document_new(COMPARISON_FORMAT);
    json_object_update_new(document,
                           json_pack("{s:o?, s:I}", "tolerance", json_real(comparison->tolerance),
                                     "failures", (json_int_t)comparison_failures(comparison)));
    json_object_update_new(document, json_pack("{s:s?, s:o}", "verdict",
                                               !comparison_has_verdict(comparison)   ? NULL
                                               : comparison_failures(comparison) > 0 ? "FAIL"
                                                                                     : "PASS",
                                               "reasons", reasons_of(comparison)));
    if (comparison->sheet)
        json_object_update_new(document,
                               json_pack("{s:s, s:o}", "datasheet", comparison->sheet, "ceilings",
                                         differences_of(&comparison->by_sheet)));
    if (comparison->is_pair) {
        const struct group *pair = comparison->groups;
        json_object_update_new(document,
                               json_pack("{s:o, s:o, s:o}", "a", member_to_json(&pair->members[0]),
                                         "b", member_to_json(&pair->members[1]), "ceilings",
                                         differences_of(pair)));
        return document;
    }
    json_t *groups = json_array();
    for (const struct group *group = comparison->groups;
         group < comparison->groups + comparison->group_count; group++) {
        json_t *names = json_array();
        for (size_t i = 0; i < group->member_count; i++)
            json_array_append_new(names, json_string(group->members[i].name));
        json_array_append_new(groups,
                              json_pack("{s:s, s:o, s:o}", "hardware", group->members->hardware,
                                        "machines", names, "outliers", differences_of(group)));
    }
    json_object_set_new(document, "groups", groups);
    return document;
}

void comparison_export(FILE *out, const struct comparison *comparison, bool keep_paths) {
    fputs("machine,hardware,source,device,id,unit,value,reference,ratio,margin,shift\n", out);
    EACH(group, comparison->sheet ? &comparison->by_sheet : comparison->groups,
         comparison->sheet ? 1 : comparison->group_count)
        for (size_t i = 0; i < group->difference_count; i++) {
            const struct difference *difference = &group->differences[i];
            const struct gauge *gauge = &difference->gauge;
            char brief[NAME_SIZE];
            machine_name_after(difference->member->name, brief, sizeof brief);
            const char *const texts[] = {keep_paths ? difference->member->name : brief,
                                         difference->member->hardware,
                                         source_ids[difference->member->source],
                                         gauge->device,
                                         headline_ids[gauge->id],
                                         gauge->unit};
            const double numbers[] = {gauge->value, difference->reference,
                                      gauge->value / difference->reference, difference->margin};
            for (int k = 0; k < COUNT_OF(texts); k++)
                export_text(out, texts[k], ',');
            for (int k = 0; k < COUNT_OF(numbers); k++)
                export_number(out, numbers[k], ',');
            export_text(out, shift_ids[difference->shift], '\n');
        }
}
