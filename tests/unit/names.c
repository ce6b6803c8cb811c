#include "tests/unit/support.h"

#include "core/command.h"
#include "format/redact.h"
#include "knowledge/kernel_name.h"

TEST(kernel_names_lose_their_noise) {
    static const char *const cases[][2] = {
        {"_ZN39_GLOBAL__N__7660ffaa_10_planted_cu_main4spinEPfmi", "spin"},
        {"_Z6hornerIfLi200EEvPT_", "horner<float, 200>"},
        {"void at::native::fill<(int)4>(float *, void (*)(int))", "fill<(int)4>"},
        {"_Z_not_mangled", "_Z_not_mangled"},
        {"", "unnamed"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = kernel_name_of(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
    }
}

TEST(redacting_drops_folders_and_never_grows_a_text) {
    static const char sound[] = "python /home/ann/secret/train.py --data=~/x/y.csv at 3 GB/s";
    struct dice dice = {31};
    char text[sizeof sound + 8];
    TEXT_SET(text, "%s", sound);
    redact_text(text);
    assert_null(strstr(text, "ann"));
    assert_null(strstr(text, "secret"));
    assert_contains(text, "train.py");
    assert_contains(text, "3 GB/s");
    TEXT_SET(text, "%s", "in C:\\Users\\ann\\My work\\train.py, line 3");
    redact_text(text);
    assert_string_equal(text, "in C:train.py, line 3");
    for (int round = 0; round < 3000; round++) {
        TEXT_SET(text, "%s", sound);
        damage(&dice, text, sizeof text);
        const size_t before = strlen(text);
        redact_text(text);
        assert_true(strlen(text) <= before);
    }
}

TEST(a_shared_line_keeps_its_code_alone) {
    static const char *const cases[][3] = {
        {"a.py", "half = n // 2  # see postgres://ann:secret@db", "half = n // 2"},
        {"a.cu", "x = a /b/c + (~mask/2) + !y; //why not", "x = a /b/c + (~mask/2) + !y;"},
        {"a.c", "#pragma omp for /* ann's */", "#pragma omp for"},
        {"a.F90", "call step('in#1' // b) ! C:\\ann", "call step('\u2026' // b)"},
        {"a.py", "login('hunter2', \"cuda:0\", '#')", "login('\u2026', \"cuda:0\", '#')"},
        {"a.py", "einsum('bij,bjk->bik', load('/ann/a.csv", "einsum('bij,bjk->bik', load('\u2026"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char line[NAME_SIZE];
        TEXT_SET(line, "%s", cases[i][1]);
        redact_source(line, cases[i][0]);
        assert_string_equal(line, cases[i][2]);
    }
}

TEST(a_shared_command_keeps_only_its_program) {
    static const char *const cases[][2] = {
        {"./solver --token=x in.dat", "solver"},
        {"'/a b/my job' secret.py", "my job"},
        {"/env/bin/python3.12 -u '/home/ann/a b/train.py' key", "python3.12 train.py"},
        {"python -c 'print(1)' secret.py", "python"},
        {"python -m pkg.train key", "python -m pkg.train"},
        {"env KEY=secret sh run.sh", "sh run.sh"},
        {"node17_42.1700.pt.trace.json", "a program"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(command_program(cases[i][0]), cases[i][1]);
    assert_string_equal(command_program(string_of("/%0*d", LONG_NAME_SIZE - 2, 0)), "a program");
}

TEST(a_shortened_name_keeps_its_length_and_its_characters) {
    static const char *const pieces[] = {"a", "<", "\u00e9", "\u6f22", "\U0001F600"};
    struct dice dice = {32};
    for (int round = 0; round < 3000; round++) {
        char name[LONG_NAME_SIZE] = "";
        char text[LONG_NAME_SIZE];
        const int most = 8 + roll(&dice, 40);
        for (int left = 1 + roll(&dice, 60); left > 0; left--)
            TEXT_ADD(name, "%s", pieces[roll(&dice, COUNT_OF(pieces))]);
        text_shorten_around(text, sizeof text, name, (size_t)roll(&dice, (int)strlen(name)), most);
        assert_true(text_length(text) <= most && text_is_utf8(text));
        assert_true(text_length(name) > most || text_is(text, name));
    }
}

int test_names(void) {
    const struct CMUnitTest names[] = {
        CASE(kernel_names_lose_their_noise), CASE(redacting_drops_folders_and_never_grows_a_text),
        CASE(a_shared_line_keeps_its_code_alone), CASE(a_shared_command_keeps_only_its_program),
        CASE(a_shortened_name_keeps_its_length_and_its_characters)};
    return cmocka_run_group_tests(names, NULL, NULL);
}
