/* Which trials are accepted. */
#include "tests/unit/support.h"
#include "trial/judge.h"

static struct sample losses(double factor, int count) {
    struct sample sample = {.trains = true, .value_count = count};
    for (int i = 0; i < count; i++)
        sample.values[i] = factor * (2 - 0.01 * i);
    return sample;
}

static const char *judge(struct sample sample, double seed_drift, bool costs_precision) {
    const struct reference reference = {.sample = losses(1, 25), .seed_drift = seed_drift};
    const char *reason = judge_results(&reference, &sample, costs_precision, &(struct trial){0});
    return reason ? reason : "accepted";
}

TEST(a_loss_may_move_as_far_as_another_seed_moves_it) {
    struct sample broken = losses(1, 25);
    broken.values[20] = NAN;
    assert_contains(judge(losses(1.0005, 25), 0, true), "accepted");
    assert_contains(judge(losses(1.03, 25), 0.02, true), "accepted");
    assert_contains(judge(losses(1.03, 25), 0.01, true), "loss moves by 3.0%");
    assert_contains(judge(losses(1.2, 25), 0.3, false), "accepted");
    assert_contains(judge(losses(1.2, 25), 0.3, true), "loss moves by 20%");
    const struct reference noisy = {.sample = losses(1, 25), .rerun_drift = 0.3};
    const struct sample higher = losses(1.2, 25);
    assert_non_null(judge_results(&noisy, &higher, true, &(struct trial){0}));
    assert_null(judge_results(&noisy, &higher, false, &(struct trial){0}));
    assert_contains(judge(broken, 0.3, false), "finite");
}

TEST(lower_precision_is_never_kept_unchecked) {
    assert_contains(judge(losses(1, 2), 0.1, true), "could not be checked");
    assert_contains(judge(losses(1, 0), 0.1, false), "accepted");
}

TEST(the_range_holds_the_speedup_and_noise_is_seldom_a_gain) {
    enum { ROUNDS = 2000 };
    struct dice dice = {29};
    int gains = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct timings sides[2] = {0};
        for (int run = 0; run < 7; run++)
            timings_add(&sides[run % 2], 1 + roll(&dice, 300) / 1000.0);
        const double speedup = timings_mean_s(&sides[0]) / timings_mean_s(&sides[1]);
        assert_true(least_speedup(&sides[0], &sides[1]) <= speedup + 1e-9 &&
                    speedup <= most_speedup(&sides[0], &sides[1]) + 1e-9);
        gains += least_speedup(&sides[0], &sides[1]) >= LEAST_SPEEDUP;
    }
    assert_true(gains < ROUNDS / 50);
}

int test_trials(void) {
    const struct CMUnitTest trials[] = {
        CASE(a_loss_may_move_as_far_as_another_seed_moves_it),
        CASE(lower_precision_is_never_kept_unchecked),
        CASE(the_range_holds_the_speedup_and_noise_is_seldom_a_gain)};
    return cmocka_run_group_tests(trials, NULL, NULL);
}
