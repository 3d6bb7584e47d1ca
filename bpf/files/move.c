// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Renames and links: they carry no file out of a protection, and plant none into one. */
#include "bpf/files/access.h"
#include "bpf/files/hidden.h"
#include "bpf/limits/deletions.h"
#include "bpf/limits/disk.h"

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

/* What a hook knows of a rename or link. */
struct move {
	__u32 table;
	__u32 from;
	__u32 to;
	__u16 op;
	__u16 harmless;
};

INLINE bool move_is_harmless(const struct matcher *m, struct vfsmount *mount, struct dentry *old, __u32 from,
			     struct dentry *new, __u32 to)
{
	return move_keeps_protections(m->base, from, to, dentry_mode(old)) &&
	       (!S_ISLNK(dentry_mode(old)) || symlink_is_harmless(m, to, mount, new));
}

/* EXDEV makes mv, git and package managers copy instead, and a copy is judged like any read and write. */
INLINE int move_ask_for_copy(struct attempt *attempt)
{
	attempt_decide(attempt, OUTCOME_QUIET, RULE_MOVE);
	return -EXDEV;
}

/* Decides both ends. `harmless` says that the same protections hold at each. Returns the error to refuse
 * with. */
__noinline int move_decide(struct attempt *attempt, __u32 from, __u32 to, __u32 harmless)
{
	const struct table_header *header = attempt ? table_header(attempt->table) : NULL;

	if (!attempt || !header)
		return -EACCES;

	bool readable = change_decide(attempt, from, attempt->dentry) & CHANGE_READABLE;
	if (is_device(PEEK(dentry, attempt->dentry, d_inode, i_mode)) ||
	    is_device(PEEK(dentry, attempt->to, d_inode, i_mode)))
		attempt_guard(attempt);

	bool writable = attempt_is_allowed(attempt);
	bool pinned = attempt->decision.flags & DECISION_FIRM;
	int refusal = -EACCES;
	if (writable || (attempt->op == OP_LINK && readable && !(attempt->flags & ATTEMPT_FIRM))) {
		change_decide(attempt, to, attempt->to);
		attempt->detail = !attempt_is_allowed(attempt);
		if (attempt_is_allowed(attempt) && !(writable && harmless))
			refusal = move_ask_for_copy(attempt);
	} else if (attempt_is_audited(attempt, header)) {
		/* The call would go ahead, so the guards on its other end must still be heard. */
		struct decision first = attempt->decision;

		change_decide(attempt, to, attempt->to);
		if (attempt_is_audited(attempt, header))
			attempt->decision = first;
	}
	if ((pinned || !harmless) && move_evades_floor(attempt, header)) {
		attempt->flags |= ATTEMPT_FIRM;
		refusal = move_ask_for_copy(attempt);
	}
	return refusal;
}

/* A link adds a name. Returns -ENOSPC if a limit is in its way. */
__noinline int link_decide(struct slot *box, struct attempt *attempt)
{
	const struct table_header *header = attempt ? table_header(attempt->table) : NULL;

	if (!box || !attempt || !header || !attempt_goes_ahead(attempt, header))
		return 0;
	if (!mode_lends_identity(PEEK(dentry, attempt->dentry, d_inode, i_mode)))
		return name_refuse(box, header, attempt, attempt->to) ? -ENOSPC : 0;
	setuid_refuse(attempt);
	return 0;
}

/* A function of its own, so that its frame is off the stack during a walk. */
__noinline int move_settle(struct slot *box, const struct move *move, __u64 mount, __u64 old, __u64 new)
{
	if (!box || !move)
		return -EACCES;

	struct attempt attempt = {
		.mount = mount, .dentry = old, .to = new, .table = move->table, .op = move->op
	};
	int refusal = move_decide(&attempt, move->from, move->to, move->harmless);
	if (attempt.op == OP_LINK)
		refusal = link_decide(box, &attempt) ?: refusal;
	return attempt_settle(box, &attempt) ? refusal : 0;
}

INLINE __u32 moved_place(const struct matcher *m, struct vfsmount *mount, struct dentry *dentry)
{
	return is_hidden(dentry) ? hidden_place(m->base, mount, dentry) : path_place(m, mount, dentry);
}

INLINE int move_judge(struct slot *box, enum op op, struct vfsmount *mount, struct dentry *old,
		      struct dentry *new, bool exchange)
{
	struct move move = { .table = current_table(box), .op = op };
	struct matcher m;

	if (!matcher_open(&m, move.table))
		return -EACCES;
	mount = UNTRUSTED(vfsmount, mount);
	old = UNTRUSTED(dentry, old);
	new = UNTRUSTED(dentry, new);
	move.from = moved_place(&m, mount, old);
	move.to = moved_place(&m, mount, new);
	move.harmless = move_is_harmless(&m, mount, old, move.from, new, move.to) &&
			(!exchange || move_is_harmless(&m, mount, new, move.to, old, move.from));

	int result = move_settle(box, &move, address_of(mount), address_of(old), address_of(new));
	if (result || !box->counts_deletions)
		return result;
	deletions_note(box, address_of(new));
	if (op == OP_RENAME && !exchange)
		return deletions_move(box, address_of(old), address_of(new));
	return deletions_note(box, address_of(old));
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *old_dir, struct dentry *old, const struct path *new_dir,
	     struct dentry *new, unsigned int flags)
{
	struct slot *box = sandbox_current();

	if (!box)
		return 0;
	return sandbox_answer(box, move_judge(box, OP_RENAME, UNTRUSTED(path, new_dir)->mnt, old, new,
					      flags & RENAME_EXCHANGE));
}

SEC("lsm/path_link")
int BPF_PROG(on_link, struct dentry *old, const struct path *new_dir, struct dentry *new)
{
	struct slot *box = sandbox_current();

	return box ? sandbox_answer(box,
				    move_judge(box, OP_LINK, UNTRUSTED(path, new_dir)->mnt, old, new, false))
		   : 0;
}
