/* Fills in the secrets of a policy's `apis`, and keeps them from the sandbox. */
#pragma once

#include "cli/launch.h"

/*
 * Gives {API: {HEADER: VALUE}} for the daemon, or NULL if there are no apis. Each variable that holds a
 * secret leaves this process's environment. No error quotes a secret.
 */
int secrets_take(const struct policy *policy, const struct launch_options *options,
		 const struct host_user *user, struct error *err, cJSON **ret_secrets);
