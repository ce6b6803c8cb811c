#include "cli/window.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A program that is asked to stop has this long to do so before the report is written beside it. */
static const int64_t GRACE_NS = 1500000000;

/* A process that has crashed never says that it has finished writing. */
static const int64_t WRITING_NS = 3000000000;

bool window_make(struct window_keeper *keeper, const char *folder, struct error *error) {
    const struct path path = path_join(folder, WINDOW_FILE);
    const struct window window = {
        .opens_ns = keeper->skip_s > 0 ? clock_now_ns() + (int64_t)(1e9 * keeper->skip_s) : 0,
        .closes_ns = INT64_MAX,
        .records_all = keeper->records_all};
    const int file = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    keeper->window = file >= 0 && write(file, &window, sizeof window) == sizeof window
                         ? mmap(NULL, sizeof window, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                         : MAP_FAILED;
    const bool ok = keeper->window != MAP_FAILED ||
                    fail(error, "cannot write %s: %s", path.text, strerror(errno));
    if (file >= 0)
        close(file);
    return ok;
}

/* On a thread of its own, since it may take longer than the program has left to run. */
static void *read_first_energy(void *context) {
    struct window_keeper *keeper = context;
    keeper->first_count = cuda_backend.read_energy(keeper->first, MOST_METERED_GPUS, false);
    return NULL;
}

static size_t read_last_energy(struct window_keeper *keeper) {
    struct energy_reading last[MOST_METERED_GPUS];
    size_t count = 0;
    if (!keeper->metering || pthread_join(keeper->meter, NULL) != 0)
        return 0;
    const int last_count = cuda_backend.read_energy(last, MOST_METERED_GPUS, true);
    for (int i = 0; i < last_count && i < keeper->first_count; i++) {
        const struct energy_reading *first = &keeper->first[i];
        if (last[i].id == first->id && last[i].millijoules > first->millijoules)
            keeper->energies[count++] =
                (struct record){last[i].millijoules - first->millijoules, first->at_ns,
                                last[i].at_ns, first->id, .kind = RECORD_ENERGY};
    }
    return count;
}

static void close_by(struct window *window, int64_t ns) {
    window->closes_ns = ns < window->closes_ns ? ns : window->closes_ns;
}

bool window_follow(struct window_keeper *keeper, const struct ending *so_far) {
    struct window *window = keeper->window;
    const int64_t now_ns = clock_now_ns();
    const int64_t length_ns = (int64_t)(1e9 * keeper->length_s);
    const int64_t opens_ns = window->opens_ns ? window->opens_ns : so_far->start_ns;
    if (window->first_launch_ns && !keeper->metering && cuda_backend.read_energy)
        keeper->metering = pthread_create(&keeper->meter, NULL, read_first_energy, keeper) == 0;
    if (window->first_launch_ns && length_ns > 0) {
        close_by(window, window->first_launch_ns + length_ns);
    } else if (length_ns > 0 && now_ns > opens_ns + length_ns && !keeper->told_of_waiting) {
        notice("--for counts from the first launch on the GPU, and there has been none yet");
        keeper->told_of_waiting = true;
    }
    if (so_far->interrupted && !keeper->interrupted_ns)
        close_by(window, keeper->interrupted_ns = now_ns);
    return keeper->interrupted_ns ? now_ns > keeper->interrupted_ns + GRACE_NS
                                  : now_ns >= window->closes_ns;
}

bool window_close(struct window_keeper *keeper, const struct ending *ending, struct traced_run *run,
                  struct error *error) {
    struct window *window = keeper->window;
    const bool ends_early =
        !ending->end_ns || window->closes_ns < ending->end_ns || ending->interrupted;
    close_by(window, ending->end_ns ? ending->end_ns : clock_now_ns());
    run->start_ns = window->opens_ns ? window->opens_ns : ending->start_ns;
    run->end_ns = window->closes_ns;
    run->status = ending->end_ns ? ending->status : 0;
    run->flags = (window->opens_ns ? RUN_STARTS_LATE : 0U) | (ends_early ? RUN_ENDS_EARLY : 0U) |
                 (ending->interrupted ? RUN_INTERRUPTED : 0U);
    run->energies = keeper->energies;
    run->energy_count = read_last_energy(keeper);
    while (!ending->end_ns && window->writers > 0 && clock_now_ns() < run->end_ns + WRITING_NS)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return run->end_ns > run->start_ns ||
           fail(error, "nothing was traced: the program %s after %s, and --skip is %s",
                ending->interrupted ? "was interrupted" : "ended",
                show_time(1e-9 * (double)(run->end_ns - ending->start_ns)).text,
                show_time(keeper->skip_s).text);
}
