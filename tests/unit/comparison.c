#include "tests/unit/support.h"

#include "accept/acceptance.h"

static void fill(struct member *member, int number, double dram, double spread) {
    static struct machine machine = {.device_count = 1};
    char name[ID_SIZE];
    device_start(&machine.devices[0], "cpu");
    device_set(&machine.devices[0], "fp64", 1e12, "FLOP/s", SOURCE_MEASURED);
    device_set(&machine.devices[0], "dram", dram, "B/s", SOURCE_MEASURED)->spread = spread;
    TEXT_SET(name, "node%d", number);
    member_fill(member, name, &machine);
}

TEST(a_pair_fails_only_past_both_the_tolerance_and_the_spread) {
    struct dice dice = {41};
    for (int round = 0; round < 500; round++) {
        const double ratio = roll_log(&dice, 0.7, 1.3);
        const double spread = roll_log(&dice, 1e-4, 0.1);
        const double tolerance = roll_log(&dice, 0.01, 0.2);
        struct member members[2];
        fill(&members[0], 0, 1e11, 0);
        fill(&members[1], 1, 1e11 * ratio, spread);
        struct comparison comparison = compare_pair(members, tolerance);
        accept_members(&comparison);
        assert_int_equal(comparison_failures(&comparison), ratio * (1 + spread) < 1 - tolerance);
        comparison_free(&comparison);
        member_free(&members[0]);
        member_free(&members[1]);
    }
}

TEST(a_fleet_names_its_one_slow_node_and_no_other) {
    enum { MOST_NODES = 60 };
    struct dice dice = {42};
    for (int round = 0; round < 100; round++) {
        static struct member members[MOST_NODES];
        const int count = 3 + roll(&dice, MOST_NODES - 3);
        const int slow = roll(&dice, count);
        for (int i = 0; i < count; i++)
            fill(&members[i], i, roll_log(&dice, 0.98e11, 1.02e11) * (i == slow ? 0.7 : 1), 0.01);
        struct comparison comparison = compare_fleet(members, (size_t)count, NAN);
        assert_int_equal(comparison.group_count, 1);
        assert_int_equal(comparison.groups->difference_count, 1);
        assert_ptr_equal(comparison.groups->differences->member, &members[slow]);
        assert_string_equal(headline_ids[comparison.groups->differences->gauge.id], "dram");
        comparison_free(&comparison);
        for (int i = 0; i < count; i++)
            member_free(&members[i]);
    }
}

int test_comparison(void) {
    const struct CMUnitTest comparison[] = {
        CASE(a_pair_fails_only_past_both_the_tolerance_and_the_spread),
        CASE(a_fleet_names_its_one_slow_node_and_no_other)};
    return cmocka_run_group_tests(comparison, NULL, NULL);
}
