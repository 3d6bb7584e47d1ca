// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes events, paths included, straight into the ring. */
#include "bpf/path.h"

/* A reservation's size must be a constant, so there are two. Nearly every event fits the small one. */
#define ROOM_SMALL 440
#define ROOM_LARGE (3 * PATH_BYTES)
#define PATH_BYTES 4096
#define PRINT_STEPS (1 << 20)
/* The verifier cannot see that a name's place and length add up, so it wants room for the longest. */
#define NAME_SLACK 256

struct small_event {
	struct kernel_event event;
	char text[ROOM_SMALL + NAME_SLACK];
};

struct large_event {
	struct kernel_event event;
	char text[ROOM_LARGE + NAME_SLACK];
};

/* The parts of an event's text, in the order of writing: from the end backwards, as a climb meets names. */
enum part {
	PART_EXE,
	PART_TO,
	PART_TARGET,
	PART_NONE
};

struct printer {
	struct climb climb; /* of the present part, which has nothing more when `dentry` is 0 */
	__u64 mount;
	__u64 to;
	__u64 target;
	__u32 at;
	__u32 part_end;
	__u32 part;
	__u32 cut;
};

INLINE bool name_print(struct printer *p, char *text, __u64 room, __u64 name, __u64 length, bool slash)
{
	length &= NAME_SLACK - 1;

	__u64 at = p->at - length - slash;
	barrier_var(at);
	if (at >= room || p->part_end - at > PATH_BYTES) {
		p->cut = 1;
		return false;
	}
	text[at] = '/';
	bpf_probe_read_kernel(text + at + slash, length, (void *)name);
	p->at = at;
	return true;
}

/* Returns false at the path's beginning. */
INLINE bool rung_print(struct printer *p, char *text, __u64 room)
{
	__u64 dentry = p->climb.dentry;
	enum rung rung = climb_step(&p->climb);

	if (rung == RUNG_MOUNT)
		return true;
	if (rung != RUNG_NAME && p->at != p->part_end)
		return false;

	/* A root has only its slash. A pipe or memfd is its own parent, and has a name all the same. */
	__u64 length = rung == RUNG_NAME || rung == RUNG_STRAY ? PEEK(dentry, dentry, d_name.len) : 0;
	return name_print(p, text, room, (__u64)PEEK(dentry, dentry, d_name.name), length, true) &&
	       rung == RUNG_NAME;
}

/* Returns 1 when the text is done. */
INLINE int text_advance(struct printer *p, struct kernel_event *event, __u64 room)
{
	if (p->climb.dentry && rung_print(p, (char *)(event + 1), room))
		return 0;

	if (p->part == PART_EXE)
		event->exe_at = p->at;
	if (p->part == PART_TO)
		event->to_at = p->at;
	event->target_at = p->at;
	p->part_end = p->at;
	p->climb.dentry = ++p->part == PART_TO ? p->to : p->target;
	if (p->climb.dentry)
		climb_start(&p->climb, p->mount, p->climb.dentry);
	return p->part >= PART_NONE;
}

__noinline int small_advance(struct printer *p, struct small_event *record)
{
	return !p || !record || text_advance(p, &record->event, ROOM_SMALL) || p->cut;
}

__noinline int large_advance(struct printer *p, struct large_event *record)
{
	return !p || !record || text_advance(p, &record->event, ROOM_LARGE);
}

struct printing {
	struct printer printer;
	void *record;
};

static long small_step(__u32 index, struct printing *job)
{
	return loop_result(small_advance(&job->printer, job->record));
}

static long large_step(__u32 index, struct printing *job)
{
	return loop_result(large_advance(&job->printer, job->record));
}

/* Fills the text of a reserved event. Returns 1 if some did not fit. */
INLINE int text_fill(struct kernel_event *event, __u32 room, void *step, const struct attempt *attempt)
{
	struct printing job = { .printer = { .at = room, .part_end = room }, .record = event };
	__u64 exe = (__u64)PEEK(task_struct, bpf_get_current_task(), mm, exe_file);
	struct printer *p = &job.printer;

	climb_root(&p->climb);
	if (!(attempt->flags & EVENT_NO_TASK))
		climb_start(&p->climb, (__u64)PEEK(file, exe, f_path.mnt),
			    (__u64)PEEK(file, exe, f_path.dentry));
	if (!(attempt->flags & (EVENT_PEER | EVENT_ABSTRACT))) {
		p->mount = attempt->mount;
		p->to = attempt->to;
		p->target = attempt->dentry;
	}
	event->text_end = room;
	bpf_loop(PRINT_STEPS, step, &job, 0);

	if (attempt->flags & EVENT_ABSTRACT &&
	    name_print(p, (char *)(event + 1), room, attempt->dentry, attempt->detail, false))
		event->target_at = p->at;
	return p->cut || p->part != PART_NONE;
}

__noinline int event_fill_small(struct small_event *record, const struct attempt *attempt)
{
	return record && attempt ? text_fill(&record->event, ROOM_SMALL, small_step, attempt) : 0;
}

__noinline int event_fill_large(struct large_event *record, const struct attempt *attempt)
{
	return record && attempt ? text_fill(&record->event, ROOM_LARGE, large_step, attempt) : 0;
}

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

	struct task_struct *task = bpf_get_current_task_btf();
	event->pid = task->tgid;
	event->ppid = task->real_parent->tgid;
	event->uid = task->real_cred->uid.val;
	return 0;
}

/*
 * A sandbox may hold no more of the ring than is still free, so one that floods stops at half, the next
 * at a quarter, and a quiet one always finds room. Denials get twice that, and the last part is for kills.
 */
INLINE bool budget_allows(const struct slot *box, __u32 verdict)
{
	__s64 free_bytes =
		RING_BYTES - RING_BYTES / 16 - (__s64)bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
	__s64 held_bytes = (__s64)(box->ring_in_bytes - box->ring_out_bytes);

	if (verdict == VERDICT_KILL)
		return true;
	return free_bytes > 0 && held_bytes < (verdict == VERDICT_ALLOW ? free_bytes : 2 * free_bytes);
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

__noinline int event_emit(struct slot *box, const struct attempt *attempt, __u32 verdict)
{
	if (!box || !attempt)
		return 0;
	if (verdict == VERDICT_KILL)
		event_describe(&box->trip, box, attempt, verdict);
	if (!budget_allows(box, verdict))
		return event_lose(box, verdict);

	struct small_event *small = bpf_ringbuf_reserve(&events, sizeof(*small), 0);
	if (!small)
		return event_lose(box, verdict);
	event_describe(&small->event, box, attempt, verdict);
	if (!event_fill_small(small, attempt))
		return event_submit(box, &small->event, sizeof(*small));

	/* Discarded room is held until the daemon passes it, like any other. */
	__sync_fetch_and_add(&box->ring_in_bytes, sizeof(*small));
	bpf_ringbuf_discard(small, 0);

	struct large_event *large = bpf_ringbuf_reserve(&events, sizeof(*large), 0);
	if (!large)
		return event_lose(box, verdict);
	event_describe(&large->event, box, attempt, verdict);
	if (event_fill_large(large, attempt))
		large->event.flags |= EVENT_CUT;
	return event_submit(box, &large->event, sizeof(*large));
}
