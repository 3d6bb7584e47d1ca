/* The environment that a sandbox starts with. */
#pragma once

#include "cli/host.h"
#include "policy/policy.h"

#define auto_environment __attribute__((cleanup(environment_free)))

/* `grant` is the daemon's reply to `start`, whose `env` is added last. */
int environment_new(const struct policy *policy, const struct host_user *user, const cJSON *grant,
		    struct error *err, char ***ret_environment);
void environment_free(char ***environment);
