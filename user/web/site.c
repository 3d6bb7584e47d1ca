/* The dashboard's server: who is let in, and what each address gives. */
#include "web/site.h"

#include "audit/export.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/when.h"
#include "web/assets.h"
#include "web/relay.h"

#include <event2/event.h>
#include <event2/keyvalq_struct.h>
#include <sodium.h>
#include <sys/queue.h>

#define DIGITS "0123456789"
#define CONTENT_POLICY                                                                                       \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "      \
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

struct site {
	struct event_base *base;
	struct channel *broker;
	const char *token;
};

static bool is_made_of(const char *text, const char *characters, size_t most)
{
	size_t length = strspn(text, characters);

	return length && length <= most && !text[length];
}

/* Any port will do, since a tunnel may use another. It is a name that lets a foreign page pose as this one.
 */
static bool host_is_own(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!text_starts_with(host, names[i]))
			continue;

		const char *port = host + strlen(names[i]);
		return !*port || (*port == ':' && is_made_of(port + 1, DIGITS, 5));
	}
	return false;
}

/* The token is in the path, not in a cookie, which every other port of this address would be sent too. */
static const char *refusal_of(const struct site *site, struct evhttp_request *request)
{
	const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
	const char *host = evhttp_find_header(headers, "Host");
	const char *origin = evhttp_find_header(headers, "Origin");
	const char *target = evhttp_request_get_uri(request);

	if (!host || !host_is_own(host))
		return "the dashboard answers only to 127.0.0.1 and localhost";
	if (origin && (!text_starts_with(origin, "http://") || strcmp(origin + strlen("http://"), host) != 0))
		return "the dashboard takes no requests from other sites";
	if (strlen(target) < TOKEN_LENGTH + 2 || target[0] != '/' || target[TOKEN_LENGTH + 1] != '/' ||
	    sodium_memcmp(target + 1, site->token, TOKEN_LENGTH) != 0)
		return "this address lacks the token: open the one that `cordon dashboard` printed";
	return NULL;
}

/* Only what has passed here reaches the process with the caller's rights. */
static int parameter_add(cJSON *errand, const char *key, const char *value, struct error *err)
{
	uint64_t since_ns;

	if ((strcmp(key, "sandbox") == 0 && is_made_of(value, DIGITS "abcdef", 16)) ||
	    (strcmp(key, "format") == 0 && export_format_find(value, err)))
		json_set_text(errand, key, value);
	else if (strcmp(key, "after") == 0 && is_made_of(value, DIGITS, 15))
		json_set_number(errand, key, strtoull(value, NULL, 10));
	else if (strcmp(key, "since") == 0 && when_parse(value, when_now_ns(), err, &since_ns) == 0)
		json_set_number(errand, "since_ms", since_ns / NS_PER_MS);
	else
		return error_say(err, -EINVAL, "the parameter \"%.32s\" is unknown, or its value is wrong",
				 key);
	return 0;
}

static int parameters_add(cJSON *errand, struct evhttp_request *request, struct error *err)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	const struct evkeyval *parameter;
	struct evkeyvalq parameters;
	int r = 0;

	if (evhttp_parse_query_str(query ? query : "", &parameters) < 0)
		return error_say(err, -EINVAL, "the query is malformed");
	TAILQ_FOREACH (parameter, &parameters, next)
		if (r == 0)
			r = parameter_add(errand, parameter->key, parameter->value, err);
	evhttp_clear_headers(&parameters);
	return r;
}

static void errand_start(struct site *site, struct evhttp_request *request, const char *op)
{
	auto_json cJSON *errand = wire_request_new(op);
	struct error err;

	if (parameters_add(errand, request, &err) < 0) {
		http_refuse(request, HTTP_BADREQUEST, err.message);
		return;
	}

	const struct export_format *format =
		export_format_find(json_get_text(errand, "format", "jsonl"), &err);
	relay_start(site->broker, errand, request, format->media_type);
}

static bool is_action(const char *name)
{
	return !strcmp(name, "kill") || !strcmp(name, "freeze") || !strcmp(name, "thaw") ||
	       !strcmp(name, "export");
}

static void on_request(struct evhttp_request *request, void *context)
{
	const char *refusal = refusal_of(context, request);

	http_set_header(request, "Content-Security-Policy", CONTENT_POLICY);
	http_set_header(request, "Cross-Origin-Opener-Policy", "same-origin");
	http_set_header(request, "Cross-Origin-Resource-Policy", "same-origin");
	http_set_header(request, "Referrer-Policy", "same-origin");
	if (refusal) {
		http_refuse(request, HTTP_FORBIDDEN, refusal);
		return;
	}

	const char *rest = evhttp_request_get_uri(request) + TOKEN_LENGTH + 2;
	char name[32];
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, "?"), rest);

	const struct asset *asset = asset_find(name);
	if (!asset && !is_action(name) && strcmp(name, "events") != 0) {
		http_refuse(request, HTTP_NOTFOUND, "there is no such page");
	} else if (is_action(name) != (evhttp_request_get_command(request) == EVHTTP_REQ_POST)) {
		http_set_header(request, "Allow", is_action(name) ? "POST" : "GET");
		http_refuse(request, HTTP_BADMETHOD, "actions take POST, and all else GET");
	} else if (asset) {
		http_reply(request, HTTP_OK, asset->media_type, asset->text, strlen(asset->text));
	} else {
		errand_start(context, request, name);
	}
}

static void on_broker_message(void *context, struct message *message)
{
}

static void on_broker_closed(void *context)
{
	event_base_loopbreak(((struct site *)context)->base);
}

int site_run(int listener_fd, int broker_fd, const char token[TOKEN_LENGTH], struct error *err)
{
	static const struct channel_handlers handlers = { on_broker_message, on_broker_closed,
							  .keeps_reading = true };
	static struct site site;

	site = (struct site){ event_base_new(), .token = token };
	int r = http_serve(site.base, listener_fd, on_request, &site, err);
	if (r < 0)
		return r;
	site.broker = channel_new(site.base, broker_fd, &handlers, &site);
	if (!site.broker)
		return error_set(err, -ENOMEM, "cannot serve the page");
	channel_send_text(site.broker, "{}", 2);
	event_base_dispatch(site.base);
	return 0;
}
