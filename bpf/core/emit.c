// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts events in the ring. */
#include "bpf/core/emit.h"

__noinline int event_describe(struct kernel_event *event, const struct slot *box,
			      const struct attempt *attempt, __u32 verdict)
{
	if (!event || !box || !attempt)
		return 0;

	const struct table_header *header = table_header(attempt->table);
	*event = (struct kernel_event){
		.time_ns = verdict == VERDICT_KILL ? box->trip.time_ns : bpf_ktime_get_boot_ns(),
		.serial = box->serial,
		.table_id = header ? header->id : 0,
		.slot = box->index,
		.rule = attempt->decision.rule,
		.op = attempt->op,
		.verdict = verdict,
		.flags = attempt->flags & ATTEMPT_EVENT_FLAGS,
		.detail = attempt->detail,
	};
	if (attempt->flags & EVENT_PEER)
		event->peer = attempt->peer;
	if (attempt->flags & EVENT_NO_TASK)
		return 0;

	struct task_struct *task = task_current();
	event->pid = task->tgid;
	event->ppid = task->real_parent->tgid;
	event->uid = task->real_cred->uid.val;
	return 0;
}

/*
 * A sandbox may hold no more of the ring than is still free, so one that floods stops at half, the next
 * at a quarter, and a quiet one always finds room. A weightier event gets a multiple of that, and the last
 * part is for kills.
 */
INLINE bool budget_allows(const struct slot *box, const struct attempt *attempt, __u32 verdict)
{
	__s64 free_bytes =
		RING_BYTES - RING_BYTES / 16 - (__s64)bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
	__s64 held_bytes = (__s64)(box->ring_in_bytes - box->ring_out_bytes);

	return verdict == VERDICT_KILL ||
	       (free_bytes > 0 && held_bytes < attempt_weight(attempt, verdict) * free_bytes);
}

INLINE int event_submit(struct slot *box, struct kernel_event *event, __u64 size)
{
	__sync_fetch_and_add(&box->ring_in_bytes, size);
	bpf_ringbuf_submit(event, 0);
	return 0;
}

INLINE int event_lose(struct slot *box, __u32 verdict)
{
	if (verdict == VERDICT_KILL)
		box->trip_lost = 1;
	else
		__sync_fetch_and_add(&box->lost, 1);
	return 0;
}

/* The verifier must know a reservation's size on each path, so there are only a few. */
INLINE __u32 room_choose(__u32 length)
{
	static const __u32 rooms[] = { 112, 176, 272, 448, 1024, PATH_BYTES + 256 };

#pragma unroll
	for (__u32 i = 0; i < sizeof(rooms) / sizeof(*rooms); i++) {
		barrier_var(length);
		if (length <= rooms[i])
			return rooms[i];
	}
	return DRAFT_ROOM;
}

/* Copies the end of a draft, where its text is, into the ring. */
__noinline int draft_send(struct slot *box, const struct draft *draft)
{
	if (!box || !draft)
		return 0;

	__u64 room = room_choose(DRAFT_ROOM - draft->event.target_at);
	barrier_var(room);

	__u64 tail_bytes = room + sizeof(struct connection_id);
	__u64 skipped = DRAFT_ROOM - room;
	struct kernel_event *event = bpf_ringbuf_reserve(&events, sizeof(*event) + tail_bytes, 0);
	if (!event)
		return event_lose(box, draft->event.verdict);
	*event = draft->event;
	event->target_at -= skipped;
	event->to_at -= skipped;
	event->exe_at -= skipped;
	event->text_end = room;
	bpf_probe_read_kernel(event + 1, tail_bytes, draft->text + skipped);
	return event_submit(box, event, sizeof(*event) + tail_bytes);
}

/* A hook can be preempted or interrupted, so a CPU only starts its search at a place of its own. */
__noinline int draft_take(struct caches *caches)
{
	__u32 cpu = bpf_get_smp_processor_id();

	for (__u32 i = 0; caches && i < DRAFTS; i++)
		if (!__sync_lock_test_and_set(&caches->drafts[(cpu + i) % DRAFTS].is_taken, 1))
			return (int)((cpu + i) % DRAFTS);
	return -1;
}

__noinline int event_emit(struct slot *box, const struct attempt *attempt, __u32 verdict)
{
	if (!box || !attempt)
		return 0;
	if (verdict == VERDICT_KILL)
		event_describe(&box->trip, box, attempt, verdict);
	if (!budget_allows(box, attempt, verdict))
		return event_lose(box, verdict);

	struct caches *caches = caches_find();
	int taken = caches ? draft_take(caches) : -1;
	if (taken >= 0) {
		struct draft_place *place = &caches->drafts[taken & (DRAFTS - 1)];
		struct printed *last = &caches->printed[taken & (DRAFTS - 1)];

		event_describe(&place->draft.event, box, attempt, verdict);
		if (!text_recall(&place->draft, last, caches, attempt)) {
			text_fill(&place->draft, attempt);
			text_keep(&place->draft, last);
		}
		draft_send(box, &place->draft);
		__sync_lock_test_and_set(&place->is_taken, 0);
		return 0;
	}

	/* With every place taken, the draft is made in the ring itself. */
	struct draft *draft = bpf_ringbuf_reserve(&events, sizeof(*draft), 0);
	if (!draft)
		return event_lose(box, verdict);
	event_describe(&draft->event, box, attempt, verdict);
	text_fill(draft, attempt);
	return event_submit(box, &draft->event, sizeof(*draft));
}
