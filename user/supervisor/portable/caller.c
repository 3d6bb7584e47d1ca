/* The way to a caller's memory and descriptors. */
#include "supervisor/portable/caller.h"

#include "base/cleanup.h"
#include "supervisor/memory.h"
#include "supervisor/portable/kept.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define PAGE_BYTES 4096
/* Most paths are shorter, and a read that ends within its page cannot fail part of the way. */
#define PIECE_BYTES 256
#define TICK_MS 20
#define PIDFD_OF_THREAD O_EXCL /* from Linux 6.9 */

const struct thread_status *call_status(struct call *call)
{
	if (!call->status.process)
		call->status = thread_status(call->thread);
	return &call->status;
}

int call_read(const struct call *call, uint64_t address, void *out, size_t bytes)
{
	ssize_t got = memory_read(call->thread, address, out, bytes);

	return got == (ssize_t)bytes && notice_is_live(&call->notice) ? 0 : -EFAULT;
}

int call_write(const struct call *call, uint64_t address, const void *data, size_t bytes)
{
	if (!notice_is_live(&call->notice))
		return -EFAULT;
	return memory_write(call->thread, address, data, bytes) == (ssize_t)bytes ? 0 : -EFAULT;
}

int call_read_text(const struct call *call, uint64_t address, char *out, size_t size)
{
	for (size_t done = 0, bytes; done < size; done += bytes) {
		bytes = MIN(MIN(PIECE_BYTES, PAGE_BYTES - (address + done) % PAGE_BYTES), size - done);

		int r = call_read(call, address + done, out + done, bytes);
		if (r < 0 || memchr(out + done, '\0', bytes))
			return r;
	}
	return -ENAMETOOLONG;
}

int call_open_fd(const struct call *call, int number)
{
	char link[48];

	if (number == AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/%d/cwd", call->thread);
	else
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", call->thread, number);

	auto_close int fd = open(link, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? -EBADF : -errno;
	return notice_is_live(&call->notice) ? take_fd(&fd) : -ESRCH;
}

static int kept_take(const struct call *call, int number)
{
	auto_close int fd = call_open_fd(call, number);
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0 || !S_ISSOCK(status.st_mode))
		return -ENOTSOCK;

	int kept = kept_find(status.st_ino);
	return kept < 0 ? -EPERM : kept;
}

int call_take_fd(struct call *call, int number)
{
	if (number < 0)
		return -EBADF;
	if (kept_is_needed())
		return kept_take(call, number);

	auto_close int pidfd = (int)syscall(SYS_pidfd_open, call->thread, PIDFD_OF_THREAD);
	if (pidfd < 0 && (pidfd = process_open(call->thread)) < 0)
		pidfd = process_open(call_status(call)->process);
	if (pidfd < 0 || !notice_is_live(&call->notice))
		return -ESRCH;

	int fd = (int)syscall(SYS_pidfd_getfd, pidfd, number, 0);
	return fd < 0 ? -errno : fd;
}

/* A thread lives as long as the supervisor, and so does its timer. */
static __thread struct {
	timer_t timer;
	bool made;
	bool running;
} ticks;

static void tick_take(int signal)
{
}

static void ticks_set(bool running)
{
	const struct timespec period = { .tv_nsec = running ? TICK_MS * 1000000L : 0 };
	sigset_t tick;

	if (!ticks.made) {
		struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN };

		event._sigev_un._tid = gettid();
		sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = tick_take }, NULL);
		ticks.made = timer_create(CLOCK_MONOTONIC, &event, &ticks.timer) == 0;
	}
	if (ticks.made)
		timer_settime(ticks.timer, 0, &(struct itimerspec){ period, period }, NULL);
	sigemptyset(&tick);
	sigaddset(&tick, SIGRTMIN);
	pthread_sigmask(running ? SIG_UNBLOCK : SIG_BLOCK, &tick, NULL);
	ticks.running = running;
}

void call_block(struct call *call)
{
	call->relieve();
	if (!ticks.running)
		ticks_set(true);
}

bool call_unblock(void)
{
	bool was_running = ticks.running;

	if (was_running)
		ticks_set(false);
	return was_running;
}

int call_add_fd(const struct call *call, int fd, bool close_on_exec)
{
	struct seccomp_notif_addfd add = { .id = call->notice.call.id,
					   .srcfd = fd,
					   .newfd_flags = close_on_exec ? O_CLOEXEC : 0 };
	bool was_blocking = call_unblock();
	int number = ioctl(call->notice.listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &add);

	number = number < 0 ? -errno : number;
	if (was_blocking)
		ticks_set(true);
	return number;
}

long call_answer_fd(const struct call *call, int fd, bool close_on_exec)
{
	/* If a signal cut this short, the caller would be answered with 0. */
	call_unblock();

	int r = notice_answer_fd(&call->notice, fd, -1, close_on_exec);
	return r < 0 ? r : CALL_ANSWERED;
}

/*
 * The kernel acts on ERESTARTSYS only in a thread that it has marked for a signal. One that is sent to a
 * process marks its first thread, but SIGCHLD the thread that forked. Where it is unsure, a signal that has
 * lain there for a tick gives EINTR.
 */
int call_interruption(struct call *call)
{
	uint64_t earlier = call->status.shared_signals;

	if (judge_is_latched(call->judge))
		return -EACCES;
	call->status = thread_status(call->thread);
	if (!notice_is_live(&call->notice))
		return -ESRCH;

	uint64_t lasting = call->status.shared_signals & earlier;
	if (call->status.own_signals || (call->status.shared_signals && call->status.threads == 1) ||
	    (call->thread == call->status.process && lasting & ~(1ULL << (SIGCHLD - 1))))
		return -ERESTARTSYS;
	return lasting ? -EINTR : 0;
}

int call_poll(struct call *call, int fd, short events, int timeout_ms)
{
	call->relieve();
	for (;;) {
		int slice_ms = timeout_ms < 0 ? TICK_MS : MIN(timeout_ms, TICK_MS);
		bool was_blocking = call_unblock();
		int ready = poll(&(struct pollfd){ fd, events }, 1, slice_ms);

		if (was_blocking)
			call_block(call);
		if (ready > 0)
			return 0;
		if (timeout_ms >= 0 && (timeout_ms -= slice_ms) == 0)
			return -ETIMEDOUT;

		int r = call_interruption(call);
		if (r < 0)
			return r;
	}
}

bool call_settle(const struct call *call, struct attempt *attempt, const char *target, const char *to)
{
	return judge_settle(call->judge, call->table, attempt,
			    &(struct subject){ call->thread, target, to,
					       .status = call->status.process ? &call->status : NULL });
}

int call_refuse(const struct call *call, enum op op, uint32_t detail, enum outcome outcome)
{
	return judge_refuse(call->judge, call->thread, op, detail, outcome);
}
