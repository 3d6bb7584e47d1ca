/* Steps that make sockets and send. Each sends its second argument, or "hello". */
#include "tests/probe/probe.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <sys/un.h>

#define PATIENCE_S 20

struct address address_parse(const char *text)
{
	struct address address = { 0 };
	char host[64] = "";

	if (text[0] == '@' || strchr(text, '/')) {
		struct sockaddr_un *un = (struct sockaddr_un *)&address.storage;

		un->sun_family = AF_UNIX;
		snprintf(un->sun_path, sizeof(un->sun_path), "%s", text);
		address.length = offsetof(struct sockaddr_un, sun_path) + strlen(un->sun_path);
		if (text[0] == '@')
			un->sun_path[0] = '\0';
	} else if (sscanf(text, "[%63[^]]", host) == 1) {
		struct sockaddr_in6 *in = (struct sockaddr_in6 *)&address.storage;

		in->sin6_family = inet_pton(AF_INET6, host, &in->sin6_addr) ? AF_INET6 : AF_UNSPEC;
		in->sin6_port = htons(number(strrchr(text, ':') + 1));
		address.length = sizeof(*in);
	} else if (strchr(text, ':') && sscanf(text, "%63[^:]", host) == 1) {
		struct sockaddr_in *in = (struct sockaddr_in *)&address.storage;

		in->sin_family = inet_pton(AF_INET, host, &in->sin_addr) ? AF_INET : AF_UNSPEC;
		in->sin_port = htons(number(strchr(text, ':') + 1));
		address.length = sizeof(*in);
	}
	return address;
}

static int socket_for(const struct address *address, int type, long patience_s)
{
	struct timeval patience = { .tv_sec = patience_s };
	int fd = socket(address->any.sa_family, type, 0);

	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
		setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	}
	return fd;
}

static int connect_within(const char *text, int type, long patience_s)
{
	struct address address = address_parse(text);
	auto_close int fd = socket_for(&address, type, patience_s);

	return fd < 0 || connect(fd, &address.any, address.length) < 0 ? -1 : take_fd(&fd);
}

int address_connect(const char *text, int type)
{
	return connect_within(text, type, PATIENCE_S);
}

int address_listen(const char *text, int type)
{
	struct address address = address_parse(text);
	auto_close int fd = socket_for(&address, type, 0);

	if (fd < 0 || bind(fd, &address.any, address.length) < 0 ||
	    (type == SOCK_STREAM && listen(fd, 4096) < 0))
		return -1;
	return take_fd(&fd);
}

static const char *payload(char **args)
{
	return args[1] ? args[1] : "hello";
}

static int payload_send(int fd, char **args, int flags, const struct address *to)
{
	if (fd < 0)
		return -errno;
	return outcome(sendto(fd, payload(args), strlen(payload(args)), flags | MSG_NOSIGNAL,
			      to ? &to->any : NULL, to ? to->length : 0));
}

static int step_connect(char **args)
{
	auto_close int fd = address_connect(args[0], SOCK_STREAM);

	return payload_send(fd, args, 0, NULL);
}

/* For a peer that drops packets: gives up with EINPROGRESS. */
static int step_knock(char **args)
{
	auto_close int fd = connect_within(args[0], SOCK_STREAM, 1);

	return outcome(fd);
}

static int step_echo(char **args)
{
	auto_close int fd = address_connect(args[0], SOCK_STREAM);
	int r = payload_send(fd, args, 0, NULL);
	char reply;

	if (r < 0)
		return r;

	ssize_t got = read(fd, &reply, 1);
	return got == 0 ? -ECONNRESET : outcome(got);
}

static int step_fastopen(char **args)
{
	struct address address = address_parse(args[0]);
	auto_close int fd = socket_for(&address, SOCK_STREAM, PATIENCE_S);

	return payload_send(fd, args, MSG_FASTOPEN, &address);
}

static int step_send(char **args)
{
	struct address address = address_parse(args[0]);
	auto_close int fd = socket_for(&address, SOCK_DGRAM, PATIENCE_S);

	return payload_send(fd, args, 0, &address);
}

/* IPv4 UDP takes AF_UNSPEC for AF_INET. */
static int step_send_unspecified(char **args)
{
	struct address address = address_parse(args[0]);
	auto_close int fd = socket_for(&address, SOCK_DGRAM, PATIENCE_S);

	address.any.sa_family = AF_UNSPEC;
	return payload_send(fd, args, 0, &address);
}

static int step_send_connected(char **args)
{
	auto_close int fd = address_connect(args[0], SOCK_DGRAM);

	return payload_send(fd, args, 0, NULL);
}

/* As getaddrinfo does, to learn a route. */
static int step_aim(char **args)
{
	auto_close int fd = address_connect(args[0], SOCK_DGRAM);

	return outcome(fd);
}

/* The socket stays open for the steps that follow. */
static int step_listen(char **args)
{
	return outcome(address_listen(args[0], SOCK_STREAM));
}

static int step_bind(char **args)
{
	return outcome(address_listen(args[0], SOCK_DGRAM));
}

static int step_socket(char **args)
{
	auto_close int fd = socket(number(args[0]), number(args[1]), number(args[2]));

	return outcome(fd);
}

static int step_socketpair(char **args)
{
	int pair[2];

	return socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) < 0 ? -errno : outcome(write(pair[0], "x", 1));
}

const struct step socket_steps[] = {
	{ "connect", "ADDRESS", step_connect },
	{ "knock", "ADDRESS", step_knock },
	{ "echo", "ADDRESS", step_echo },
	{ "fastopen", "ADDRESS", step_fastopen },
	{ "send", "ADDRESS", step_send },
	{ "send-unspecified", "ADDRESS", step_send_unspecified },
	{ "send-connected", "ADDRESS", step_send_connected },
	{ "aim", "ADDRESS", step_aim },
	{ "listen", "ADDRESS", step_listen },
	{ "bind", "ADDRESS", step_bind },
	{ "socket", "FAMILY TYPE PROTOCOL", step_socket },
	{ "socketpair", "", step_socketpair },
	{ 0 },
};
