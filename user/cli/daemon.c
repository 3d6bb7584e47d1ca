/* cordon daemon */
#include "daemon/daemon.h"

#include "base/cleanup.h"
#include "cli/connection.h"
#include "cli/verb.h"
#include "sys/file.h"
#include "sys/process.h"
#include "sys/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define PREDECESSOR_WAIT_MS 60000

enum {
	OPTION_UNLOAD = 256,
	OPTION_REPLACE,
	OPTION_TELL
};

static bool unload;
static bool replace;
static bool tell;
static int start_lock = -1;

static error_t option_read(int key, char *argument, struct argp_state *state)
{
	unload |= key == OPTION_UNLOAD;
	replace |= key == OPTION_REPLACE;
	tell |= key == OPTION_TELL;
	return key >= OPTION_UNLOAD && key <= OPTION_TELL ? 0 : ARGP_ERR_UNKNOWN;
}

/* Answers the command that started this daemon, once. */
static void starter_tell(const char *text)
{
	auto_close int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (!tell)
		return;
	file_write_all(STDOUT_FILENO, text, strlen(text));
	dup2(null_fd, STDOUT_FILENO);
}

/* The protocol of sd_notify(3). */
static void systemd_tell(const char *text)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");

	if (!path || strlen(path) >= sizeof(address.sun_path))
		return;

	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	memcpy(address.sun_path, path, strlen(path) + 1);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	if (fd >= 0)
		sendto(fd, text, strlen(text), MSG_NOSIGNAL, (const struct sockaddr *)&address,
		       offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

static void on_ready(void)
{
	close_fd(&start_lock);
	starter_tell("ok");
	systemd_tell("READY=1");
	complain("the daemon is ready");
}

static int unload_ask(struct error *err)
{
	auto_json cJSON *request = wire_request_new("unload");
	auto_message struct message reply = { 0 };
	auto_close int fd = wire_connect(err);

	if (fd == -ECONNREFUSED)
		return daemon_unload(err);

	int r = fd < 0 ? fd : wire_call(fd, &(struct message){ .json = request }, err, &reply);
	if (r == 0)
		wire_receive(fd, &(struct message){ 0 }); /* it hangs up when it has done */
	return r;
}

/* The start lock keeps any command from starting a third daemon between the two. */
static int predecessor_stop(struct error *err)
{
	struct ucred peer = { 0 };

	start_lock = connection_start_lock(err);
	if (start_lock < 0)
		return start_lock;

	auto_close int fd = wire_connect(err);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
		return 0;

	auto_close int pidfd = process_open(peer.pid);
	if (pidfd >= 0 && kill(peer.pid, SIGTERM) == 0 &&
	    poll(&(struct pollfd){ pidfd, POLLIN }, 1, PREDECESSOR_WAIT_MS) <= 0)
		return error_say(err, -EBUSY, "the running daemon, process %d, does not stop", peer.pid);
	return 0;
}

static int daemon_serve(struct error *err)
{
	int r = replace ? predecessor_stop(err) : 0;

	return r < 0 ? r : daemon_run(on_ready, err);
}

static int daemon_main(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "unload", OPTION_UNLOAD, NULL, 0,
		  "Stop the daemon and remove its BPF programs, if no sandbox runs" },
		{ "replace", OPTION_REPLACE, NULL, 0, "Take over from a daemon that is running" },
		{ "tell", OPTION_TELL, NULL, OPTION_HIDDEN },
		{ 0 },
	};
	static const struct argp parser = { options, option_read, NULL,
					    "Runs the daemon in the foreground. When it stops, sandboxes "
					    "stay confined, and the next adopts them." };
	struct error err;

	argp_parse(&parser, argc, argv, 0, NULL, NULL);
	int r = geteuid() != 0 ? error_say(&err, -EPERM, "the daemon needs root: use sudo")
			       : (unload ? unload_ask(&err) : daemon_serve(&err));
	if (r == 0)
		return 0;
	starter_tell(err.message);
	complain("%s", err.message);
	return EXIT_NO;
}

VERB(daemon, "daemon", "Runs the daemon in the foreground", 90, daemon_main);
