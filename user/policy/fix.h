/* Says how a policy would have to change to allow what it refused. */
#pragma once

#include "base/json.h"

/*
 * Adds one short line, without a newline, or nothing where no policy can allow it. `op` and `target` are an
 * event's. `resolved` is from policy_resolved(), or NULL. The rule is as that lists it, and its key is
 * "default" if no rule matched.
 */
void policy_fix(struct buffer *out, const cJSON *resolved, const char *op, const char *target,
		const char *rule_key, const char *rule_pattern, const char *rule_source);
