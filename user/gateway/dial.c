/* Opens a connection to an api's host: the look-up, each address in turn, then TLS. */
#include "gateway/dial.h"

#include "base/cleanup.h"
#include "gateway/lookup.h"
#include "gateway/tls.h"

#include <arpa/inet.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>

/* An address that stays silent gets this share of a step while there are others to try. */
#define HASTE 8

struct dial {
	struct event_base *base;
	const struct api_url *url;
	char host[HOST_NAME_SIZE];
	unsigned int step_ms;
	dial_done *done;
	void *context;
	struct event *waiting;
	int fd; /* the look-up's, then each attempt's */
	struct lookup_answer answer;
	unsigned int tried;
	struct bufferevent *stream;
	struct error err;
};

void dial_free(struct dial *dial)
{
	if (!dial)
		return;
	if (dial->waiting)
		event_free(dial->waiting);
	if (dial->stream)
		bufferevent_free(dial->stream);
	close_fd(&dial->fd);
	free(dial);
}

static void dial_finish(struct dial *dial, bool connected)
{
	struct bufferevent *stream = connected ? take_ptr(&dial->stream) : NULL;
	struct dial last = *dial;

	dial_free(dial);
	last.done(last.context, stream, last.err.message);
}

static int step_await(struct dial *dial, int fd, short what, unsigned int wait_ms, event_callback_fn next)
{
	struct timeval wait = timeval_of_ms(wait_ms);

	if (dial->waiting)
		event_free(dial->waiting);
	dial->waiting = event_new(dial->base, fd, what, next, dial);
	return dial->waiting && event_add(dial->waiting, &wait) == 0
		       ? 0
		       : error_set(&dial->err, -ENOMEM, "cannot wait");
}

static void on_handshake(struct bufferevent *stream, short what, void *context)
{
	struct dial *dial = context;

	if (what != BEV_EVENT_CONNECTED)
		tls_describe_failure(stream, &dial->err);
	dial_finish(dial, what == BEV_EVENT_CONNECTED);
}

static void on_handshake_late(int fd, short what, void *context)
{
	struct dial *dial = context;

	error_say(&dial->err, -ETIMEDOUT, "the TLS handshake timed out");
	dial_finish(dial, false);
}

static void stream_open(struct dial *dial)
{
	setsockopt(dial->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (dial->url->secure)
		tls_open(dial->base, dial->fd, dial->host, &dial->err, &dial->stream);
	else if (!(dial->stream = bufferevent_socket_new(dial->base, dial->fd,
							 BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS)))
		error_set(&dial->err, -ENOMEM, "cannot connect");
	if (dial->stream)
		dial->fd = -1;

	if (!dial->stream || !dial->url->secure)
		dial_finish(dial, dial->stream != NULL);
	else if (step_await(dial, -1, 0, dial->step_ms, on_handshake_late) < 0)
		dial_finish(dial, false);
	else
		bufferevent_setcb(dial->stream, NULL, NULL, on_handshake, dial);
}

static void on_connected(int fd, short what, void *context);

static void address_try_next(struct dial *dial)
{
	while (dial->tried < dial->answer.count) {
		const union socket_address *address = &dial->answer.addresses[dial->tried++];
		bool last = dial->tried == dial->answer.count;

		close_fd(&dial->fd);
		dial->fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
		if (dial->fd >= 0 &&
		    (connect(dial->fd, &address->any, sizeof(*address)) == 0 || errno == EINPROGRESS)) {
			if (step_await(dial, dial->fd, EV_WRITE, dial->step_ms / (last ? 1 : HASTE),
				       on_connected) == 0)
				return;
		} else if (!dial->err.message[0]) {
			/* Having no route for one family says less than what an earlier address answered. */
			error_set(&dial->err, -errno, "cannot connect");
		}
	}
	dial_finish(dial, false);
}

static void on_connected(int fd, short what, void *context)
{
	struct dial *dial = context;
	int failure = ETIMEDOUT;

	if (what & EV_WRITE)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof(failure) });
	if (!failure) {
		stream_open(dial);
		return;
	}
	error_set(&dial->err, -failure, "cannot connect");
	address_try_next(dial);
}

static void on_looked_up(int fd, short what, void *context)
{
	struct dial *dial = context;

	if (read(fd, &dial->answer, sizeof(dial->answer)) != sizeof(dial->answer))
		error_say(&dial->err, -ETIMEDOUT, "cannot look up its name: no answer came in time");
	else if (!dial->answer.count)
		error_say(&dial->err, -ENOENT, "cannot look up its name: %s",
			  gai_strerror(dial->answer.status));
	address_try_next(dial);
}

static void host_spell(const struct endpoint *endpoint, char host[HOST_NAME_SIZE])
{
	struct in6_addr address;

	memcpy(&address, endpoint->address, sizeof(address));
	if (endpoint->kind == ENDPOINT_NAME)
		memcpy(host, endpoint->name, HOST_NAME_SIZE);
	else if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr[12], host, HOST_NAME_SIZE);
	else
		inet_ntop(AF_INET6, &address, host, HOST_NAME_SIZE);
}

struct dial *dial_start(struct event_base *base, const struct api_url *url, unsigned int step_ms,
			dial_done *done, void *context, struct error *err)
{
	struct dial *dial = malloc(sizeof(*dial));
	int r = -ENOMEM;

	if (dial) {
		*dial = (struct dial){
			.base = base, .url = url, .step_ms = step_ms, .done = done, .context = context
		};
		host_spell(&url->endpoint, dial->host);
		dial->fd = lookup_start(dial->host, url->endpoint.port);
		r = dial->fd < 0 ? dial->fd : step_await(dial, dial->fd, EV_READ, step_ms, on_looked_up);
	}
	if (r == 0)
		return dial;
	dial_free(dial);
	error_set(err, r, "cannot look up its name");
	return NULL;
}
