#include "tests/unit/support.h"

#include "record/record.h"
#include "source/cupti/reader.h"

#include <stdio.h>
#include <unistd.h>

enum { HEAD_RECORDS = 5, MOST_RECORDS = 2048, START_NS = 1000000 };

static struct record records[MOST_RECORDS];
static int record_count;
static uint32_t correlation;
static const struct result *result;

static void add(struct record record) {
    records[record_count++] = record;
}

static void add_call(enum call_kind kind, int64_t start_ns, int64_t end_ns) {
    add((struct record){0, start_ns, end_ns, ++correlation, .kind = RECORD_CALL,
                        .detail = (uint8_t)kind});
}

/* One process, with one kernel that fills any GPU. */
static void start(void) {
    record_count = 0;
    add((struct record){RECORDING_MAGIC, START_NS, .kind = RECORD_RUN,
                        .detail = RECORDING_VERSION});
    add((struct record){0, .kind = RECORD_COMMAND});
    add((struct record){0, .kind = RECORD_PART});
    add((struct record){1, 65536, 256, .kind = RECORD_SITE});
    add((struct record){'k'});
}

static void finish(int64_t end_ns) {
    add((struct record){0, end_ns, end_ns, .kind = RECORD_EXIT});
    records[0].end_ns = end_ns;
    records[2].value = (size_t)(record_count - 3) * sizeof(struct record);
}

static bool analyse(struct error *error) {
    char path[] = "/tmp/roofline-recording-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_int_equal(fwrite(records, sizeof *records, (size_t)record_count, file), record_count);
    fclose(file);
    struct run run = run_of("");
    struct events events = {0};
    const bool ok = recordings_read((const char *[]){path}, 1, &events, &run, error);
    events_free(&events);
    if (ok)
        result = judge_run(hardware_of(NULL, NULL), &run);
    else
        run_free(&run);
    unlink(path);
    return ok;
}

static void assert_adds_up(void) {
    const struct run *profile = &result->profile;
    assert_near(stages_total_s(&profile->once) + stages_total_s(&profile->loop), profile->wall_s,
                1e-6);
    for (int stage = 0; stage < STAGES; stage++)
        assert_true(profile->once.s[stage] >= 0 && profile->loop.s[stage] >= 0);
    for (int i = 0; i < result->finding_count; i++)
        assert_false(result->findings[i].saves_s > profile->wall_s);
}

static void make_tangle(struct dice *dice) {
    int64_t now_ns = START_NS;
    int64_t last_ns = now_ns;
    start();
    for (int left = roll(dice, 200); left > 0; left--) {
        now_ns += (int64_t)roll_log(dice, 100, 1e6);
        const enum call_kind kind = (enum call_kind)(1 + roll(dice, CALL_KINDS - 1));
        const int64_t from_ns = now_ns + (int64_t)roll_log(dice, 1e3, 1e6);
        const int64_t to_ns = from_ns + (int64_t)roll_log(dice, 1e3, 3e6);
        add_call(kind, now_ns, roll(dice, 2) ? to_ns : from_ns);
        if (kind == CALL_LAUNCH || kind == CALL_GRAPH)
            add((struct record){0, from_ns, to_ns, correlation, (uint16_t)roll(dice, 3),
                                RECORD_KERNEL});
        if (kind == CALL_COPY)
            add((struct record){(uint64_t)roll_log(dice, 4, 1e7), from_ns, to_ns, correlation,
                                (uint16_t)roll(dice, 3), RECORD_COPY,
                                (uint8_t)roll(dice, RECORDED_COPY_KINDS)});
        last_ns = to_ns > last_ns ? to_ns : last_ns;
    }
    finish(last_ns + 1000);
}

TEST(overlapping_events_add_up_to_the_wall_time) {
    struct dice dice = {21};
    for (int round = 0; round < 200; round++) {
        struct error error;
        make_tangle(&dice);
        assert_true(analyse(&error));
        assert_adds_up();
    }
}

TEST(a_damaged_recording_is_refused_or_adds_up) {
    enum { ROUNDS = 400 };
    struct dice dice = {22};
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct error error = {0};
        make_tangle(&dice);
        const int reach = roll(&dice, 2) ? HEAD_RECORDS : record_count;
        ((unsigned char *)records)[roll(&dice, reach * (int)sizeof *records)] ^=
            (unsigned char)(1 + roll(&dice, 255));
        if (analyse(&error)) {
            accepted++;
            assert_adds_up();
        } else {
            assert_int_equal(error.status, STATUS_BAD_INPUT);
        }
    }
    assert_in_range(accepted, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void add_text(struct record record, const char *text) {
    record.value = strlen(text);
    add(record);
    memset(&records[record_count], 0, record_padded(record.value));
    memcpy(&records[record_count], text, record.value);
    record_count += (int)(record_padded(record.value) / sizeof record);
}

/* Each step launches in a module's compiled code, and then in its backward pass. Gives the number
 * of records that describe those places. */
static int make_model(void) {
    enum { USER = 1, CALLER, GENERATED, BACKWARD, STEPS = 12, STEP_NS = 1000000 };
    start();
    add_text((struct record){.correlation = 1, .kind = RECORD_MODULE}, "Linear\nlayers.3.up");
    add_text((struct record){.kind = RECORD_SETTING}, "loader.batch=8");
    add_text((struct record){.start_ns = 7, .correlation = USER, .kind = RECORD_FRAME},
             "train.py\nstep\nmodel(x)");
    add_text((struct record){.start_ns = INT64_C(1) << 32 | 9,
                             .end_ns = USER,
                             .correlation = CALLER,
                             .kind = RECORD_FRAME},
             "/site-packages/torch/nn/modules/module.py\n_wrapped_call_impl\n");
    add_text(
        (struct record){
            .start_ns = 5, .end_ns = CALLER, .correlation = GENERATED, .kind = RECORD_FRAME},
        "/tmp/cabcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxy.py\ncall\n"
        "Source Nodes: [y], Original ATen: [add, mul]");
    add_text((struct record){.end_ns = GENERATED, .correlation = BACKWARD, .kind = RECORD_CONTEXT},
             "MulBackward0\n");
    const int described = record_count;
    for (int i = 0; i < 2 * STEPS; i++) {
        const int64_t ns = START_NS + (int64_t)(i / 2) * STEP_NS + i % 2 * STEP_NS / 4;
        const uint32_t place = i % 2 ? BACKWARD : GENERATED;
        add((struct record){.value = (uint64_t)(i % 2 ? 1e9 : 3e9),
                            .start_ns = ns,
                            .end_ns = ns,
                            .correlation = place,
                            .kind = RECORD_ALLOCATED});
        add_call(CALL_LAUNCH, ns, ns + 4000);
        records[record_count - 1].value = (uint64_t)place << 32;
        add((struct record){.start_ns = ns + 5000,
                            .end_ns = ns + 205000,
                            .correlation = correlation,
                            .kind = RECORD_KERNEL});
    }
    finish(START_NS + (int64_t)STEPS * STEP_NS);
    return described;
}

TEST(damaged_stacks_and_modules_are_refused_or_add_up) {
    enum { ROUNDS = 1500 };
    struct dice dice = {23};
    struct error error = {0};
    int with_modules = 0;
    make_model();
    assert_true(analyse(&error));
    assert_string_equal(result->profile.modules->name, "layers.*.up");
    assert_near(result->profile.regions->memory.peak_bytes, 3e9, 1e-9);
    for (int round = 0; round < ROUNDS; round++) {
        const int described = make_model();
        const int reach = (roll(&dice, 4) ? described : record_count) - HEAD_RECORDS;
        ((unsigned char *)&records[HEAD_RECORDS])[roll(&dice, reach * (int)sizeof *records)] ^=
            (unsigned char)(1 + roll(&dice, roll(&dice, 2) ? 7 : 255));
        if (!analyse(&error)) {
            assert_int_equal(error.status, STATUS_BAD_INPUT);
            continue;
        }
        assert_adds_up();
        with_modules += result->profile.module_count > 0;
        EACH(module, result->profile.modules, result->profile.module_count)
            assert_true(passes_total_s(&module->passes) <= result->profile.kernel_s * (1 + 1e-9));
    }
    assert_in_range(with_modules, ROUNDS / 4, ROUNDS - 1);
}

/* The host prepares for 60 us and the kernel takes 60 us. The wait may begin before the kernel. */
TEST(a_wait_in_each_step_is_found_whenever_it_begins) {
    enum { STEPS = 300, STEP_NS = 130000 };
    for (int64_t wait_ns = 64500; wait_ns < 72000; wait_ns += 3000) {
        struct error error;
        start();
        for (int64_t ns = START_NS; ns < START_NS + (int64_t)STEPS * STEP_NS; ns += STEP_NS) {
            add_call(CALL_LAUNCH, ns + 60000, ns + 64000);
            add((struct record){0, ns + 68000, ns + 128000, correlation, .kind = RECORD_KERNEL});
            add_call(CALL_WAIT, ns + wait_ns, ns + STEP_NS);
        }
        finish(START_NS + (int64_t)STEPS * STEP_NS);
        assert_true(analyse(&error));
        assert_string_equal(result->findings[0].id, "sync-in-loop");
        assert_near(result->findings[0].saves_s, STEPS * 65e-6, 0.15);
    }
}

TEST(launches_whose_kernels_another_profiler_took_are_not_an_idle_gpu) {
    struct error error;
    int64_t now_ns = START_NS;
    start();
    for (int i = 0; i < 200; i++, now_ns += 1000000) {
        add_call(CALL_LAUNCH, now_ns, now_ns + 5000);
        if (i < 20)
            add((struct record){0, now_ns + 8000, now_ns + 990000, correlation,
                                .kind = RECORD_KERNEL});
    }
    finish(now_ns);
    assert_true(analyse(&error));
    assert_true(result->profile.partial);
    assert_null(result_finding(result, "host-bound"));
    assert_null(result_finding(result, "launch-bound"));
    bool told = false;
    EACH(note, result->notes, result->note_count)
        told = told || strstr(note->text, "torch.profiler");
    assert_true(told);
}

int test_recording(void) {
    const struct CMUnitTest recording[] = {
        CASE(launches_whose_kernels_another_profiler_took_are_not_an_idle_gpu),
        CASE(overlapping_events_add_up_to_the_wall_time),
        CASE(damaged_stacks_and_modules_are_refused_or_add_up),
        CASE(a_damaged_recording_is_refused_or_adds_up),
        CASE(a_wait_in_each_step_is_found_whenever_it_begins)};
    return cmocka_run_group_tests(recording, NULL, NULL);
}
