// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes events, paths included, straight into the ring. */
#include "bpf/path.h"

/* A reservation's size must be a constant, so there are two. Nearly every event fits the small one. */
#define ROOM_SMALL 440
#define ROOM_LARGE (3 * PATH_BYTES)
#define PATH_BYTES 4096
/* The verifier cannot see that a name's place and length add up, so it wants room for the longest. */
#define NAME_SLACK 256

/* Text is written from the end backwards, as a climb meets the names. */
struct printer {
	struct climb climb;
	char *text;
	__u64 room;
	__u64 at;
	__u64 floor;
	__u64 cut;
};

INLINE bool name_print(struct printer *p, __u64 name, __u64 length, bool slash)
{
	length &= NAME_SLACK - 1;

	__u64 at = p->at - length - slash;
	barrier_var(at);
	if (at >= p->room || at < p->floor) {
		p->cut = 1 + opaque_zero;
		return false;
	}
	p->text[at] = '/';
	bpf_probe_read_kernel(p->text + at + slash, length, (void *)name);
	p->at = at + opaque_zero;
	return true;
}

static long print_step(__u32 index, struct printer *p)
{
	__u64 dentry = p->climb.dentry;
	enum rung rung = climb_step(&p->climb);

	if (rung == RUNG_MOUNT)
		return 0;
	/* A pipe or memfd is its own parent, and has a name all the same. */
	if (rung != RUNG_NAME && (rung != RUNG_STRAY || index))
		return 1;
	return !name_print(p, (__u64)PEEK(dentry, dentry, d_name.name), PEEK(dentry, dentry, d_name.len),
			   true) ||
	       rung != RUNG_NAME;
}

INLINE void path_print(struct printer *p, __u64 mount, __u64 dentry)
{
	__u64 end = p->at;

	p->floor = (end > PATH_BYTES ? end - PATH_BYTES : 0) + opaque_zero;
	climb_start(&p->climb, mount, dentry);
	bpf_loop(PATH_BYTES, print_step, p, 0);
	if (p->at == end)
		name_print(p, 0, 0, true);
}

/* Fills the text of a reserved event. Returns 1 if some did not fit. */
INLINE int text_fill(struct kernel_event *event, __u64 room, const struct attempt *attempt)
{
	struct printer p = { .text = (char *)(event + 1), .room = room };
	__u64 exe = 0;

	p.at = room + opaque_zero;
	p.floor = opaque_zero;
	p.cut = opaque_zero;
	climb_root(&p.climb);
	if (!(attempt->flags & EVENT_NO_TASK))
		exe = (__u64)PEEK(task_struct, bpf_get_current_task(), mm, exe_file);
	if (exe)
		path_print(&p, (__u64)PEEK(file, exe, f_path.mnt), (__u64)PEEK(file, exe, f_path.dentry));
	event->exe_at = p.at;

	bool has_path = !(attempt->flags & (EVENT_PEER | EVENT_ABSTRACT));
	if (has_path && attempt->to)
		path_print(&p, attempt->mount, attempt->to);
	event->to_at = p.at;

	if (has_path && attempt->dentry)
		path_print(&p, attempt->mount, attempt->dentry);
	if (attempt->flags & EVENT_ABSTRACT)
		name_print(&p, attempt->dentry, attempt->detail, false);
	event->target_at = p.at;
	event->text_end = room;
	return p.cut != 0;
}

struct small_event {
	struct kernel_event event;
	char text[ROOM_SMALL + NAME_SLACK];
};

struct large_event {
	struct kernel_event event;
	char text[ROOM_LARGE + NAME_SLACK];
};

__noinline int event_fill_small(struct small_event *record, const struct attempt *attempt)
{
	return record && attempt ? text_fill(&record->event, ROOM_SMALL, attempt) : 0;
}

__noinline int event_fill_large(struct large_event *record, const struct attempt *attempt)
{
	return record && attempt ? text_fill(&record->event, ROOM_LARGE, attempt) : 0;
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
