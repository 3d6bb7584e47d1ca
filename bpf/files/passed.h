/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Remembers the opens that were allowed, so that what follows with nothing more to record needs no match. */
#pragma once

#include "bpf/files/access.h"

INLINE __u64 *passed_entry(struct caches *caches, __u64 fingerprint)
{
	return &caches->passed[hash_index(fingerprint, PASSED_BITS)];
}

/*
 * A fingerprint of all that a verdict on a file depends on, which never comes again if a name or a mount
 * changes before that verdict. A name's hash takes in the address of its folder.
 */
INLINE __u64 verdict_fingerprint(struct caches *caches, const struct slot *box, const struct matcher *m,
				 struct task_struct *task, struct vfsmount *mount, struct dentry *dentry,
				 __u64 inode)
{
	__u64 sum = mix(moves_read(task), address_of(task->fs->root.dentry));

	sum = mix(mix(sum, (__u64)box->serial << 32 | match_header(m)->id), address_of(mount));
	sum = mix(mix(sum, address_of(dentry)), inode);
	return mix(sum, (__u64)dentry->d_name.hash << 32 | *inode_frees_of(caches, inode, false));
}

INLINE __u64 unless_passed(struct caches *caches, __u64 fingerprint)
{
	fingerprint |= 1;
	return *passed_entry(caches, fingerprint) == fingerprint ? 0 : fingerprint;
}

/* 0 if this read has passed before, and else its fingerprint. */
static __noinline __attribute__((unused)) __u64 read_fingerprint(const struct slot *box,
								 const struct matcher *m, struct file *file)
{
	struct caches *caches = caches_find();
	if (!kernel_has(FOLDER_CACHE) || !caches)
		return 1;

	/* Not task_current(), through which each load costs a check. */
	__u64 sum = verdict_fingerprint(caches, box, m, bpf_get_current_task_btf(), file->f_path.mnt,
					file->f_path.dentry, address_of(file->f_inode));
	return unless_passed(caches, sum);
}

/* The same for a change, which has passed if the file was opened to write in this burst. */
static __noinline __u64 change_fingerprint(const struct slot *box, const struct matcher *m,
					   struct vfsmount *mount, struct dentry *dentry)
{
	struct caches *caches = caches_find();
	if (!kernel_has(FOLDER_CACHE) || !caches)
		return 1;

	__u64 sum = verdict_fingerprint(caches, box, m, task_current(), mount, dentry,
					address_of(dentry->d_inode));
	return unless_passed(caches, mix(sum, burst_number()));
}

/* For an open that met no guard: whether the policy allowed it, and a repeat would leave no trace. */
INLINE bool open_may_pass(const struct matcher *m, struct file *file, __u32 place, bool writing)
{
	const struct ruling *ruling = match_ruling(m, place);
	struct inode *inode = file->f_inode;

	return (place & PLACE_FLAGS) == (PLACE_FOUND | PLACE_CACHED) &&
	       ruling->access[writing ? ACCESS_WRITE : ACCESS_READ].outcome == OUTCOME_ALLOW &&
	       !ruling->labels && match_header(m)->audit != AUDIT_ALL && S_ISREG(inode->i_mode) &&
	       !is_kernel_interface(inode->i_sb->s_magic);
}

static __noinline __attribute__((unused)) int open_pass(const struct matcher *m, struct file *file,
							__u32 place, bool writing, __u64 fingerprint)
{
	struct caches *caches = caches_find();

	if (caches && open_may_pass(m, file, place, writing))
		*passed_entry(caches, fingerprint) = fingerprint;
	return 0;
}
