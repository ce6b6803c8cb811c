/* Time and memory by module, on timelines whose answers are known. */
#include "tests/unit/timeline.h"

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

int test_modules(void) {
    const struct CMUnitTest modules[] = {CASE(a_step_has_its_memory)};
    return cmocka_run_group_tests(modules, NULL, NULL);
}
