/* Moves events from the kernel's ring to the record. */
#pragma once

#include "daemon/daemon.h"

int drain_open(struct daemon *daemon, struct error *err);
void drain_close(struct daemon *daemon);

/*
 * Records every event that is in the ring now. It frees no sandbox. False if it gave up at one that a hook is
 * still writing.
 */
bool drain_now(struct daemon *daemon);

/* The same, unless the ring holds nothing of this sandbox's. */
bool drain_sandbox(const struct sandbox *sandbox);

/* Gives a sandbox back any of its budget that a killed daemon did not, if the ring is empty. */
void drain_budget_restore(const struct sandbox *sandbox);
