// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns a decision into a verdict, and holds the latch. */
#include "bpf/core/verdict.h"

#include "bpf/core/emit.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 features_lacking = 0;
const volatile __u32 kernel_casts = 0;
const volatile __u32 first_key = 0;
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
	bpf_ringbuf_output(&kill_ring, &index, sizeof(index), BPF_RB_FORCE_WAKEUP);
	return 1;
}

INLINE __u32 refusal_verdict(struct slot *box, const struct table_header *header, struct attempt *attempt)
{
	if (attempt->flags & EVENT_QUIET)
		return VERDICT_DENY;

	__sync_fetch_and_add(&box->denials, 1);
	if (decide(attempt, header) == VERDICT_KILL)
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

	__u32 verdict = VERDICT_ALLOW;
	if (attempt->decision.outcome == OUTCOME_QUIET)
		attempt->flags |= EVENT_QUIET;
	if (!attempt_is_allowed(attempt))
		verdict = attempt_is_audited(attempt, header) ? VERDICT_AUDIT
							      : refusal_verdict(box, header, attempt);

	/* One call, since Linux 7.3 analyses a callee afresh for each place that passes it the stack. */
	barrier_var(verdict);
	if (attempt_is_for_record(attempt, header, verdict))
		event_emit(box, attempt, verdict);
	return verdict == VERDICT_DENY || verdict == VERDICT_KILL;
}
