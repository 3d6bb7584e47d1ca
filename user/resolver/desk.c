/* One sandbox's DNS sockets. A sandbox that asks too much waits in its own sockets' queues. */
#include "resolver/desk.h"

#include "base/cleanup.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>

#define QUERY_BYTES_MAX 4096
#define QUERIES_MAX 64
#define CALLERS_MAX 16
#define CALLER_IDLE_S 10
/* Once all desks together hold CROWD queries and callers, each may have only a few of either. */
#define CROWD 2048
#define CROWDED_MAX 2

/* A TCP connection. Its queries are taken one at a time. */
struct caller {
	LIST_ENTRY(caller) link;
	struct desk *desk;
	struct bufferevent *stream;
	struct sockaddr_in6 client;
};

struct desk {
	struct event_base *base;
	void (*asked)(struct query *query);
	void *context;
	uint32_t last_number;
	size_t socket_count;
	struct event *sockets[WIRE_MAX_FDS];
	size_t query_count;
	size_t caller_count;
	LIST_HEAD(, query) queries;
	LIST_HEAD(, caller) callers;
};

static size_t crowd;

static void on_datagram(int fd, short what, void *context);

/* Listens on just those sockets from which it has room to take more. */
static void desk_pace(struct desk *desk)
{
	for (size_t i = 0; i < desk->socket_count; i++) {
		bool datagrams = event_get_callback(desk->sockets[i]) == on_datagram;
		size_t most = datagrams ? QUERIES_MAX : CALLERS_MAX;

		if ((datagrams ? desk->query_count : desk->caller_count) <
		    (crowd < CROWD ? most : CROWDED_MAX))
			event_add(desk->sockets[i], NULL);
		else
			event_del(desk->sockets[i]);
	}
}

static void desk_count(struct desk *desk, size_t *count, int change)
{
	*count += change;
	crowd += change;
	desk_pace(desk);
}

static void query_free(struct query *query)
{
	upstream_free(query->upstream);
	LIST_REMOVE(query, link);
	desk_count(query->desk, &query->desk->query_count, -1);
	free(query);
}

void query_reply(struct query *query)
{
	auto_buffer struct buffer reply = { 0 };

	dns_reply_write(&reply, &query->question, &query->answer,
			query->caller ? NS_MAXMSG : query->question.udp_bytes);
	if (query->caller) {
		uint16_t length = htons(reply.length);

		bufferevent_write(query->caller->stream, &length, sizeof(length));
		bufferevent_write(query->caller->stream, reply.data, reply.length);
	} else if (!reply.failed) {
		sendto(query->fd, reply.data, reply.length, MSG_DONTWAIT, (struct sockaddr *)&query->client,
		       sizeof(query->client));
	}
	query_free(query);
}

/* Returns false if no reply will come. */
static bool query_take(struct desk *desk, const uint8_t *bytes, size_t length, struct caller *caller, int fd,
		       const struct sockaddr_in6 *client)
{
	struct query *query = malloc(sizeof(*query));
	if (!query)
		return false;

	*query = (struct query){ .desk = desk,
				 .context = desk->context,
				 .number = ++desk->last_number,
				 .caller = caller,
				 .fd = fd,
				 .client = *client };
	int code = dns_question_read(bytes, length, &query->question);
	if (code < 0) {
		free(query);
		return false;
	}

	LIST_INSERT_HEAD(&desk->queries, query, link);
	desk_count(desk, &desk->query_count, 1);
	query->answer.code = code;
	if (code)
		query_reply(query);
	else
		desk->asked(query);
	return true;
}

static void on_datagram(int fd, short what, void *context)
{
	struct sockaddr_in6 client = { 0 };
	uint8_t bytes[QUERY_BYTES_MAX];

	ssize_t length = recvfrom(fd, bytes, sizeof(bytes), MSG_DONTWAIT, (struct sockaddr *)&client,
				  &(socklen_t){ sizeof(client) });
	if (length > 0)
		query_take(context, bytes, length, NULL, fd, &client);
}

static void caller_free(struct caller *caller)
{
	bufferevent_free(caller->stream);
	LIST_REMOVE(caller, link);
	desk_count(caller->desk, &caller->desk->caller_count, -1);
	free(caller);
}

/*
 * Runs when bytes arrive, and when a reply has gone. In between the stream neither reads nor writes, so no
 * event can free a caller whose query is open.
 */
static void on_caller_ready(struct bufferevent *stream, void *context)
{
	struct evbuffer *input = bufferevent_get_input(stream);
	struct caller *caller = context;
	uint8_t bytes[NS_INT16SZ + QUERY_BYTES_MAX];

	ssize_t held = evbuffer_copyout(input, bytes, sizeof(bytes));
	size_t length = held >= NS_INT16SZ ? ns_get16(bytes) : 0;
	if (length > QUERY_BYTES_MAX) {
		caller_free(caller);
	} else if (held < (ssize_t)(NS_INT16SZ + length)) {
		bufferevent_enable(stream, EV_READ);
	} else {
		bufferevent_disable(stream, EV_READ);
		evbuffer_drain(input, NS_INT16SZ + length);
		if (!query_take(caller->desk, bytes + NS_INT16SZ, length, caller, -1, &caller->client))
			caller_free(caller);
	}
}

static void on_caller_gone(struct bufferevent *stream, short what, void *context)
{
	caller_free(context);
}

static void on_call(int listener, short what, void *context)
{
	const struct timeval idle = { .tv_sec = CALLER_IDLE_S };
	struct sockaddr_in6 client = { 0 };
	struct desk *desk = context;

	auto_close int fd = accept4(listener, (struct sockaddr *)&client, &(socklen_t){ sizeof(client) },
				    SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct caller *caller = fd < 0 ? NULL : malloc(sizeof(*caller));
	struct bufferevent *stream =
		caller ? bufferevent_socket_new(desk->base, fd, BEV_OPT_CLOSE_ON_FREE) : NULL;
	if (!stream) {
		free(caller);
		return;
	}

	take_fd(&fd);
	*caller = (struct caller){ .desk = desk, .stream = stream, .client = client };
	LIST_INSERT_HEAD(&desk->callers, caller, link);
	desk_count(desk, &desk->caller_count, 1);
	bufferevent_setcb(stream, on_caller_ready, on_caller_ready, on_caller_gone, caller);
	bufferevent_set_timeouts(stream, &idle, &idle);
	bufferevent_enable(stream, EV_READ);
}

struct desk *desk_new(struct event_base *base, struct message *sockets, void (*asked)(struct query *query),
		      void *context)
{
	struct desk *desk = malloc(sizeof(*desk));
	if (!desk)
		return NULL;

	*desk = (struct desk){ .base = base, .asked = asked, .context = context };
	for (size_t i = 0; i < sockets->fd_count; i++) {
		int type = 0;

		getsockopt(sockets->fds[i], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
		desk->sockets[i] = event_new(base, sockets->fds[i], EV_READ | EV_PERSIST,
					     type == SOCK_STREAM ? on_call : on_datagram, desk);
		if (!desk->sockets[i]) {
			desk_free(desk);
			return NULL;
		}
		message_take_fd(sockets, desk->socket_count++);
	}
	desk_pace(desk);
	return desk;
}

void desk_free(struct desk *desk)
{
	if (!desk)
		return;
	while (desk->socket_count) {
		struct event *event = desk->sockets[--desk->socket_count];
		int fd = event_get_fd(event);

		event_free(event);
		close(fd);
	}
	for (struct query *query = LIST_FIRST(&desk->queries), *next; query; query = next) {
		next = LIST_NEXT(query, link);
		query_free(query);
	}
	for (struct caller *caller = LIST_FIRST(&desk->callers), *next; caller; caller = next) {
		next = LIST_NEXT(caller, link);
		caller_free(caller);
	}
	free(desk);
}

struct query *desk_query(const struct desk *desk, uint32_t number)
{
	struct query *query;

	LIST_FOREACH (query, &desk->queries, link)
		if (query->number == number)
			break;
	return query;
}
