// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints the paths of an event. */
#include "bpf/core/print.h"

#include "bpf/core/climb.h"
#include "bpf/core/path.h"

#define PRINT_STEPS (1 << 20)

/* The parts of an event's text, in the order of writing: from the end backwards, as a climb meets names. */
enum part {
	PART_EXE,
	PART_TO,
	PART_TARGET,
	PART_NONE
};

struct printer {
	struct climb climb; /* of the present part, which has nothing more when `dentry` is 0 */
	__u16 at;
	__u16 part_end;
	__u16 part;
	__u16 cut;
};

/* Copies a short name with no helper. It also clears a few bytes before the name, which are still free. */
INLINE bool word_print(char *text, __u64 end, __u64 name, __u64 length)
{
	__u64 at = end - sizeof(__u64);

	barrier_var(at);
	if (!kernel_casts || length - 1 >= sizeof(__u64) - 1 || at >= DRAFT_ROOM)
		return false;

	/* With its slash. */
	volatile __u64 *word = (__u64 *)(text + at);
	*word = (kernel_read(name, sizeof(*word)) << 8 | '/') << 8 * (sizeof(*word) - 1 - length);
	return true;
}

INLINE bool name_print(struct printer *p, char *text, __u64 name, __u64 length, bool slash)
{
	length &= NAME_SLACK - 1;

	__u64 at = p->at - length - slash;
	barrier_var(at);
	if (at >= DRAFT_ROOM || (__u64)p->part_end - at > PATH_BYTES) {
		p->cut = 1;
		return false;
	}
	__u64 end = p->at;
	p->at = at;
	if (slash && word_print(text, end, name, length))
		return true;
	text[at] = '/';
	bpf_probe_read_kernel(text + at + slash, length, (void *)name);
	return true;
}

/* Returns false at the path's beginning. */
INLINE bool component_print(struct printer *p, char *text)
{
	__u64 dentry = p->climb.dentry;
	enum climbed climbed = climb_step(&p->climb);

	if (climbed == CLIMBED_MOUNT)
		return true;
	if (climbed != CLIMBED_NAME && p->at != p->part_end)
		return false;

	/* A root has only its slash. A pipe or memfd is its own parent, and has a name all the same. */
	__u64 length =
		climbed == CLIMBED_NAME || climbed == CLIMBED_STRAY ? PEEK(dentry, dentry, d_name.len) : 0;
	return name_print(p, text, (__u64)PEEK(dentry, dentry, d_name.name), length, true) &&
	       climbed == CLIMBED_NAME;
}

/* Returns 1 when the text is done. */
__noinline int text_advance(struct printer *p, struct draft *draft, const struct attempt *attempt)
{
	if (!p || !draft || !attempt)
		return 1;

	struct kernel_event *event = &draft->event;
	if (p->climb.dentry && component_print(p, draft->text))
		return 0;

	if (p->part == PART_EXE)
		event->exe_at = p->at;
	if (p->part == PART_TO)
		event->to_at = p->at;
	event->target_at = p->at;
	p->part_end = p->at;
	p->climb.dentry = ++p->part == PART_TO ? attempt->to : attempt->dentry;
	if (attempt->flags & (EVENT_PEER | EVENT_ABSTRACT))
		p->climb.dentry = 0;
	if (p->climb.dentry)
		climb_start(&p->climb, attempt->mount, p->climb.dentry);
	return p->part >= PART_NONE;
}

struct printing {
	struct printer printer;
	struct draft *draft;
	const struct attempt *attempt;
};

static long text_step(__u32 index, struct printing *job)
{
	return loop_result(text_advance(&job->printer, job->draft, job->attempt));
}

__noinline int text_fill(struct draft *draft, const struct attempt *attempt)
{
	if (!draft || !attempt)
		return 0;

	struct printing job = { { .at = DRAFT_ROOM, .part_end = DRAFT_ROOM }, draft, attempt };
	__u64 exe = task_program(bpf_get_current_task());
	struct printer *p = &job.printer;

	climb_root(&p->climb);
	if (!(attempt->flags & EVENT_NO_TASK))
		climb_start(&p->climb, (__u64)PEEK(file, exe, f_path.mnt),
			    (__u64)PEEK(file, exe, f_path.dentry));
	draft->event.text_end = DRAFT_ROOM;
	bpf_loop(PRINT_STEPS, text_step, &job, 0);

	__u64 name = attempt->dentry;
	if ((attempt->flags & EVENT_NAMED) == EVENT_NAMED) {
		const struct named_attempt *named = (const struct named_attempt *)address_of(attempt);

		bpf_probe_read_kernel(draft->text + DRAFT_ROOM, sizeof(named->connection),
				      &named->connection);
		name = (__u64)named->name;
	}
	if (attempt->flags & EVENT_ABSTRACT && name_print(p, draft->text, name, attempt->detail, false))
		draft->event.target_at = p->at;
	if (p->cut || p->part != PART_NONE)
		draft->event.flags |= EVENT_CUT;
	return 0;
}

/* Tells a path from every other, for as long as nothing on the host is renamed or mounted. */
INLINE __u64 path_mix(__u64 sum, struct caches *caches, __u64 mount, __u64 dentry, bool is_folder)
{
	__u64 inode = (__u64)PEEK(dentry, dentry, d_inode);

	sum = mix(mix(sum, dentry ^ mount << 16), inode);
	return mix(sum, (__u64)PEEK(dentry, dentry, d_name.hash) << 32 |
				*inode_frees_of(caches, inode, is_folder));
}

/* Of all in an event's text but the target's last name. It is 0 for a text of any other shape. */
__noinline __u64 text_fingerprint(struct caches *caches, const struct attempt *attempt)
{
	if (!kernel_has(FOLDER_CACHE) || !caches || !attempt || !attempt->dentry || attempt->to ||
	    attempt->flags & (EVENT_PEER | EVENT_ABSTRACT | EVENT_NO_TASK))
		return 0;

	__u64 locks = locks_read();
	struct climb climb;

	loads_order();
	climb_root(&climb);
	climb_start(&climb, attempt->mount, attempt->dentry);
	if (locks & 1 || climb_step(&climb) != CLIMBED_NAME ||
	    PEEK(dentry, climb.dentry, d_flags) & DCACHE_OP_REVALIDATE)
		return 0;

	__u64 exe = task_program(bpf_get_current_task());
	__u64 sum = path_mix(mix(locks, climb.root_dentry ^ climb.root_mount << 16), caches, climb.mount,
			     climb.dentry, true);
	return path_mix(sum, caches, (__u64)PEEK(file, exe, f_path.mnt),
			(__u64)PEEK(file, exe, f_path.dentry), false);
}

/* Returns where the piece begins. */
INLINE __u64 piece_print(char *text, __u64 end, __u64 piece, __u8 length)
{
	__u64 at = end - length;

	barrier_var(at);
	if (at < DRAFT_ROOM)
		bpf_probe_read_kernel(text + at, length, (void *)piece);
	return at;
}

__noinline int text_recall(struct draft *draft, struct printed *last, struct caches *caches,
			   const struct attempt *attempt)
{
	if (!draft || !last || !attempt)
		return 0;

	__u64 fingerprint = text_fingerprint(caches, attempt);
	struct kernel_event *event = &draft->event;

	last->name_bytes = PEEK(dentry, attempt->dentry, d_name.len);
	if (fingerprint != last->fingerprint || !last->program_bytes) {
		last->fingerprint = fingerprint;
		last->program_bytes = 0;
		return 0;
	}

	__u64 at = piece_print(draft->text, DRAFT_ROOM, address_of(last->program), last->program_bytes);
	event->to_at = event->exe_at = at;
	at = piece_print(draft->text, at, (__u64)PEEK(dentry, attempt->dentry, d_name.name),
			 last->name_bytes);
	event->target_at = piece_print(draft->text, at, address_of(last->folder), last->folder_bytes);
	event->text_end = DRAFT_ROOM;
	return 1;
}

__noinline int text_keep(const struct draft *draft, struct printed *last)
{
	if (!draft || !last || !last->fingerprint || draft->event.flags & EVENT_CUT)
		return 0;

	const struct kernel_event *event = &draft->event;
	__u64 folder_bytes = (__u64)event->to_at - event->target_at - last->name_bytes;
	__u64 program_bytes = (__u64)DRAFT_ROOM - event->exe_at;
	__u64 text = address_of(draft->text);

	barrier_var(folder_bytes);
	barrier_var(program_bytes);
	if (folder_bytes >= NAME_SLACK || program_bytes >= NAME_SLACK)
		return 0;
	bpf_probe_read_kernel(last->folder, folder_bytes, (void *)(text + event->target_at));
	bpf_probe_read_kernel(last->program, program_bytes, (void *)(text + event->exe_at));
	last->folder_bytes = folder_bytes;
	last->program_bytes = program_bytes;
	return 0;
}
