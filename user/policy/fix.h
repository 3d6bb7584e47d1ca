/* Says how a policy would have to change to allow what it refused. */
#pragma once

#include "base/buffer.h"

/*
 * Adds one short line, without a newline, or nothing where no policy can allow it. `op` and `target` are an
 * event's. The rule is as policy_resolved() lists it, and its key is "default" if no rule matched.
 */
void policy_fix(struct buffer *out, const char *op, const char *target, const char *rule_key,
		const char *rule_pattern, const char *rule_source);
