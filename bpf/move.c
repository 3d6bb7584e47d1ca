// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Renames and links: they carry no file out of a protection, and plant none into one. */
#include "bpf/disk.h"
#include "bpf/file.h"

#define RENAME_EXCHANGE 0x2U

/* True if a file of this kind has the same protections, on it and beneath it, at both places. */
__noinline int move_keeps_protections(__u32 table, __u32 from, __u32 to, __u32 kind)
{
	struct matcher m;

	if (!matcher_open(&m, table) || match_ruling(&m, from)->labels != match_ruling(&m, to)->labels)
		return 0;
	return !S_ISDIR(kind) || match_ruling(&m, match_step(&m, from, '/'))->shape ==
					 match_ruling(&m, match_step(&m, to, '/'))->shape;
}

INLINE bool move_is_harmless(const struct matcher *m, struct vfsmount *mount, struct dentry *old, __u32 from,
			     struct dentry *new, __u32 to)
{
	__u32 kind = dentry_mode(old);

	return move_keeps_protections(m->base, from, to, kind) &&
	       (!S_ISLNK(kind) || symlink_is_harmless(m, to, mount, new));
}

/* EXDEV makes mv, git and package managers copy instead, and a copy is judged like any read and write. */
INLINE int move_ask_for_copy(struct attempt *attempt)
{
	attempt_decide(attempt, OUTCOME_QUIET, RULE_MOVE);
	return -EXDEV;
}

INLINE int move_judge(struct slot *box, enum op op, struct vfsmount *mount, struct dentry *old,
		      struct dentry *new, bool exchange)
{
	struct attempt attempt = { .table = sandbox_table(box), .op = op };
	int refusal = -EACCES;
	struct matcher m;

	if (!matcher_open(&m, attempt.table))
		return refusal;

	__u32 from = path_place(&m, mount, old);
	__u32 to = path_place(&m, mount, new);
	const struct ruling *source = change_decide(box, &attempt, &m, from, old);
	bool readable = source && source->access[ACCESS_READ].outcome == OUTCOME_ALLOW;

	if (is_device(dentry_mode(old)) || is_device(dentry_mode(new)))
		attempt_guard(&attempt);
	bool writable = attempt_is_allowed(&attempt);
	if (writable || (op == OP_LINK && readable && !(attempt.flags & ATTEMPT_FIRM))) {
		change_decide(box, &attempt, &m, to, new);
		attempt.detail = !attempt_is_allowed(&attempt);
		if (attempt_is_allowed(&attempt) &&
		    (!writable || !move_is_harmless(&m, mount, old, from, new, to) ||
		     (exchange && !move_is_harmless(&m, mount, new, to, old, from))))
			refusal = move_ask_for_copy(&attempt);
	} else if (match_header(&m)->mode == MODE_AUDIT && !(attempt.flags & ATTEMPT_FIRM)) {
		/* The call would go ahead, so the guards on its other end must still be heard. */
		struct decision first = attempt.decision;

		change_decide(box, &attempt, &m, to, new);
		if (!(attempt.flags & ATTEMPT_FIRM))
			attempt.decision = first;
	}

	attempt.mount = address_of(mount);
	attempt.dentry = address_of(old);
	attempt.to = address_of(new);
	if (op == OP_LINK && attempt_is_allowed(&attempt) && !name_fits(box, match_header(&m), attempt.to)) {
		attempt_limit(&attempt, RULE_FILES);
		refusal = -ENOSPC;
	}
	return attempt_settle(box, &attempt) ? refusal : 0;
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *old_dir, struct dentry *old, const struct path *new_dir,
	     struct dentry *new, unsigned int flags)
{
	struct slot *box = sandbox_current();

	if (!box)
		return 0;
	return sandbox_answer(box,
			      move_judge(box, OP_RENAME, new_dir->mnt, old, new, flags & RENAME_EXCHANGE));
}

SEC("lsm/path_link")
int BPF_PROG(on_link, struct dentry *old, const struct path *new_dir, struct dentry *new)
{
	struct slot *box = sandbox_current();

	return box ? sandbox_answer(box, move_judge(box, OP_LINK, new_dir->mnt, old, new, false)) : 0;
}
