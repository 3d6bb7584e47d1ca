/* A channel ends when its peer goes, whatever it was doing. */
#include "sys/channel.h"

#include "base/cleanup.h"

#include <event2/event.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/socket.h>

#include <cmocka.h>

static void on_message(void *context, struct message *request)
{
	static char blob[4 << 20];

	channel_send(*(struct channel **)context, &(struct message){ request->json, blob, sizeof(blob) });
}

static void on_closed(void *context)
{
	channel_free(take_ptr((struct channel **)context));
}

static void a_peer_that_leaves_before_a_large_reply_is_let_go(void **state)
{
	static const struct channel_handlers handlers = { on_message, on_closed };
	auto_json cJSON *request = wire_request_new("list");
	struct event_base *base = event_base_new();
	struct channel *channel;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	channel = channel_new(base, ends[0], &handlers, &channel);
	assert_int_equal(wire_send(ends[1], &(struct message){ .json = request }), 0);
	close(ends[1]);

	event_base_dispatch(base);
	assert_null(channel);
	event_base_free(base);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		a_peer_that_leaves_before_a_large_reply_is_let_go) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
