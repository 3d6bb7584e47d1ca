// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns a decision into a verdict, and holds the latch. */
#include "bpf/attempt.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

volatile __u64 opaque_zero;

__noinline int sandbox_trip(struct slot *box)
{
	if (!box || __sync_lock_test_and_set(&box->state, SLOT_TRIPPED) == SLOT_TRIPPED)
		return 0;

	__u32 index = box->index;
	__u64 *alarm = bpf_map_lookup_elem(&alarms, &index);
	if (alarm)
		*alarm = box->serial;
	box->trip.time_ns = bpf_ktime_get_boot_ns();
	bpf_ringbuf_output(&bell, &index, sizeof(index), BPF_RB_FORCE_WAKEUP);
	return 1;
}

INLINE bool is_violation(const struct table_header *header, const struct attempt *attempt)
{
	if (header->mode == MODE_AUDIT || attempt->flags & ATTEMPT_LIMIT)
		return false;
	return attempt->decision.outcome == OUTCOME_TRIP || header->mode == MODE_KILL;
}

INLINE __u32 refusal_verdict(struct slot *box, const struct table_header *header, struct attempt *attempt)
{
	if (attempt->flags & EVENT_QUIET)
		return VERDICT_DENY;

	__sync_fetch_and_add(&box->denials, 1);
	if (is_violation(header, attempt))
		return sandbox_trip(box) ? VERDICT_KILL : VERDICT_DENY;
	if (header->mode == MODE_AUDIT || !window_overflows(&box->refusals, header->denials_per_minute) ||
	    !sandbox_trip(box))
		return VERDICT_DENY;
	attempt->decision.rule = RULE_DENIALS;
	return VERDICT_KILL;
}

__noinline int attempt_settle(struct slot *box, struct attempt *attempt)
{
	if (!box || !attempt || sandbox_is_tripped(box))
		return 1;

	const struct table_header *header = table_header(attempt->table);
	if (!header)
		return 1;

	bool known = attempt->flags & ATTEMPT_KNOWN;
	if (attempt_is_allowed(attempt)) {
		if (header->audit == AUDIT_ALL || (header->audit == AUDIT_DEFAULT && !known) ||
		    attempt->op == OP_LABEL)
			event_emit(box, attempt, VERDICT_ALLOW);
		return 0;
	}

	if (attempt->decision.outcome == OUTCOME_QUIET)
		attempt->flags |= EVENT_QUIET;
	if (header->mode == MODE_AUDIT && !(attempt->flags & ATTEMPT_FIRM)) {
		if (!known)
			event_emit(box, attempt, VERDICT_AUDIT);
		return 0;
	}

	__u32 verdict = refusal_verdict(box, header, attempt);
	if (!known || !(attempt->flags & EVENT_QUIET))
		event_emit(box, attempt, verdict);
	return 1;
}
