/* Looks a host name up as the host's own programs do, without blocking the event loop. */
#pragma once

#include <netinet/in.h>

#define LOOKUP_ADDRESSES_MAX 8

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct lookup_answer {
	int status; /* getaddrinfo's */
	unsigned int count;
	union socket_address addresses[LOOKUP_ADDRESSES_MAX];
};

/*
 * Returns a descriptor from which one struct lookup_answer can be read when it is ready, or a negative errno.
 * Closing it abandons the look-up.
 */
int lookup_start(const char *host, uint16_t port);
