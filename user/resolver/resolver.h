/*
 * The unprivileged process that answers sandboxes' DNS. It decides nothing: the daemon judges each name, and
 * opens each answer's addresses before the client hears of them.
 *
 * The daemon sends                          The resolver sends
 *   serve    slot, serial, the sockets
 *   drop     slot, serial
 *   ping                                      pong
 *                                             judge   slot, serial, query, name, type, port (the client's)
 *   forward  slot, serial, query              open    slot, serial, query, addresses
 *   reply    slot, serial, query, code, count
 *
 * A `reply` ends a query, after `judge` or `open`. A `code` other than 0 replaces the answer's RCODE, and
 * `count` is how many of its addresses the client may have.
 */
#pragma once

#include "base/error.h"

/* Serves until the daemon closes the channel. Takes `channel_fd`. */
int resolver_run(int channel_fd, struct error *err);
