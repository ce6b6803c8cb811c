#include "base/units.h"
#include "cli/options.h"
#include "format/document.h"
#include "probe/capabilities.h"

static json_t *to_json(const struct capability *capabilities) {
    json_t *document = document_new(DOCTOR_FORMAT);
    json_t *list = json_array();
    for (const struct capability *each = capabilities; each < capabilities + CAPABILITIES; each++)
        json_array_append_new(list, json_pack("{s:s, s:b, s:s, s:s, s:s?}", "id", each->id, "works",
                                              each->works, "detail", each->detail, "needed_for",
                                              each->needed_for, "fix", each->fix));
    json_object_set_new(document, "capabilities", list);
    return document;
}

/* Nothing is wrapped, so that a command can be copied whole. */
static void print(const struct capability *capabilities) {
    for (const struct capability *each = capabilities; each < capabilities + CAPABILITIES; each++) {
        printf("%-9s %-8s %s", each->label, each->works ? "ok" : "missing", each->detail);
        if (each->fix)
            printf(". It is needed for %s.\n%19s$ %s", each->needed_for, "", each->fix);
        putchar('\n');
    }
}

static bool run(const struct options *options, struct error *error) {
    const struct system system = system_read("");
    struct capability capabilities[CAPABILITIES];
    double gpu = 0;
    if (!option_number(options, FLAG_GPU, (struct number_rule){parse_count, 0, 1023}, &gpu,
                       error) ||
        !capabilities_check(&system, (int)gpu, capabilities, error))
        return false;
    if (options->values[FLAG_JSON])
        document_print(to_json(capabilities), stdout);
    else
        print(capabilities);
    return true;
}

const struct command command_doctor = {
    "doctor",
    "doctor [--gpu N]",
    "say what works on this machine, and how to fix the rest",
    "Tries the driver, the kernels for this GPU, NVIDIA's libraries, hardware counters, OpenCL, "
    "the C compiler and gnuplot. For each that is missing, it prints the command for this machine. "
    "It changes nothing, and its exit status is 0 whatever it finds.",
    TAKES(GPU) | TAKES(JSON),
    0,
    run};
