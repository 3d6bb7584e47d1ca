/* Lowers the limits of a cgroup that is someone else's, and gives them back. */
#pragma once

#include "daemon/sandbox.h"

#define UNLIMITED UINT64_MAX
#define CPU_PERIOD_US 100000

/* What a file such as memory.max allows, or UNLIMITED. For cpu.max it is the time in each CPU_PERIOD_US. */
uint64_t ceiling_read(int cgroup_fd, const char *file);

/*
 * Holds an attached cgroup's limit to the lower of `value` and its owner's. The owner's is whatever the file
 * was last set to by anyone else, and it comes back with UNLIMITED and when the sandbox ends.
 */
int ceiling_impose(struct sandbox *sandbox, const char *file, uint64_t value);
