/* Each region's kernel time by pass, and by module. Modules form a tree by their paths. */
#include "timeline/parts.h"

#include "base/text.h"
#include "knowledge/kernel_name.h"

#include <stdlib.h>
#include <string.h>

/* What is known of a path from the stacks that have it. */
struct called_path {
    const char *class_name; /* NULL if there are several, as under a Sequential's "*". */
    const char *model;      /* The class of the module with no path that calls it, or NULL. */
};

struct tree {
    struct run *run;
    const struct region *region;
    struct map path_numbers, numbers; /* From 1: to a path, and to a module of the run's. */
    struct called_path *paths;
    size_t path_count;
};

static void add_path(struct tree *tree, struct module_name called) {
    uint32_t *number = map_at(&tree->path_numbers, (uintptr_t)called.path, 0);
    if (*number == 0 || !tree->paths) {
        *APPEND(tree->paths, tree->path_count) =
            (struct called_path){.class_name = called.class_name};
        *number = (uint32_t)tree->path_count;
    }
    struct called_path *path = &tree->paths[*number - 1];
    path->class_name = path->class_name == called.class_name ? called.class_name : NULL;
    path->model = path->model ? path->model : called.model;
}

static const struct called_path *path_at(struct tree *tree, const char *path) {
    const uint32_t number = *map_at(&tree->path_numbers, (uintptr_t)path, 0);
    return number ? &tree->paths[number - 1] : NULL;
}

static int add_module(struct tree *tree, const char *name, const char *class_name, int parent) {
    struct run *run = tree->run;
    const uint64_t key[] = {(uintptr_t)name, (uintptr_t)class_name, (uint64_t)tree->region->index,
                            (uint64_t)parent};
    uint32_t *number = map_at_bytes(&tree->numbers, key, sizeof key);
    if (*number == 0) {
        *APPEND(run->modules, run->module_count) =
            (struct module_total){.name = name,
                                  .class_name = class_name,
                                  .region = tree->region->index,
                                  .parent = parent};
        *number = (uint32_t)run->module_count;
    }
    return (int)*number - 1;
}

/* A list that is never called, such as "layers" in "layers.*.mlp", is no module here. */
static int module_of(struct tree *tree, const struct where *where) {
    if (!has_text(where->module))
        return add_module(tree, where->module_class, where->module_class, -1);
    const struct called_path *called = NULL;
    int index = -1;
    for (const char *end = where->module; *end;) {
        end += 1 + strcspn(end + 1, ".");
        const char *path = string_of("%.*s", (int)(end - where->module), where->module);
        if (!(called = path_at(tree, path)))
            continue;
        if (index < 0 && called->model)
            index = add_module(tree, called->model, called->model, -1);
        index = add_module(tree, path, called->class_name, index);
    }
    return called && called->class_name
               ? index
               : add_module(tree, where->module, where->module_class, index);
}

/* A profile with no stacks may still tell an optimizer's kernels by their names. */
static enum step_pass pass_of(const struct kernel *group) {
    const enum step_pass pass = where_pass(&group->where);
    return pass == PASS_OTHER && kernel_role_of(group->name) == KERNEL_OPTIMIZER ? PASS_OPTIMIZER
                                                                                 : pass;
}

static void add_group(struct tree *tree, struct region *region, struct kernel *group) {
    const double steps = region_steps(region);
    const enum step_pass pass = pass_of(group);
    region->passes.s[pass] += group->time_s / steps;
    if (!has_text(group->where.module_class) || pass == PASS_DATA)
        return;
    group->traced.module = module_of(tree, &group->where) + 1;
    EACH_MODULE_OF(module, tree->run, group) {
        module->passes.s[pass] += group->time_s / steps;
        module->flops += group->flops / steps;
        module->bytes += group->bytes / steps;
    }
}

void modules_total(const struct events *events, struct run *run) {
    struct tree tree = {.run = run};
    EACH(called, events->modules, events->module_count)
        add_path(&tree, *called);
    EACH_REGION(region, run) {
        bool has_module = false;
        EACH(group, region->kernels, run_is_judged_by(run, region) ? region->kernel_count : 0)
            has_module |= has_text(group->where.module_class);
        tree.region = region;
        EACH(group, region->kernels, has_module ? region->kernel_count : 0)
            add_group(&tree, region, group);
    }
    map_free(&tree.path_numbers);
    map_free(&tree.numbers);
    free(tree.paths);
}
