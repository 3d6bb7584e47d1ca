/*
 * An echo server that tells what reached it. It prints "serving", then "ADDRESS accepted" for each connection
 * and "ADDRESS got TEXT" for each read. An internet address takes TCP and UDP, and "dgram:" before a unix one
 * makes it take datagrams.
 */
#include "tests/probe/probe.h"

#include <poll.h>

#define SOCKETS_MAX 512

enum role {
	ROLE_LISTENER,
	ROLE_STREAM,
	ROLE_DATAGRAMS
};

static struct pollfd waits[SOCKETS_MAX];
static struct {
	const char *address;
	enum role role;
} sockets[SOCKETS_MAX];

static int server_add(int fd, const char *address, enum role role)
{
	if (fd < 0)
		return -errno;
	for (size_t i = 0; i < SOCKETS_MAX; i++) {
		if (waits[i].fd < 0) {
			waits[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
			sockets[i].address = address;
			sockets[i].role = role;
			return 0;
		}
	}
	close(fd);
	return -EMFILE;
}

static int server_bind(const char *address)
{
	if (strncmp(address, "dgram:", 6) == 0)
		return server_add(address_listen(address + 6, SOCK_DGRAM), address + 6, ROLE_DATAGRAMS);

	int r = server_add(address_listen(address, SOCK_STREAM), address, ROLE_LISTENER);
	if (r < 0 || address_parse(address).any.sa_family == AF_UNIX)
		return r;
	return server_add(address_listen(address, SOCK_DGRAM), address, ROLE_DATAGRAMS);
}

static void server_answer(size_t i)
{
	char text[4096];

	if (sockets[i].role == ROLE_LISTENER) {
		printf("%s accepted\n", sockets[i].address);
		server_add(accept(waits[i].fd, NULL, NULL), sockets[i].address, ROLE_STREAM);
		return;
	}

	ssize_t length = recv(waits[i].fd, text, sizeof(text), MSG_DONTWAIT);
	if (length > 0)
		printf("%s got %.*s\n", sockets[i].address, (int)length, text);
	if (sockets[i].role != ROLE_STREAM)
		return;
	if (length > 0)
		send(waits[i].fd, text, length, MSG_DONTWAIT | MSG_NOSIGNAL);
	else
		close_fd(&waits[i].fd);
}

static int step_serve(char **args)
{
	for (size_t i = 0; i < SOCKETS_MAX; i++)
		waits[i].fd = -1;
	for (; *args; args++) {
		int r = server_bind(*args);
		if (r < 0)
			return r;
	}
	puts("serving");
	while (poll(waits, SOCKETS_MAX, -1) >= 0)
		for (size_t i = 0; i < SOCKETS_MAX; i++)
			if (waits[i].revents)
				server_answer(i);
	return -errno;
}

const struct step server_steps[] = {
	{ "serve", "ADDRESS...", step_serve },
	{ 0 },
};
