/* The unprivileged processes that the daemon starts, and starts again whenever they die. */
#include "daemon/worker.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "daemon/counts.h"
#include "sys/cgroup.h"

#include <event2/event.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* One that keeps dying is started no more often than this. */
#define REVIVAL_EVERY_NS NS_PER_S

static LIST_HEAD(, worker) workers;

static void revival_plan(struct worker *worker)
{
	bool hasty = when_steady_ns() - worker->started_ns < REVIVAL_EVERY_NS;

	evtimer_add(worker->revival, &(struct timeval){ .tv_sec = hasty });
}

static void process_end(struct worker *worker)
{
	channel_free(take_ptr(&worker->channel));
	if (worker->pid > 0 && kill(worker->pid, SIGKILL) == 0)
		waitpid(worker->pid, NULL, 0);
	worker->pid = 0;
}

static void on_message(void *context, struct message *message)
{
	struct worker *worker = context;

	worker->handlers->message(worker->context, message);
}

static void on_closed(void *context)
{
	struct worker *worker = context;

	complain("the %s has stopped: starting another", worker->verb);
	process_end(worker);
	counts_death(worker);
	if (worker->handlers->died)
		worker->handlers->died(worker->context);
	revival_plan(worker);
}

/* /proc/self/exe is this very build, even after an upgrade has replaced the file. */
static int process_start(struct worker *worker, int fd)
{
	char *const arguments[] = { "cordon", (char *)worker->verb, NULL };
	char *const environment[] = { NULL };
	posix_spawn_file_actions_t actions;

	int r = posix_spawn_file_actions_init(&actions);
	if (r)
		return -r;
	r = posix_spawn_file_actions_adddup2(&actions, fd, WORKER_FD);
	if (!r)
		r = posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_FD + 1);
	if (!r)
		r = posix_spawn(&worker->pid, "/proc/self/exe", &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

static void on_revival(int fd, short what, void *context)
{
	static const struct channel_handlers handlers = { on_message, on_closed };
	struct worker *worker = context;
	int ends[2];

	worker->started_ns = when_steady_ns();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
		auto_close int theirs = ends[1];

		worker->channel = channel_new(worker->daemon->base, ends[0], &handlers, worker);
		if (worker->channel && process_start(worker, theirs) == 0) {
			worker->handlers->started(worker->context);
			return;
		}
	}
	complain("cannot start the %s", worker->verb);
	process_end(worker);
	revival_plan(worker);
}

struct worker *worker_new(struct daemon *daemon, const char *verb, const struct worker_handlers *handlers,
			  void *context)
{
	auto_free struct worker *worker = malloc(sizeof(*worker));

	if (!worker)
		return NULL;
	*worker = (struct worker){ .daemon = daemon, .verb = verb, .handlers = handlers, .context = context };
	worker->revival = evtimer_new(daemon->base, on_revival, worker);
	if (!worker->revival)
		return NULL;
	LIST_INSERT_HEAD(&workers, worker, link);
	event_active(worker->revival, EV_TIMEOUT, 0);
	return take_ptr(&worker);
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	process_end(worker);
	event_free(worker->revival);
	LIST_REMOVE(worker, link);
	free(worker);
}

bool worker_send(struct worker *worker, const struct message *message)
{
	if (worker->channel)
		channel_send(worker->channel, message);
	return worker->channel != NULL;
}

const struct worker *worker_first(void)
{
	return LIST_FIRST(&workers);
}

static void namespace_note(pid_t pid, void *context)
{
	int *fd = context;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	if (*fd < 0)
		*fd = open(path, O_RDONLY | O_CLOEXEC);
}

static bool are_same_file(int a, int b)
{
	struct stat first;
	struct stat second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_ino == second.st_ino &&
	       first.st_dev == second.st_dev;
}

/* A socket stays in the namespace where it was made. That of `run` is its launcher's. */
static int socket_make(const struct sandbox *sandbox, int family, int type)
{
	auto_close int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	auto_close int theirs = -1;

	if (sandbox->attached)
		cgroup_processes(sandbox->cgroup_fd, namespace_note, &theirs);
	else
		namespace_note((pid_t)json_get_number(sandbox->facts, "pid", 0), &theirs);

	bool elsewhere = theirs >= 0 && !are_same_file(own, theirs);
	if (elsewhere && (own < 0 || setns(theirs, CLONE_NEWNET) < 0))
		return -errno;

	int fd = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int r = fd < 0 ? -errno : fd;
	/* A daemon stranded there would make every later socket in the wrong place. The next one adopts. */
	if (elsewhere && setns(own, CLONE_NEWNET) < 0)
		abort();
	return r;
}

int service_socket_open(const struct sandbox *sandbox, int family, int type, uint16_t *port,
			struct error *err)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { AF_INET6, htons(*port), 0, IN6ADDR_LOOPBACK_INIT } };
	socklen_t length = family == AF_INET ? sizeof(address.v4) : sizeof(address.v6);
	const int on = 1;

	auto_close int fd = socket_make(sandbox, family, type);
	if (fd < 0)
		return error_set(err, fd, "cannot make a socket for the sandbox");
	if (family == AF_INET)
		address.v4 = (struct sockaddr_in){ AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };

	/* Claimed before it is bound, so that it is never open to others. A new container's loopback may be
	 * down. */
	int r = kernel_service_claim(&sandbox->daemon->kernel, fd, sandbox->slot->serial, err);
	if (r < 0)
		return r;
	setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &on, sizeof(on));
	if (type == SOCK_STREAM && *port)
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, &address.any, length) < 0 || getsockname(fd, &address.any, &length) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return error_set(err, -errno, "cannot listen on the sandbox's loopback");
	/* So that the next daemon can have the same port while old connections linger. */
	if (type == SOCK_STREAM)
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	*port = ntohs(address.v4.sin_port);
	return take_fd(&fd);
}
