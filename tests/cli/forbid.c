/* Runs a command as a strict cluster would, with some system calls refused.
 * Usage: forbid namespaces|ptrace|both COMMAND...   The last refuses Landlock as well as ptrace. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LANDLOCK_CREATE_RULESET = 444 };

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    const unsigned first = strcmp(argv[1], "namespaces") == 0 ? SYS_unshare : SYS_ptrace;
    const unsigned second = strcmp(argv[1], "both") == 0 ? LANDLOCK_CREATE_RULESET : SYS_mount;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, first, 1, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, second, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof filter / sizeof *filter, filter}) == 0)
        execvp(argv[2], argv + 2);
    return 1;
}
