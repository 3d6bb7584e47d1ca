/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decides an access to a file: by the table, then by what the file is. */
#pragma once

#include "bpf/path.h"

#define MQUEUE_MAGIC 0x19800202
#define CONFIGFS_MAGIC 0x62656570
#define FUSE_CTL_MAGIC 0x65735543
#define NFSD_MAGIC 0x6e667364

/* True if the task holds this inode as stdin, stdout or stderr, with all of `mode`. */
int stdio_holds(__u64 inode, __u32 mode);

/* True for a pseudo-terminal that controls the task, or whose other end the task holds. */
int terminal_is_own(__u64 dentry);

/* Applies what holds for devices, /proc and the kernel's other file systems, whatever the policy says. */
int special_judge(struct slot *box, struct attempt *attempt, __u32 mode);

/* Finds the /proc/PID above `dentry` if that process is in the sandbox. Returns 1 for /proc itself. */
__u32 proc_self(const struct slot *box, __u64 dentry, __u64 *ret_self);

/* The place of "self" beneath a place. */
__u32 place_self(__u32 table, __u32 place);

INLINE bool is_kernel_interface(unsigned long magic)
{
	switch (magic) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case BPF_FS_MAGIC:
	case SECURITYFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case CONFIGFS_MAGIC:
	case EFIVARFS_MAGIC:
	case PSTOREFS_MAGIC:
	case BINFMTFS_MAGIC:
	case SELINUX_MAGIC:
	case SMACK_MAGIC:
	case RDTGROUP_SUPER_MAGIC:
	case FUSE_CTL_MAGIC:
	case NFSD_MAGIC:
	case MQUEUE_MAGIC:
		return true;
	default:
		return false;
	}
}

/* 0 for a name that has no file. */
INLINE __u32 dentry_mode(struct dentry *dentry)
{
	struct inode *inode = dentry->d_inode;

	return inode ? inode->i_mode : 0;
}

/* The inode's enum guard, or 0. */
INLINE __u32 file_guard(struct inode *inode)
{
	struct file_id id = { .inode = inode->i_ino, .device = inode->i_sb->s_dev };
	const __u32 *guard = bpf_map_lookup_elem(&guards, &id);

	return guard ? *guard : 0;
}

INLINE bool is_device(__u32 mode)
{
	return S_ISCHR(mode) || S_ISBLK(mode);
}

INLINE __u32 file_place(const struct slot *box, const struct matcher *m, struct vfsmount *mount,
			struct dentry *dentry)
{
	if (dentry->d_sb->s_magic != PROC_SUPER_MAGIC)
		return path_place(m, mount, dentry);

	__u64 self = 0;
	bool is_root = proc_self(box, address_of(dentry), &self);
	__u32 place = path_walk(m->base, START_FILE, address_of(mount), address_of(dentry), self);
	return is_root && place & PLACE_FOUND ? place_self(m->base, place) : place;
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
	attempt->decision = ruling->access[access];
	if (place & PLACE_CLOSED)
		attempt_guard(attempt);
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
INLINE bool change_is_known(const struct slot *box, struct dentry *dentry)
{
	return seen_before(box, mix(mix(address_of(dentry), dentry->d_name.hash), bpf_jiffies64() >> 9));
}

/* Decides a change to a name or to the file that it names. Returns the ruling, if there is one. */
INLINE const struct ruling *change_decide(struct slot *box, struct attempt *attempt, const struct matcher *m,
					  __u32 place, struct dentry *dentry)
{
	const struct ruling *ruling = place_decide(attempt, m, place, ACCESS_WRITE);
	struct inode *inode = dentry->d_inode;

	if (place & PLACE_INTERNAL)
		return NULL;
	if (is_kernel_interface(dentry->d_sb->s_magic) || (inode && file_guard(inode)))
		attempt_guard(attempt);
	return ruling;
}
