/* Decides which records go, by age and by size. docs/audit.md gives the rules. */
#pragma once

#include "audit/chain.h"
#include "audit/config.h"

/* Changes at most one packed segment. Returns 1 if there may be more to do, else 0 or a negative errno. */
int retention_step(int dir_fd, const struct audit_config *config, const struct signer *signer,
		   uint64_t now_ns);
