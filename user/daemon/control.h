/* The control socket: who may ask, and which handler answers. */
#pragma once

#include "daemon/daemon.h"
#include "sys/channel.h"

#include <sys/socket.h>

struct client {
	LIST_ENTRY(client) link;
	struct daemon *daemon;
	struct channel *channel;
	struct ucred peer;
	struct account *account;
	char user[64];
	uint64_t connected_ns;
	bool has_asked;
	uint32_t awaited; /* the serial of the sandbox whose end it is waiting for, or 0 */
	/* For a client that watches the record. */
	LIST_ENTRY(client) watch_link;
	bool watching;
	bool thorough; /* it would rather lag than skip records */
	char *watched; /* a sandbox's name or id, or NULL for all that it may see */
	uint64_t skipped;
};

/* A handler returns this to say that the reply comes later, through client_reply. */
#define REPLY_LATER 1

struct request_kind {
	const char *op;
	bool root_only;
	/* Fills `reply`, which starts as an empty object and owns its descriptors. A failure is sent as a
	 * refusal. */
	int (*handle)(struct client *client, struct message *request, struct error *err,
		      struct message *reply);
};

#define REQUEST(id, ...)                                                                                     \
	static const struct request_kind request_##id = { #id, __VA_ARGS__ };                                \
	static const struct request_kind *const request_row_##id                                             \
		__attribute__((used, section("requests"))) = &request_##id

/* Binds the socket, so that clients queue while the rest starts. control_serve lets them in. */
int control_open(struct daemon *daemon, struct error *err);
int control_serve(struct daemon *daemon, struct error *err);
void control_close(struct daemon *daemon);

/* Drops clients that have connected and asked nothing. */
void control_tick(struct daemon *daemon);

void client_reply(struct client *client, const cJSON *reply);

/* Gives `reply` to every client that awaits the end of the sandbox with this serial. */
void control_answer_waiters(struct daemon *daemon, uint32_t serial, const cJSON *reply);

/* An audit_listener: passes a record to those who watch. One who lags misses some, and is told how many. */
void control_broadcast(void *daemon, const struct audit_subject *subject, const char *line, size_t length);

/* Records an operator's action. `request` may say `"via": "dashboard"`. `sandbox` may be NULL. */
void action_record(const struct client *client, const struct message *request, const struct sandbox *sandbox,
		   const char *action);

/* Adds `caller` and `caller_uid`, and the `sudo_user` that a request from root names. */
void caller_describe(const struct client *client, const struct message *request, cJSON *fields);
