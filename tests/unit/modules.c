/* Time and memory by module, on timelines whose answers are known. */
#include "tests/unit/timeline.h"

#include "knowledge/inductor.h"
#include "wording/modules.h"

static const double GB = 1e9;

static void launch(const char *module, unsigned signs, double gigabytes, double us) {
    program_enters(module, signs, gigabytes * GB);
    kernel_runs(string_of("kernel_%s_%u", module ? module : "", signs), us);
    host_waits();
}

/* 10 GB stay, the forward pass adds 8 GB, and the gradients are 3 GB. */
static const struct result *judge_training(void) {
    program_start(1, 0);
    for (int step = 0; step < 20; step++) {
        launch(NULL, SIGN_LOADER, 10, 50);
        launch("embed", 0, 11, 100);
        launch("layers.*.attn", 0, 13, 200);
        launch("layers.*.mlp", 0, 18, 400);
        launch("layers.*.mlp", SIGN_BACKWARD, 20, 800);
        launch("layers.*.attn", SIGN_BACKWARD, 15, 500);
        launch("embed", SIGN_BACKWARD, 13, 150);
        launch(NULL, SIGN_OPTIMIZER, 16, 300);
        host_runs(300);
    }
    return program_judge(hardware_of(NULL, NULL));
}

TEST(a_step_has_its_memory) {
    const struct step_memory *memory = &judge_training()->profile.regions->memory;
    assert_near(memory->baseline_bytes, 10 * GB, 1e-9);
    assert_near(memory->forward_bytes, 8 * GB, 1e-9);
    assert_near(memory->gradient_bytes, 3 * GB, 1e-9);
    assert_near(memory->batch_bytes, 9 * GB, 1e-9);
    assert_near(memory->peak_bytes, 20 * GB, 1e-9);
    assert_int_equal(memory->peak_pass, PASS_BACKWARD);
    assert_string_equal(memory->peak_module, "layers.*.mlp");
}

static const struct module_total *module_named(const struct result *result, const char *name) {
    EACH(module, result->profile.modules, result->profile.module_count)
        if (text_is(module->name, name))
            return module;
    fail_msg("there is no %s", name);
    return NULL;
}

TEST(a_module_has_its_time_and_memory_in_a_step) {
    const struct result *result = judge_training();
    const struct passes *passes = &result->profile.regions->passes;
    const struct module_total *mlp = module_named(result, "layers.*.mlp");
    assert_near(passes->s[PASS_DATA], 50e-6, 0.01);
    assert_near(passes->s[PASS_FORWARD], 700e-6, 0.01);
    assert_near(passes->s[PASS_BACKWARD], 1450e-6, 0.01);
    assert_near(passes->s[PASS_OPTIMIZER], 300e-6, 0.01);
    assert_near(mlp->passes.s[PASS_FORWARD], 400e-6, 0.01);
    assert_near(mlp->passes.s[PASS_BACKWARD], 800e-6, 0.01);
    assert_near(mlp->added_bytes, 5 * GB, 1e-9);
    assert_near(module_named(result, "embed")->added_bytes, 1 * GB, 1e-9);
}

/* At the predicted factor, the 13 GB that are fixed and the 9 GB that grow leave a margin. */
TEST(the_largest_batch_fits_with_a_margin) {
    const struct region *loop = judge_training()->profile.regions;
    const double capacity_bytes = hardware_of(NULL, NULL)->gpu.memory_bytes;
    const double share = (13 + 9 * loop->memory.batch_factor) * GB / capacity_bytes;
    assert_true(share > 0.8 && share < 0.9);
    assert_contains(show_step_memory(loop), "times as large (predicted)");
}

TEST(a_table_skips_wrappers_and_shows_what_children_leave) {
    struct module_total modules[] = {
        {.name = "Net", .class_name = "Net", .parent = -1, .passes.s[PASS_FORWARD] = 0.100},
        {.name = "h.*", .class_name = "Block", .parent = 0, .passes.s[PASS_FORWARD] = 0.095},
        {.name = "h.*.attn", .class_name = "Attn", .parent = 1, .passes.s[PASS_FORWARD] = 0.020},
        {.name = "h.*.mlp", .class_name = "MLP", .parent = 1, .passes.s[PASS_FORWARD] = 0.045},
        {.name = "cycle", .parent = 4, .passes.s[PASS_FORWARD] = 1}};
    static const char *const wanted[][3] = {{"h.* (Block)", "95 ms", "48%"},
                                            {".mlp", "45 ms", "23%"},
                                            {"its own code", "30 ms", "15%"}};
    struct region loop = {.name = "training", .passes.s[PASS_FORWARD] = 0.199};
    const struct run profile = {
        .regions = &loop, .region_count = 1, .modules = modules, .module_count = COUNT_OF(modules)};
    const struct module_table table = module_table_of(&profile, &loop, COUNT_OF(wanted));
    assert_int_equal(table.row_count, COUNT_OF(wanted));
    for (int i = 0; i < COUNT_OF(wanted); i++) {
        assert_string_equal(table.rows[i].cells[MODULE_NAME], wanted[i][0]);
        assert_string_equal(table.rows[i].cells[MODULE_FORWARD], wanted[i][1]);
        assert_string_equal(table.rows[i].cells[MODULE_SHARE], wanted[i][2]);
        assert_int_equal(table.rows[i].depth, i > 0);
    }
    assert_null(table.headings[MODULE_BACKWARD]);
    free(table.rows);
}

TEST(a_long_comment_of_inductors_keeps_both_lists) {
    const char *text = "def call(args):\n    # Source Nodes: [first";
    for (int i = 0; i < 200; i++)
        STRING_ADD(text, ", node_%d", i);
    STRING_ADD(text, "], Original ATen: [aten.add, aten._to_copy]\n    kernel.run(args)\n");
    const struct inductor_origin origin = inductor_origin_of(inductor_comment_at(text, 3));
    assert_string_equal(origin.operators, "add, _to_copy");
    assert_true(text_starts(origin.source_nodes, "first, node_0, ") &&
                text_ends(origin.source_nodes, ", ..."));
    assert_string_equal(inductor_comment_at(text, 9), "");
}

int test_modules(void) {
    const struct CMUnitTest modules[] = {CASE(a_step_has_its_memory),
                                         CASE(a_module_has_its_time_and_memory_in_a_step),
                                         CASE(the_largest_batch_fits_with_a_margin),
                                         CASE(a_table_skips_wrappers_and_shows_what_children_leave),
                                         CASE(a_long_comment_of_inductors_keeps_both_lists)};
    return cmocka_run_group_tests(modules, NULL, NULL);
}
