/* The unprivileged processes that the daemon starts, and starts again whenever they die. */
#pragma once

#include "daemon/sandbox.h"
#include "sys/channel.h"

/* A worker is `cordon VERB`. It finds its end of the channel here, and calls privileges_shed first of all. */
#define WORKER_FD 3

struct worker_handlers {
	/* After each start, from the event loop: the new process knows nothing yet. */
	void (*started)(void *context);
	void (*message)(void *context, struct message *message);
	/* After each death. May be NULL. */
	void (*died)(void *context);
};

struct worker {
	LIST_ENTRY(worker) link;
	struct daemon *daemon;
	const char *verb;
	const struct worker_handlers *handlers;
	void *context;
	struct channel *channel; /* NULL while it is down */
	pid_t pid;
	uint64_t started_ns;
	struct event *revival;
};

/* The process starts on the loop's next turn. Returns NULL without memory. */
struct worker *worker_new(struct daemon *daemon, const char *verb, const struct worker_handlers *handlers,
			  void *context);
void worker_free(struct worker *worker);

/* Returns false, sending nothing, while it is down. */
bool worker_send(struct worker *worker, const struct message *message);

/* The first of all workers; LIST_NEXT(worker, link) gives the rest. */
const struct worker *worker_first(void);

/*
 * Makes a non-blocking socket on the loopback address of the sandbox's network namespace, which that sandbox
 * alone can reach. It is bound to `*port`, or with 0 to a free one that it stores there, and listens if it is
 * a stream. Returns the descriptor or a negative errno.
 */
int service_socket_open(const struct sandbox *sandbox, int family, int type, uint16_t *port,
			struct error *err);
