/* Starts the command inside its sandbox. */
#include "cli/spawn.h"

#include "base/cleanup.h"
#include "cli/confine.h"
#include "cli/verb.h"
#include "sys/file.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* What the launcher changes for itself, and the command must get as it was. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
};

/*
 * The child tells the launcher one thing on `line`: why its set-up failed, or a NUL when it is done. It goes
 * on only when the launcher answers, unless it was born in the cgroup.
 */
static void child_run(const struct spawn_plan *plan, const struct inheritance *inherited, int line)
{
	struct error err;
	char byte = '\0';

	if (confine(plan->policy, plan->user, &err) < 0) {
		file_write_all(line, err.message, strlen(err.message));
		_exit(EXIT_CORDON);
	}
	/* After the change of user, which clears it. If the launcher is already dead, the write fails. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (send(line, &byte, 1, MSG_NOSIGNAL) != 1 ||
	    (hold_cgroup(plan->hold) < 0 && read(line, &byte, 1) != 1) ||
	    close_range(STDERR_FILENO + 1, ~0U, 0) < 0)
		_exit(EXIT_CORDON);

	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	environ = plan->environment;
	execvp(plan->command[0], plan->command);

	int cause = errno;
	complain("cannot run %s: %s", plan->command[0], strerror(cause));
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Being born in a cgroup is thirty times quicker than being moved to one. */
static pid_t child_fork(int cgroup_fd)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
					.exit_signal = SIGCHLD,
					.cgroup = cgroup_fd };

	return cgroup_fd < 0 ? fork() : (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
}

static int child_release(const struct spawn_plan *plan, pid_t pid, int line, struct error *err)
{
	char told[sizeof(err->message)] = "";

	/* If it said nothing, it was killed, and that is for the supervisor to find. */
	if (TEMP_FAILURE_RETRY(read(line, told, sizeof(told) - 1)) <= 0)
		return 0;
	if (told[0])
		return error_say(err, -EPERM, "%s", told);
	if (hold_cgroup(plan->hold) >= 0)
		return 0;

	int r = hold_enter(plan->hold, pid, err);
	if (r == 0)
		send(line, told, 1, MSG_NOSIGNAL);
	return r;
}

int spawn(const struct spawn_plan *plan, struct error *err, struct child *ret_child)
{
	struct child child = { 0 };
	struct inheritance inherited;
	sigset_t all;
	int ends[2];

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inherited.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited.on_child);
	/* Orphans come here rather than to init, which in a container may never reap them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	auto_close int terminal_fd = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	auto_close int signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_set(err, -errno, "cannot start the command");
	child.in_foreground =
		tcgetpgrp(terminal_fd) == getpgrp() && tcgetattr(terminal_fd, &child.terminal) == 0;

	auto_close int line = ends[0];
	child.pid = child_fork(hold_cgroup(plan->hold));
	if (child.pid == 0) {
		close(line);
		child_run(plan, &inherited, ends[1]);
	}
	close_fd(&ends[1]);
	if (child.pid < 0)
		return error_set(err, -errno, "cannot start the command");

	int r = child_release(plan, child.pid, line, err);
	if (r < 0) {
		kill(child.pid, SIGKILL);
		waitpid(child.pid, NULL, 0);
		return r;
	}
	child.signal_fd = take_fd(&signal_fd);
	child.terminal_fd = take_fd(&terminal_fd);
	*ret_child = child;
	return 0;
}
