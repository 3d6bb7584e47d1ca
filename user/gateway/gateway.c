/* Keeps the gates that the daemon opens, and accepts their connections. */
#include "base/cleanup.h"
#include "gateway/exchange.h"
#include "gateway/gate.h"
#include "sys/channel.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <string.h>

void gate_tell(struct gate *gate, const char *op, cJSON *fields)
{
	json_set_text(fields, "op", op);
	json_set_number(fields, "gate", gate->id);
	channel_send(gate->gateway->channel, &(struct message){ .json = fields });
	cJSON_Delete(fields);
}

void gate_listen(struct gate *gate)
{
	if (gate->exchange_count < gate->gateway->limits.connections)
		event_add(gate->arrival, NULL);
	else
		event_del(gate->arrival);
}

static void on_rested(int fd, short what, void *context)
{
	gate_listen(context);
}

static void on_arrival(int listener, short what, void *context)
{
	struct sockaddr_in peer = { 0 };
	struct gate *gate = context;
	int fd = accept4(listener, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) },
			 SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0) {
		exchange_start(gate, fd, ntohs(peer.sin_port));
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		event_del(gate->arrival);
		evtimer_add(gate->rest, &(struct timeval){ .tv_sec = 1 });
	}
}

static void gate_free(struct gate *gate)
{
	exchanges_drop(gate);
	if (gate->arrival)
		event_free(gate->arrival);
	if (gate->rest)
		event_free(gate->rest);
	close_fd(&gate->listener);
	routes_free(gate->routes);
	route_path_free(&gate->base);
	cJSON_Delete(gate->entry);
	LIST_REMOVE(gate, link);
	free(gate);
}

static bool gate_open(struct gateway *gateway, struct message *message)
{
	struct gate *gate = malloc(sizeof(*gate));
	if (!gate)
		return false;

	*gate = (struct gate){ .gateway = gateway, .id = json_get_number(message->json, "gate", 0) };
	gate->entry = take_ptr(&message->json);
	gate->listener = message_take_fd(message, 0);
	gate->arrival = event_new(gateway->base, gate->listener, EV_READ | EV_PERSIST, on_arrival, gate);
	gate->rest = evtimer_new(gateway->base, on_rested, gate);
	LIST_INSERT_HEAD(&gateway->gates, gate, link);
	if (gate->listener < 0 || !gate->arrival || !gate->rest ||
	    api_url_parse(json_get_text(gate->entry, "url", ""), &gate->url) ||
	    !route_path_read(&gate->base, gate->url.path, gate->url.path_length))
		return false;
	gate_listen(gate);
	return true;
}

static bool gate_obey(struct gate *gate, const char *op, const cJSON *message)
{
	if (strcmp(op, "verdict") == 0) {
		exchanges_hear(gate, message);
	} else if (strcmp(op, "close") == 0) {
		gate_free(gate);
	} else if (strcmp(op, "rules") == 0) {
		routes_free(gate->routes);
		gate->routes = routes_new(json_get(message, "allow"), &gate->base);
		gate->edition = json_get_number(message, "edition", 0);
		return gate->routes != NULL;
	}
	return true;
}

static void on_closed(void *context)
{
	event_base_loopbreak(((struct gateway *)context)->base);
}

/* A gateway that cannot do as it is told stops, and the daemon starts another. */
static void on_message(void *context, struct message *message)
{
	const char *op = json_get_text(message->json, "op", "");
	uint64_t id = json_get_number(message->json, "gate", 0);
	struct gateway *gateway = context;
	struct gate *gate;

	LIST_FOREACH (gate, &gateway->gates, link)
		if (gate->id == id)
			break;
	if (gate ? gate_obey(gate, op, message->json)
		 : strcmp(op, "open") != 0 || gate_open(gateway, message))
		return;
	complain("the gateway cannot set up an api");
	on_closed(gateway);
}

struct gateway *gateway_new(struct event_base *base, int daemon_fd, struct gateway_limits limits)
{
	static const struct channel_handlers handlers = { on_message, on_closed, .keeps_reading = true };
	auto_free struct gateway *gateway = malloc(sizeof(*gateway));

	if (!gateway) {
		close(daemon_fd);
		return NULL;
	}
	*gateway = (struct gateway){ .base = base, .limits = limits };
	gateway->channel = channel_new(base, daemon_fd, &handlers, gateway);
	return gateway->channel ? take_ptr(&gateway) : NULL;
}

void gateway_free(struct gateway *gateway)
{
	if (!gateway)
		return;
	for (struct gate *gate = LIST_FIRST(&gateway->gates), *next; gate; gate = next) {
		next = LIST_NEXT(gate, link);
		gate_free(gate);
	}
	channel_free(gateway->channel);
	free(gateway);
}
