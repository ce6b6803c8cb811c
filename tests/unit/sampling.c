#include "tests/unit/support.h"

#include "base/sampling.h"

static const struct sampling PROTOCOL = {
    .sample_s = 1e-3, .cap_s = 60, .stable_spread = 0.01, .min_samples = 5};

static bool cold_then_steady(void *calls, double *value, struct error *error) {
    (void)error;
    *value = (*(int *)calls)++ == 0 ? 100 : 2;
    return true;
}

static bool never_steady(void *calls, double *value, struct error *error) {
    (void)error;
    *value = 1 + (*(int *)calls)++ % 2;
    return true;
}

static bool microsecond_each(void *largest, long count, double *seconds, struct error *error) {
    (void)error;
    *(long *)largest = count;
    *seconds = 1e-6 * (double)count;
    return true;
}

static bool disturbed_for_a_while(void *calls_left, long count, double *seconds,
                                  struct error *error) {
    (void)error;
    const int left = (*(int *)calls_left)--;
    *seconds = 1e-3 * (double)count * (left > 0 ? 2 + left % 3 : 1);
    return true;
}

TEST(a_disturbed_round_is_repeated_but_not_for_ever) {
    struct sampling brief = PROTOCOL;
    struct summary summary;
    struct error error;
    brief.cap_s = 0;
    assert_true(sample_batches(&brief, disturbed_for_a_while, &(int){8}, &summary, &error));
    assert_true(summary.median >= 2e-3);
    assert_true(
        sample_batches_patiently(&brief, disturbed_for_a_while, &(int){8}, &summary, &error));
    assert_near(summary.median, 1e-3, 1e-9);
    assert_true(
        sample_batches_patiently(&brief, disturbed_for_a_while, &(int){1000}, &summary, &error));
    assert_false(summary.stable);
}

TEST(the_first_sample_is_a_warm_up) {
    struct summary summary;
    struct error error;
    assert_true(sample_until_stable(&PROTOCOL, cold_then_steady, &(int){0}, &summary, &error));
    assert_near(summary.max, 2, 0);
    assert_true(summary.stable);
}

static bool nearly_steady(void *calls, double *value, struct error *error) {
    (void)error;
    *value = 1 + 0.004 * ((*(int *)calls)++ % 2);
    return true;
}

TEST(three_samples_are_enough_only_if_they_all_agree) {
    struct summary summary;
    struct error error;
    assert_true(sample_until_stable(&PROTOCOL, cold_then_steady, &(int){0}, &summary, &error));
    assert_int_equal(summary.count, 3);
    assert_true(sample_until_stable(&PROTOCOL, nearly_steady, &(int){0}, &summary, &error));
    assert_int_equal(summary.count, 5);
}

TEST(samples_that_never_settle_say_so) {
    struct summary summary;
    struct error error;
    assert_true(sample_until_stable(&PROTOCOL, never_steady, &(int){0}, &summary, &error));
    assert_false(summary.stable);
    assert_near(summary.spread, 1 / 1.5, 1e-9);
}

TEST(a_batch_grows_to_the_length_of_a_sample) {
    struct summary summary;
    struct error error;
    long count = 0;
    assert_true(sample_batches(&PROTOCOL, microsecond_each, &count, &summary, &error));
    assert_in_range(count, 1000, 1001);
    assert_near(summary.median, 1e-6, 1e-9);
}

int test_sampling(void) {
    const struct CMUnitTest sampling[] = {CASE(the_first_sample_is_a_warm_up),
                                          CASE(three_samples_are_enough_only_if_they_all_agree),
                                          CASE(samples_that_never_settle_say_so),
                                          CASE(a_disturbed_round_is_repeated_but_not_for_ever),
                                          CASE(a_batch_grows_to_the_length_of_a_sample)};
    return cmocka_run_group_tests(sampling, NULL, NULL);
}
