/* The worker that answers Prometheus. */
#pragma once

#include "base/error.h"

/*
 * The daemon's first message carries the listener. After that it answers each message with the metrics as a
 * blob. Returns when the daemon has gone.
 */
int scrapes_serve(int daemon_fd, struct error *err);
