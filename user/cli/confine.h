/* What a process does to itself before it becomes a sandbox's command. */
#pragma once

#include "cli/host.h"
#include "policy/policy.h"

/* Takes private temporary folders and IPC, its rlimits and its user, and gives up every privilege for good.
 */
int confine(const struct policy *policy, const struct host_user *user, struct error *err);
