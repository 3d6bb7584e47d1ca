/* One api of one sandbox, as the gateway holds it. For user/gateway alone. */
#pragma once

#include "gateway/gateway.h"
#include "gateway/route.h"
#include "policy/api.h"

#include <sys/queue.h>

struct gateway {
	struct event_base *base;
	struct channel *channel;
	struct gateway_limits limits;
	LIST_HEAD(, gate) gates;
	uint64_t last_call;
};

struct gate {
	LIST_ENTRY(gate) link;
	struct gateway *gateway;
	uint64_t id;
	cJSON *entry; /* the daemon's `open` */
	struct api_url url;
	struct route_path base;
	struct routes *routes;
	uint64_t edition;
	int listener;
	struct event *arrival;
	struct event *rest; /* ends a pause for want of descriptors */
	LIST_HEAD(, exchange) exchanges;
	unsigned int exchange_count;
};

/* Sends `fields` to the daemon as a message about this gate, and frees it. */
void gate_tell(struct gate *gate, const char *op, cJSON *fields);

/* Accepts connections again, if there is room for one. */
void gate_listen(struct gate *gate);
