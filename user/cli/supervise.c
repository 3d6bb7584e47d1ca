/* Stands between the command and its caller until the sandbox ends. */
#include "cli/supervise.h"

#include "base/cleanup.h"
#include "base/when.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* How soon a trip is acted on when there is no daemon to do it at once. */
#define LOOK_EVERY_MS 250

/* What the terminal sends reaches the command by itself, but for a hang-up, which only the session's leader
 * gets. */
static bool is_for_passing(const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code == SI_KERNEL)
		return (signal->ssi_signo == SIGHUP || signal->ssi_signo == SIGCONT) && getsid(0) == getpid();
	return signal->ssi_code <= 0 && signal->ssi_signo != SIGCHLD && signal->ssi_pid != (uint32_t)getpid();
}

static void signals_pass(const struct child *child)
{
	struct signalfd_siginfo signal;

	while (read(child->signal_fd, &signal, sizeof(signal)) == sizeof(signal))
		if (is_for_passing(&signal))
			kill(child->pid, (int)signal.ssi_signo);
}

/* The shell waits for this process, so it must stop when the command does. */
static void stop_mirror(int signal)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	kill(getpid(), signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

/* Reaps orphans too. Returns true once the command has ended. */
static bool children_reap(const struct child *child, int *ret_status)
{
	bool ended = false;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid != child->pid)
			continue;
		if (!WIFSTOPPED(status)) {
			*ret_status = status;
			ended = true;
		} else if (child->terminal_fd >= 0) {
			stop_mirror(WSTOPSIG(status));
		}
	}
	return ended;
}

/* A shell or editor that was killed cannot give the terminal back. */
static void terminal_restore(const struct child *child, bool killed)
{
	pid_t foreground = tcgetpgrp(child->terminal_fd);

	if (!child->in_foreground)
		return;
	if (foreground != getpgrp() && kill(-foreground, 0) < 0 && errno == ESRCH)
		tcsetpgrp(child->terminal_fd, getpgrp());
	if (killed && tcgetpgrp(child->terminal_fd) == getpgrp())
		tcsetattr(child->terminal_fd, TCSANOW, &child->terminal);
}

void supervise(struct hold *hold, struct child *child, struct launch_result *ret_result)
{
	bool timed_out = false;
	int ended = 0;

	while (!children_reap(child, &ended)) {
		if (poll(&(struct pollfd){ child->signal_fd, POLLIN }, 1, LOOK_EVERY_MS) == 0)
			hold_reconnect(hold);
		signals_pass(child);
		timed_out |= hold_is_overdue(hold);
		if (timed_out || hold_is_tripped(hold))
			hold_kill(hold);
	}

	int status = WIFSIGNALED(ended) ? 128 + WTERMSIG(ended) : WEXITSTATUS(ended);
	cJSON *report = hold_finish(hold, status, timed_out);
	bool killed = json_get_flag(report, "killed");

	/* The cgroup is empty, so whatever is left is a zombie, or about to be. */
	for (int waits = 0; waits < 100;) {
		pid_t pid = waitpid(-1, NULL, WNOHANG);

		if (pid < 0)
			break;
		waits += pid == 0 && usleep(1000) == 0;
	}
	terminal_restore(child, killed);
	close_fd(&child->terminal_fd);
	close_fd(&child->signal_fd);
	*ret_result = (struct launch_result){
		.status = killed ? 128 + SIGKILL : status,
		.signal = !killed && WIFSIGNALED(ended) ? WTERMSIG(ended) : 0,
		.report = report,
	};
}
