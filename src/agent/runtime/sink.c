/* Collects records, and appends them to this process's part of the recording. */
#include "agent/runtime/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Of this kind, only the thread that holds one can unlock it. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static char path[PATH_MAX];
static char buffer[1 << 20];
static size_t used, written;
static bool stopped;

bool sink_open(const char *folder) {
    TEXT_SET(path, "%s/part-XXXXXX", folder);
    const int file = mkostemp(path, O_CLOEXEC);
    return file >= 0 && close(file) == 0;
}

/* After a failure the part has no RECORD_EXIT, and so is reported as cut short. Writing past
 * `ulimit -f` would raise a signal in the program. */
static void write_out(void) {
    if (used == 0)
        return;
    const int errno_before = errno;
    struct rlimit largest = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &largest);
    written += used;
    const int file =
        stopped || written > largest.rlim_cur ? -1 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    stopped = file < 0 || write(file, buffer, used) != (ssize_t)used;
    if (file >= 0)
        close(file);
    used = 0;
    errno = errno_before;
}

void sink_put_bytes(struct record record, const void *bytes, size_t count) {
    const size_t padded = record_padded(count);
    if (stopped || tracer_phase == TRACER_OVER || pthread_mutex_lock(&lock) != 0)
        return;
    if (used + sizeof record + padded > sizeof buffer)
        write_out();
    record.value = bytes ? count : record.value;
    char *next = mempcpy(buffer + used, &record, sizeof record);
    if (bytes)
        memset(mempcpy(next, bytes, count), 0, padded - count);
    used += sizeof record + padded;
    pthread_mutex_unlock(&lock);
}

void sink_put(struct record record) {
    sink_put_bytes(record, NULL, 0);
}

void sink_put_text(struct record record, const char *text) {
    sink_put_bytes(record, text, strnlen(text, LONGEST_RECORD_TEXT));
}

void sink_flush(void) {
    pthread_mutex_lock(&lock);
    write_out();
    pthread_mutex_unlock(&lock);
}

void sink_abandon(void) {
    pthread_mutex_unlock(&lock);
}
