/* Gives up root, for the processes that read bytes from a network. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/*
 * Becomes the user `cordon` if there is one and else `nobody`, with no groups or capabilities, no way to gain
 * any, and memory that others of that user cannot read. A caller who is not root keeps their user.
 * Descriptors stay open, and the process dies with its parent.
 */
int privileges_shed(struct error *err);

/* The same, but becomes `uid` unless that is root. */
int privileges_shed_to(uid_t uid, struct error *err);
