#include "tests/unit/support.h"

#include "source/cupti/kernel_metrics.h"
#include "source/cupti/reading.h"

TEST(each_kind_of_operator_has_its_flops_and_bytes) {
    static const struct {
        const char *name, *inputs, *outputs;
        double flops, bytes;
    } cases[] = {
        {"aten::mm", "t15[64,32] t15[32,16]", "t15[64,16]", 2 * 64 * 32 * 16,
         2 * (2048 + 512 + 1024)},
        {"aten::addmm", "t6[16] t6[64,32] t6[32,16]{1,32}", "t6[64,16]", 2 * 64 * 32 * 16,
         4 * (16 + 2048 + 512 + 1024)},
        {"aten::bmm", "t5[3,8,4] t5[3,4,2]", "t5[3,8,2]", 2 * 3 * 8 * 4 * 2, 2 * (96 + 24 + 48)},
        {"aten::cudnn_convolution", "t6[2,4,8,8] t6[6,2,3,3]", "t6[2,6,4,4]", 2 * 108 * 32,
         4 * (512 + 108 + 192)},
        {"aten::_flash_attention_forward", "t5[2,16,4,8] t5[2,32,4,8] t5[2,32,4,8]", "t5[2,16,4,8]",
         4 * 2 * 4 * 16 * 32 * 8, 2 * 6144},
        {"aten::add", "t6[100,10] t6[100,10]{0,1}", "t6[100,10]", 1000, 4 * 2010},
        {"aten::mul", "t6[1000] t6[1000]=0", "t6[1000]", 1000, 4 * 2000},
        {"aten::copy_", "t5[1000] t6[1000]", "t5[1000]=0", 1000, 6000},
        {"aten::embedding", "t6[50000,64] t4[10]", "t6[10,64]", 0, 2 * 2560 + 80},
        {"mine::mm", "t6[8,8] t6[8,8]", "t6[8,8]", 64, 3 * 256}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const struct operation operation =
            operator_parse(cases[i].name, cases[i].inputs, cases[i].outputs);
        assert_near(operation.flops, cases[i].flops, 0);
        assert_near(operation.bytes, cases[i].bytes, 0);
    }
}

TEST(damaged_arguments_give_work_that_is_finite) {
    static const char *const names[] = {"aten::baddbmm",    "aten::convolution_backward",
                                        "aten::copy_",      "aten::_efficient_attention_backward",
                                        "aten::index_put_", "aten::_fused_adam_"};
    struct dice dice = {41};
    for (int round = 0; round < 5000; round++) {
        char inputs[128] = "t15[2,6,4,4]^ t15[2,4,8,8]{256,1,32,4}~ t7[6,2,3,3]=1 - 1 t6[] 0 1";
        char outputs[64] = "t15[2,4,8,8]=2 t6[6,2,3,3] -";
        damage(&dice, inputs, sizeof inputs);
        damage(&dice, outputs, sizeof outputs);
        const struct operation operation =
            operator_parse(names[roll(&dice, COUNT_OF(names))], inputs, outputs);
        assert_true(isfinite(operation.flops) && operation.flops >= 0 && isfinite(operation.bytes));
        assert_true(operation.chained_bytes <= operation.recent_bytes &&
                    operation.recent_bytes <= operation.bytes);
    }
}

TEST(damaged_metrics_give_counts_that_are_finite) {
    static const char sound[] = "_Z1fv\nunit fp32\nsectors 640\t22\ta.cu\tb[i] = a[j];\nloads 20\n";
    struct dice dice = {42};
    for (int round = 0; round < 3000; round++) {
        char text[sizeof sound + 8];
        TEXT_SET(text, "%s", sound);
        if (round > 0)
            damage(&dice, text, sizeof text);
        const struct kernel_metrics metrics =
            metrics_parse(&(struct record){.detail = (uint8_t)round}, text);
        assert_true(round > 0 || (metrics.counts[COUNT_SECTORS] == 640 &&
                                  metrics.lines[COUNT_SECTORS].line == 22));
        assert_true(metrics.collector < COLLECTORS);
        for (int count = 0; count < COUNTS; count++)
            assert_true(isfinite(metrics.counts[count]) && metrics.counts[count] >= 0);
    }
}

int test_operations(void) {
    const struct CMUnitTest operations[] = {CASE(each_kind_of_operator_has_its_flops_and_bytes),
                                            CASE(damaged_arguments_give_work_that_is_finite),
                                            CASE(damaged_metrics_give_counts_that_are_finite)};
    return cmocka_run_group_tests(operations, NULL, NULL);
}
