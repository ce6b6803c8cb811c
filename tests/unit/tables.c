#include "tests/unit/support.h"

#include "diagnose/diagnose.h"
#include "source/kineto/kineto.h"
#include "source/ncu/ncu.h"
#include "source/nsys/nsys.h"
#include "source/table/points.h"

#include <sys/mman.h>
#include <unistd.h>

static struct results found;

typedef bool reader(const char *text, struct run *run, struct error *error);

static bool read_with(reader *read, const char *text, struct error *error) {
    struct run run = run_of("");
    const bool ok = read(text, &run, error);
    results_keep(&found, 0);
    if (ok)
        diagnose(&run, run.kind == RUN_OF_TIMELINE ? hardware_of(NULL, NULL) : NULL, &found);
    run_free(&run);
    return ok;
}

/* A number as a spreadsheet with this decimal mark saves it. */
static void add_number(char *text, size_t size, double value, char mark, char end) {
    char number[ID_SIZE];
    TEXT_SET(number, "%.6e", value);
    *strchr(number, '.') = mark;
    text_append(text, size, "%s%c", number, end);
}

TEST(a_table_reads_the_same_however_it_was_saved) {
    static const char *const headers[][4] = {{"name", "flops", "bytes", "time (s)"},
                                             {"NAME", " FLOPs ", "Bytes", "Time [s]"},
                                             {"Kernel", "\"flops\"", "bytes moved", "runtime (s)"}};
    static const char *const titles[] = {"", "\xEF\xBB\xBF", "My kernels\n\n"};
    enum { ROWS = 5 };
    struct dice dice = {11};
    for (int round = 0; round < 300; round++) {
        const char gap = ",;\t"[roll(&dice, 3)];
        const char mark = gap != ',' && roll(&dice, 2) ? ',' : '.';
        const char *const *header = headers[roll(&dice, COUNT_OF(headers))];
        double values[ROWS][3];
        char text[2048];
        TEXT_SET(text, "%s%s%c%s%c%s%c%s\r\n", titles[roll(&dice, COUNT_OF(titles))], header[0],
                 gap, header[1], gap, header[2], gap, header[3]);
        for (int row = 0; row < ROWS; row++) {
            TEXT_ADD(text, "%s\"k<%d, 2>; x\"%c", roll(&dice, 4) ? "" : "\n", row, gap);
            for (int i = 0; i < 3; i++) {
                values[row][i] = i < 2 ? roll_log(&dice, 1e7, 1e14) : roll_log(&dice, 1e-6, 10);
                add_number(text, sizeof text, values[row][i], mark, (char)(i < 2 ? gap : '\n'));
            }
        }
        struct error error;
        if (!read_with(points_read, text, &error))
            fail_msg("%s in:\n%s", error.text, text);
        assert_int_equal(found.count, ROWS);
        assert_string_equal(found.results[3].name, "k<3, 2>; x");
        for (int row = 0; row < ROWS; row++) {
            assert_near(found.results[row].point.intensity, values[row][0] / values[row][1], 1e-5);
            assert_near(found.results[row].point.rate, values[row][0] / values[row][2], 1e-5);
        }
    }
}

TEST(units_may_have_a_row_and_thousands_any_mark) {
    static const char *const tables[] = {
        "name,flops,bytes,time\n,GFLOP,MB,ms\nk,2,1000,4\n",
        "name,flops,bytes,time (ms)\n\nunit,-,[B],[ms]\nk,2e9,1e9,4\n",
        "name,flops,bytes,time_s\n,-,-,-\nk,2e9,1e9,0.004\n",
        "name,flops,bytes,time,unit\nk,2e9,1e9,4,ms\n",
        "name,flops,bytes,bytes unit,time,time_unit\nk,2e9,1000,MB,4000,us\n",
        "name,flops,bytes,time,GFLOP/s\nk,2e9,1e9,0.004,500\n",
        "name,GFLOPS,bytes,time_ms,AI\nk,2,1e9,4,2\n",
        "name,flops,time_ms,GBps\nk,2e9,4,250\n",
        "name,flops (G),bytes (millions),time_ms\nk,2,1000,4\n",
        "name,flops,bytes,time\n,x1e9,MB,ms\nk,2,1000,4\n",
        "name,flops per call,bytes_per_call,total_ms,calls\nk,2e9,1e9,4000,\"1,000\"\n",
        "name,total flops,total bytes,total_ms,iterations\nk,2e9,1e9,4,100\n",
        "name,flops,bytes,time (min),time (max),time_ms (avg)\nk,2e9,1e9,3,5,4\n",
        "name,AI,GFLOPS\n,FLOP/byte,GFLOP/s\nk,2,500\n",
        "name,intensity,performance\n,FLOP/B,GFLOPS\nk,2,500\n",
        "name;flops;bytes;time (us)\nk;2\u00a0000\u00a0000\u00a0000;1 000 000 000;4 000,000\n",
        "name;flops;bytes;time (us)\nk;2'000'000'000;1'000'000'000;4'000.0\n"};
    for (int i = 0; i < COUNT_OF(tables); i++) {
        struct error error;
        if (!read_with(points_read, tables[i], &error))
            fail_msg("%s in:\n%s", error.text, tables[i]);
        assert_int_equal(found.count, 1);
        assert_near(found.results[0].point.intensity, 2, 1e-12);
        assert_near(found.results[0].point.rate, 5e11, 1e-12);
    }
}

TEST(units_that_disagree_or_are_misplaced_are_refused) {
    static const char *const cases[][2] = {
        {"name,flops,bytes,time (s)\n,,,ms\nk,2e9,1e9,4\n", "'ms' is not the unit"},
        {"name,flops,bytes,time\n,,,ms\n,,,us\nk,2e9,1e9,4\n", "'us' is not the unit"},
        {"name,flops,bytes,time_s\nk,2e9,1e9,4\nunit,,,ms\n", "row 3"},
        {"name,flops,bytes,time\nk,2e9,1e9,4\n", "no unit"},
        {"name,flops,bytes,time_s,unit\nk,2e9,1e9,4,ms\n", "not the one that the heading"},
        {"name,flops,bytes,time_s,unit\nk,2,1e9,4,GFLOP/s\n", "suits no column"},
        {"name,flops,bytes,time_ms\nk,2e9,1e9,4\nname,flops,bytes,time_us\n", "second header"},
        {"name,flops,bytes,time_ms\nk,2e9,1e9,4\nname,bytes,flops,time_ms\n", "second header"},
        {"name,GFLOPS,bytes,time_ms\nk,667,1e9,3\n", "a count or a rate"},
        {"name,GFLOPs,GB/s,time_ms\nk,667,300,3\n", "a count or a rate"},
        {"name,flops,bytes,time_ms,GFLOP/s\nk,2,1e9,4,500\n", "times its own rate"},
        {"name,FLOPS,bytes,time_ms\nk,2e12,1e9,3\n", "a count or a rate"},
        {"name,flops,bytes,time_ms,GB/s\nk,2e9,1e9,3,100\n", "times its own bandwidth"},
        {"name,flops,bytes,time (min),time (max),time (avg)\nk,2e9,1e9,3,5,4\n", "no unit"},
        {"name;MFLOP;MB;time (ms)\nk;2.147;1.074;12\n", "between thousands"},
        {"name,flops,bytes,time (ms)\nk,2e9,1e9,\"1,500\"\n", "between thousands"},
        {"name,flops,bytes,total_ms,iterations\nk,2e9,1e9,300,100\n", "launches=5"},
        {"name,total flops,total bytes,avg_ms,n_reps\nk,2e11,1e11,3,100\n", "launches=5"},
        {"name,flops,bytes (MB),time_ms\nk,2e9,100k,3\n", "has a prefix"},
        {"name,flops,bytes,time\nk,2e9,1e9,01:30\n", "like 8us"},
        {"name,flops,time_ms,Gbps\nk,2e9,3,800\n", "bits"},
        {"name,flops,time_ms,gbps\nk,2e9,3,800\n", "bits"},
        {"name,flops,time_ms,bytes\nk,2e9,3,8 Gb\n", "bits"},
        {"name,flops,bytes,cpu_time_ms,device\nk,2e9,1e9,3,gpu\n", "the CPU's"},
        {"name,flops,bytes,time\nunit,,ms,MB\nk,2e9,1e9,4\n", "row 2"},
        {"name,flops,bytes,time (jiffies)\nk,2e9,1e9,4\n", "no unit of time"},
        {"name,flops,bytes,time\n,2e9,1e9,4\n", "name is missing"},
        {"name,intensity,performance\nk,2,500\n", "column 3 needs a unit"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(read_with(points_read, cases[i][0], &error));
        assert_contains(error.text, cases[i][1]);
    }
}

TEST(rows_that_sum_others_are_not_added_to_them) {
    static const struct {
        const char *rows;
        double total_s;
    } cases[] = {{"Grand Total,5e9,2e9,7\n", 7e-3},
                 {"Summe,5e9,2e9,7\n", 7e-3},
                 {"forward total,5e9,2e9,7\nc,1e9,1e9,1\nd,1e9,1e9,1\nsum,2e9,2e9,2\n", 9e-3},
                 {"Average,2.5e9,1e9,3.5\n", 7e-3},
                 {"sum,1e9,4e9,2\n", 9e-3}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_true(read_with(
            points_read,
            string_of("name,flops,bytes,time_ms\na,2e9,1e9,3\nb,3e9,1e9,4\n%s", cases[i].rows),
            &error));
        assert_near(found.results[0].profile.kernel_s, cases[i].total_s, 1e-9);
    }
}

static void assert_refused_or_finite(reader *read, const char *sound) {
    enum { ROUNDS = 1500 };
    struct dice dice = {12};
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char text[1024];
        struct error error = {0};
        TEXT_SET(text, "%s", sound);
        damage(&dice, text, sizeof text);
        if (!read_with(read, text, &error)) {
            assert_int_equal(error.status, STATUS_BAD_INPUT);
            continue;
        }
        accepted++;
        for (int i = 0; i < found.count; i++)
            assert_false(isinf(found.results[i].point.rate) || found.results[i].point.rate < 0 ||
                         isinf(found.results[i].point.intensity) ||
                         found.results[i].point.intensity < 0);
    }
    assert_in_range(accepted, ROUNDS / 50, ROUNDS - ROUNDS / 50);
}

TEST(damaged_points_are_refused_or_finite) {
    assert_refused_or_finite(points_read,
                             "name,flops,bytes,time\nfirst,2e9,1GB,3ms\nb,\"1,000\",8,2 us\n");
    assert_refused_or_finite(point_parse, "my<kernel, 2>,2e9,1GB,3ms");
}

TEST(a_damaged_profile_is_refused_or_finite) {
    assert_refused_or_finite(
        ncu_read, "\"ID\",\"Kernel Name\",\"Metric Name\",\"Metric Unit\",\"Metric Value\"\n"
                  "\"0\",\"k\",\"gpu__time_duration.sum\",\"us\",\"12.5\"\n"
                  "\"0\",\"k\",\"dram__bytes.sum\",\"Mbyte\",\"8.4\"\n"
                  "\"0\",\"k\",\"sm__sass_thread_inst_executed_op_ffma_pred_on.sum\",\"inst\",\"1,"
                  "048,576\"\n");
}

static bool read_stats(const char *text, struct run *run, struct error *error) {
    struct events events = {0};
    const bool ok = nsys_stats_read(text, &events, run, error);
    events_free(&events);
    return ok;
}

static bool read_trace(const char *text, struct run *run, struct error *error) {
    struct events events = {0};
    const int file = memfd_create("trace", 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    const bool ok =
        kineto_read((const char *[]){string_of("/proc/self/fd/%d", file)}, 1, &events, run, error);
    if (ok)
        assert_near(stages_total_s(&run->once) + stages_total_s(&run->loop), run->wall_s, 1e-6);
    assert_true(isfinite(run->matmul_flops));
    events_free(&events);
    close(file);
    return ok;
}

TEST(damaged_timelines_and_listings_are_refused_or_finite) {
    assert_refused_or_finite(
        read_stats, "Time (%),Total Time (ns),Instances,Name\n75.0,3000,3,a\n25.0,1000,2,b\n");
    assert_refused_or_finite(ncu_read, "  k(int) (8, 1, 1)x(32, 1, 1), Context 1, Stream 7, CC "
                                       "9.0\n  -------- ---- -----\n  Duration   us  2.50\n");
    assert_refused_or_finite(read_trace,
                             "[{\"ph\":\"X\",\"cat\":\"user_annotation\",\"name\":\"ProfilerStep#"
                             "1\",\"tid\":1,\"ts\":100,\"dur\":900},"
                             "{\"ph\":\"X\",\"cat\":\"cpu_op\",\"name\":\"aten::mm\",\"tid\":1,"
                             "\"ts\":110,\"dur\":50,\"args\":{\"Input Dims\":[[8,4],[4,2]]}},"
                             "{\"ph\":\"X\",\"cat\":\"cuda_runtime\",\"name\":\"cudaLaunchKernel\","
                             "\"tid\":1,\"ts\":120,\"dur\":5,\"args\":{\"correlation\":3}},"
                             "{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"k\",\"tid\":7,\"ts\":130."
                             "5,\"dur\":400,\"args\":{\"correlation\":3,\"grid\":[4,1,1]}}]");
}

int test_tables(void) {
    const struct CMUnitTest tables[] = {CASE(a_table_reads_the_same_however_it_was_saved),
                                        CASE(units_may_have_a_row_and_thousands_any_mark),
                                        CASE(units_that_disagree_or_are_misplaced_are_refused),
                                        CASE(rows_that_sum_others_are_not_added_to_them),
                                        CASE(damaged_points_are_refused_or_finite),
                                        CASE(a_damaged_profile_is_refused_or_finite),
                                        CASE(damaged_timelines_and_listings_are_refused_or_finite)};
    return cmocka_run_group_tests(tables, NULL, NULL);
}
