/* Keeps each sandbox's facts in SANDBOXES_DIR, so that the next daemon can adopt it. */
#pragma once

#include "daemon/sandbox.h"

int store_save(const struct sandbox *sandbox, struct error *err);

/* Stores it again for the sake of its violation and denials. A failure costs only those, and only at a
 * restart. */
void store_refresh(struct sandbox *sandbox);

void store_remove(const struct sandbox *sandbox);

/* True if a sandbox of this boot is stored and still has a process or a launcher, or is attached. */
bool store_has_running(void);

/* Takes over every stored sandbox, and clears away what no sandbox accounts for. */
int store_adopt(struct daemon *daemon, struct error *err);
