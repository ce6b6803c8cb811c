/* What a launch group is called in the model's terms. One that is in no module, compiled region or
 * optimizer has no such label, since its line and its kernel's name say more. */
#include "timeline/parts.h"

#include "base/text.h"
#include "knowledge/kernel_name.h"

#include <string.h>

/* Folded layers may differ in shape, as a convolutional network's do. An operation with more shapes
 * than this follows the length of its input, and they are summed. */
enum { MOST_SHAPES = 12 };

enum { LONGEST_FUSED = 48, LONGEST_PATH = 60 };

/* The end of a path says the most. Hugging Face's wrappers put the same words before every path. */
static const char *path_shortened(const char *path) {
    while (text_starts(path, "model.") || text_starts(path, "base_model."))
        path = strchr(path, '.') + 1;
    const char *end = path;
    while (strlen(end) > LONGEST_PATH && strchr(end, '.'))
        end = strchr(end, '.') + 1;
    return end > path ? string_of("...%s", end) : path;
}

static const char *subject_of(const struct where *where) {
    const enum step_pass pass = where_pass(where);
    const char *name = has_text(where->module_class) ? path_shortened(show_module(where))
                       : pass == PASS_OPTIMIZER      ? pass_ids[pass]
                       : has_text(where->fused)      ? where->function
                                                     : NULL;
    if (!has_text(name))
        return NULL;
    return pass == PASS_BACKWARD || pass == PASS_RECOMPUTED
               ? string_of("%s (%s)", name, pass_ids[pass])
               : name;
}

static const char *operation_name(const struct kernel *group) {
    const struct operation *operation = group->operation;
    const char *name = operation ? operation->words.name : NULL;
    char fused[NAME_SIZE];
    if (has_text(group->where.fused) && !(name && operation_multiplies(operation))) {
        text_shorten(fused, sizeof fused, group->where.fused, LONGEST_FUSED);
        return string_of("compiled %s", fused);
    }
    if (!has_text(name) || text_is(name, "triton"))
        return kernel_name_brief(group->name);
    return string_of("%s%s",
                     group->traced.role == ROLE_CONVERTER ? "layout change for "
                     : group->traced.role == ROLE_HELPER  ? "helper of "
                                                          : "",
                     name);
}

static const char *shape_of(const struct kernel *group) {
    return group->operation ? group->operation->words.shape : NULL;
}

static const char *type_of(const struct kernel *group) {
    if (group->unit_is_seen && group->unit && text_is(group->unit, "tensor-tf32"))
        return "TF32";
    return group->operation ? group->operation->words.type : NULL;
}

void groups_label(struct run *run) {
    struct map seen = {0};
    struct map shape_counts = {0};
    EACH_REGION(region, run)
        EACH(group, region->kernels, region->kernel_count) {
            const char *subject = subject_of(&group->where);
            group->label = subject ? string_of("%s, %s", subject, operation_name(group)) : NULL;
            if (subject && shape_of(group) &&
                (*map_at(&seen, (uintptr_t)group->label, (uintptr_t)shape_of(group)))++ == 0)
                ++*map_at(&shape_counts, (uintptr_t)group->label, 0);
        }
    EACH_REGION(region, run)
        EACH(group, region->kernels, seen.count > 0 ? region->kernel_count : 0) {
            if (!group->label)
                continue;
            const uint32_t shapes = *map_at(&shape_counts, (uintptr_t)group->label, 0);
            if (has_text(shape_of(group)))
                STRING_ADD(group->label, " %s",
                           shapes > MOST_SHAPES ? string_of("in %u shapes", shapes)
                                                : shape_of(group));
            if (type_of(group))
                STRING_ADD(group->label, ", %s", type_of(group));
        }
    map_free(&seen);
    map_free(&shape_counts);
}
