/* Stands between the command and its caller until the sandbox ends, passing on signals, stops and the status.
 */
#pragma once

#include "cli/launch.h"
#include "cli/spawn.h"

/* Closes the child's descriptors. */
void supervise(struct hold *hold, struct child *child, struct launch_result *ret_result);
