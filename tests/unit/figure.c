#include "tests/unit/support.h"

#include "report/figure/layout.h"
#include "report/figure/pictures.h"

enum { TEXT_PIXELS = 12 };

static void assert_apart(const struct figure *figure) {
    const struct frame frame = figure_frame(figure);
    for (const struct label *a = figure->labels; a < figure->labels + figure->label_count; a++) {
        if (a->form == LABEL_LEFT_OUT)
            continue;
        assert_true(a->degrees != 0 || a->placed.x + text_pixels(a->shown) / 2 < frame.width);
        assert_true(a->placed.x > frame.left && a->placed.x < frame.width &&
                    a->placed.y > frame.bottom && a->placed.y < frame.height);
        for (const struct label *b = figure->labels; b < a; b++)
            if (b->form != LABEL_LEFT_OUT && a->degrees == 0 && b->degrees == 0 &&
                fabs(a->placed.y - b->placed.y) < TEXT_PIXELS - 2 &&
                fabs(a->placed.x - b->placed.x) <
                    (text_pixels(a->shown) + text_pixels(b->shown)) / 2 - 2)
                fail_msg("'%s' covers '%s'", a->text, b->text);
    }
}

TEST(labels_of_crowded_points_do_not_collide) {
    struct dice dice = {7};
    for (int round = 0; round < 3; round++) {
        struct figure *figure =
            figure_new("crowd", (struct axis){"x", "", 0.01, 1e4}, (struct axis){"y", "", 1, 1e6});
        figure_series(figure, (struct style){POINTS, BLUE, CIRCLE}, "");
        for (int i = 0; i < 50; i++) {
            const struct spot at = {roll_log(&dice, 0.1, 100), roll_log(&dice, 100, 1e5)};
            figure_point(figure, at.x, at.y);
            figure_label(figure, INK, at, "kernel_number_%d", i);
        }
        /* On less paper, some give way to numbers and some are left out. */
        figure->paper =
            (struct paper){roll_log(&dice, LEAST_WIDTH, 600), roll_log(&dice, LEAST_HEIGHT, 400)};
        assert_in_range(figure_place_labels(figure), 0, 45);
        assert_apart(figure);
        figure->paper = (struct paper){0};
        assert_int_equal(figure_place_labels(figure), 0);
        assert_apart(figure);
        figure_free(figure);
    }
}

TEST(the_label_of_a_bar_is_whole_and_in_its_own_row) {
    struct dice dice = {8};
    for (int round = 0; round < 20; round++) {
        struct figure *figure = figure_new(
            "bars", (struct axis){"x", round % 2 ? "x" : NULL, 1, 100}, (struct axis){0});
        figure_series(figure, (struct style){BOXES, BLUE}, "");
        for (int i = 0; i < 8; i++) {
            const struct spot end = {i ? roll_log(&dice, 1, 100) : 100,
                                     figure_row(figure, "a long name, %d", i)};
            figure_bar(figure, end.y, 1, end.x);
            figure_label(figure, INK, end, "%d us measured", 100 + i);
        }
        figure->paper = (struct paper){roll_log(&dice, 380, USUAL_WIDTH)};
        assert_int_equal(figure_place_labels(figure), 0);
        const struct frame frame = figure_frame(figure);
        EACH(label, figure->labels, figure->label_count) {
            const struct spot end = frame_pixels(&frame, figure, label->at);
            assert_int_equal(label->form, LABEL_WHOLE);
            assert_true(fabs(label->placed.y - end.y) < 1 && label->placed.x > end.x);
        }
        struct tic tics[MAX_ROWS];
        assert_true(tics[frame_tics(&frame, figure, &figure->x, tics) - 1].value <= 100);
        assert_apart(figure);
        figure_free(figure);
    }
}

TEST(a_roof_above_its_limit_is_marked) {
    static struct hardware hardware;
    hardware = *hardware_of(NULL, NULL);
    for (int marks = 0; marks <= 1; marks++) {
        struct figure *figure = picture_roofline(&(struct scene){&hardware.cpu, &hardware.gpu});
        int found = 0;
        for (int i = 0; i < figure->label_count; i++)
            found += strstr(figure->labels[i].text, "over its limit") != NULL;
        assert_int_equal(found, marks);
        figure_place_labels(figure);
        assert_apart(figure);
        figure_free(figure);
        device_set(&hardware.gpu, "dram", 4e12, "B/s", SOURCE_MEASURED)->limit = 3e12;
    }
}

TEST(long_names_are_shortened_to_what_tells_them_apart) {
    static const char start[] =
        "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_";
    struct figure *figure =
        figure_new("names", (struct axis){"x", "", 1, 100}, (struct axis){"y", "", 1, 100});
    char text[LONG_NAME_SIZE];
    char wanted[ID_SIZE];
    for (int i = 0; i < 40; i++) {
        TEXT_SET(text, "%sop%02d<float>, std::array<char*, 3ul> >(int, std::array<char*, 3ul>)",
                 start, i);
        figure_footnote(figure, (struct spot){2 + i, 2 + i}, text);
    }
    const struct frame frame = figure_frame(figure);
    for (int i = 0; i < 40; i++) {
        frame_footnote(&frame, figure, i, text);
        TEXT_SET(wanted, "op%02d", i);
        assert_non_null(strstr(text, wanted));
        assert_true(text_pixels(text) < frame.width / 2);
    }
    figure_free(figure);
}

int test_figure(void) {
    const struct CMUnitTest figure[] = {CASE(labels_of_crowded_points_do_not_collide),
                                        CASE(long_names_are_shortened_to_what_tells_them_apart),
                                        CASE(the_label_of_a_bar_is_whole_and_in_its_own_row),
                                        CASE(a_roof_above_its_limit_is_marked)};
    return cmocka_run_group_tests(figure, NULL, NULL);
}
