/* Programs of many shapes, with random counts, whose regions and steps are known. */
#include "tests/unit/timeline.h"

#include "source/native/python_blocks.h"

enum { ROUNDS = 50 };

static struct dice dice;
static const struct result *result;

static int between(int least, int most) {
    return least + roll(&dice, most - least + 1);
}

static void start(void) {
    program_start(dice.next++, 0.05);
    copy_runs(STAGE_IN_PAGEABLE, 1e8, 1e4);
    kernel_runs("random_weights", 300);
    host_runs(2e4);
}

static void judge(int regions) {
    copy_runs(STAGE_OUT_PAGEABLE, 1e7, 1e3);
    result = program_judge(hardware_of(NULL, NULL));
    if (result->profile.region_count == regions)
        return;
    EACH(region, result->profile.regions, result->profile.region_count)
        print_error("%g steps of %g s from %g s, in %d stretches\n", region->steps, region->step_s,
                    region->start_s, region->occurrences);
    fail_msg("%d regions for %d", result->profile.region_count, regions);
}

static void expect(int region, int steps, double step_us) {
    const struct region *found = &result->profile.regions[region];
    if (fabs(found->steps + found->warm_up_steps - steps) > 1 ||
        fabs(1e6 * found->step_s / step_us - 1) > 0.03)
        fail_msg("%s has %g steps of %g us, for %d of %g", found->name, found->steps,
                 1e6 * found->step_s, steps, step_us);
}

static void layers_run(int layers) {
    for (int layer = 0; layer < layers; layer++) {
        kernel_runs("norm", 10);
        kernel_runs("project", 40);
        kernel_runs("attend", 30);
        kernel_runs("norm", 10);
        kernel_runs("expand", 110);
    }
}

static void inference_runs(int layers) {
    kernel_runs("embed", 20);
    layers_run(layers);
    kernel_runs("head", 80);
}

static void training_runs(int layers) {
    inference_runs(layers);
    for (int layer = 0; layer < layers; layer++) {
        kernel_runs("cudnn_expand_backward", 250);
        kernel_runs("flash_bwd_attend", 150);
    }
    for (int tensor = 0; tensor < 5; tensor++)
        kernel_runs("multi_tensor_apply", 20);
}

TEST(a_layer_is_no_step) {
    for (int round = 0; round < ROUNDS; round++) {
        const int layers = between(2, 48);
        const int steps = between(10, 60);
        const bool trains = round % 2;
        start();
        for (int step = 0; step < steps; step++)
            (trains ? training_runs : inference_runs)(layers);
        judge(1);
        expect(0, steps, trains ? 200 + 600 * layers : 100 + 200 * layers);
    }
}

TEST(a_replayed_graph_is_a_step) {
    for (int round = 0; round < ROUNDS; round++) {
        const int layers = between(2, 48);
        const int steps = between(10, 60);
        start();
        layers_run(layers);
        host_runs(5e5);
        for (int step = 0; step < steps; step++) {
            graph_starts();
            layers_run(layers);
            graph_ends();
        }
        judge(1);
        expect(0, steps, 200 * layers);
    }
}

TEST(a_logging_interval_is_no_step) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        const int interval = between(4, 50);
        const int steps = interval * between(3, 12) + between(0, 3);
        const int layers = between(1, 6);
        start();
        for (int step = 0; step < steps; step++) {
            (round % 2 ? training_runs : inference_runs)(layers);
            if (step % interval == 0 && round % 3 == 0)
                kernel_runs("mean", 3);
            if (step % interval == 0)
                copy_runs(STAGE_OUT_PINNED, 4, 2);
        }
        judge(1);
        expect(0, steps, round % 2 ? 200 + 600 * layers : 100 + 200 * layers);
    }
}

TEST(a_solver_has_the_same_step_whatever_its_logging_interval) {
    for (int interval = 4; interval <= 130; interval++) {
        start();
        for (int step = 0; step < 6 * interval; step++) {
            kernel_runs("backward_euler", 200);
            kernel_runs("adams_bashforth", 150);
            if (step % interval < interval - 1)
                continue;
            kernel_runs("norm", 30);
            copy_runs(STAGE_OUT_PINNED, 4, 2);
        }
        judge(1);
        expect(0, 6 * interval, 350 + 32.0 / interval);
        assert_int_equal(result->profile.regions[0].step_source, STEP_INFERRED);
    }
}

TEST(training_and_validation_recur_as_regions_of_their_own) {
    for (int round = 0; round < 2 * ROUNDS; round++) {
        const int epochs = between(2, 8);
        const int training = between(6, 40);
        const int validation = between(3, 12);
        const int layers = between(2, 12);
        const int reads = round % 2 ? between(50, 300) : 1;
        start();
        for (int epoch = 0; epoch < epochs; epoch++) {
            for (int step = 0; step < training; step++)
                training_runs(layers);
            for (int step = 0; step < validation; step++) {
                inference_runs(layers);
                for (int read = 0; read < reads; read++)
                    copy_runs(STAGE_OUT_PINNED, 4, 20);
            }
        }
        judge(2);
        expect(0, epochs * training, 200 + 600 * layers);
        expect(1, epochs * validation, 100 + 200 * layers + 20 * reads);
        assert_string_equal(result->profile.regions[0].name, "training");
        assert_string_equal(result->profile.regions[1].name, "validation");
        assert_int_equal(result->profile.regions[1].occurrences, epochs);
        EACH(finding, result->findings, result->finding_count)
            assert_int_equal(finding->region, 1);
    }
}

TEST(a_solver_has_iterations_whatever_surrounds_them) {
    for (int round = 0; round < ROUNDS; round++) {
        const int assemblies = between(20, 60);
        int iterations = 0;
        start();
        for (int i = 0; i < assemblies; i++) {
            kernel_runs("assemble", 900);
            kernel_runs("scatter", 100);
        }
        for (int solves = between(3, 10); solves > 0; solves--) {
            kernel_runs("right_hand_side", 30);
            for (int left = round % 2 ? 100 : between(100, 150); left > 0; left--, iterations++) {
                kernel_runs("multiply", 300);
                kernel_runs("dot", 50);
                kernel_runs("update", 50);
                kernel_runs("dot", 50);
                kernel_runs("update", 50);
            }
            copy_runs(STAGE_OUT_PINNED, 8, 2);
        }
        judge(assemblies * 1000 >= 0.05 * iterations * 500 ? 2 : 1);
        expect(result->profile.region_count - 1, iterations, 500);
        if (result->profile.region_count == 2) {
            expect(0, assemblies, 1000);
            const struct region *regions = result->profile.regions;
            const bool is_phase = regions[0].stages.s[STAGE_KERNEL] >= 0.25 * regions[1].time_s;
            assert_string_equal(regions[0].name, is_phase ? "loop 1" : "set-up");
        }
    }
}

TEST(any_number_of_loops_may_follow_one_another) {
    enum { LOOPS = 20 };
    start();
    for (int loop = 0; loop < LOOPS; loop++)
        for (int step = 0; step < 30 + loop; step++) {
            host_runs(600);
            kernel_runs(string_of("first %d", loop), 300);
            kernel_runs(string_of("second %d", loop), 100);
        }
    judge(LOOPS);
    for (int loop = 0; loop < LOOPS; loop++)
        expect(loop, 30 + loop, 1000);
    EACH(finding, result->findings, result->finding_count)
        assert_string_equal(finding->id, "host-bound");
}

TEST(shapes_may_vary_or_be_all_that_tells_launches_apart) {
    start();
    for (int step = 0; step < 200; step++) {
        const double length = between(1000, 9000);
        kernel_runs_as("embed", length, 100);
        for (int layer = 0; layer < 6; layer++) {
            kernel_runs_as(length > 5000 ? "large tiles" : "small tiles", length, 50);
            kernel_runs_as("norm", length, 25);
            kernel_runs_as("attend", length, 50);
            kernel_runs_as("add", length, 25);
        }
    }
    judge(1);
    expect(0, 200, 1000);
    start();
    for (int step = 0; step < 200; step++)
        for (int level = 0; level < 4; level++)
            kernel_runs_as("smooth", 65536 >> level, 250);
    judge(1);
    expect(0, 200, 1000);
}

TEST(ranks_that_work_side_by_side_take_the_same_steps) {
    start();
    for (int rank = 0; rank < 4; rank++) {
        host_runs(rank == 0 ? 0 : 3e4);
        for (int step = 0; step < 50; step++)
            training_runs(4);
        process_starts();
    }
    judge(1);
    expect(0, 50, 2600);
}

TEST(what_is_paid_once_leads_only_if_it_would_in_a_real_run) {
    static const double steps_us[] = {2, 500};
    for (int i = 0; i < COUNT_OF(steps_us); i++) {
        program_start(1, 0);
        kernel_runs("fill", 5);
        host_runs(1e6);
        for (int step = 0; step < 8; step++)
            kernel_runs("work", steps_us[i]);
        result = program_judge(hardware_of(NULL, NULL));
        assert_int_equal(result->finding_count > 0 && result->findings[0].once, i == 0);
        assert_contains(result->notes[0].text, i == 0 ? "whole job" : "real run is much longer");
    }
}

TEST(a_loop_whose_heaviest_kernel_changes_with_its_shapes_is_one_region) {
    for (int round = 0; round < ROUNDS; round++) {
        const int steps = between(60, 200);
        start();
        for (int step = 0; step < steps; step++) {
            inference_runs(6);
            kernel_runs(3 * step < steps       ? "small_tiles"
                        : 3 * step < 2 * steps ? "large_tiles"
                                               : "split_sums",
                        4000);
        }
        judge(1);
        expect(0, steps, 6 * 200 + 100 + 4000);
    }
}

TEST(one_long_pause_is_not_a_certain_cost_of_the_loop) {
    start();
    for (int step = 0; step < 300; step++) {
        inference_runs(2);
        host_runs(step == 150 ? 4e6 : 0);
    }
    judge(1);
    assert_int_equal(result_finding(result, "host-bound")->confidence, POSSIBLE);
}

TEST(a_step_that_runs_new_code_after_a_long_pause_is_set_apart) {
    start();
    for (int step = 0; step < 60; step++) {
        inference_runs(2);
        if (step != 30)
            continue;
        host_runs(3e6);
        kernel_runs("just compiled", 5);
    }
    judge(1);
    expect(0, 60, 500);
}

TEST(work_at_the_end_of_each_epoch_is_part_of_the_loop) {
    start();
    for (int epoch = 0; epoch < 10; epoch++) {
        for (int step = 0; step < 20; step++)
            training_runs(4);
        for (int image = 0; image < 2 && epoch < 9; image++) {
            for (int part = 0; part < 50; part++)
                kernel_runs(string_of("draw %d", part), 20);
            host_runs(2000);
        }
    }
    judge(1);
    assert_near(result->profile.regions[0].step_s, 1e-6 * (2600 + 9 * 6000 / 200.0), 0.04);
}

TEST(a_slow_step_that_recurs_is_not_set_apart_for_a_new_kernel) {
    start();
    for (int step = 0; step < 100; step++) {
        inference_runs(2);
        host_runs(step % 20 == 10 ? 1e5 : 0);
        if (step == 50)
            kernel_runs("first of its shape", 5);
    }
    judge(1);
    expect(0, 100, 500 + 5e5 / 100);
}

TEST(the_blocks_around_a_line_of_python_come_from_its_indentation) {
    static const struct {
        const char *code, *blocks;
    } lines[] = {{"for case in cases:", "1)"},
                 {"    def train(", ""},
                 {"        model,", ""},
                 {"    ):", ""},
                 {"        for batch in load(", "5)"},
                 {"            path", "5)"},
                 {"        ):", "5)"},
                 {"# for now", "5)"},
                 {"", "5)"},
                 {"            format(batch)  # if for", "5)"},
                 {"            with autocast():", "5)"},
                 {"                while busy:", "5)12)"},
                 {"                    if done: return", "5)12)?"},
                 {"            loss = [f(x) for x in batch]", "5)14)"},
                 {"            if quiet:", "5)?"},
                 {"                continue", "5)?"},
                 {"            log(loss)", "5)?"},
                 {"        save(a if best else b)", "?"},
                 {"        if not main: return", "?"},
                 {"        report()", "?"},
                 {"    train()", "1)"}};
    const char *text = "";
    EACH(line, lines, COUNT_OF(lines))
        text = string_of("%s%s\n", text, line->code);
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_string_equal(python_blocks_around(text, i + 1), lines[i].blocks);
    assert_string_equal(python_blocks_around(text, 1000), "");
    assert_string_equal(python_blocks_around(NULL, 1), "");
}

int test_steps(void) {
    const struct CMUnitTest steps[] = {
        CASE(a_layer_is_no_step),
        CASE(a_slow_step_that_recurs_is_not_set_apart_for_a_new_kernel),
        CASE(work_at_the_end_of_each_epoch_is_part_of_the_loop),
        CASE(the_blocks_around_a_line_of_python_come_from_its_indentation),
        CASE(a_loop_whose_heaviest_kernel_changes_with_its_shapes_is_one_region),
        CASE(one_long_pause_is_not_a_certain_cost_of_the_loop),
        CASE(a_replayed_graph_is_a_step),
        CASE(a_logging_interval_is_no_step),

        CASE(training_and_validation_recur_as_regions_of_their_own),
        CASE(a_solver_has_iterations_whatever_surrounds_them),
        CASE(any_number_of_loops_may_follow_one_another),
        CASE(shapes_may_vary_or_be_all_that_tells_launches_apart),
        CASE(ranks_that_work_side_by_side_take_the_same_steps),
        CASE(what_is_paid_once_leads_only_if_it_would_in_a_real_run),
        CASE(a_solver_has_the_same_step_whatever_its_logging_interval),
        CASE(a_step_that_runs_new_code_after_a_long_pause_is_set_apart)};
    return cmocka_run_group_tests(steps, NULL, NULL);
}
