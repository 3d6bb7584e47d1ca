/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One thing that a sandbox tries, from its decision to its event. */
#pragma once

#include "bpf/sandbox.h"

/* These share a byte with the EVENT_ flags. */
#define ATTEMPT_FIRM 0x20U  /* a guard or limit: refused in audit mode too */
#define ATTEMPT_LIMIT 0x40U /* refused without being a violation */
#define ATTEMPT_KNOWN 0x80U /* its like is on the record, or is of no interest but to `audit: all` */
#define ATTEMPT_EVENT_FLAGS 0x1fU

struct attempt {
	union {
		struct {
			__u64 mount;  /* a vfsmount */
			__u64 dentry; /* or, with EVENT_ABSTRACT, `detail` bytes of name */
			__u64 to;     /* the new name's dentry, on the same mount */
		};
		struct peer peer; /* with EVENT_PEER */
	};
	__u32 table;
	__u32 detail;
	struct decision decision;
	__u8 op;
	__u8 flags;
	__u16 pad;
};

/* Applies the mode to a decision, trips the sandbox if it must, and records. Returns 1 to refuse. */
int attempt_settle(struct slot *box, struct attempt *attempt);

/* Sets the latch and calls the daemon. Returns 1 if this call was the one to trip it. */
int sandbox_trip(struct slot *box);

/* Puts an attempt in the ring, or counts it as lost. */
int event_emit(struct slot *box, const struct attempt *attempt, __u32 verdict);

INLINE void attempt_decide(struct attempt *attempt, enum outcome outcome, enum rule_number rule)
{
	attempt->decision = (struct decision){ .rule = rule, .outcome = outcome };
}

INLINE bool attempt_is_allowed(const struct attempt *attempt)
{
	return attempt->decision.outcome == OUTCOME_ALLOW;
}

/* Overrules the policy. What the policy would keep quiet, or trip on, stays so. */
INLINE void attempt_guard(struct attempt *attempt)
{
	attempt->flags |= ATTEMPT_FIRM;
	if (attempt->decision.outcome != OUTCOME_TRIP)
		attempt_decide(attempt,
			       attempt_is_allowed(attempt) ? OUTCOME_DENY : attempt->decision.outcome,
			       RULE_GUARD);
}

INLINE void attempt_limit(struct attempt *attempt, enum rule_number rule)
{
	attempt->flags |= ATTEMPT_FIRM | ATTEMPT_LIMIT;
	attempt_decide(attempt, OUTCOME_DENY, rule);
}

/* Refuses what no policy can allow. Returns -EPERM. */
INLINE int guard_refuse(struct slot *box, enum op op, __u32 detail, enum outcome outcome)
{
	struct attempt attempt = {
		.table = sandbox_table(box), .op = op, .detail = detail, .flags = ATTEMPT_FIRM
	};

	attempt_decide(&attempt, outcome, RULE_GUARD);
	attempt_settle(box, &attempt);
	return -EPERM;
}

INLINE __u64 *seen_entry(__u64 fingerprint)
{
	__u32 index = fingerprint >> (64 - SEEN_BITS);

	return bpf_map_lookup_elem(&seen, &index);
}

/* True if this fingerprint came before. The table forgets, which only repeats an event. */
INLINE bool seen_before(const struct slot *box, __u64 fingerprint)
{
	__u64 own = mix(fingerprint, box->serial);
	__u64 *kept = seen_entry(own);

	if (!kept)
		return false;
	if (*kept == own)
		return true;
	*kept = own;
	return false;
}

INLINE void seen_forget(const struct slot *box, __u64 fingerprint)
{
	__u64 *kept = seen_entry(mix(fingerprint, box->serial));

	if (kept)
		*kept = 0;
}

/* Counts one more in the current minute. True when that passes `limit`. */
INLINE bool window_overflows(struct window *window, __u32 limit)
{
	if (!limit)
		return false;

	__u64 began = window->began_ns;
	__u64 now = bpf_ktime_get_boot_ns();
	if ((!began || now - began >= 60000000000ULL) &&
	    __sync_val_compare_and_swap(&window->began_ns, began, now) == began && began)
		window->count = 0;
	return __sync_fetch_and_add(&window->count, 1) >= limit;
}
