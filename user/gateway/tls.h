/* TLS to an upstream, verified against the system's roots. */
#pragma once

#include "base/error.h"

struct bufferevent;
struct event_base;

/* Starts a handshake with `host`, a name or an address, on a connected socket. It takes `fd` if it succeeds.
 */
int tls_open(struct event_base *base, int fd, const char *host, struct error *err,
	     struct bufferevent **ret_stream);

/* Says why the handshake failed. */
void tls_describe_failure(struct bufferevent *stream, struct error *err);
