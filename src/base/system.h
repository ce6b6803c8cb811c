/* What kind of system this is, as far as installing something on it goes. */
#pragma once

#include <stdbool.h>

enum installer {
    INSTALLER_APT,
    INSTALLER_DNF,
    INSTALLER_ZYPPER,
    INSTALLER_PACMAN,
    INSTALLER_CONDA,
    INSTALLERS
};

struct system {
    enum installer installer; /* The distribution's own. */
    const char *conda;        /* The command, or NULL. */
    bool is_root, may_sudo;
    bool is_ubuntu, is_wsl, is_container, is_tegra;
    bool has_nvidia_hardware, has_amd_hardware, has_intel_hardware;
    bool counters_need_root; /* And this process lacks what that takes. */
};

/* `root` is put before each path that is read, and is "" outside tests. */
struct system system_read(const char *root);

/* `command`, as this user can have it run as root. */
const char *system_as_root(const struct system *system, const char *command);

/* The command that installs a package, by its name for each installer. A user without root is given
 * conda's, if they have conda and the package has a name there. */
const char *system_install(const struct system *system, const char *const packages[INSTALLERS]);
