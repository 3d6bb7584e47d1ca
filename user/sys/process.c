/* What /proc and pidfds tell of a process. */
#include "sys/process.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "sys/file.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>
#include <sys/syscall.h>

int process_status(pid_t pid, struct process_status *ret_status)
{
	enum {
		FIELD_STATE = 3,
		FIELD_PARENT = 4,
		FIELD_FIRST_TIME = 14,
		FIELD_LAST_TIME = 17,
		FIELD_THREADS = 20,
		FIELD_START = 22,
		FIELD_RESIDENT = 24
	};
	auto_buffer struct buffer text = { 0 };
	struct process_status status = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	int r = file_read(AT_FDCWD, path, 4096, &text);
	if (r < 0)
		return r;

	/* The second field is the program's name, in brackets, and may hold anything. */
	const char *at = strrchr(buffer_text(&text), ')');
	for (int field = FIELD_STATE; at && (at = strchr(at, ' ')); field++) {
		at++;
		if (field == FIELD_STATE)
			status.state = *at;
		if (field == FIELD_PARENT)
			status.parent = (pid_t)strtol(at, NULL, 10);
		if (field >= FIELD_FIRST_TIME && field <= FIELD_LAST_TIME)
			status.cpu_ticks += strtoull(at, NULL, 10);
		if (field == FIELD_THREADS)
			status.threads = strtoul(at, NULL, 10);
		if (field == FIELD_START)
			status.start_ticks = strtoull(at, NULL, 10);
		if (field == FIELD_RESIDENT) {
			status.resident_pages = strtoull(at, NULL, 10);
			*ret_status = status;
			return 0;
		}
	}
	return -EBADMSG;
}

static uint64_t field_read(const char *text, const char *name, int base)
{
	const char *field = strstr(text, name);

	return field ? strtoull(field + strlen(name), NULL, base) : 0;
}

struct thread_status thread_status(pid_t thread)
{
	auto_buffer struct buffer file = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", thread);
	if (file_read(AT_FDCWD, path, 1 << 20, &file) < 0)
		return (struct thread_status){ 0 };

	/* The kernel escapes a newline in the program's name. */
	const char *text = buffer_text(&file);
	uint64_t blocked = field_read(text, "\nSigBlk:", 16);
	return (struct thread_status){
		.process = (pid_t)field_read(text, "\nTgid:", 10),
		.parent = (pid_t)field_read(text, "\nPPid:", 10),
		.umask = (mode_t)field_read(text, "\nUmask:", 8),
		.threads = (unsigned int)field_read(text, "\nThreads:", 10),
		.own_signals = field_read(text, "\nSigPnd:", 16) & ~blocked,
		.shared_signals = field_read(text, "\nShdPnd:", 16) & ~blocked,
	};
}

int process_open(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	return fd < 0 ? -errno : fd;
}

bool process_lives(int pidfd)
{
	return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) == 0;
}

void process_add_exe(struct buffer *out, pid_t pid)
{
	char target[PATH_MAX];
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	ssize_t length = readlink(path, target, sizeof(target));
	if (length > 0)
		text_add_encoded(out, target, length);
}

void user_add_name(struct buffer *out, uid_t uid)
{
	const struct passwd *user = uid ? getpwuid(uid) : NULL;

	if (!uid)
		buffer_add_text(out, "root");
	else if (user)
		text_add_encoded(out, user->pw_name, strlen(user->pw_name));
	else
		buffer_add_number(out, uid);
}

const char *boot_id(void)
{
	static char id[40];
	auto_buffer struct buffer text = { 0 };

	if (!id[0] && file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", sizeof(id), &text) == 0)
		snprintf(id, sizeof(id), "%.36s", buffer_text(&text));
	return id;
}
