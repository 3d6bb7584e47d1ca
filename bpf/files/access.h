/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decides an access to a file: by the table, then by what the file is. */
#pragma once

#include "bpf/core/guarded.h"
#include "bpf/files/special.h"

/* 0 for a name that has no file. */
INLINE __u32 dentry_mode(struct dentry *dentry)
{
	struct inode *inode = dentry->d_inode;

	return inode ? inode->i_mode : 0;
}

INLINE __u32 file_place(const struct slot *box, const struct matcher *m, struct vfsmount *mount,
			struct dentry *dentry)
{
	if (dentry->d_sb->s_magic != PROC_SUPER_MAGIC)
		return path_place(m, mount, dentry);

	__u32 place = path_walk(m->base, START_FILE, address_of(mount), address_of(dentry),
				proc_self(box, address_of(dentry)));
	return address_of(dentry) == address_of(dentry->d_sb->s_root) && place & PLACE_FOUND
		       ? place_self(m->base, place)
		       : place;
}

/* Sets the attempt's decision from a place. Returns the ruling, if there is one. */
INLINE const struct ruling *place_decide(struct attempt *attempt, const struct matcher *m, __u32 place,
					 enum access access)
{
	if (place & PLACE_INTERNAL) {
		attempt_decide(attempt, OUTCOME_ALLOW, RULE_OWN);
		attempt->flags |= ATTEMPT_KNOWN;
		return NULL;
	}
	if (!(place & PLACE_FOUND)) {
		attempt_decide(attempt, OUTCOME_DENY, RULE_UNRESOLVED);
		attempt->flags |= ATTEMPT_LIMIT;
		return NULL;
	}

	const struct ruling *ruling = match_ruling(m, place);
	decide_ruling(attempt, ruling, access, place & PLACE_CLOSED);
	return ruling;
}

/*
 * False where a symlink would lead around a protection, or where a rule allows this very name and none beside
 * it: the next sandbox's policy would follow the link, and allow whatever it points to.
 */
INLINE bool symlink_is_harmless(const struct matcher *m, __u32 place, struct vfsmount *mount,
				struct dentry *dentry)
{
	const __u8 any_name = 1;
	__u32 folder = path_walk(m->base, START_FILE, address_of(mount), address_of(dentry->d_parent), 0);
	const struct ruling *beside = match_ruling(m, match_step(m, match_step(m, folder, '/'), any_name));

	return folder & PLACE_FOUND && beside->access[ACCESS_WRITE].outcome == OUTCOME_ALLOW &&
	       !(match_ruling(m, match_step(m, place, '/'))->flags & RULING_GUARDS_BELOW);
}

/* A burst of changes to one file, as when it is made, filled and given its mode, is one event. */
INLINE __u64 burst_number(void)
{
	return bpf_jiffies64() >> 9;
}

INLINE bool change_is_known(const struct slot *box, struct dentry *dentry)
{
	return seen_before(box, mix(mix(address_of(dentry), dentry->d_name.hash), burst_number()));
}

/*
 * One open can pass three hooks: to create, to open and to truncate. Where `audit` mode lets the first pass,
 * it leaves this mark, and the next takes it and makes no event.
 */
INLINE __u64 open_mark(struct dentry *dentry)
{
	return mix(mix(1, address_of(dentry)), bpf_get_current_pid_tgid());
}

/* What change_decide finds besides the decision. */
#define CHANGE_RULED 0x1U    /* the file has a place in the policy */
#define CHANGE_READABLE 0x2U /* and may be read */

/* Decides a change to a name, or to the file that it names. */
__u32 change_decide(struct attempt *attempt, __u32 place, __u64 dentry);

/* The enum guard that stands against a change to a file. The kernel's own file systems count as closed. */
__u32 change_guard(__u64 dentry);
