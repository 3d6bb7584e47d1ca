/* The state of an exchange, and the moves that take it from one stage to another. */
#include "gateway/stage.h"

#include "base/cleanup.h"
#include "gateway/dial.h"

#include <event2/event.h>

void stage_enter(struct exchange *exchange, enum stage stage)
{
	const struct gateway_limits *limits = &exchange->gate->gateway->limits;
	struct timeval wait = timeval_of_ms(stage == STAGE_HEAD	       ? limits->head_ms
					    : stage == STAGE_LINGERING ? limits->linger_ms
								       : limits->silence_ms);

	exchange->stage = stage;
	evtimer_add(exchange->timer, &wait);
}

void head_send(struct exchange *exchange, struct bufferevent *to, const struct buffer *head, enum stage next)
{
	stage_enter(exchange,
		    head->failed || bufferevent_write(to, head->data, head->length) < 0 ? STAGE_OVER : next);
}

void request_await(struct exchange *exchange)
{
	http_begin(&exchange->request, HTTP_REQUEST);
	http_begin(&exchange->response, HTTP_RESPONSE);
	route_path_free(&exchange->path);
	exchange->call = exchange->status = exchange->asked_bytes = exchange->cleared_bytes = 0;
	stage_enter(exchange, STAGE_HEAD);
}

void upstream_drop(struct exchange *exchange)
{
	dial_free(take_ptr(&exchange->dial));
	if (exchange->upstream)
		bufferevent_free(take_ptr(&exchange->upstream));
	exchange->upstream_end = 0;
}

cJSON *call_describe(const struct exchange *exchange)
{
	cJSON *fields = cJSON_CreateObject();

	json_set_number(fields, "call", exchange->call);
	json_set_number(fields, "port", exchange->port);
	json_set_number(fields, "status", exchange->status);
	return fields;
}

void call_finish(struct exchange *exchange, const char *cause)
{
	if (!exchange->admitted)
		return;

	cJSON *fields = call_describe(exchange);
	json_set_number(fields, "request_bytes", exchange->request.body_bytes);
	json_set_number(fields, "response_bytes", exchange->response.body_bytes);
	json_set_text(fields, "cause", cause);
	gate_tell(exchange->gate, "done", fields);
	exchange->admitted = false;
}

void exchange_refuse(struct exchange *exchange, struct refusal refusal)
{
	auto_buffer struct buffer answer = { 0 };

	upstream_drop(exchange);
	stage_enter(exchange, STAGE_FLUSHING);
	if (!exchange->status) {
		exchange->status = refusal.status;
		head_add_refusal(&answer, &refusal, exchange->request.parser.method != HTTP_HEAD);
		head_send(exchange, exchange->client, &answer, STAGE_FLUSHING);
	}
	call_finish(exchange, refusal.why);
}

void upstream_blame(struct exchange *exchange, unsigned int status, const char *cause, const char *detail)
{
	struct error err;

	error_say(&err, 0, "%s: %s%s", exchange->gate->url.authority, cause, detail);
	exchange_refuse(exchange, (struct refusal){ status, err.message });
}

void client_blame(struct exchange *exchange, unsigned int status, const char *fault)
{
	struct error err;

	error_say(&err, 0, "a bad request: %s", fault);
	exchange_refuse(exchange, (struct refusal){ status, err.message });
	if (exchange->call)
		return;

	cJSON *fields = call_describe(exchange);
	json_set_text(fields, "cause", err.message);
	gate_tell(exchange->gate, "garbled", fields);
}
