/* Carries each query from a sandbox's desk to the daemon, to the host's servers, and back. */
#include "resolver/resolver.h"

#include "base/cleanup.h"
#include "bpf/abi.h"
#include "resolver/desk.h"
#include "sys/channel.h"

#include <ares.h>
#include <arpa/inet.h>
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

/* What it keeps for the sandbox in one slot. */
struct seat {
	struct resolver *resolver;
	struct desk *desk;
	uint32_t serial;
};

struct resolver {
	struct event_base *base;
	struct channel *channel;
	struct seat seats[SLOTS_MAX];
};

static cJSON *request_new(const char *op, const struct seat *seat, const struct query *query)
{
	cJSON *json = wire_request_new(op);

	json_set_number(json, "slot", seat - seat->resolver->seats);
	json_set_number(json, "serial", seat->serial);
	json_set_number(json, "query", query->number);
	return json;
}

static void on_asked(struct query *query)
{
	const struct seat *seat = query->context;
	auto_json cJSON *json = request_new("judge", seat, query);

	json_set_text(json, "name", query->question.name);
	json_set_number(json, "type", query->question.type);
	json_set_number(json, "port", ntohs(query->client.sin6_port));
	channel_send(seat->resolver->channel, &(struct message){ .json = json });
}

static void on_answered(void *context)
{
	struct query *query = context;
	const struct seat *seat = query->context;
	auto_json cJSON *json = request_new("open", seat, query);
	cJSON *addresses = cJSON_AddArrayToObject(json, "addresses");
	char text[INET6_ADDRSTRLEN];

	upstream_free(take_ptr(&query->upstream));
	for (size_t i = 0; i < query->answer.address_count; i++)
		cJSON_AddItemToArray(addresses,
				     cJSON_CreateString(inet_ntop(AF_INET6, query->answer.addresses[i], text,
								  sizeof(text))));
	channel_send(seat->resolver->channel, &(struct message){ .json = json });
}

static void query_forward(struct resolver *resolver, struct query *query)
{
	query->answer.code = ns_r_servfail;
	query->upstream = upstream_new(resolver->base, query->question.name, query->question.type,
				       &query->answer, on_answered, query);
	if (!query->upstream)
		on_answered(query);
}

static void query_conclude(struct query *query, const cJSON *reply)
{
	struct dns_answer *answer = &query->answer;
	ns_rcode code = json_get_number(reply, "code", ns_r_servfail);

	if (code != ns_r_noerror)
		*answer = (struct dns_answer){ .code = code };
	answer->address_count = MIN(answer->address_count, json_get_number(reply, "count", 0));
	query_reply(query);
}

static void on_message(void *context, struct message *message)
{
	struct resolver *resolver = context;
	struct seat *seat = &resolver->seats[json_get_number(message->json, "slot", 0) % SLOTS_MAX];
	uint32_t serial = json_get_number(message->json, "serial", 0);
	const char *op = json_get_text(message->json, "op", "");

	if (strcmp(op, "ping") == 0) {
		auto_json cJSON *pong = wire_request_new("pong");

		channel_send(resolver->channel, &(struct message){ .json = pong });
	} else if (strcmp(op, "serve") == 0) {
		desk_free(seat->desk);
		*seat = (struct seat){ resolver, desk_new(resolver->base, message, on_asked, seat), serial };
	} else if (strcmp(op, "drop") == 0) {
		desk_free(take_ptr(&seat->desk));
	} else if (seat->desk && seat->serial == serial) {
		struct query *query = desk_query(seat->desk, json_get_number(message->json, "query", 0));

		if (query && strcmp(op, "forward") == 0)
			query_forward(resolver, query);
		else if (query)
			query_conclude(query, message->json);
	}
}

static void on_closed(void *context)
{
	event_base_loopbreak(((struct resolver *)context)->base);
}

int resolver_run(int channel_fd, struct error *err)
{
	static const struct channel_handlers handlers = { on_message, on_closed, .keeps_reading = true };
	auto_free struct resolver *resolver = calloc(1, sizeof(*resolver));
	struct event_base *base =
		resolver && ares_library_init(ARES_LIB_INIT_ALL) == 0 ? event_base_new() : NULL;

	if (!base) {
		close(channel_fd);
		return error_set(err, -ENOMEM, "cannot start the resolver");
	}
	signal(SIGPIPE, SIG_IGN);
	resolver->base = base;
	resolver->channel = channel_new(base, channel_fd, &handlers, resolver);

	int r = resolver->channel ? event_base_dispatch(base) : -1;
	for (size_t i = 0; i < SLOTS_MAX; i++)
		desk_free(resolver->seats[i].desk);
	channel_free(resolver->channel);
	event_base_free(base);
	return r < 0 ? error_say(err, -EBADF, "the resolver has no channel: only the daemon starts it") : 0;
}
