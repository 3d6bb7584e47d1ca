/* What a host needs in order to enforce, and how to mend what it lacks. */
#include "sys/support.h"

#include "base/cleanup.h"
#include "sys/cgroup.h"
#include "sys/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#define SECURITY_DIR "/sys/kernel/security"
#define BPF_DIR "/sys/fs/bpf"
#define VERSION_CODE(major, minor, patch) ((major) << 20 | (minor) << 12 | (patch))

static unsigned long version_read(const char *text)
{
	unsigned long parts[3] = { 0 };
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++, text = end + 1) {
		parts[i] = strtoul(text, &end, 10);
		if (*end != '.')
			break;
	}
	return VERSION_CODE(parts[0], parts[1], parts[2]);
}

static int kernel_check(struct error *said)
{
	struct utsname system;

	uname(&system);
	/* Debian's release names an ABI, such as 6.1.0-18, and its version string has the real one. */
	const char *debian = strstr(system.version, "Debian ");
	const char *real = debian ? debian + strlen("Debian ") : system.release;
	if (version_read(real) < VERSION_CODE(6UL, 1UL, 54UL))
		return error_say(
			said, -ENOTSUP,
			"Linux %s is too old: before 6.1.54 the kernel could skip a BPF LSM program. "
			"Install a newer kernel",
			system.release);
	return error_say(said, 0, "Linux %s", system.release);
}

static int mount_ensure(const char *path, const char *type, long magic, const char *options,
			struct error *said)
{
	struct statfs system;

	if ((statfs(path, &system) == 0 && system.f_type == magic) ||
	    mount(type, path, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, options) == 0)
		return error_say(said, 0, "mounted at %s", path);
	return error_say(said, -ENOENT, "%s is not mounted at %s: run `sudo mount -t %s %s %s`", type, path,
			 type, type, path);
}

static bool list_has(const char *list, const char *word)
{
	for (const char *at = list; *at; at += strspn(at, ", \n")) {
		size_t length = strcspn(at, ", \n");

		if (length == strlen(word) && strncmp(at, word, length) == 0)
			return true;
		at += length;
	}
	return false;
}

static int lsm_check(struct error *said)
{
	auto_buffer struct buffer text = { 0 };

	int r = mount_ensure(SECURITY_DIR, "securityfs", SECURITYFS_MAGIC, NULL, said);
	if (r < 0)
		return r;
	r = file_read(AT_FDCWD, SECURITY_DIR "/lsm", 4096, &text);
	if (r < 0)
		return error_set(said, r, "cannot read " SECURITY_DIR "/lsm");

	const char *list = buffer_text(&text);
	int length = (int)strcspn(list, "\n");
	if (list_has(list, "bpf"))
		return error_say(said, 0, "active (%.*s)", length, list);
	return error_say(said, -ENOTSUP,
			 "this host cannot enforce: `bpf` is not among its active LSMs (%.*s).\n"
			 "Add the boot argument lsm=%.*s,bpf and reboot. On Ubuntu and Debian, append it to "
			 "GRUB_CMDLINE_LINUX in /etc/default/grub and run `sudo update-grub`.\n"
			 "If it is still missing after that, the kernel was built without CONFIG_BPF_LSM",
			 length, list, length, list);
}

static int btf_check(struct error *said)
{
	if (access("/sys/kernel/btf/vmlinux", F_OK) < 0)
		return error_say(said, -ENOTSUP,
				 "the kernel has no BTF: install one built with CONFIG_DEBUG_INFO_BTF");
	return error_say(said, 0, "present");
}

static int bpffs_check(struct error *said)
{
	return mount_ensure(BPF_DIR, "bpf", BPF_FS_MAGIC, "mode=700", said);
}

static int cgroup_check(struct error *said)
{
	if (!cgroup_mount())
		return error_say(
			said, -ENOTSUP,
			"cgroup v2 is not mounted: boot with systemd.unified_cgroup_hierarchy=1, or run "
			"`sudo mount -t cgroup2 none /sys/fs/cgroup`");
	return error_say(said, 0, "mounted at %s", cgroup_mount());
}

static int controllers_check(struct error *said)
{
	static const char *const wanted[] = { "memory", "cpu", "pids" };
	auto_buffer struct buffer text = { 0 };
	auto_close int root = cgroup_open("");

	file_read(root, "cgroup.controllers", 4096, &text);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!list_has(buffer_text(&text), wanted[i]))
			return error_say(said, -ENOTSUP,
					 "cgroup v2 lacks the %s controller, so a policy with that limit is "
					 "refused: boot "
					 "with systemd.unified_cgroup_hierarchy=1 cgroup_enable=%s",
					 wanted[i], wanted[i]);
	return error_say(said, 0, "memory, cpu and pids");
}

const struct support_check support_checks[] = {
	{ "kernel", true, kernel_check },    { "BPF LSM", true, lsm_check },
	{ "BTF", true, btf_check },	     { "bpffs", true, bpffs_check },
	{ "cgroup v2", true, cgroup_check }, { "limits", false, controllers_check },
};
const size_t support_check_count = ARRAY_SIZE(support_checks);

int support_require(struct error *err)
{
	for (size_t i = 0; i < support_check_count; i++) {
		int r = support_checks[i].required ? support_checks[i].run(err) : 0;

		if (r < 0)
			return r;
	}
	return 0;
}
