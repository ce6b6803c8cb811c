#include "base/child.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* What a parent must be able to read while its child hangs, or after it has crashed. */
struct mailbox {
    _Atomic double limit_s, deadline_s;
    _Atomic double cpu_deadline_s; /* By the child's CPU time; 0 if the limit is in wall time. */
    char step[sizeof((struct reply *)0)->step];
    struct error error;
};

/* The parent's end of the pipe, and all that has come through it. Each document ends with a NUL. */
struct inbox {
    int pipe; /* -1 once it has closed. */
    FILE *stream;
    char *bytes;
    size_t size;
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
static volatile sig_atomic_t caught_signal;
/* Set in children only. */
static struct mailbox *own_mailbox;
static FILE *outbox;

/* Work that does not look for the signal is given up. */
static void give_up(UNUSED int number) {
    static const char WORDS[] = "roofline: interrupted; earlier output is as it was\n";
    scratch_abandon(); // NOLINT(bugprone-signal-handler): it only spawns and waits.
    UNUSED const ssize_t written = write(STDERR_FILENO, WORDS, sizeof WORDS - 1);
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}

static void note_signal(int number) {
    enum { GRACE_S = 1 };
    if (!caught_signal && number != SIGPIPE) {
        signal(SIGALRM, give_up);
        alarm(GRACE_S);
    }
    caught_signal = number;
}

void interrupt_watch(void) {
    const struct sigaction noting = {.sa_handler = note_signal};
    for (int i = 0; i < COUNT_OF(stop_signals); i++) {
        struct sigaction before;
        sigaction(stop_signals[i], NULL, &before);
        if (before.sa_handler != SIG_IGN) /* As under nohup. */
            sigaction(stop_signals[i], &noting, NULL);
    }
    signal(SIGCHLD, SIG_DFL);
}

int interrupt_signal(void) {
    return caught_signal;
}

bool interrupt_check(struct error *error) {
    return !caught_signal || fail(error, "interrupted");
}

static void set_limit(struct mailbox *mailbox, double limit_s) {
    mailbox->limit_s = limit_s;
    mailbox->deadline_s = clock_now_s() + limit_s;
    mailbox->cpu_deadline_s = 0;
}

void child_start_step(const char *step, double limit_s) {
    if (!own_mailbox)
        return;
    TEXT_SET(own_mailbox->step, "%s", step);
    set_limit(own_mailbox, limit_s);
}

static double cpu_time_s(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0
               ? (double)used.tv_sec + 1e-9 * (double)used.tv_nsec
               : (double)INFINITY;
}

void child_limit_cpu_time(void) {
    if (own_mailbox)
        own_mailbox->cpu_deadline_s = cpu_time_s(getpid()) + own_mailbox->limit_s;
}

static bool has_time_left(const struct mailbox *mailbox, pid_t pid) {
    /* A step that sleeps uses no CPU time, and has to end too. */
    static const double MOST_LATE_FACTOR = 10;
    const double late_s = clock_now_s() - mailbox->deadline_s;
    return late_s <= 0 || (late_s < MOST_LATE_FACTOR * mailbox->limit_s &&
                           cpu_time_s(pid) < mailbox->cpu_deadline_s);
}

void child_send(const char *document) {
    fwrite(document, 1, strlen(document) + 1, outbox);
    fflush(outbox);
}

/* False if nothing came within `wait_ms`. */
static bool receive(struct inbox *inbox, int wait_ms) {
    char block[1 << 16];
    if (inbox->pipe < 0 || poll(&(struct pollfd){inbox->pipe, POLLIN}, 1, wait_ms) <= 0)
        return false;
    const ssize_t got = read(inbox->pipe, block, sizeof block);
    if (got > 0) {
        fwrite(block, 1, (size_t)got, inbox->stream);
    } else {
        close(inbox->pipe);
        inbox->pipe = -1;
    }
    return got > 0;
}

/* Gives the last whole document, or NULL. */
static char *close_inbox(struct inbox *inbox) {
    while (receive(inbox, 0))
        continue;
    if (inbox->pipe >= 0)
        close(inbox->pipe);
    fclose(inbox->stream);
    const char *end = memrchr(inbox->bytes, '\0', inbox->size);
    const char *before = end ? memrchr(inbox->bytes, '\0', (size_t)(end - inbox->bytes)) : NULL;
    char *document = end ? strdup(before ? before + 1 : inbox->bytes) : NULL;
    free(inbox->bytes);
    return document;
}

static bool judge_exit(int status, const struct mailbox *mailbox, struct error *error) {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return fail(error, "killed by the system, probably for lack of memory");
    if (WIFSIGNALED(status))
        return fail(error, "crashed (%s)", strsignal(WTERMSIG(status)));
    if (mailbox->error.status != STATUS_DONE) {
        *error = mailbox->error;
        return false;
    }
    return WEXITSTATUS(status) == 0 || fail(error, "exit status %d", WEXITSTATUS(status));
}

static _Noreturn void be_child(child_function *function, void *context, struct mailbox *mailbox,
                               const int ends[2]) {
    /* Grandchildren stay in the child's group, so that one kill reaches them all. */
    if (!own_mailbox)
        setpgid(0, 0);
    own_mailbox = mailbox;
    close(ends[0]);
    outbox = fdopen(ends[1], "w");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < COUNT_OF(stop_signals); i++)
        signal(stop_signals[i], SIG_DFL);
    signal(SIGTTOU, SIG_IGN);
    struct error error = {0};
    if (!function(context, &error))
        mailbox->error = error;
    fflush(NULL);
    _exit(0);
}

struct child {
    pid_t pid;
    struct mailbox *mailbox;
    struct inbox inbox;
};

static bool start_child(struct child *child, child_function *function, void *context,
                        double limit_s, struct error *error) {
    int ends[2];
    struct mailbox *mailbox =
        mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (mailbox == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot start a process: %s", strerror(errno));
    set_limit(mailbox, limit_s);
    fflush(NULL);
    *child = (struct child){fork(), mailbox, {ends[0]}};
    if (child->pid == 0)
        be_child(function, context, mailbox, ends);
    const bool ok = child->pid > 0 || fail(error, "cannot start a process: %s", strerror(errno));
    close(ends[1]);
    if (ok) {
        child->inbox.stream = open_memstream(&child->inbox.bytes, &child->inbox.size);
    } else {
        close(ends[0]);
        munmap(mailbox, sizeof *mailbox);
    }
    return ok;
}

/* If it has to be stopped, `*ok` becomes false. */
static bool is_over(const struct child *child, bool *ok, struct error *error) {
    siginfo_t info = {0};
    *ok = interrupt_check(error);
    if (!*ok || waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid)
        return true;
    *ok =
        has_time_left(child->mailbox, child->pid) ||
        fail(error, "stopped after the time limit of %s", show_time(child->mailbox->limit_s).text);
    return !*ok;
}

/* `ok` is how things have gone so far. */
static bool end_child(struct child *child, bool ok, struct reply *reply, struct error *error) {
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    const bool succeeded = ok && judge_exit(status, child->mailbox, error);
    char *document = close_inbox(&child->inbox);
    if (reply) {
        reply->document = document;
        TEXT_SET(reply->step, "%s", child->mailbox->step);
    } else {
        free(document);
    }
    munmap(child->mailbox, sizeof *child->mailbox);
    child->pid = 0;
    return succeeded;
}

/* The parent sleeps between looks, so that it takes no time from a core that is being measured. */
enum { NAP_MS = 200 };

bool child_call(child_function *function, void *context, double limit_s, struct reply *reply,
                struct error *error) {
    struct child child;
    sigset_t child_ended;
    sigset_t before;
    bool ok = true;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    if (!start_child(&child, function, context, limit_s, error))
        return false;
    pthread_sigmask(SIG_BLOCK, &child_ended, &before);
    while (!is_over(&child, &ok, error))
        if (child.inbox.pipe >= 0)
            receive(&child.inbox, NAP_MS);
        else
            sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = NAP_MS * 1000000L});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return end_child(&child, ok, reply, error);
}

void child_call_all(struct child_task *tasks, int count, double limit_s, const char *stage,
                    double expected_s) {
    struct child *children = memory_new((size_t)count * sizeof *children);
    const double start_s = clock_now_s();
    int running = 0;
    for (int i = 0; i < count; i++)
        running += start_child(&children[i], tasks[i].function, tasks[i].context, limit_s,
                               &tasks[i].error);
    while (running > 0) {
        const double left_s = fmax(0, ceil(start_s + expected_s - clock_now_s()));
        progress_show(stage, show_time(left_s).text, (int)(expected_s - left_s),
                      (int)ceil(expected_s));
        poll(NULL, 0, NAP_MS / 4);
        for (int i = 0; i < count; i++) {
            struct child_task *task = &tasks[i];
            while (children[i].pid > 0 && receive(&children[i].inbox, 0))
                continue;
            if (children[i].pid > 0 && is_over(&children[i], &task->ok, &task->error)) {
                task->ok = end_child(&children[i], task->ok, &task->reply, &task->error);
                running--;
            }
        }
    }
    progress_clear();
    free(children);
}

struct program {
    const char *const *argv;
    const char *folder;
    int output;
};

static bool become_program(void *context, struct error *error) {
    const struct program *program = context;
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    /* TMPDIR keeps a compiler's own temporary files where they are cleaned up. */
    if (chdir(program->folder) == 0 && setenv("TMPDIR", ".", 1) == 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(program->output, STDOUT_FILENO) >= 0 &&
        dup2(program->output, STDERR_FILENO) >= 0)
        execvp(program->argv[0], (char *const *)program->argv);
    return fail(error, "%s", strerror(errno));
}

/* The C library has memfd_create() only from release 2.27 on. */
bool child_run(const char *const *argv, const char *folder, double limit_s, struct error *error) {
    struct program program = {argv, folder, (int)syscall(SYS_memfd_create, "output", MFD_CLOEXEC)};
    if (program.output < 0)
        return fail(error, "cannot run %s: %s", argv[0], strerror(errno));
    const bool ok = child_call(become_program, &program, limit_s, NULL, error);
    if (!ok) {
        char output[ERROR_TEXT_SIZE] = "";
        ssize_t length = pread(program.output, output, sizeof output - 1, 0);
        while (length > 0 && output[length - 1] == '\n')
            output[--length] = '\0';
        error_prefix(error, "%s failed", argv[0]);
        TEXT_ADD(error->text, "%s%s", length > 0 ? "\n" : "", output);
    }
    close(program.output);
    return ok;
}

bool program_exists(const char *name) {
    if (strchr(name, '/'))
        return access(name, X_OK) == 0;
    const char *search = getenv("PATH");
    for (const char *start = search ? search : ""; *start; start += strspn(start, ":")) {
        struct path candidate;
        const int length = (int)strcspn(start, ":");
        TEXT_SET(candidate.text, "%.*s/%s", length, start, name);
        if (access(candidate.text, X_OK) == 0)
            return true;
        start += length;
    }
    return false;
}
