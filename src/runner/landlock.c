#include "runner/landlock.h"

#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's interface, which old headers lack. */
enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF };
enum { GIVE_VERSION = 1, RULE_PATH_BENEATH = 1 };
enum { WRITE_FILE = 1 << 1, REMOVE_AND_MAKE = 0x1FF0, REFER = 1 << 13, TRUNCATE = 1 << 14 };

struct __attribute__((packed)) path_rule {
    uint64_t allowed;
    int32_t descriptor;
};

int landlock_version(void) {
    const long version = syscall(CREATE_RULESET, NULL, 0, GIVE_VERSION);
    return version > 0 ? (int)version : 0;
}

static bool allow(int ruleset, const char *path, uint64_t rights) {
    const struct path_rule rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    const bool ok = syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0;
    if (rule.descriptor >= 0)
        close(rule.descriptor);
    return ok;
}

/* /dev also has folders in which users keep files, so its devices are allowed one by one. */
static void allow_devices(int ruleset, uint64_t rights) {
    static const char *const holds_files[] = {".", "..", "shm", "mqueue", NULL};
    DIR *devices = opendir("/dev");
    for (const struct dirent *entry; devices && (entry = readdir(devices));) {
        const struct path path = path_join("/dev", entry->d_name);
        struct stat status;
        if (text_index(holds_files, entry->d_name) < 0 && lstat(path.text, &status) == 0 &&
            (S_ISCHR(status.st_mode) || S_ISDIR(status.st_mode)))
            allow(ruleset, path.text, rights);
    }
    if (devices)
        closedir(devices);
}

bool landlock_restrict(const struct shadow *shadow) {
    const int version = landlock_version();
    const uint64_t writing = WRITE_FILE | (version >= 3 ? TRUNCATE : 0);
    const uint64_t handled = writing | REMOVE_AND_MAKE | (version >= 2 ? REFER : 0);
    const int ruleset = (int)syscall(CREATE_RULESET, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return false;
    allow_devices(ruleset, writing);
    allow(ruleset, "/proc", writing);
    const bool ok = allow(ruleset, shadow->own[ON_DISK].text, handled) &&
                    allow(ruleset, shadow->own[IN_MEMORY].text, handled) &&
                    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    syscall(RESTRICT_SELF, ruleset, 0) == 0;
    close(ruleset);
    return ok;
}
