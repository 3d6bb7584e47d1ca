/* What a process does to itself before it becomes a sandbox's command. */
#include "cli/confine.h"

#include "base/cleanup.h"
#include "base/layout.h"
#include "sys/file.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The tmpfs's root and the two folders in it. */
#define TMPFS_OWN_INODES 3

/* Only a user namespace lets a caller who is not root have mounts of its own. It maps just that caller. */
static int namespaces_enter(struct error *err)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	int r = unshare(CLONE_NEWNS | CLONE_NEWIPC | (uid ? CLONE_NEWUSER : 0)) < 0 ? -errno : 0;
	if (r == 0 && uid)
		r = file_set(AT_FDCWD, "/proc/self/uid_map", "%u %u 1", uid, uid);
	if (r == 0 && uid)
		r = file_set(AT_FDCWD, "/proc/self/setgroups", "deny");
	if (r == 0 && uid)
		r = file_set(AT_FDCWD, "/proc/self/gid_map", "%u %u 1", gid, gid);
	if (r == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		r = -errno;
	if (r < 0 && uid)
		return error_set(
			err, r,
			"without root, a sandbox's private TMPDIR needs user namespaces: use sudo, or allow "
			"them (sysctl user.max_user_namespaces, or Ubuntu's AppArmor restriction)");
	return r < 0 ? error_set(err, r, "cannot make the sandbox's namespaces") : 0;
}

static int folder_lend(const char *path, const char *target, const struct host_user *user)
{
	if (mkdir(path, 0700) < 0 || chown(path, user->uid, (gid_t)-1) < 0 ||
	    mount(path, target, NULL, MS_BIND, NULL) < 0)
		return -errno;
	return 0;
}

/* One tmpfs serves both folders, so that they share one limit. */
static int private_tmp_mount(const struct policy_resources *resources, const struct host_user *user,
			     struct error *err)
{
	auto_buffer struct buffer options = { 0 };

	buffer_add_text(&options, "mode=700");
	if (resources->disk_bytes)
		buffer_add_format(&options, ",size=%" PRIu64, resources->disk_bytes);
	if (resources->files)
		buffer_add_format(&options, ",nr_inodes=%" PRIu64, resources->files + TMPFS_OWN_INODES);

	int r = mount("cordon", PRIVATE_TMP, "tmpfs", MS_NOSUID | MS_NODEV, buffer_text(&options)) < 0
			? -errno
			: 0;
	if (r == 0)
		r = folder_lend(PRIVATE_TMP "/shm", "/dev/shm", user);
	if (r == 0)
		r = folder_lend(PRIVATE_TMP "/tmp", PRIVATE_TMP, user);
	return r < 0 ? error_set(err, r, "cannot mount the sandbox's TMPDIR and /dev/shm") : 0;
}

static int rlimit_lower(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -errno;
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_max);
	return setrlimit(resource, &limit) < 0 ? -errno : 0;
}

/* No single write may then pass `disk`. A log that stdout already appends to gets room for its past. */
static int file_size_bound(uint64_t disk_bytes)
{
	uint64_t past_bytes = 0;
	struct stat status;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
			past_bytes = MAX(past_bytes, (uint64_t)status.st_size);
	signal(SIGXFSZ, SIG_IGN);
	return rlimit_lower(RLIMIT_FSIZE, disk_bytes + past_bytes);
}

static int rlimits_set(const struct policy_resources *resources, struct error *err)
{
	int r = resources->disk_bytes ? file_size_bound(resources->disk_bytes) : 0;

	if (r == 0 && resources->open_files)
		r = rlimit_lower(RLIMIT_NOFILE, resources->open_files);
	/* A real-time task would ignore `cpu`, and outrank the thread that kills it. */
	if (r == 0)
		r = rlimit_lower(RLIMIT_RTPRIO, 0);
	return r < 0 ? error_set(err, r, "cannot set the sandbox's rlimits") : 0;
}

static int privileges_drop(const struct host_user *user, bool was_root, struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
		continue;
	if (errno != EINVAL || prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) < 0)
		return error_set(err, -errno, "cannot give up capabilities");
	if (was_root && ((user->uid ? initgroups(user->name, user->gid) : setgroups(0, NULL)) < 0 ||
			 setgid(user->gid) < 0 || setuid(user->uid) < 0))
		return error_set(err, -errno, "cannot become the user %s", user->name);
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_set(err, -errno, "cannot give up capabilities");
	return 0;
}

/* As the sandbox's user, so that they are that user's. Where that fails, so will the tools that want them. */
static void folders_make(const cJSON *paths)
{
	const cJSON *path;

	cJSON_ArrayForEach (path, paths) {
		auto_free char *above = mkdir(path->valuestring, 0700) < 0 && errno == ENOENT
						? strdup(path->valuestring)
						: NULL;

		for (char *slash = above; slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
			*slash = '\0';
			mkdir(above, 0700);
		}
		if (above)
			mkdir(above, 0700);
	}
}

int confine(const struct policy *policy, const struct host_user *user, struct error *err)
{
	bool was_root = geteuid() == 0;

	int r = namespaces_enter(err);
	if (r == 0)
		r = private_tmp_mount(policy_resources(policy), user, err);
	if (r == 0)
		r = privileges_drop(user, was_root, err);
	if (r < 0)
		return r;
	folders_make(policy_folders(policy));
	return rlimits_set(policy_resources(policy), err);
}
