#include "report/terminal/terminal.h"

#include "base/text.h"
#include "base/units.h"

#include <stdio.h>

static bool on_cpu(const struct reading *reading) {
    return text_is(reading->device, "cpu");
}

static struct shown show_error(const struct reading *reading) {
    struct shown shown;
    const double ratio = reading->time_s / reading->true_s;
    if (ratio >= 2)
        TEXT_SET(shown.text, "%sx", show_number(ratio).text);
    else
        TEXT_SET(shown.text, "%s%s", ratio >= 1 ? "+" : "-", show_percent(fabs(ratio - 1)).text);
    return shown;
}

static void print_reading(const struct reading *reading) {
    const char *wait = on_cpu(reading) ? "" : reading->wait;
    printf("  %-13s%-7s%-6s%9s%9s%11s%s%s\n", reading->timer, wait,
           reading->first_call ? "first" : "warm", show_time(reading->time_s).text,
           show_error(reading).text, show_time(reading->resolution_s).text,
           reading->comment[0] ? "  " : "", reading->comment);
}

void print_timers(const struct timers *timers) {
    for (int i = 0; i < timers->reading_count; i++) {
        const struct reading *reading = &timers->readings[i];
        if (i == 0 || on_cpu(reading) != on_cpu(reading - 1)) {
            fputs(i ? "\n" : "", stdout);
            print_heading("%s, n = %s, on the %s takes %s (measured).", timers->name,
                          show_count(timers->size).text, on_cpu(reading) ? "CPU" : "GPU",
                          show_time(reading->true_s).text);
            printf("  %-13s%-7s%-6s%9s%9s%11s\n", "timer", on_cpu(reading) ? "" : "wait", "call",
                   "reads", "error", "resolution");
        }
        print_reading(reading);
    }
    putchar('\n');
    if (timers->no_gpu_reason[0])
        print_wrapped(0, 0, "The GPU's timers were not read: %s.", timers->no_gpu_reason);
    print_wrapped(0, 0,
                  "A launch returns before the kernel has run, so a timer that does not wait reads "
                  "next to nothing. clock() counts processor time, not elapsed time, and on some "
                  "systems only in steps of 10 ms. Warm up first, and then use events, or "
                  "synchronize and read the monotonic clock.");
}

void print_timers_briefly(const struct timers *timers) {
    EACH(reading, timers->readings, timers->reading_count)
        if (text_is(reading->timer, "clock")) {
            print_heading("timers: clock() reads %s for a %s that takes %s (measured).",
                          show_time(reading->time_s).text, on_cpu(reading) ? "CPU loop" : "kernel",
                          show_time(reading->true_s).text);
            print_wrapped(2, 2, "It %s.", reading->comment);
            return;
        }
}
