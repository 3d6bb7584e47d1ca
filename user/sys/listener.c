/* Listening TCP sockets. */
#include "sys/listener.h"

#include "base/cleanup.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

#define V4_AT 12

union place {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static const uint8_t v4_prefix[V4_AT] = { [10] = 0xff, 0xff };

int listener_open(const uint8_t address[16], uint16_t port)
{
	bool v4 = memcmp(address, v4_prefix, V4_AT) == 0;
	union place place = { .v6 = { v4 ? AF_INET : AF_INET6, htons(port) } };
	auto_close int fd = socket(place.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (v4)
		memcpy(&place.v4.sin_addr, address + V4_AT, sizeof(place.v4.sin_addr));
	else
		memcpy(&place.v6.sin6_addr, address, sizeof(place.v6.sin6_addr));
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &place.any, v4 ? sizeof(place.v4) : sizeof(place.v6)) < 0 || listen(fd, SOMAXCONN) < 0)
		return -errno;
	return take_fd(&fd);
}

static bool option_is(int fd, int option, int wanted)
{
	int value;

	return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof(value) }) == 0 &&
	       value == wanted;
}

int listener_place(int fd, uint8_t ret_address[16], uint16_t *ret_port)
{
	union place place = { 0 };

	if (!option_is(fd, SO_PROTOCOL, IPPROTO_TCP) || !option_is(fd, SO_ACCEPTCONN, 1) ||
	    getsockname(fd, &place.any, &(socklen_t){ sizeof(place) }) < 0)
		return -ENOTSOCK;
	if (place.any.sa_family == AF_INET) {
		memcpy(ret_address, v4_prefix, V4_AT);
		memcpy(ret_address + V4_AT, &place.v4.sin_addr, sizeof(place.v4.sin_addr));
	} else {
		memcpy(ret_address, &place.v6.sin6_addr, sizeof(place.v6.sin6_addr));
	}
	*ret_port = ntohs(place.v4.sin_port);
	return 0;
}
