/*
 * Gives every sandbox a resolver. The daemon holds the sockets and never reads them, so queries wait there
 * while the resolver starts again. resolver/resolver.h lists the messages.
 */
#include "daemon/lookups.h"

#include "base/cleanup.h"
#include "daemon/worker.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

/* A resolver that leaves this many ticks' pings unanswered is replaced. */
#define SILENT_TICKS_MAX 8

static struct {
	struct worker *worker;
	unsigned int silent_ticks;
	bool has_spoken;
} resolver;

static cJSON *message_new(const struct sandbox *sandbox)
{
	cJSON *json = cJSON_CreateObject();

	json_set_number(json, "slot", sandbox->slot->index);
	json_set_number(json, "serial", sandbox->slot->serial);
	return json;
}

static void sockets_close(struct lookups *lookups)
{
	while (lookups->socket_count)
		close(lookups->sockets[--lookups->socket_count]);
}

/* A port that the sandbox had before is kept if it is free, for clients whose sockets stay connected to it.
 */
static int socket_open(struct sandbox *sandbox, bool v6, bool tcp, struct error *err)
{
	int family = v6 ? AF_INET6 : AF_INET;
	int type = tcp ? SOCK_STREAM : SOCK_DGRAM;
	uint16_t port = sandbox->slot->dns_ports[v6][tcp];

	int fd = service_socket_open(sandbox, family, type, &port, err);
	if (fd < 0 && port) {
		port = 0;
		fd = service_socket_open(sandbox, family, type, &port, err);
	}
	if (fd < 0)
		return fd;
	sandbox->lookups->sockets[sandbox->lookups->socket_count++] = fd;
	sandbox->slot->dns_ports[v6][tcp] = port;
	return 0;
}

/* A host may have no IPv6. The kernel then refuses DNS over it. */
static int sockets_open(struct sandbox *sandbox, struct error *err)
{
	int r = socket_open(sandbox, false, false, err);

	if (r == 0)
		r = socket_open(sandbox, false, true, err);
	if (r < 0)
		return error_wrap(err, r, "cannot give the sandbox a resolver");
	if (socket_open(sandbox, true, false, err) == 0)
		socket_open(sandbox, true, true, err);
	return 0;
}

static void sockets_lend(const struct sandbox *sandbox)
{
	auto_json cJSON *json = message_new(sandbox);
	struct message message = { .json = json, .fd_count = sandbox->lookups->socket_count };

	json_set_text(json, "op", "serve");
	memcpy(message.fds, sandbox->lookups->sockets, sizeof(sandbox->lookups->sockets));
	worker_send(resolver.worker, &message);
}

static void ping(void)
{
	auto_json cJSON *json = wire_request_new("ping");

	worker_send(resolver.worker, &(struct message){ .json = json });
}

static void on_started(void *context)
{
	struct sandbox *sandbox;
	struct error err;

	resolver.silent_ticks = 0;
	resolver.has_spoken = false;
	ping();
	sandbox_each (sandbox, (struct daemon *)context) {
		if (!sandbox->lookups)
			continue;
		if (!sandbox->lookups->socket_count && sockets_open(sandbox, &err) < 0)
			complain("%s: %s", sandbox->name, err.message);
		sockets_lend(sandbox);
	}
}

/* While no resolver can start, closed sockets make look-ups fail at once instead of timing out. */
static void on_died(void *context)
{
	struct sandbox *sandbox;

	sandbox_each (sandbox, (struct daemon *)context) {
		if (!sandbox->lookups)
			continue;
		queries_record(sandbox, true);
		if (!resolver.has_spoken)
			sockets_close(sandbox->lookups);
	}
}

static void on_message(void *context, struct message *message)
{
	struct daemon *daemon = context;
	struct sandbox *sandbox = daemon->by_slot[json_get_number(message->json, "slot", 0) % SLOTS_MAX];

	resolver.silent_ticks = 0;
	resolver.has_spoken = true;
	if (!sandbox || !sandbox->lookups ||
	    sandbox->slot->serial != json_get_number(message->json, "serial", 0))
		return;

	auto_json cJSON *reply = message_new(sandbox);
	json_set_number(reply, "query", json_get_number(message->json, "query", 0));
	if (strcmp(json_get_text(message->json, "op", ""), "judge") == 0)
		query_judge(sandbox, message->json, reply);
	else
		query_open(sandbox, message->json, reply);
	worker_send(resolver.worker, &(struct message){ .json = reply });
}

static int lookups_start(struct daemon *daemon, struct error *err)
{
	static const struct worker_handlers handlers = { on_started, on_message, on_died };

	resolver.worker = worker_new(daemon, "resolver", &handlers, daemon);
	return resolver.worker ? answers_start(daemon, err)
			       : error_set(err, -ENOMEM, "cannot start the resolver");
}

static void lookups_stop(struct daemon *daemon)
{
	worker_free(take_ptr(&resolver.worker));
}

static int lookups_begin(struct sandbox *sandbox, const struct message *request, cJSON *reply,
			 struct error *err)
{
	sandbox->lookups = calloc(1, sizeof(*sandbox->lookups));
	if (!sandbox->lookups)
		return error_set(err, -ENOMEM, "cannot give the sandbox a resolver");

	int r = answers_begin(sandbox, !request, err);
	if (r < 0) {
		free(take_ptr(&sandbox->lookups));
		return r;
	}
	r = sockets_open(sandbox, err);
	if (r == 0)
		sockets_lend(sandbox);
	return r;
}

static int lookups_reload(struct sandbox *sandbox, const struct rulebook *rulebook, const struct table *table,
			  struct error *err)
{
	if (!sandbox->lookups)
		return error_say(err, -ENOTCONN, "%s has no resolver: restart the daemon", sandbox->name);
	/* Their rule numbers are the old policy's. */
	queries_record(sandbox, false);
	return answers_reload(sandbox, rulebook, table, err);
}

static void lookups_release(struct sandbox *sandbox, bool ended)
{
	if (!sandbox->lookups)
		return;

	auto_json cJSON *json = message_new(sandbox);
	json_set_text(json, "op", "drop");
	worker_send(resolver.worker, &(struct message){ .json = json });
	sockets_close(sandbox->lookups);
	queries_record(sandbox, true);
	answers_release(sandbox, ended);
	free(take_ptr(&sandbox->lookups));
}

static void lookups_tick(struct daemon *daemon)
{
	answers_tick(daemon);
	if (!daemon->sandbox_count || resolver.worker->pid <= 0)
		return;
	if (resolver.silent_ticks++ < SILENT_TICKS_MAX)
		ping();
	else
		kill(resolver.worker->pid, SIGKILL);
}

/* Nothing about a sandbox may follow its `end` record. */
static void lookups_note(struct sandbox *sandbox, const char *type, const cJSON *fields)
{
	if (sandbox->lookups && strcmp(type, "end") == 0)
		queries_record(sandbox, true);
}

SERVICE(lookups, .start = lookups_start, .stop = lookups_stop, .begin = lookups_begin,
	.reload = lookups_reload, .reloaded = answers_reloaded, .release = lookups_release,
	.tick = lookups_tick, .event = answers_event, .note = lookups_note);
