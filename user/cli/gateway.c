/* cordon gateway: the worker that the daemon starts for one user's `apis`. */
#include "gateway/gateway.h"

#include "cli/verb.h"
#include "daemon/worker.h"
#include "sys/file.h"
#include "sys/privilege.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>

/* It connects as the user who started the sandboxes, so it can reach nothing that they could not. */
static int owner_become(struct error *err)
{
	auto_message struct message greeting = { 0 };

	if (wire_receive(WORKER_FD, &greeting) < 0)
		return error_say(err, -ENOTCONN, "only the daemon starts the gateway");
	file_set(AT_FDCWD, "/proc/self/oom_score_adj", "0");
	return privileges_shed_to(json_get_number(greeting.json, "owner", 0), err);
}

static int gateway_main(int argc, char **argv)
{
	struct error err;

	if (owner_become(&err) < 0) {
		complain("%s", err.message);
		return EXIT_NO;
	}
	signal(SIGPIPE, SIG_IGN);

	struct event_base *base = event_base_new();
	struct gateway *gateway = base ? gateway_new(base, WORKER_FD, GATEWAY_LIMITS) : NULL;
	if (!gateway) {
		complain("the gateway has no memory to start");
		return EXIT_NO;
	}
	event_base_dispatch(base);
	gateway_free(gateway);
	event_base_free(base);
	return 0;
}

VERB(gateway, "gateway", NULL, 0, gateway_main);
