/* Answers, for one access, what the kernel would decide. */
#pragma once

#include "policy/host.h"
#include "policy/policy.h"

struct answer {
	struct decision decision;
	uint32_t labels;      /* as in struct ruling */
	const char *op;	      /* as an event would have it */
	struct buffer target; /* likewise: resolved, and perhaps a script's interpreter */
};

/* NULL-ended: "read", "write", "exec", "connect", "listen". */
extern const char *const question_words[];

/* The caller frees the answer's target, even after a failure. */
int question_answer(const struct policy *policy, const struct policy_host *host, const char *word,
		    const char *target, struct error *err, struct answer *answer);
