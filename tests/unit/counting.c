#include "tests/unit/support.h"

#include "base/scratch.h"
#include "source/cpu_program/callgrind.h"
#include "workload/count/flow.h"
#include "workload/run/trial.h"

#include <stdlib.h>

static const char DUMP[] = ";; Function rl_run_item (rl_run_item)\n"
                           "  unsigned int h;\n  int k;\n  unsigned int _3;\n  long int _7;\n"
                           ";;   basic block 2, loop depth 0\n"
                           "  gimple_call <__builtin___sanitizer_cov_trace_pc, NULL>\n"
                           "  gimple_assign <trunc_mod_expr, _7, rl_column_1(D), n_2(D), NULL>\n"
                           "  gimple_assign <nop_expr, h_1, _7, NULL, NULL>\n"
                           ";;   basic block 3, loop depth 1\n"
                           "  gimple_call <__builtin___sanitizer_cov_trace_pc, NULL>\n"
                           "  gimple_assign <rshift_expr, _3, h_2, 15, NULL>\n"
                           "  gimple_assign <mult_expr, h_4, _3, 77, NULL>\n"
                           "  gimple_assign <plus_expr, k_6, k_5, 1, NULL>\n"
                           ";;   basic block 4, loop depth 1\n"
                           "  # gimple_phi <h_2, h_1(2), h_4(3)>\n"
                           "  # gimple_phi <k_5, 0(2), k_6(3)>\n"
                           "  gimple_call <__builtin___sanitizer_cov_trace_pc, NULL>\n"
                           "  gimple_cond <le_expr, k_5, 199, NULL, NULL>\n";

TEST(a_dump_gives_each_block_its_integer_work_and_its_chain) {
    char text[sizeof DUMP];
    TEXT_SET(text, "%s", DUMP);
    const struct flow flow = flow_read(text);
    assert_int_equal(flow.block_count, 3);
    assert_true(flow.blocks[0].hoisted.divides == 1 && flow.blocks[0].integers.ops == 0);
    assert_true(flow.blocks[1].integers.ops == 2);
    assert_int_equal(flow.blocks[2].chain_cycles, 4);
    free(flow.blocks);
}

TEST(a_damaged_dump_has_no_more_work_than_statements) {
    struct dice dice = {41};
    for (int round = 0; round < 3000; round++) {
        char text[sizeof DUMP + 64];
        TEXT_SET(text, "%s", DUMP);
        damage(&dice, text, sizeof text);
        const struct flow flow = flow_read(text);
        EACH(block, flow.blocks, flow.block_count)
            assert_true(block->integers.ops + block->hoisted.ops <= block->statements);
        free(flow.blocks);
    }
}

TEST(instructions_have_the_flops_of_their_lanes) {
    static const struct {
        uint8_t code[8];
        int flops, vector_bits, integer_ops, memory_bytes;
        enum precision precision;
    } cases[] = {{{0xF2, 0x0F, 0x58, 0xC1}, 1},                       /* addsd */
                 {{0x0F, 0x59, 0x07}, 4, 128, 0, 16, PRECISION_FP32}, /* mulps from memory */
                 {{0xC4, 0xE2, 0xF5, 0xB8, 0xC2}, 8, 256},            /* vfmadd231pd */
                 {{0xC4, 0xE2, 0x71, 0xB9, 0xC2}, 2, 0, 0, 0, PRECISION_FP32}, /* vfmadd231ss */
                 {{0xC5, 0xFD, 0x51, 0xC1}, 0, 256},                           /* vsqrtpd */
                 {{0xDE, 0xC9}, 1},                                            /* fmulp */
                 {{0xC5, 0xF5, 0xFE, 0xC2}, 0, 0, 8},                          /* vpaddd */
                 {{0x48, 0x31, 0xD0}, 0, 0, 1},                                /* xor */
                 {{0x31, 0xC0}},                                               /* xor that clears */
                 {{0x48, 0x83, 0xC0, 0x08}},                                   /* add */
                 {{0x66, 0x0F, 0x28, 0xC1}}};                                  /* movapd */
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const struct instruction found = instruction_decode(cases[i].code, sizeof cases[i].code);
        assert_int_equal(found.flops, cases[i].flops);
        assert_int_equal(found.vector_bits, cases[i].vector_bits);
        assert_int_equal(found.integer_ops, cases[i].integer_ops);
        assert_int_equal(found.memory_bytes, cases[i].memory_bytes);
        assert_int_equal(found.precision, cases[i].precision);
    }
}

TEST(instructions_say_where_they_store_and_what_follows_them) {
    /* vmovupd %ymm0, 16(%r12,%rax,8) */
    struct instruction found =
        instruction_decode((const uint8_t[]){0xC4, 0xC1, 0x7D, 0x11, 0x44, 0xC4, 0x10}, 7);
    assert_true(found.stores && found.overwrites == 0 && found.next == 7);
    assert_true(found.address.base == 12 && found.address.index == 0 && found.address.scale == 8 &&
                found.address.offset == 16);
    /* movsd %xmm0, 32(%rip) */
    found = instruction_decode((const uint8_t[]){0xF2, 0x0F, 0x11, 0x05, 0x20, 0, 0, 0}, 8);
    assert_true(found.stores && found.address.base == PROGRAM_COUNTER &&
                found.address.offset == 40);
    /* mov -4(%rbp), %edx */
    found = instruction_decode((const uint8_t[]){0x8B, 0x55, 0xFC}, 3);
    assert_true(!found.stores && found.is_integer_local && found.overwrites == 1U << 2);
    /* movsd -8(%rbp), %xmm0, as optimised code does after a call */
    assert_false(
        instruction_decode((const uint8_t[]){0xF2, 0x0F, 0x10, 0x45, 0xF8}, 5).is_integer_local);
    /* cmp %rax, (%rdi) */
    found = instruction_decode((const uint8_t[]){0x48, 0x39, 0x07}, 3);
    assert_true(!found.stores && found.overwrites == 0);
    assert_true(instruction_decode((const uint8_t[]){0x75, 0xF0}, 2).next == -14); /* jne, back */
    assert_true(instruction_decode((const uint8_t[]){0x75, 0x10}, 2).next == 2);   /* jne, on */
    assert_true(instruction_decode((const uint8_t[]){0xC3}, 1).next == 0);         /* ret */
}

/* The cost of a call is its callee's, and must not be counted again. */
TEST(callgrind_dumps_add_up_and_survive_damage) {
    static const char sound[] = "events: Ir Dr Dw D1mr DLmr\nob=absent\nfn=f\n0x10 6000 10 0 4 2\n"
                                "cfn=g\ncalls=3 0x40\n0x14 9000 1\nfn=g\n0x40 9000 1\n";
    struct dice dice = {42};
    struct path folder;
    struct error error;
    assert_true(scratch_make(NULL, &folder, &error));
    const struct path path = path_join(folder.text, "dump");
    for (int round = 0; round < 500; round++) {
        struct functions functions = {0};
        char text[sizeof sound + 32];
        TEXT_SET(text, "%s", sound);
        if (round > 0)
            damage(&dice, text, sizeof text);
        assert_true(file_write(path.text, text, &error));
        assert_true(callgrind_read(path.text, 2, true, &functions, &error));
        assert_true(round > 0 || functions.count == 1);
        EACH(entry, functions.entries, functions.count) {
            const struct cpu_metrics *function = entry->function.cpu;
            assert_true(round > 0
                            ? function->instructions >= 0 && function->work.read_bytes >= 0
                            : function->instructions == 30000 && function->work.read_bytes == 256);
        }
        functions_free(&functions);
    }
    scratch_remove(&folder);
}

TEST(a_slice_that_fits_a_cache_is_scaled_by_more_than_its_work) {
    const struct device *cpu = &hardware_of(NULL, NULL)->cpu;
    for (int flops = 1; flops <= 1000; flops *= 1000) {
        static struct trial whole;
        static struct trial slice;
        whole.job = job_of(&(struct work){.dtype = DTYPE_F64,
                                          .size = 1e8,
                                          .items = 1e8,
                                          .flops_power = 1,
                                          .bytes_power = 1,
                                          .flops[PRECISION_FP64] = flops * 1e8,
                                          .read_bytes = 8e8});
        whole.job.cpu_threads = 1;
        slice.job = job_scaled(&whole.job, 1e-3);
        whole.prediction = predict_cpu(cpu, &whole.job);
        slice.prediction = predict_cpu(cpu, &slice.job);
        if (flops == 1)
            assert_true(trial_slice_factor(&whole, &slice) > 2e3);
        else
            assert_near(trial_slice_factor(&whole, &slice), 1e3, 1e-9);
    }
}

int test_counting(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_dump_gives_each_block_its_integer_work_and_its_chain),
        CASE(a_damaged_dump_has_no_more_work_than_statements),
        CASE(a_slice_that_fits_a_cache_is_scaled_by_more_than_its_work),
        CASE(instructions_have_the_flops_of_their_lanes),
        CASE(instructions_say_where_they_store_and_what_follows_them),
        CASE(callgrind_dumps_add_up_and_survive_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
