/* The dashboard's first process: starts the server, keeps its port from sandboxes, and runs its errands. */
#include "web/broker.h"

#include "base/cleanup.h"
#include "sys/listener.h"
#include "sys/privilege.h"
#include "web/site.h"

#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define RECONNECT_EVERY_MS 100
#define REAP_EVERY_MS 1000

struct broker {
	const struct broker_options *options;
	int listener_fd;
	int server_fd;
	int daemon_fd; /* held only to learn when the daemon goes; negative while it is away */
	size_t errand_count;
};

/* Takes the connection, or passes on the errno that came in its place. Returns it once the daemon agrees. */
static int port_reserve(const struct broker *broker, int connection, struct error *err)
{
	auto_json cJSON *json = wire_request_new("reserve");
	const struct message request = { json, .fds = { broker->listener_fd }, .fd_count = 1 };
	auto_message struct message reply = { 0 };
	auto_close int fd = connection;

	int r = fd < 0 ? fd : wire_call(fd, &request, err, &reply);
	return r < 0 ? r : take_fd(&fd);
}

/* Leaves stderr and the two. */
static void descriptors_keep(int one, int other)
{
	close_range(0, STDOUT_FILENO, 0);
	for (int fd = STDERR_FILENO + 1; fd < MAX(one, other); fd++)
		if (fd != one && fd != other)
			close(fd);
	close_range(MAX(one, other) + 1, ~0U, 0);
}

/* A session of its own keeps it from typing into the caller's terminal. */
static void server_become(int listener_fd, int broker_fd, const char *token)
{
	struct error err;

	setsid();
	descriptors_keep(listener_fd, broker_fd);
	if (privileges_shed(&err) < 0 || site_run(listener_fd, broker_fd, token, &err) < 0)
		complain("%s", err.message);
	_exit(1);
}

static int server_start(struct broker *broker, const char *token, struct error *err)
{
	auto_message struct message ready = { 0 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_set(err, -errno, "cannot start the page's server");

	pid_t pid = fork();
	if (pid == 0)
		server_become(broker->listener_fd, ends[1], token);
	close(ends[1]);
	broker->server_fd = ends[0];

	int r = pid < 0 ? -EAGAIN : wire_receive(broker->server_fd, &ready);
	return r < 0 ? error_set(err, r, "cannot start the page's server") : 0;
}

/* Each has a process, so that a long export or a slow page never holds up a kill. */
static int errand_take(struct broker *broker)
{
	auto_message struct message errand = { 0 };

	int r = wire_receive(broker->server_fd, &errand);
	if (r < 0 || errand.fd_count != 1)
		return r < 0 ? r : -EBADMSG;

	/* Some may have been let go by the server, and not have noticed yet. */
	pid_t pid = broker->errand_count < 2 * ERRANDS_MAX ? fork() : -1;
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		descriptors_keep(errand.fds[0], errand.fds[0]);
		errand_run(errand.json, broker->options->request_new, errand.fds[0]);
		_exit(0);
	}
	if (pid < 0)
		errand_refuse(errand.fds[0], "the dashboard cannot start another process");
	else
		broker->errand_count++;
	return 0;
}

static int broker_serve(struct broker *broker, struct error *err)
{
	for (;;) {
		struct pollfd waits[] = { { broker->server_fd, POLLIN }, { broker->daemon_fd, POLLIN } };

		poll(waits, ARRAY_SIZE(waits), broker->daemon_fd < 0 ? RECONNECT_EVERY_MS : REAP_EVERY_MS);
		while (broker->errand_count && waitpid(-1, NULL, WNOHANG) > 0)
			broker->errand_count--;
		if (waits[1].revents)
			close_fd(&broker->daemon_fd);
		/* The next daemon may load its programs afresh, and they would not know the port. */
		if (broker->daemon_fd < 0)
			broker->daemon_fd = port_reserve(broker, wire_connect(err), err);

		int r = waits[0].revents ? errand_take(broker) : 0;
		if (r < 0)
			return error_say(err, r, "the page's server has stopped");
	}
}

static int broker_start(struct broker *broker, struct error *err)
{
	const struct broker_options *options = broker->options;
	uint8_t address[16] = { [10] = 0xff, 0xff, 127, 0, 0, 1 };
	unsigned char secret[TOKEN_LENGTH / 2];
	char token[TOKEN_LENGTH + 1];
	char url[128];
	uint16_t port;

	if (sodium_init() < 0)
		return error_say(err, -EIO, "cannot make a token: there is no source of randomness");
	randombytes_buf(secret, sizeof(secret));
	sodium_bin2hex(token, sizeof(token), secret, sizeof(secret));

	broker->listener_fd = listener_open(address, options->port);
	int r = broker->listener_fd < 0 ? broker->listener_fd
					: listener_place(broker->listener_fd, address, &port);
	if (r < 0)
		return error_set(err, r, "cannot listen on 127.0.0.1:%u", options->port);

	broker->daemon_fd = port_reserve(broker, options->connect(err), err);
	r = broker->daemon_fd < 0 ? broker->daemon_fd : server_start(broker, token, err);
	if (r < 0)
		return r;
	snprintf(url, sizeof(url), "http://127.0.0.1:%u/%s/", port, token);
	return options->ready(url, options->context, err);
}

int broker_run(const struct broker_options *options, struct error *err)
{
	struct broker broker = { options, -1, -1, -1 };

	/* An ignored SIGCHLD, which a caller can pass down, would leave no errand to count as finished. */
	signal(SIGCHLD, SIG_DFL);
	int r = broker_start(&broker, err);
	if (r == 0)
		r = broker_serve(&broker, err);
	close_fd(&broker.listener_fd);
	close_fd(&broker.server_fd);
	close_fd(&broker.daemon_fd);
	return r;
}
