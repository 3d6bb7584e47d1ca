/* A launcher's hold on its sandbox: enough to kill it and to see it die, with or without the daemon. */
#pragma once

#include "sys/wire.h"

struct hold {
	int daemon_fd;
	struct message grant; /* the daemon's reply to `start` */
	cJSON *secrets;	      /* of `apis`, to give to each new daemon; or NULL */
	uint64_t timeout_ms;
	uint64_t deadline_ns; /* on the steady clock, or 0 */
};

#define auto_hold __attribute__((cleanup(hold_free)))

/* Call once the grant has arrived. */
int hold_take(struct hold *hold, struct error *err);
void hold_free(struct hold *hold);

const char *hold_id(const struct hold *hold);

/* The cgroup to clone into, or -1 for a caller who is not root. */
int hold_cgroup(const struct hold *hold);

/* Has the daemon move a child into the sandbox. */
int hold_enter(struct hold *hold, pid_t pid, struct error *err);

bool hold_is_tripped(const struct hold *hold);

/* True if the sandbox has outrun its timeout with no daemon to see to it. A daemon knows of any reload. */
bool hold_is_overdue(const struct hold *hold);

void hold_kill(const struct hold *hold);

/* Connects again if the daemon has been replaced, and returns true if it did. */
bool hold_reconnect(struct hold *hold);

/* Ends the sandbox, waits until it is empty, and says how it ended as far as that can be known. */
cJSON *hold_finish(struct hold *hold, int status, bool timed_out);
