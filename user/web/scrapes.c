/* The worker that answers Prometheus. */
#include "web/scrapes.h"

#include "base/cleanup.h"
#include "base/when.h"
#include "sys/wire.h"
#include "web/http.h"

#include <event2/event.h>
#include <poll.h>
#include <string.h>

/* Anyone who reaches the port may ask, and the daemon reads every cgroup to answer. */
#define FRESH_NS (500 * NS_PER_MS)
#define DAEMON_WAIT_NS (5 * NS_PER_S)

struct scrapes {
	struct event_base *base;
	int daemon_fd;
	struct message metrics;
	uint64_t answered_ns;
	uint64_t asked_ns; /* 0 unless an answer is due */
};

/* Waits only for the time left to the first who asked, so a daemon that hangs fails scrapes at once. */
static int metrics_refresh(struct scrapes *scrapes)
{
	uint64_t now_ns = when_steady_ns();

	if (scrapes->answered_ns && now_ns - scrapes->answered_ns < FRESH_NS)
		return 0;
	if (!scrapes->asked_ns) {
		auto_json cJSON *request = wire_request_new("metrics");

		scrapes->asked_ns = now_ns;
		wire_send(scrapes->daemon_fd, &(struct message){ .json = request });
	}

	uint64_t due_ns = scrapes->asked_ns + DAEMON_WAIT_NS;
	int left_ms = due_ns > now_ns ? (int)((due_ns - now_ns) / NS_PER_MS) : 0;
	if (poll(&(struct pollfd){ scrapes->daemon_fd, POLLIN }, 1, left_ms) <= 0)
		return -ETIMEDOUT;

	message_free(&scrapes->metrics);
	int r = wire_receive(scrapes->daemon_fd, &scrapes->metrics);
	if (r < 0)
		event_base_loopbreak(scrapes->base);
	scrapes->asked_ns = 0;
	scrapes->answered_ns = when_steady_ns();
	/* An answer that has lain unread is as old as its question. */
	if (r == 0 && !left_ms) {
		scrapes->answered_ns = 0;
		return -EAGAIN;
	}
	return r;
}

static void on_request(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct scrapes *scrapes = context;

	if (!path || strcmp(path, "/metrics") != 0) {
		http_refuse(request, HTTP_NOTFOUND, "the metrics are at /metrics");
		return;
	}

	int r = metrics_refresh(scrapes);
	if (r == -EAGAIN)
		r = metrics_refresh(scrapes);
	if (r < 0 || !scrapes->metrics.blob)
		http_refuse(request, HTTP_SERVUNAVAIL, "the daemon does not answer");
	else
		http_reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
			   scrapes->metrics.blob, scrapes->metrics.blob_bytes);
}

int scrapes_serve(int daemon_fd, struct error *err)
{
	static struct scrapes scrapes;
	auto_message struct message first = { 0 };

	if (wire_receive(daemon_fd, &first) < 0 || first.fd_count != 1)
		return error_say(err, -EINVAL,
				 "only the daemon starts this: see \"metrics\" in its configuration");

	scrapes = (struct scrapes){ event_base_new(), daemon_fd };
	int r = http_serve(scrapes.base, message_take_fd(&first, 0), on_request, &scrapes, err);
	if (r == 0)
		event_base_dispatch(scrapes.base);
	return r;
}
