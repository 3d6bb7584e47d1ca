/*
 * The gateway: forwards sandboxes' API requests with their secrets, as the daemon allows each one.
 *
 * A gate is one api of one sandbox, and a call is one request. Every message has `op` and `gate`, a number.
 *
 * From the daemon:
 *   open       url, headers (an object, with the secrets filled in), and the listening socket
 *   rules      allow, and the `edition` of the policy that it comes from
 *   close
 *   verdict    call; then `again` if the edition was stale, or status, why and retry_after_s to refuse it
 * To the daemon:
 *   ask        call, port (the client's), method, path, edition; `match` (its place in allow) or `barred`
 * (why) check      call: may the bytes of its body that have been read since be sent? answered   call, status
 *   done       call, status, request_bytes, response_bytes, and the `cause` of a failure
 *   garbled    port, status, cause: what arrived was no request
 */
#pragma once

#include <stdbool.h>

struct event_base;
struct gateway;

struct gateway_limits {
	unsigned int connections; /* to one gate; more wait their turn */
	unsigned int head_ms;	  /* for a request to begin, and again for its head to end */
	unsigned int dial_ms;	  /* for each step of reaching the upstream */
	unsigned int silence_ms;  /* with no byte moving either way */
	unsigned int linger_ms;	  /* for the client to stop sending after a last answer */
};

#define GATEWAY_LIMITS ((struct gateway_limits){ 256, 60000, 20000, 600000, 30000 })

/* Takes `daemon_fd`. It breaks the loop when the daemon goes. Returns NULL without memory. */
struct gateway *gateway_new(struct event_base *base, int daemon_fd, struct gateway_limits limits);
void gateway_free(struct gateway *gateway);
