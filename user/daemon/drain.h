/* Moves events from the kernel's ring to the record. */
#pragma once

#include "daemon/daemon.h"

/* Picks up where the last daemon's record ends. */
int drain_open(struct daemon *daemon, struct error *err);
void drain_close(struct daemon *daemon);

/* Records every event that is in the ring now. It frees no sandbox. */
void drain_now(struct daemon *daemon);
