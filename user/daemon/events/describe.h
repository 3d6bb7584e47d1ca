/* Puts the kernel's events into words. */
#pragma once

#include "daemon/sandbox/sandbox.h"

/* Holds the text that an audit_event points into. It starts zeroed, and can serve many events in turn. */
struct wording {
	struct buffer target;
	struct buffer host;
	struct buffer to;
	struct buffer exe;
	struct buffer rule;
	struct buffer fix;
};

#define auto_wording __attribute__((cleanup(wording_free)))

void wording_free(struct wording *wording);

/* Sets an event's verdict, rule, source and fix. Its op and target must be set. */
void verdict_describe(const struct descriptions *descriptions, unsigned int rule, enum verdict verdict,
		      struct wording *wording, struct audit_event *event);

/* `epoch_ns` is when the host booted. The result points into `wording`. */
struct audit_event event_describe(const struct sandbox *sandbox, const struct kernel_event *raw,
				  uint64_t epoch_ns, struct wording *wording);

/*
 * Makes `event`, the description of `before`, that of `raw` if they are of one series: allowed by the same
 * rule, to the same process, each on one path. Otherwise it changes nothing, and returns false.
 */
bool event_describe_next(const struct kernel_event *before, const struct kernel_event *raw, uint64_t epoch_ns,
			 struct wording *wording, struct audit_event *event);

/* Adds 192.0.2.1:443 or [2001:db8::1]:443. */
void peer_add(struct buffer *out, const struct peer *peer);
