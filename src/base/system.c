#include "base/system.h"

#include "base/child.h"
#include "base/files.h"
#include "base/strings.h"
#include "base/system_files.h"
#include "base/text.h"

#include <glob.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether a display controller or an accelerator of that maker is on the PCI bus. */
static bool has_card_of(const char *root, const char *vendor) {
    glob_t vendors = {0};
    bool found = false;
    glob(string_of("%s/sys/bus/pci/devices/*/vendor", root), 0, NULL, &vendors);
    for (size_t i = 0; i < vendors.gl_pathc; i++) {
        const char *class = setting_text(path_folder(vendors.gl_pathv[i]).text, "/class", "\n0x");
        found = found || (text_is(setting_text("", vendors.gl_pathv[i], "\n0x"), vendor) &&
                          (!class[0] || text_starts(class, "03") || text_starts(class, "12")));
    }
    globfree(&vendors);
    return found;
}

static bool may_sudo(void) {
    static const char *const groups[] = {"sudo", "wheel", "admin"};
    bool is_member = false;
    for (int i = 0; i < COUNT_OF(groups); i++) {
        const struct group *group = getgrnam(groups[i]);
        is_member = is_member || (group && group_member(group->gr_gid));
    }
    return is_member && program_exists("sudo");
}

struct system system_read(const char *root) {
    enum { SYS_ADMIN = 21, PERFMON = 38 };
    static const char *const condas[] = {"conda", "mamba", "micromamba"};
    const char *family = string_of("%s %s", setting_text(root, "/etc/os-release", "\nID="),
                                   setting_text(root, "/etc/os-release", "\nID_LIKE="));
    const unsigned long long capabilities =
        strtoull(setting_text(root, "/proc/self/status", "\nCapEff:"), NULL, 16);
    const bool is_tegra = path_is_file(string_of("%s/etc/nv_tegra_release", root));
    struct system system = {
        .installer = strstr(family, "fedora") || strstr(family, "rhel") ? INSTALLER_DNF
                     : strstr(family, "suse")                           ? INSTALLER_ZYPPER
                     : strstr(family, "arch")                           ? INSTALLER_PACMAN
                                                                        : INSTALLER_APT,
        .is_root = geteuid() == 0,
        .may_sudo = may_sudo(),
        .is_ubuntu = strstr(family, "ubuntu") != NULL,
        .is_wsl =
            strcasestr(setting_text(root, "/proc/sys/kernel/osrelease", "\n"), "microsoft") != NULL,
        .is_container = path_is_file(string_of("%s/.dockerenv", root)) ||
                        path_is_file(string_of("%s/run/.containerenv", root)),
        .is_tegra = is_tegra,
        .has_nvidia_hardware = has_card_of(root, "10de") || is_tegra,
        .has_amd_hardware = has_card_of(root, "1002"),
        .has_intel_hardware = has_card_of(root, "8086"),
        .counters_need_root =
            text_is(setting_text(root, "/proc/driver/nvidia/params", "\nRmProfilingAdminOnly: "),
                    "1") &&
            !(capabilities >> SYS_ADMIN & 1) && !(capabilities >> PERFMON & 1)};
    for (int i = 0; !system.conda && i < COUNT_OF(condas); i++)
        system.conda = program_exists(condas[i]) ? condas[i] : NULL;
    return system;
}

const char *system_as_root(const struct system *system, const char *command) {
    return system->is_root
               ? command
               : string_of("sudo %s%s", command,
                           system->may_sudo ? "" : "   # or have an administrator run it");
}

const char *system_install(const struct system *system, const char *const packages[INSTALLERS]) {
    static const char *const commands[] = {[INSTALLER_APT] = "apt-get install",
                                           [INSTALLER_DNF] = "dnf install",
                                           [INSTALLER_ZYPPER] = "zypper install",
                                           [INSTALLER_PACMAN] = "pacman -S"};
    if (!system->is_root && !system->may_sudo && system->conda && packages[INSTALLER_CONDA])
        return string_of("%s install -c conda-forge %s", system->conda, packages[INSTALLER_CONDA]);
    return system_as_root(
        system, string_of("%s %s", commands[system->installer], packages[system->installer]));
}
