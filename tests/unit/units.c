#include "tests/unit/support.h"

#include "base/units.h"

typedef bool parser(const char *text, double *value, struct error *error);

TEST(numbers_are_taken_as_people_type_them) {
    static const struct {
        parser *parse;
        const char *text;
        double value;
    } cases[] = {{parse_count, "1e6", 1e6},         {parse_count, "1_000_000", 1e6},
                 {parse_count, "1,000,000", 1e6},   {parse_count, "2.5k", 2500},
                 {parse_count, " 10 M ", 1e7},      {parse_bytes, "64MiB", 67108864},
                 {parse_bytes, "352 mb", 352e6},    {parse_time, "49ms", 0.049},
                 {parse_time, "49 MS", 0.049},      {parse_time, "8us", 8e-6},
                 {parse_time, "8\u00b5s", 8e-6},    {parse_time, "8 \u03bcs", 8e-6},
                 {parse_count, "2 000 000", 2e6},   {parse_count, "12\u00a0345", 12345},
                 {parse_count, "1\u202f000", 1e3},  {parse_amount, "1'234.5", 1234.5},
                 {parse_count, "1\u2019000k", 1e6}, {parse_time, "3\u00a0ms", 3e-3},
                 {parse_time, "2min", 120},         {parse_time, "1,500.5 ms", 1.5005}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        double value = 0;
        assert_true(cases[i].parse(cases[i].text, &value, &error));
        assert_near(value, cases[i].value, 1e-12);
    }
}

TEST(bad_numbers_are_refused_with_the_cause) {
    static const struct {
        parser *parse;
        const char *text, *cause;
    } cases[] = {{parse_time, "49", "no unit"},
                 {parse_time, "1,500 ms", "ambiguous"},
                 {parse_time, "1,5ms", "ambiguous"},
                 {parse_time, "-3ms", "negative"},
                 {parse_time, "3 fortnights", "unknown unit"},
                 {parse_amount, "nan", "not finite"},
                 {parse_amount, "1e999", "not finite"},
                 {parse_amount, "1e31", "outside"},
                 {parse_count, "1.5", "whole"},
                 {parse_count, "0x10", "not a number"},
                 {parse_count, "", "not a number"},
                 {parse_bytes, "1 2", "unknown unit"},
                 {parse_count, "1024 512", "unknown unit"},
                 {parse_count, "5 1000", "unknown unit"},
                 {parse_time, "2'30s", "unknown unit"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        double value = 0;
        assert_false(cases[i].parse(cases[i].text, &value, &error));
        assert_int_equal(error.status, STATUS_BAD_INPUT);
        assert_contains(error.text, cases[i].cause);
    }
}

TEST(figures_have_three_digits_and_the_nearest_prefix) {
    assert_string_equal(show_time(1.134e-3).text, "1.13 ms");
    assert_string_equal(show_time(999.7e-6).text, "1 ms");
    assert_string_equal(show_si(66.12e12, "FLOP/s").text, "66.1 TFLOP/s");
    assert_string_equal(show_binary_bytes(65536).text, "64 KiB");
    assert_string_equal(show_number(15234).text, "15,200");
    assert_string_equal(show_percent(0.996).text, "99.6%");
}

TEST(what_is_shown_can_be_typed_back) {
    struct dice dice = {1};
    for (int i = 0; i < 5000; i++) {
        struct error error;
        const double seconds = roll_log(&dice, 1e-9, 900);
        const double count = round(roll_log(&dice, 1, 1e14));
        double value = 0;
        assert_true(parse_time(show_time(seconds).text, &value, &error));
        assert_near(value, seconds, 0.005);
        assert_true(parse_count(show_count(count).text, &value, &error));
        assert_near(value, count, 0);
    }
}

TEST(damaged_numbers_are_refused_or_finite) {
    struct dice dice = {2};
    int refused = 0;
    for (int i = 0; i < 20000; i++) {
        char text[32] = "1,234.5e3 ms";
        struct error error = {0};
        double value = NAN;
        damage(&dice, text, sizeof text);
        const bool ok = parse_time(text, &value, &error);
        assert_true(ok ? isfinite(value) && value >= 0 : error.status == STATUS_BAD_INPUT);
        refused += !ok;
    }
    assert_in_range(refused, 1000, 19000);
}

TEST(text_is_cut_between_characters) {
    char text[6];
    TEXT_SET(text, "%s", "ab\u65e5");
    assert_string_equal(text, "ab\u65e5");
    TEXT_SET(text, "%s", "abc\u65e5");
    assert_string_equal(text, "abc");
}

int test_units(void) {
    const struct CMUnitTest units[] = {CASE(numbers_are_taken_as_people_type_them),
                                       CASE(bad_numbers_are_refused_with_the_cause),
                                       CASE(figures_have_three_digits_and_the_nearest_prefix),
                                       CASE(what_is_shown_can_be_typed_back),
                                       CASE(damaged_numbers_are_refused_or_finite),
                                       CASE(text_is_cut_between_characters)};
    return cmocka_run_group_tests(units, NULL, NULL);
}
