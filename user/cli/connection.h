/* The command line's side of the control socket. */
#pragma once

#include "sys/wire.h"

/* Connects to the daemon, which root's call starts if none runs. Returns a descriptor or a negative errno. */
int connection_open(struct error *err);

/* Waits for the sole right to start a daemon, which lasts while the returned descriptor is open. */
int connection_start_lock(struct error *err);

/* Makes {"op": op}, naming the user behind sudo, and `sandbox` unless that is NULL. */
cJSON *connection_request_new(const char *op, const char *sandbox);

/* Sends one request on a connection of its own. `ret_reply` may be NULL. */
int connection_ask(const cJSON *request, struct error *err, struct message *ret_reply);
